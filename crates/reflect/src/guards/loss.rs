//! A guard that one function lost.

use super::moved::Trace;

pub struct Loss {
    pub rule: &'static str,
    pub cwe: u32,
    /// The new token where it stood.
    pub at: usize,
    pub message: String,
    /// How to know it elsewhere. `None` for one that is still here, but weaker.
    pub trace: Option<Trace>,
}
