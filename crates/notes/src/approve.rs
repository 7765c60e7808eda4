//! The ways to change the policy: a person's approval, or anyone's proposal.

use std::collections::BTreeSet;
use std::path::Path;

use tg_base::{env, text};
use tg_git::{Oid, Repo};
use tg_policy::approval::{ABSENT, Approval};
use tg_policy::{NOTES_FILE, Proof, RepoPath, Subject};
use tg_run::Reuse;

use crate::draft::{Draft, Renewal};
use tg_gate::conclude::fact::{Cause, Fact};
use tg_gate::conclude::verdict::Caution;
use tg_gate::execute::proof::Proved;
use tg_gate::inspect::default_branch::settings_in_force;
use tg_gate::inspect::signing;
use tg_gate::inspect::trust::{Approvals, Trust};
use tg_gate::log::{self, LogEntry};
use tg_gate::pending::{PolicyChange, pinned_paths};
use tg_gate::{Base, Difference, Finding, GuardState, Judge, Scope};
use tg_gate::{Error, Result};
use tg_gate::{drift, state};

pub struct ApprovalRequest<'a> {
    pub subjects: &'a [Subject],
    pub reason: &'a str,
    pub key: Option<&'a Path>,
    pub broken_at: Option<&'a str>,
    /// A commit before HEAD to approve the change from, where it is committed already.
    pub base: Option<&'a str>,
    /// Renew the notes from which the repository has moved on, and keep their cases.
    pub refresh: bool,
}

/// What a person is asked to approve.
#[derive(Default)]
pub struct Question {
    pub changes: Vec<PolicyChange>,
    /// What has become of the guards.
    pub differences: Vec<(Subject, Difference)>,
    pub patch: String,
    pub proofs: Vec<Proved>,
}

pub struct Approved {
    pub approvals: Vec<Approval>,
    pub proofs: Vec<Proved>,
    /// The paths to commit.
    pub written: Vec<RepoPath>,
}

/// The person. `needs_answer` is false where an owner's signature stands for the answer.
pub trait Approver {
    fn require_presence(&self) -> Result<()>;
    fn confirm(&self, question: &Question, needs_answer: bool) -> Result<()>;
}

/// Who may approve, as the base says.
struct Authority<'a> {
    owners: Vec<String>,
    has_approvers: bool,
    who: String,
    request: &'a ApprovalRequest<'a>,
    /// `None` for a proposal, which anyone may make.
    approver: Option<&'a dyn Approver>,
}

impl<'a> Authority<'a> {
    fn establish(
        repo: &Repo,
        base: &Base,
        request: &'a ApprovalRequest<'a>,
        approver: Option<&'a dyn Approver>,
    ) -> Result<Self> {
        if let Some(marker) = env::agent_marker().filter(|_| approver.is_some()) {
            return Err(Error::AgentApproves(marker.to_string()));
        }
        if request.reason.trim().is_empty() {
            return Err(Error::NoReason);
        }
        let settings = settings_in_force(repo, &base.rules)?;
        let has_owners = !settings.owners.is_empty();
        match approver {
            Some(approver) if !has_owners => approver.require_presence()?,
            Some(_) if request.key.is_none() => return Err(Error::NoKey),
            _ => {}
        }
        Ok(Self {
            has_approvers: !settings.approvers().is_empty(),
            owners: settings.owners,
            who: repo.identity()?,
            request,
            approver,
        })
    }

    fn confirm(&self, question: &Question) -> Result<()> {
        self.approver.map_or(Ok(()), |approver| approver.confirm(question, self.owners.is_empty()))
    }

    fn approval(&self, subject: Subject, from: Vec<String>, to: String) -> Result<Approval> {
        let at = log::now().to_string();
        let mut approval = Approval {
            subject,
            from,
            to,
            who: self.who.clone(),
            reason: self.request.reason.into(),
            at,
            proposed: self.approver.is_none(),
            signature: None,
        };
        if let Some(key) = self.request.key {
            approval.signature = Some(signing::sign(key, &approval)?);
            if !self.owners.is_empty() && !signing::is_signed_by(&self.owners, &approval)? {
                return Err(Error::NotAnOwner(key.to_owned()));
            }
        }
        Ok(approval)
    }
}

