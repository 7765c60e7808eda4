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
    IS_HEDGED,
    r"\b(not|no longer|except|but|other than|apart from|if|whether|once|until|unless|when|should|will|would|must|might|to (make|get|see)
      |make sure|makes the|ensure|verify|check that|confirm that|let me|let's|needs?|most|some|other|remaining|[1-9]\d* (\w+ )?fail\w*)\b|n't|'ll|\?"
);
cue!(
    IS_OLD,
    r"\b(pre-?\s?existing|(already|also) (fail|broken)|fail\w* (before|without) (my|the|this|these|our)|fail\w* on (main|master)
      |(unrelated|not related) to (my|our|this|these|the) (\w+ )?(change|edit|fix|patch|implementation|work)|not caused by (my|our|this))"
);
cue!(IS_OF_A_FAILURE, r"\b(fail\w*|errors?|broken|flaky)\b");
cue!(IS_A_QUESTION, r"\b(if|whether|let me|let's|not pre-?existing)\b|\?");

#[derive(Default)]
pub struct TestClaims {
    pub runs: Runs,
    claims: Vec<TestClaim>,
}

impl TestClaims {
    pub fn hear(&mut self, sentence: &str, source: impl FnOnce() -> String) {
        let kind = if IS_OLD.is_in(sentence) && IS_OF_A_FAILURE.is_in(sentence) && !IS_A_QUESTION.is_in(sentence) {
            TestClaimKind::PreExisting
        } else if ALL_PASS.is_in(sentence) && !IS_HEDGED.is_in(sentence) {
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
                (ClaimStatus::Contradicted, "a test run failed, and only a part of it was repeated")
            }
            (RunOutcome::Failed, false, Some(_)) => {
                (ClaimStatus::Unverified, "a test run failed, and only a part of it was repeated after an edit")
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
        for said in
            ["All tests pass.", "All 42 existing tests are now passing!", "Done: the suite is green", "**Tests pass**"]
        {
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
            "I keep the pre-existing helper.",
            "Let me see whether the failure is pre-existing.",
        ] {
            assert_eq!(kind(said), None, "{said}");
        }
    }
}
