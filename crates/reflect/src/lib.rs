//! A cheap self-check of each change, and a memory of verified repairs.
//!
//! The check reads source and runs no test. The memory and its index are written to disk; a patch goes through
//! `review`'s trials before it is applied.

mod check;
mod error;
mod finding;
mod guards;
mod memory;
mod model;
mod prompt;
mod rules;
mod run;
mod silence;

pub use self::check::{annotate, check_files, check_trees};
pub use self::error::Error;
pub use self::finding::{Flaw, Rating, SelfCheck, TouchedFix, is_checked};
pub use self::memory::deposit::{remember_proofs, remember_repair};
pub use self::memory::{Damaged, Query, Recalled, recall};
pub use self::model::{Word, ask_model};
pub use self::prompt::{FINDINGS_AT_ONCE, build_prompt};
pub use self::run::{MendRequest, Mending, run};
pub use self::silence::SILENCE_FORM;
