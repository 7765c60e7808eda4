//! What the gate concludes.

use tg_git::Oid;
use tg_guard::Difference;
use tg_policy::{Mode, Proof, RepoPath, Settings, Subject};

use crate::conclude::fact::{Cause, Fact, Verdict};

/// Whether going back to the base would mend a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Footing {
    /// The base has this same invariant, on its pins.
    Intact,
    /// The candidate brings its own version, new or approved.
    Own,
    /// The base is off its pins too, after a commit that no hook saw.
    Damaged { last_intact: Option<Oid> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept {
    /// The copies of the cases judge, and not the live test files.
    Judges,
    Unloadable,
}

/// What a run that did not pass has printed.
#[derive(Clone, Debug, Default)]
pub struct Printed {
    /// Bounded.
    pub output: String,
    /// The failed cases with their messages, or else the end of the output.
    pub failures: Vec<String>,
}

/// What is worth knowing about a pass.
#[derive(Clone, Debug)]
pub enum Caution {
    /// These files from before the fix no longer load.
    Stale(Vec<RepoPath>),
    /// The test also passes with these files as they were before the fix, and its outcomes are real.
    SecondDefence(Vec<RepoPath>),
    /// The test loads only with these files of its harness changed, so the next change is judged under them.
    HarnessAges(Vec<RepoPath>),
    /// The test does not pass in the sandbox, so from now on only `verify` runs its canary.
    CanaryLeft,
    /// The test needed these files of the work tree, which git ignores.
    Borrowed(Vec<RepoPath>),
}

/// The verdict on one invariant, or on the settings.
#[derive(Clone, Debug)]
pub struct Finding {
    pub subject: Subject,
    pub fact: Fact,
    pub footing: Footing,
    /// The changed files that the finding is about.
    pub files: Vec<RepoPath>,
    pub proof: Option<Proof>,
    pub invariant: Option<String>,
    pub reason: Option<String>,
    pub printed: Printed,
    pub cautions: Vec<Caution>,
    /// What the change has made of the guard, worst first.
    pub differences: Vec<Difference>,
    /// `None` for a note without kept cases.
    pub kept: Option<Kept>,
    /// A case that guards the flaw has failed, while ordinary input works.
    pub shows_the_flaw: bool,
    /// It was judged as a proposal would have it.
    pub is_proposed: bool,
}

impl Finding {
    pub fn new(subject: Subject, fact: Fact, files: Vec<RepoPath>) -> Self {
        let (footing, printed) = (Footing::Own, Printed::default());
        Self {
            subject,
            fact,
            footing,
            files,
            proof: None,
            invariant: None,
            reason: None,
            printed,
            cautions: Vec::new(),
            differences: Vec::new(),
            kept: None,
            shows_the_flaw: false,
            is_proposed: false,
        }
    }

    pub fn cause(&self) -> Cause {
        self.fact.cause()
    }

    pub fn verdict(&self) -> Verdict {
        self.cause().verdict()
    }

    pub fn is_held(&self) -> bool {
        self.verdict() == Verdict::Held
    }

    pub fn is_failure(&self) -> bool {
        self.verdict().is_failure()
    }

    /// What disarms a canary lies outside the files that a restore puts back. A proposal only needs another branch.
    pub fn is_restorable(&self) -> bool {
        self.footing == Footing::Intact && !matches!(self.cause(), Cause::CanarySurvived | Cause::ApprovalNeeded)
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub base: Oid,
    pub candidate: Oid,
    /// Only what was judged.
    pub findings: Vec<Finding>,
    /// The invariants that this change does not touch.
    pub untouched: Vec<Subject>,
    /// The faults of some of those, which the base has already.
    pub inherited: Vec<Finding>,
    pub terms: Terms,
}

/// What the settings that judge say of a refusal, and of the way past it.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub mode: Mode,
    /// An approval needs an owner's signature.
    pub signed: bool,
    pub approvers: Vec<String>,
}

impl Terms {
    pub fn new(settings: &Settings, mode: Mode) -> Self {
        Self { mode, signed: !settings.owners.is_empty(), approvers: settings.approvers() }
    }
}

impl Report {
    /// Whether the change is stopped. A trial stops only an unapproved change to the settings.
    pub fn stops(&self) -> bool {
        self.refusals().iter().any(|it| self.terms.mode == Mode::Enforce || it.subject == Subject::Settings)
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(Finding::verdict).max().unwrap_or(Verdict::Held)
    }

    /// The findings that refuse the change, worst first.
    pub fn refusals(&self) -> Vec<&Finding> {
        let mut refusals: Vec<&Finding> = self.findings.iter().filter(|finding| !finding.is_held()).collect();
        refusals.sort_by_key(|finding| std::cmp::Reverse(finding.verdict()));
        refusals
    }
}
