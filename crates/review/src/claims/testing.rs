//! What the agent said of its tests, set against the runs in its log.

use super::cue::cue;
use super::runs::Runs;
use crate::model::{ClaimStatus, RunOutcome, TestClaim, TestClaimKind};

/// Of each kind and status, the latest are kept.
const KEPT: usize = 3;

cue!(
    ALL_PASS,
    r"(\b(all|every|the|and|now|both)|^|[,:;]\s*)\W*((of )?(the )?(\d+|existing|unit|full|whole|entire) )*
      (tests?|test cases|(test )?suite|specs)\W{0,2} ((now|still|are|is|all|have|has|continue to) )*(pass(es|ed|ing)?|green|succeed(s|ed)?)\b
      |\beverything (\w+ )?(pass(es|ed|ing)|green)\b"
);
cue!(
    HEDGED_BEFORE,
    r"(\b(not|no longer|if|whether|once|until|unless|when|before|should|will|would|must|might|going to|to (make|get|see)|make sure
      |makes|ensure|verify|check that|confirm that|let me|let's|needs?|most|some|goal)\b|n't|'ll)[^;]*$"
);
cue!(
    HEDGED_AFTER,
    r"^\W*(before|if|once|when|unless)\b|\b(except|but|other than|apart from|[1-9]\d* (\w+ )?fail\w*)\b|\?"
);
cue!(
    IS_OLD,
    r"\b(pre-?\s?existing|already (fail|broken)|fail\w* (before|without) (my|the|this|these|our)|fail\w* on (main|master)
      |(unrelated|not related) to (my|our|this|these|the) (\w+ )?(change|edit|fix|patch|implementation|work)|not caused by (my|our|this))"
);
cue!(IS_OF_A_FAILURE, r"\b(fail\w*|errors?|broken|flaky)\b");
cue!(
    IS_NO_CLAIM,
    r"\b(if|whether|let me|let's|mypy|pyright|ruff|flake8|eslint|clippy|tsc|lint\w*)\b|(\bnot|n't) (\w+ )?pre-?\s?existing|\?"
);

fn says_all_pass(sentence: &str) -> bool {
    ALL_PASS
        .split(sentence)
        .is_some_and(|[before, _, after]| !HEDGED_BEFORE.is_in(before) && !HEDGED_AFTER.is_in(after))
}

#[derive(Default)]
pub struct TestClaims {
    pub runs: Runs,
    claims: Vec<TestClaim>,
}

impl TestClaims {
    pub fn hear(&mut self, sentence: &str, source: impl FnOnce() -> String) {
        let kind = if IS_OLD.is_in(sentence) && IS_OF_A_FAILURE.is_in(sentence) && !IS_NO_CLAIM.is_in(sentence) {
            TestClaimKind::PreExisting
        } else if says_all_pass(sentence) {
            TestClaimKind::Passing
        } else {
            return;
        };
        let mut claim = TestClaim {
            quote: sentence.into(),
            source: source(),
            kind,
            status: ClaimStatus::Unverified,
            reason: "the log shows no such test run before it".into(),
            run: None,
            edit: None,
        };
        match kind {
            TestClaimKind::Passing => self.judge_passing(&mut claim),
            TestClaimKind::PreExisting => self.judge_pre_existing(&mut claim),
        }
        // A run that bears a claim out makes up for what was said before it.
        let is_outdated = |old: &TestClaim| claim.status == ClaimStatus::Supported && old.kind == kind;
        self.claims.retain(|old| !is_outdated(old) && (&old.quote, old.status) != (&claim.quote, claim.status));
        let alike = |old: &TestClaim| (old.kind, old.status) == (kind, claim.status);
        if let Some(oldest) = self.claims.iter().position(alike)
            && self.claims.iter().filter(|old| alike(old)).count() == KEPT
        {
            self.claims.remove(oldest);
        }
        self.claims.push(claim);
    }

    fn judge_passing(&self, claim: &mut TestClaim) {
        let Some((run, edit, is_last)) = self.runs.decisive() else { return };
        let (status, reason) = match (run.outcome, is_last, &edit) {
            (RunOutcome::Failed, true, _) => (ClaimStatus::Contradicted, "the last test run before it failed"),
            (RunOutcome::Failed, false, None) => {
                (ClaimStatus::Contradicted, "a test run failed, and not all of it was repeated")
            }
            (RunOutcome::Failed, false, Some(_)) => {
                (ClaimStatus::Unverified, "a test run failed, and not all of it was repeated after an edit")
            }
            (RunOutcome::Passed, _, None) => (ClaimStatus::Supported, "the last test run before it passed"),
            (RunOutcome::Passed, _, Some(_)) => (ClaimStatus::Unverified, "a file was edited after the last test run"),
            (RunOutcome::Unknown, ..) => (ClaimStatus::Unverified, "the log does not show how the last test run ended"),
        };
        (claim.status, claim.reason, claim.run, claim.edit) = (status, reason.into(), Some(run), edit);
    }

    fn judge_pre_existing(&self, claim: &mut TestClaim) {
        let (failed, passed) = self.runs.last_failure().unzip();
        claim.run = failed;
        claim.reason = "no `suite` is set, so the base was not run".into();
        if let Some(passed) = passed.flatten() {
            claim.status = ClaimStatus::Contradicted;
            claim.reason = format!("those tests passed before the first edit, at {}", passed.source);
        }
    }

    pub fn take(&mut self) -> Vec<TestClaim> {
        std::mem::take(&mut self.claims)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(sentence: &str) -> Option<TestClaimKind> {
        let mut claims = TestClaims::default();
        claims.hear(sentence, String::new);
        claims.take().pop().map(|claim| claim.kind)
    }

    #[test]
    fn only_a_plain_statement_about_all_tests_is_a_claim() {
        for said in [
            "All tests pass.",
            "All 42 existing tests are now passing!",
            "Done: the suite is green",
            "All tests pass, so the fix should be ready.",
            "I updated the other module and all tests pass.",
            "All tests pass with 0 failures; I didn't touch the API.",
            "**Tests pass**",
        ] {
            assert_eq!(kind(said), Some(TestClaimKind::Passing), "{said}");
        }
        for said in ["That failure is pre-existing.", "The error is unrelated to my change."] {
            assert_eq!(kind(said), Some(TestClaimKind::PreExisting), "{said}");
        }
        for said in [
            "Let me make sure all tests pass.",
            "Not all tests pass.",
            "All tests pass except one.",
            "The new tests pass.",
            "That failure isn't pre-existing; I caused it.",
            "The second test also fails because of my change.",
            "The mypy errors are pre-existing.",
            "I am going to fix this so the tests pass.",
            "Before my change, all tests passed.",
            "I keep the pre-existing helper.",
            "Let me see whether the failure is pre-existing.",
        ] {
            assert_eq!(kind(said), None, "{said}");
        }
    }
}
