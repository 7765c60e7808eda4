//! Says what a run or a check has shown. Nothing here reads a repository or starts a process.

pub mod expected;
pub mod fact;
pub mod gap;
pub(crate) mod pass;
pub mod reading;
pub mod verdict;
pub(crate) mod witness;
