//! The gate's findings in words, as every format shows them.

use serde::Serialize;
use tg_base::text::list;
use tg_gate::verify::{Checked, HistoryFault, Unjudged};
use tg_gate::{
    Cause, Caution, Difference, Doubt, Fact, Finding, Footing, Kept, Line, LockFault, Report, Terms, Verdict,
};
use tg_git::Oid;
use tg_policy::approval::Approval;
use tg_policy::{Mode, NOTES_FILE, Proof, RepoPath, Subject};

use crate::error::{Error, Exit, UNSHALLOW};

/// The id of the one finding of a `verify` that had no tree to judge.
const HISTORY: &str = "history";
const NO_BASE: &str = "this invariant is new here, so there is no base to compare with: change the code so that it \
    holds, or start what its test needs";
const PROPOSED: &str = "this change to it is only proposed. It may go on to a pull request, where an approver decides";

/// The fields are the keys in JSON.
#[derive(Serialize)]
pub struct FindingView {
    pub id: Subject,
    pub verdict: Verdict,
    pub cause: Cause,
    pub message: String,
    pub files: Vec<RepoPath>,
    pub proof: Option<Proof>,
    pub output: String,
    pub invariant: Option<String>,
    pub reason: Option<String>,
    pub failures: Vec<String>,
    /// The step that mends it, where that is not the usual one for its cause.
    pub hint: Option<String>,
    pub warnings: Vec<String>,
    /// What the change has made of the guard, worst first.
    pub differences: Vec<DifferenceView>,
    #[serde(skip)]
    pub restorable: bool,
    /// Whether a new approval would count where this was judged.
    #[serde(skip)]
    pub approvable: bool,
    #[serde(skip)]
    pub has_kept_cases: bool,
}

/// The fields are the keys in JSON.
#[derive(Serialize)]
pub struct DifferenceView {
    pub message: String,
    pub file: RepoPath,
    pub function: String,
    /// The first line that is new.
    #[serde(skip)]
    pub line: Option<Line>,
    pub before: Vec<Line>,
    pub after: Vec<Line>,
}

impl From<&Difference> for DifferenceView {
    fn from(difference: &Difference) -> Self {
        let Difference { file, function, before, after, .. } = difference.clone();
        Self { message: difference.to_string(), file, function, line: difference.line().cloned(), before, after }
    }
}

pub struct ReportView {
    pub base: Oid,
    pub candidate: Oid,
    pub findings: Vec<FindingView>,
    pub untouched: Vec<Subject>,
    pub inherited: Vec<FindingView>,
    pub terms: Terms,
    /// Whether the change is stopped, which in a trial is not for the verdict alone to say.
    pub stops: bool,
    pub pending: Option<PendingView>,
}

/// What an approver is to review. The fields are the keys in JSON.
#[derive(Serialize)]
pub struct PendingView {
    pub code: String,
    pub approvers: Vec<String>,
    pub changes: Vec<String>,
    pub reasons: Vec<String>,
    pub diff: String,
}

impl From<&Finding> for FindingView {
    fn from(finding: &Finding) -> Self {
        let Finding { subject, fact, files, proof, invariant, reason, mut printed, cautions, .. } = finding.clone();
        if let (Fact::CannotRun(error), true) = (&fact, printed.output.is_empty()) {
            printed.output = Error::from((**error).clone()).output;
            printed.failures.extend(Some(printed.output.clone()).filter(|text| !text.is_empty()));
        }
        let proposed = (finding.is_proposed && finding.is_held()).then(|| PROPOSED.to_owned());
        Self {
            id: subject,
            verdict: finding.verdict(),
            cause: finding.cause(),
            message: fact.to_string(),
            files,
            proof,
            output: printed.output,
            invariant,
            reason,
            failures: printed.failures,
            hint: own_cure(finding),
            warnings: cautions.iter().map(caution).chain(proposed).collect(),
            differences: finding.differences.iter().map(DifferenceView::from).collect(),
            restorable: finding.is_restorable(),
            has_kept_cases: finding.kept.is_some(),
            approvable: finding.cause() != Cause::ApprovalNeeded
                && !matches!(fact, Fact::Lock { fault: LockFault::Untrusted(_, Doubt::Unsigned), .. }),
        }
    }
}

fn caution(caution: &Caution) -> String {
    match caution {
        Caution::Stale(files) => format!(
            "the proof is stale: {} from before the fix no longer loads, so a disarmed test would go unnoticed",
            list(files)
        ),
        Caution::SecondDefence(files) => format!(
            "the flaw has a second defence: the test also passes with {} as it was before the fix. If another \
             file holds that defence, add it to `protects`, which needs a person's approval. The sandbox is one too, if \
             the test takes any error for a refusal",
            list(files)
        ),
        Caution::HarnessAges(files) => format!(
            "the test loads only with {} changed, so it could not be repeated as it was pinned. Have a person check \
             that this change does not weaken it",
            list(files)
        ),
        Caution::CanaryLeft => "the test does not pass in the sandbox, so the hooks leave its canary to `verify`. \
            `tracer-guard check --all --no-cache` shows what it lacks there"
            .into(),
        Caution::Borrowed(files) => borrowed(files),
    }
}

pub(super) fn borrowed(files: &[RepoPath]) -> String {
    format!(
        "the test needs {}, which git ignores, and got the work tree's copy. Generate it in CI too. To save a \
         run, a person can add it to `link` under [settings] in {NOTES_FILE}",
        list(files)
    )
}

