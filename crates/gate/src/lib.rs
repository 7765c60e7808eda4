//! Verdicts, proof, attempts and restore.
//!
//! One rule holds throughout: the policy that judges a change never comes from that change. The gate runs tests only
//! in snapshots. It writes the work tree to pin a note, and in a restore, after it has saved what was there.

pub mod adopt;
pub mod approve;
pub mod attempts;
mod changes;
pub mod commit;
mod cure;
mod decision;
mod default_branch;
mod draft;
mod drift;
mod error;
mod expected;
mod fact;
mod follow;
#[cfg(test)]
mod fuzz;
mod gap;
mod harness;
pub mod historian;
pub mod hooks;
mod judge;
pub mod log;
mod must_fail;
pub mod notes;
mod outputs;
mod overlay;
pub mod pending;
mod pinned_at;
mod pinned_file;
mod pinning;
mod pins;
mod pitfalls;
mod proof;
pub mod protect;
pub mod push;
mod reach;
mod reading;
mod renames;
mod reprove;
pub mod rescue;
pub mod restore;
mod rules;
mod run_cache;
#[cfg(test)]
mod samples;
mod sight;
mod signing;
mod state;
pub mod status;
pub mod text;
mod trial;
mod tripwire;
mod trust;
mod undo;
mod verdict;
pub mod verify;

pub use self::decision::{Decision, Powers, Standing, Withheld, decide};
pub use self::default_branch::settings_in_force;
pub use self::drift::Drift;
pub use self::error::{Error, FixFault, NearMiss, Result, Unread};
pub use self::expected::{Expected, is_misfit, missing_member};
pub use self::fact::{Cause, Doubt, Fact, LockFault, PinMismatch, Shortfall, Verdict};
pub use self::gap::{Catch, Gap};
pub use self::judge::{Base, Judge, Scope};
pub use self::overlay::{TestOverlay, longest_word};
pub use self::pinning::{Pinned, pin};
pub use self::pitfalls::Pitfall;
pub use self::proof::{Arm, Proved, Prover, Remark};
pub use self::reach::Reach;
pub use self::reprove::prove_again;
pub use self::rules::Rules;
pub use self::trial::{Trial, patience, printed};
pub use self::tripwire::Wires;
pub use self::trust::{Proposals, Trust, Unsigned};
pub use self::verdict::{Caution, Finding, Footing, Kept, Printed, Report, Terms};
