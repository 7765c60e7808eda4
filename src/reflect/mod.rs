//! A cheap self-check of each change, and a memory of verified repairs.

pub mod check;
pub mod edit;
pub mod finding;
mod guards;
mod imports;
pub mod memory;
pub mod model;
pub mod prompt;
pub mod rules;
pub mod run;
mod silence;
