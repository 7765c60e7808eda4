//! Reviews an agent's patch by its own claims, gates the repair, and hunts regressions.
//!
//! Judgement comes from a model. This module gathers evidence, runs things, and refuses what lacks proof.

pub mod callers;
pub mod claims;
pub mod decision;
pub mod hunt;
pub mod model;
pub mod plan;
pub mod probe;
pub mod prompt;
pub mod repair;
pub mod reviewer;
pub mod run;
mod scanners;
pub mod script;
pub mod secrets;
pub mod source;
pub mod store;
pub mod summary;
pub mod symbols;
pub mod syntax;
