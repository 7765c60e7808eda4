//! Scenarios on real git, with the real binary and real test runners.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod bad_changes;
mod bad_input;
mod ci;
mod demo;
mod demo;
mod formats;
mod hook_managers;
mod install;
mod instructions;
mod presets;
mod protect;
mod restore;
mod restore_property;
mod retry;
mod snapshots;
mod support;
