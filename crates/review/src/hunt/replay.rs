//! Runs a candidate's script and control on both trees, and says what that shows.

use std::time::Instant;

use tg_git::Oid;

use super::model::{HuntCandidate, RegressionKind, Replay, ReplayOutcome};
use crate::error::Result;
use crate::script::Scripts;

/// Runs on each tree before anything is concluded.
const FIRST_ROUNDS: usize = 2;
/// Runs on each tree before a regression is. A script that fails at random half the time gets through
/// once in 1,024 tries.
const ROUNDS: usize = 5;
const PERFORMANCE_ROUNDS: usize = 8;
const SIDES: [&str; 2] = ["base", "candidate"];

pub fn adjudicate(
    scripts: &Scripts<'_>,
    trees: [Oid; 2],
    candidate: &HuntCandidate,
) -> Result<(ReplayOutcome, String, Vec<Replay>)> {
    let run = |side: usize, what: &str, script: &str| {
        let started = Instant::now();
        let ran = scripts.run(trees[side], script, &[])?;
        let milliseconds = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Ok::<_, crate::error::Error>(Replay { on: SIDES[side].into(), what: what.into(), milliseconds, ran })
    };
    let mut runs = vec![run(0, "control", &candidate.control)?, run(1, "control", &candidate.control)?];
    if let Some(failed) = runs.iter().find(|run| !run.ran.passed()) {
        let why =
            format!("the control does not pass on the {}, so a failure of the script would show nothing", failed.on);
        return Ok((ReplayOutcome::Inconclusive, why, runs));
    }
    let rounds = if candidate.kind == RegressionKind::Performance { PERFORMANCE_ROUNDS } else { ROUNDS };
    for round in 0..rounds {
        // Which tree goes first follows no period, so no script that counts its runs keeps step with it.
        let first = round.count_ones() as usize % 2;
        for side in [first, 1 - first] {
            runs.push(run(side, "script", &candidate.script)?);
        }
        let hangs = runs.iter().any(|run| run.ran.timed_out);
        if (hangs || round + 1 >= FIRST_ROUNDS) && conclude(&runs).0 != ReplayOutcome::Regression {
            break;
        }
    }
    let (outcome, why) = conclude(&runs);
    Ok((outcome, why, runs))
}

fn conclude(runs: &[Replay]) -> (ReplayOutcome, String) {
    let scripts = || runs.iter().filter(|run| run.what == "script");
    let doubt = |why: String| (ReplayOutcome::Inconclusive, why);
    if let Some(run) = scripts().find(|run| run.ran.timed_out) {
        return doubt(format!(
            "the script timed out on the {}; give it a time limit of its own, and have it fail on that",
            run.on
        ));
    }
    if let Some(run) = scripts().find(|run| !run.ran.reached) {
        return doubt(format!(
            "the script did not print a line `REACHED` on the {}, so it may never have got to the code in question",
            run.on
        ));
    }
    let total = scripts().count() / 2;
    let [base, candidate] = SIDES.map(|side| scripts().filter(|run| run.on == side && run.ran.passed()).count());
    let counts =
        format!("the script passed {base} of {total} times on the base and {candidate} of {total} on the candidate");
    match (base, candidate) {
        (_, 0) if base == total => (ReplayOutcome::Regression, counts),
        (0, 0) => (ReplayOutcome::PreExisting, counts),
        _ if candidate == total && (base == 0 || base == total) => (ReplayOutcome::NotReproduced, counts),
        _ => doubt(format!("{counts}, so it is flaky")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two runs on the base, then two on the candidate.
    fn outcome(exits: [i32; 4], reached: bool) -> ReplayOutcome {
        let replay = |(at, exit): (usize, i32)| {
            let ran = crate::script::Ran { exit: Some(exit), timed_out: false, reached, output: String::new() };
            Replay { on: SIDES[at / 2].into(), what: "script".into(), milliseconds: 0, ran }
        };
        conclude(&exits.into_iter().enumerate().map(replay).collect::<Vec<_>>()).0
    }

    #[test]
    fn a_regression_always_passes_on_the_base_and_always_fails_on_the_candidate() {
        assert_eq!(outcome([0, 0, 1, 1], true), ReplayOutcome::Regression);
        assert_eq!(outcome([1, 1, 1, 1], true), ReplayOutcome::PreExisting);
        assert_eq!(outcome([0, 0, 0, 0], true), ReplayOutcome::NotReproduced);
        assert_eq!(outcome([0, 1, 1, 1], true), ReplayOutcome::Inconclusive);
        assert_eq!(outcome([0, 0, 1, 1], false), ReplayOutcome::Inconclusive);
    }
}
