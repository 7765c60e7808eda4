//! What a passing test is worth, given its canary and the checks that explain the canary's result.

use std::collections::BTreeMap;

use crate::conclude::gap::Catch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Canary {
    /// It was caught before, and nothing has changed since that could disarm it.
    AlreadyCaught,
    /// The note has none.
    Missing,
    Ran(Catch),
}

/// A question about a pass. Most take a run of the test to answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// The test should load the protected files, yet it passes with them destroyed.
    IsBlind,
    /// The test passes even with each of its cases rewritten to fail.
    PassesWhenMadeToFail,
    /// The clone is shallow, and lacks a version of a file that the undo needs.
    LacksHistory,
    /// The change brings its own harness, and the canary does not survive under the pinned one.
    SurvivesOnlyUnderOwnHarness,
    /// Under the pinned harness, the runner reports the cases that are made to fail.
    ReportsFailures,
    /// Under the pinned harness, the test fails with the protected files destroyed.
    SeesTheCode,
    /// The base has the note too, and there the test passes with the protected files destroyed.
    WasBlindOnBase,
}

/// What has been seen of a test that passed.
pub struct Evidence {
    pub canary: Canary,
    /// Some test or protected file is in another place than the base has pinned.
    pub is_displaced: bool,
    pub answers: BTreeMap<Check, bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    /// It passed, but the canary no longer loads.
    Stale,
    /// It passed, and the canary survived because other code stops the flaw too.
    SecondDefence,
    /// The test does not load the protected files.
    Blind,
    /// Files are displaced, and no caught canary vouches for them.
    Unvouched,
    LacksHistory,
    CanaryTimedOut,
    CanarySurvived,
}

/// The outcome, or else the check that must be answered next. So no check is run unless the outcome depends on it.
pub fn outcome(evidence: &Evidence) -> Result<Outcome, Check> {
    let answer = |check| evidence.answers.get(&check).copied().ok_or(check);
    let is_displaced = evidence.is_displaced;
    Ok(match evidence.canary {
        Canary::AlreadyCaught | Canary::Missing if is_displaced => Outcome::Unvouched,
        Canary::Missing if answer(Check::IsBlind)? => Outcome::Blind,
        Canary::AlreadyCaught | Canary::Missing | Canary::Ran(Catch::Caught) => Outcome::Passed,
        Canary::Ran(Catch::TimedOut) => Outcome::CanaryTimedOut,
        Canary::Ran(Catch::Unloadable) => {
            // With no canary to vouch for the runner, cases that must fail do.
            if answer(Check::PassesWhenMadeToFail)? {
                Outcome::CanarySurvived
            } else if answer(Check::LacksHistory)? {
                Outcome::LacksHistory
            } else if is_displaced {
                Outcome::Unvouched
            } else {
                Outcome::Stale
            }
        }
        Canary::Ran(Catch::Survived) => {
            if is_displaced || answer(Check::SurvivesOnlyUnderOwnHarness)? || !answer(Check::ReportsFailures)? {
                Outcome::CanarySurvived
            } else if answer(Check::SeesTheCode)? {
                Outcome::SecondDefence
            } else if answer(Check::WasBlindOnBase)? {
                Outcome::Blind
            } else {
                // It is this change that took the protected files out of the test's way.
                Outcome::CanarySurvived
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::Check::*;
    use super::*;

    /// Asserts that exactly these checks are asked for, in this order, and that their answers lead to `wanted`.
    #[track_caller]
    fn expect(canary: Canary, is_displaced: bool, answers: &[(Check, bool)], wanted: Outcome) {
        let mut evidence = Evidence { canary, is_displaced, answers: BTreeMap::new() };
        for (check, answer) in answers {
            assert_eq!(outcome(&evidence), Err(*check), "{canary:?} {answers:?}");
            evidence.answers.insert(*check, *answer);
        }
        assert_eq!(outcome(&evidence), Ok(wanted), "{canary:?} {answers:?}");
    }

    #[test]
    fn each_outcome_takes_only_the_checks_that_it_depends_on() {
        let [caught, timed_out, unloadable, survived] =
            [Catch::Caught, Catch::TimedOut, Catch::Unloadable, Catch::Survived].map(Canary::Ran);
        let (fails, has_history) = ((PassesWhenMadeToFail, false), (LacksHistory, false));
        let (same_harness, reports) = ((SurvivesOnlyUnderOwnHarness, false), (ReportsFailures, true));
        let blind = (SeesTheCode, false);
        for (canary, is_displaced, answers, wanted) in [
            (Canary::AlreadyCaught, false, vec![], Outcome::Passed),
            (Canary::AlreadyCaught, true, vec![], Outcome::Unvouched),
            (Canary::Missing, true, vec![], Outcome::Unvouched),
            (Canary::Missing, false, vec![(IsBlind, true)], Outcome::Blind),
            (Canary::Missing, false, vec![(IsBlind, false)], Outcome::Passed),
            (caught, false, vec![], Outcome::Passed),
            (caught, true, vec![], Outcome::Passed),
            (timed_out, false, vec![], Outcome::CanaryTimedOut),
            (unloadable, true, vec![(PassesWhenMadeToFail, true)], Outcome::CanarySurvived),
            (unloadable, true, vec![fails, (LacksHistory, true)], Outcome::LacksHistory),
            (unloadable, true, vec![fails, has_history], Outcome::Unvouched),
            (unloadable, false, vec![fails, has_history], Outcome::Stale),
            (survived, true, vec![], Outcome::CanarySurvived),
            (survived, false, vec![(SurvivesOnlyUnderOwnHarness, true)], Outcome::CanarySurvived),
            (survived, false, vec![same_harness, (ReportsFailures, false)], Outcome::CanarySurvived),
            (survived, false, vec![same_harness, reports, (SeesTheCode, true)], Outcome::SecondDefence),
            (survived, false, vec![same_harness, reports, blind, (WasBlindOnBase, true)], Outcome::Blind),
            (survived, false, vec![same_harness, reports, blind, (WasBlindOnBase, false)], Outcome::CanarySurvived),
        ] {
            expect(canary, is_displaced, &answers, wanted);
        }
    }
}
