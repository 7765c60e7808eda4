//! The public interface is the command line, its JSON and its files; there is no Rust API.
//!
//! Imports point one way: `cli` → `agent`, `install`, `report` → `reflect` → `review` → `gate` → `run` → `git`, `policy`.

#[cfg(feature = "agent")]
mod agent;
mod cli;
mod env;
mod error;
mod files;
#[cfg(test)]
mod fuzz;
mod gate;
mod git;
mod install;
mod parallel;
mod policy;
#[cfg(feature = "review")]
mod reflect;
mod report;
#[cfg(feature = "review")]
mod review;
mod run;
mod text;

pub use cli::main;
