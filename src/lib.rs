//! The command line: it parses, calls the crates under `crates/`, and puts what they return into words.
//!
//! The public interface is the commands, their JSON and their files; there is no Rust API.

mod cli;
mod error;
mod forge;
mod install;
mod report;

pub use cli::main;
