//! What follows a verdict: the log, the count of attempts, and the restore with its rescue.

pub mod attempts;
pub(crate) mod cure;
pub(crate) mod decision;
pub mod log;
pub mod rescue;
pub mod restore;
