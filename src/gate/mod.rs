//! Verdicts, proof, attempts and restore.
//!
//! One rule holds throughout: the policy that judges a change never comes from that change.

pub mod approve;
pub mod attempts;
pub mod commit;
#[cfg(test)]
mod fuzz;
pub mod judge;
pub mod log;
pub mod notes;
pub mod pinning;
mod pins;
mod proof;
pub mod protect;
pub mod push;
pub mod rescue;
pub mod restore;
mod rules;
mod signing;
pub mod state;
pub mod status;
pub mod trial;
mod trust;
mod verdict;
pub mod verify;

#[cfg(feature = "review")]
pub use self::proof::Prover;
pub use self::proof::{Proved, prove_again};
pub use self::rules::{Rules, require_known};
pub use self::trust::Trust;
pub use self::verdict::{Cause, Finding, Report, Verdict};
