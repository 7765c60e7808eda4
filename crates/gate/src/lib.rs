//! Verdicts, proof, attempts and restore.
//!
//! One rule holds throughout: the policy that judges a change never comes from that change. The gate runs tests only
//! in snapshots. It writes the work tree only in a restore, after it has saved what was there.

pub mod commit;
pub mod conclude;
pub mod drift;
mod enforce;
mod error;
pub mod execute;
#[cfg(test)]
mod fuzz;
pub mod hooks;
pub mod inspect;
mod judge;
pub mod notes;
pub mod pending;
pub mod plan;
pub mod push;
mod reprove;
#[cfg(test)]
mod samples;
pub mod search;
pub mod state;
pub mod status;
pub mod verify;

pub use self::conclude::expected::{Expected, is_misfit, missing_member};
pub use self::conclude::fact::{Cause, Doubt, Fact, LockFault, PinMismatch, Shortfall, Verdict};
pub use self::conclude::gap::{Catch, Gap};
pub use self::conclude::verdict::{Caution, Finding, Footing, Kept, Printed, Report, Terms};
pub use self::conclude::witness::{Depth, ends_alike};
pub use self::drift::Drift;
pub use self::enforce::decision::{Decision, Powers, Standing, Withheld, decide};
pub use self::enforce::{attempts, log, rescue, restore};
pub use self::error::{Error, FixFault, NearMiss, Result, Unread};
pub use self::execute::overlay::{TestOverlay, longest_word};
pub use self::execute::proof::{Arm, Proved, Prover, Remark};
pub use self::execute::trial::{Trial, patience, printed};
pub use self::inspect::default_branch::settings_in_force;
pub use self::inspect::guards::Guards;
pub use self::inspect::rules::Rules;
pub use self::inspect::text;
pub use self::inspect::trust::{Proposals, Trust, Unsigned};
pub use self::judge::{Base, Judge, Scope};
pub use self::plan::reach::Reach;
pub use self::reprove::prove_again;
pub use tg_guard::{Difference, GuardState, Line};