/// Pins the work tree's policy anew, and records the consent of `approver`. Without one, it records a proposal.
pub fn approve(repo: &Repo, request: &ApprovalRequest<'_>, approver: Option<&dyn Approver>) -> Result<Approved> {
    let head = Base::at(repo, Some(repo.require_head()?))?;
    let earlier = request.base.map(|rev| repo.named_commit(rev)).transpose()?;
    let base = earlier.map_or_else(|| Ok(head.clone()), |commit| Base::at(repo, Some(commit)))?;
    let owned = if base.rules.settings().owners.is_empty() { &head } else { &base };
    let authority = Authority::establish(repo, owned, request, approver)?;
    let mut draft = Draft::open(repo)?;
    if let Some(commit) = earlier {
        draft.reach_back_to(commit)?;
    }
    draft.require_known(request.subjects)?;
    let mut question = Question::default();
    let (mut changes, mut shown) = (Vec::new(), BTreeSet::from([RepoPath::from(NOTES_FILE)]));
    let bases = if earlier.is_some() { vec![&head, &base] } else { vec![&head] };
    let subjects = match request.subjects {
        [] if request.refresh => drifted(&draft, &base)?,
        [] => in_need(&draft, &base)?,
        named => named.to_vec(),
    };
    let needs_a_name = approver.is_none() && !authority.has_approvers;
    let no_approvers = || Error::NoApprovers { has_owners: !authority.owners.is_empty() };
    if needs_a_name && !authority.owners.is_empty() {
        return Err(no_approvers());
    }
    for subject in subjects {
        let differences = subject.id().map(|id| draft.guard_differences(id, &bases)).transpose()?.unwrap_or_default();
        // A witness can stop a change in which the comparison sees no difference.
        let may_be_stopped = !differences.is_empty() || request.subjects.contains(&subject);
        let findings = may_be_stopped.then(|| guard_findings(&draft, &base, &subject, request)).transpose()?.flatten();
        let witnessed = findings.iter().flatten().filter(|it| it.cause() == Cause::Witness);
        let witnessed: Vec<RepoPath> = witnessed.flat_map(|it| it.files.clone()).collect();
        let is_guard_only = findings.is_some() && !(differences.is_empty() && witnessed.is_empty());
        // Where the settings name no one, the review of any writer accepts a changed guard, and nothing else.
        if needs_a_name && (!is_guard_only || differences.iter().any(|it| it.state == GuardState::Undone)) {
            return Err(no_approvers());
        }
        let how = Renewal { broken_at: request.broken_at, keeps_cases: request.refresh };
        let proved = if is_guard_only { None } else { draft.pin(&subject, how)? };
        if let Some(id) = subject.id().filter(|_| draft.is_committed(&subject)) {
            draft.approve_guard(id, &bases, &witnessed)?;
        }
        shown.extend(witnessed);
        shown.extend(differences.iter().flat_map(Difference::files).cloned());
        question.differences.extend(differences.into_iter().map(|difference| (subject.clone(), difference)));
        let to = draft.rules.lock.digest(&subject);
        let from: BTreeSet<String> = draft.parents.iter().map(|parent| parent.lock.digest(&subject)).collect();
        let from: Vec<String> = from.into_iter().filter(|from| *from != to && from != ABSENT).collect();
        if !from.is_empty() {
            let before = std::iter::once(&base.rules).chain(&draft.parents).find_map(|it| it.pins_of(&subject));
            question.changes.push(PolicyChange::of(&subject, before, draft.rules.pins_of(&subject)));
            changes.push((subject.clone(), from, to));
        }
        shown.extend(pinned_paths(&subject, [&base.rules, &draft.rules]));
        question.proofs.extend(proved);
    }
    let mut approvals = Vec::new();
    if !changes.is_empty() {
        question.patch =
            repo.whole_patch(base.tree, draft.saved_tree()?, &shown.iter().cloned().collect::<Vec<_>>())?;
        authority.confirm(&question)?;
    }
    for (subject, from, to) in changes {
        // An uncommitted approval of this table is superseded.
        let parents = &draft.parents;
        draft
            .rules
            .lock
            .approvals
            .retain(|old| old.subject != subject || parents.iter().any(|parent| parent.lock.approvals.contains(old)));
        let approval = authority.approval(subject, from, to)?;
        draft.rules.lock.approvals.push(approval.clone());
        approvals.push(approval);
    }
    for approval in approvals.iter().filter(|it| !it.proposed) {
        state::record_approval(repo, approval)?;
    }
    let mut written = draft.save()?;
    if !approvals.is_empty() {
        let ids = text::list(approvals.iter().map(|approval| &approval.subject));
        let (event, did) = if approver.is_some() { ("approve", "approved") } else { ("propose", "proposed") };
        log::append(repo, &LogEntry::action(event, format!("{} {did} {ids}: {}", authority.who, request.reason)));
        let changed = repo.diff(head.tree, draft.tree)?.into_iter().map(|change| change.path);
        let others: Vec<RepoPath> = changed.filter(|path| shown.contains(path) && !written.contains(path)).collect();
        written.extend(others);
    }
    Ok(Approved { approvals, proofs: question.proofs, written })
}