fn own_cure(finding: &Finding) -> Option<String> {
    if let Footing::Damaged { last_intact } = finding.footing {
        let cure = last_intact.map_or("undo that commit's change to these files".into(), |commit| {
            let (id, commit) = (&finding.subject, tg_git::short(commit));
            format!("`tracer-guard restore {id} --from {commit}` brings back the last intact version")
        });
        return Some(format!("an earlier commit did this; {cure}"));
    }
    let cure = match &finding.fact {
        Fact::CannotRun(error) => return Error::from((**error).clone()).hint,
        Fact::LacksHistory(_) => UNSHALLOW,
        Fact::UndoneBefore(_) => "an earlier commit undid the fix; put it back in this one",
        Fact::Unvouched(_) => {
            "keep the old names working, or rename in one commit and change the code in another. Otherwise a person has \
             to renew the note"
        }
        Fact::NameReused { .. } => "give the new file another name, or have a person renew the note first",
        Fact::Test(_) if finding.kept == Some(Kept::Unloadable) => {
            "the stored copy of the cases does not load, and no test file holds them unchanged. Keep the names that they \
             use working, or put those cases back as they were. If the code now needs a file that git ignores, commit \
             it, or have a person name it in the `link` setting"
        }
        Fact::NewTest(_) if finding.cause() == Cause::TestFailed => NO_BASE,
        Fact::Lock { fault: LockFault::Untrusted(_, doubt), .. } => match doubt {
            Doubt::NotByAnOwner => "one of the base's `owners` must sign the approval",
            Doubt::UnknownHere => "if a teammate gave the approval, run `git fetch`; otherwise undo the change",
            Doubt::Unsigned => {
                "a maintainer who reviews the lock can accept it with --trust-unsigned. That is needed once even to name \
                 `owners` or `approvers`"
            }
            Doubt::Unreviewed => "an approver must review it",
            Doubt::OnDefaultBranch => {
                "take it to another branch with `git switch -c NAME`, push that, and open a pull request. If it was \
                 merged already, run `git fetch`"
            }
            Doubt::NoApprovers => "undo the proposal",
        },
        _ => return None,
    };
    Some(cure.into())
}

impl FindingView {
    pub fn is_held(&self) -> bool {
        self.verdict == Verdict::Held
    }
}

impl From<&Report> for ReportView {
    fn from(report: &Report) -> Self {
        let findings = report.findings.iter().map(FindingView::from).collect();
        Self {
            base: report.base,
            candidate: report.candidate,
            findings,
            untouched: report.untouched.clone(),
            inherited: report.inherited.iter().map(FindingView::from).collect(),
            terms: report.terms.clone(),
            stops: report.stops(),
            pending: None,
        }
    }
}

impl From<&Checked> for ReportView {
    fn from(checked: &Checked) -> Self {
        let mut view = Self::from(&checked.report);
        let Some(pending) = &checked.pending else { return view };
        let approvers = view.terms.approvers.clone();
        for finding in view.findings.iter_mut().filter(|it| it.cause == Cause::ApprovalNeeded) {
            let who = if approvers.is_empty() {
                "someone with write access".into()
            } else {
                format!("one of the approvers ({})", list(&approvers))
            };
            finding.hint = Some(format!(
                "{who} who is not its author must approve its latest commit, in a review that quotes {}",
                pending.code
            ));
        }
        let reason = |it: &Approval| format!("{}, by {}: {}", it.subject, it.who, it.reason);
        view.pending = Some(PendingView {
            code: pending.code.clone(),
            approvers,
            changes: pending.changes.iter().flat_map(super::pinning::summary).collect(),
            reasons: pending.proposals.iter().map(reason).collect(),
            diff: pending.patch.clone(),
        });
        view
    }
}

impl ReportView {
    pub fn unjudged(Unjudged { base, head: candidate, fault, is_trial }: Unjudged) -> Self {
        let (cause, message) = (fault.cause(), fault.to_string());
        let (hint, files) = match fault {
            HistoryFault::BaseMissing(error) => (Error::from(error).hint, Vec::new()),
            HistoryFault::Unrelated { shallow, .. } => {
                (Some(if shallow { UNSHALLOW } else { "name a base that this branch grew from" }.into()), Vec::new())
            }
            HistoryFault::Conflict { base, files, .. } => {
                let cure = "into the branch, or rebase onto it; `tracer-guard pin` rebuilds a lock that conflicts";
                (Some(format!("merge {base} {cure}")), files)
            }
        };
        let finding = FindingView {
            id: HISTORY.into(),
            verdict: cause.verdict(),
            cause,
            message,
            files,
            proof: None,
            output: String::new(),
            invariant: None,
            reason: None,
            failures: Vec::new(),
            hint,
            warnings: Vec::new(),
            differences: Vec::new(),
            restorable: false,
            approvable: true,
            has_kept_cases: false,
        };
        let terms = Terms { mode: if is_trial { Mode::Report } else { Mode::Enforce }, ..Terms::default() };
        let (untouched, inherited, pending) = Default::default();
        Self { base, candidate, findings: vec![finding], untouched, inherited, terms, stops: !is_trial, pending }
    }

    pub fn verdict(&self) -> Verdict {
        self.findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Held)
    }

    pub fn exit(&self) -> Exit {
        if self.stops { self.verdict().into() } else { Exit::Ok }
    }

    /// The findings that refuse the change, worst first.
    pub fn refusals(&self) -> Vec<&FindingView> {
        let mut refusals: Vec<_> = self.findings.iter().filter(|finding| !finding.is_held()).collect();
        refusals.sort_by_key(|finding| std::cmp::Reverse(finding.verdict));
        refusals
    }
}
