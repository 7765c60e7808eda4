//! Makes and changes notes: `protect`, `adopt`, `pin`, `approve` and `propose`.
//!
//! It asks `history` for a fix's undo and cases, and has the gate prove them. Nothing is written until all is proven.

pub mod adopt;
pub mod approve;
mod draft;
mod globs;
mod pinning;
mod pitfalls;
pub mod protect;
#[cfg(test)]
mod samples;
mod wording;

pub use self::globs::globs;
pub use self::pinning::{Pinned, pin};
pub use self::pitfalls::Pitfall;
