//! What a file is, as far as its path tells: a test, a list of packages, or a document.
//!
//! Which files are code, and which steer a test runner, is in [`tg_policy::harness`]. A lock holds a hash of the files
//! that those rules select, so they are part of its format.

pub mod documents;
pub mod packages;
pub mod test_files;
