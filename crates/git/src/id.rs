//! Object ids.

use bstr::ByteSlice;
pub use gix::ObjectId as Oid;

use crate::error::{Error, Result};

pub fn parse_oid(hex: &[u8]) -> Result<Oid> {
    Oid::from_hex(hex.trim()).map_err(|_| Error::NotAnId(hex.as_bstr().to_string()))
}

/// An id short enough to read and long enough to type back.
pub fn short(id: Oid) -> String {
    id.to_hex_with_len(12).to_string()
}
