//! Fixes as they are in a repository's past: undoes them on today's code, and carves out the cases that notice.

pub mod carve;
