//! Sealed temporary repositories, and the projects that the scenarios start from.
#![allow(dead_code)]

pub mod bad_changes;
mod outcome;
pub mod processes;
mod projects;
mod repo;
mod shared;
pub mod team;
mod time_limit;
mod tools;

pub use outcome::Outcome;
pub use projects::{shop, tiny};
pub use repo::{BINARY, Repo};
pub use shared::{shared, shared_for};
pub use time_limit::with_a_time_limit;
pub use tools::{maven_repository, tools};
