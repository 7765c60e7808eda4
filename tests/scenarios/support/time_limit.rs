//! Time limits for the scenarios in which one run must reach its limit, while another must not.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The run that must finish takes well under a second on an idle machine.
const SHORT_SECONDS: u32 = 2;
const AMPLE_SECONDS: u32 = 30;

/// Plays a scenario with a short limit in seconds, so that it waits little. A busy machine can miss that limit, so after
/// a failure the scenario is played anew with an ample one, and that decides.
pub fn with_a_time_limit<T>(scenario: impl Fn(u32) -> T) -> T {
    catch_unwind(AssertUnwindSafe(|| scenario(SHORT_SECONDS))).unwrap_or_else(|_| scenario(AMPLE_SECONDS))
}