/// The findings of a note that is on its pins and whose cases still pass, so that at most its guard needs approval.
fn guard_findings(
    draft: &Draft<'_>,
    base: &Base,
    subject: &Subject,
    request: &ApprovalRequest<'_>,
) -> Result<Option<Vec<Finding>>> {
    if request.broken_at.is_some() || request.refresh || draft.mismatch(subject)?.is_some() {
        return Ok(None);
    }
    if draft.rules.note_of(subject).is_none_or(|note| note.is_tripwire() || note.is_judged_by_cases_only()) {
        return Ok(Some(Vec::new()));
    }
    let Ok(judge) = Judge::new(draft.repo, base, draft.tree, Trust::LOCAL, Reuse::Cache) else { return Ok(None) };
    let is_acceptable =
        |it: &Finding| it.is_held() || it.cause().is_about_the_guard() || it.cause() == Cause::ApprovalNeeded;
    Ok(Some(judge.judge(&Scope::Only(subject.clone()))?.findings).filter(|findings| findings.iter().all(is_acceptable)))
}

/// What the work tree changes in the policy or in a guard. If nothing, the invariants whose proof no longer stands.
fn in_need(draft: &Draft<'_>, base: &Base) -> Result<Vec<Subject>> {
    let strict = Approvals::new(draft.repo, Trust::LOCAL, &base.rules, &draft.rules)?;
    let mut subjects = Vec::new();
    for subject in draft.subjects() {
        let lock = &draft.rules.lock;
        let needed = draft.mismatch(&subject)?.is_some()
            || !strict.consent(&base.rules.lock, lock, &subject)?.is_given()
            || draft.strands_a_parent(&subject);
        subjects.extend(needed.then_some(subject));
    }
    let Ok(judge) = Judge::new(draft.repo, base, draft.tree, Trust::LOCAL, Reuse::Cache) else { return Ok(subjects) };
    let changed = judge.judge_pins(&Scope::All)?.findings.into_iter().filter(|finding| !finding.differences.is_empty());
    subjects.extend(changed.map(|finding| finding.subject).filter(|it| !subjects.contains(it)).collect::<Vec<_>>());
    if subjects.is_empty() {
        let findings = judge.judge(&Scope::All)?.findings.into_iter();
        let unsound = findings.filter(|finding| {
            matches!(finding.cause(), Cause::CanarySurvived | Cause::CaseMissing | Cause::HarnessChanged)
                || matches!(finding.fact, Fact::UnderPinnedHarness(_) | Fact::Unvouched(_))
                || (finding.kept.is_some() && finding.cause() == Cause::TestFailed)
                || finding.proof == Some(Proof::Stale)
        });
        subjects.extend(unsound.map(|finding| finding.subject));
    }
    Ok(subjects)
}

/// The notes from which the work tree has moved on. Some of that shows only in a run.
fn drifted(draft: &Draft<'_>, base: &Base) -> Result<Vec<Subject>> {
    let judge = Judge::new(draft.repo, base, draft.tree, Trust::LOCAL, Reuse::Cache)?;
    let mut subjects = Vec::new();
    for id in draft.rules.ids() {
        let is_from_history = draft.rules.pinned(id).is_some_and(|(_, pins)| pins.is_from_history());
        let findings = if is_from_history { judge.judge(&Scope::Only(id.into()))?.findings } else { Vec::new() };
        let is_doubted =
            findings.iter().any(|found| found.cautions.iter().any(|it| !matches!(it, Caution::Borrowed(_))));
        if is_doubted || !drift::of(draft.repo, &draft.rules, id, draft.tree)?.is_empty() {
            subjects.push(id.into());
        }
    }
    Ok(subjects)
}

/// Lets exactly the staged tree be committed and pushed from this clone, unjudged. Returns that tree.
pub fn approve_once(repo: &Repo, request: &ApprovalRequest<'_>, approver: &dyn Approver) -> Result<Oid> {
    let base = Base::at(repo, repo.head())?;
    let authority = Authority::establish(repo, &base, request, Some(approver))?;
    let tree = repo.staged_tree()?;
    let changes = vec![PolicyChange::Once];
    authority.confirm(&Question { changes, patch: repo.patch(base.tree, tree, &[])?, ..Question::default() })?;
    // It is not kept; signing it shows that an owner is there.
    authority.approval("once".into(), vec![base.tree.to_string()], tree.to_string())?;
    state::allow_once(repo, base.tree, tree)?;
    let entry =
        LogEntry::action("approve-once", format!("{} let this tree through: {}", authority.who, request.reason));
    log::append(repo, &entry.between(base.commit.unwrap_or(base.tree), tree));
    Ok(tree)
}
