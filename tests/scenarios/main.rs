//! Scenarios on real git, with the real binary and real test runners.
#![allow(clippy::unwrap_used, clippy::expect_used)]

#[cfg(feature = "agent")]
mod agent;
mod approvals;
#[cfg(feature = "review")]
mod audit;
mod bad_changes;
mod bad_input;
mod canary;
mod ci;
#[cfg(feature = "review")]
mod cost;
mod demo;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
mod harness;
mod history;
mod honest_work;
mod hook_managers;
mod install;
mod instructions;
mod links;
mod manual;
#[cfg(feature = "agent")]
mod model;
mod moved_files;
mod no_loss;
mod npm;
mod operations;
mod packaging;
mod presets;
mod proposals;
mod protect;
mod pruning;
mod push;
#[cfg(feature = "review")]
mod reflect;
#[cfg(feature = "review")]
mod released;
mod repos;
mod restore;
mod restore_property;
mod retry;
#[cfg(feature = "review")]
mod review;
#[cfg(feature = "review")]
mod review_claims;
#[cfg(feature = "review")]
mod review_reports;
#[cfg(feature = "review")]
mod review_symbols;
#[cfg(feature = "review")]
mod review_tests;
mod second_hook;
mod server;
mod snapshots;
mod support;
mod team_month;
mod trial;
mod verify;
mod wording;
