//! The hashes that pins are made of.

use std::fmt::Write;

use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// The hash of a value's JSON. Stored locks depend on these bytes, so a field added later must be
/// left out while it has its default.
pub fn hash_of(value: &impl serde::Serialize) -> String {
    sha256(serde_json::to_vec(value).unwrap_or_default())
}
