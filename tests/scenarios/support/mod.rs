//! Sealed temporary repositories, and the projects that the scenarios start from.
#![allow(dead_code)]

pub mod bad_changes;
mod outcome;
pub mod processes;
mod projects;
mod repo;
pub mod team;
mod tools;

pub use outcome::Outcome;
pub use projects::{shop, tiny};
pub use repo::{BINARY, Repo};
pub use tools::{maven_repository, tools};
