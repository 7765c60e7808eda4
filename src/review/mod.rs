//! Reviews an agent's patch by its own claims, gates the repair, and hunts regressions.
//!
//! Judgement comes from a model. This module gathers evidence, runs things, and refuses what lacks proof.

pub mod callers;
pub mod claims;
pub mod model;
mod parallel;
pub mod plan;
mod scanners;
pub mod store;
pub mod symbols;
pub mod syntax;
