//! Scenarios on real git, with the real binary and real test runners.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod demo;
mod support;
