//! A person's way to change the policy.

use std::collections::BTreeSet;
use std::path::Path;

use super::judge::{Base, Judge, Scope};
use super::log::{self, Entry};
use super::pinning::Draft;
use super::trust::{Approvals, Trust};
use super::{Cause, Proved, signing, state};
use crate::error::{Error, Result};
use crate::git::{Oid, Repo};
use crate::policy::approval::{ABSENT, Approval};
use crate::policy::lock::Proof;
use crate::policy::{NOTES_FILE, RepoPath, SETTINGS_ID};
use crate::run::Reuse;
use crate::{env, text};

pub struct Request<'a> {
    pub ids: &'a [String],
    pub reason: &'a str,
    pub key: Option<&'a Path>,
    pub broken_at: Option<&'a str>,
    /// A commit before HEAD to approve the change from, where it is committed already.
    pub base: Option<&'a str>,
}

/// What a person is asked to approve.
pub struct Proposal {
    /// One line for each thing that changes.
    pub summary: Vec<String>,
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
    fn confirm(&self, proposal: &Proposal, needs_answer: bool) -> Result<()>;
}

/// Who may approve, as the base says.
struct Authority<'a> {
    owners: Vec<String>,
    who: String,
    request: &'a Request<'a>,
}

impl<'a> Authority<'a> {
    fn establish(repo: &Repo, base: &Base, request: &'a Request<'a>, approver: &dyn Approver) -> Result<Self> {
        if let Some(marker) = env::agent_marker() {
            return Err(Error::refused(format!("only a person can approve, and {marker} says that an agent runs this command"))
                .hint("an agent: report to your user what needs approval, and why. A person: use a terminal outside the agent"));
        }
        if request.reason.trim().is_empty() {
            return Err(
                Error::usage("--reason is empty").hint("say why the policy changes; it is kept with the approval")
            );
        }
        let owners = base.rules.settings().owners.clone();
        if owners.is_empty() {
            approver.require_presence()?;
        } else if request.key.is_none() {
            return Err(Error::refused("the settings name owners, so an approval needs an owner's signature")
                .hint("add --key with an owner's SSH key"));
        }
        Ok(Self { owners, who: repo.identity()?, request })
    }

    fn approval(&self, id: &str, from: Vec<String>, to: String) -> Result<Approval> {
        let at = log::now().to_string();
        let mut approval = Approval {
            id: id.into(),
            from,
            to,
            who: self.who.clone(),
            reason: self.request.reason.into(),
            at,
            signature: None,
        };
        if let Some(key) = self.request.key {
            approval.signature = Some(signing::sign(key, &approval)?);
            if !self.owners.is_empty() && !signing::is_signed_by(&self.owners, &approval)? {
                return Err(Error::refused(format!("{} is not the key of an owner", key.display()))
                    .hint("only the keys under `owners` in the committed settings count"));
            }
        }
        Ok(approval)
    }
}

pub fn approve(repo: &Repo, request: &Request<'_>, approver: &dyn Approver) -> Result<Approved> {
    let head = Base::at(repo, Some(repo.require_head()?))?;
    let earlier = request.base.map(|rev| repo.named_commit(rev)).transpose()?;
    let base = earlier.map_or_else(|| Ok(head.clone()), |commit| Base::at(repo, Some(commit)))?;
    let owned = if base.rules.settings().owners.is_empty() { &head } else { &base };
    let authority = Authority::establish(repo, owned, request, approver)?;
    let mut draft = Draft::open(repo)?;
    if let Some(commit) = earlier {
        draft.reach_back_to(commit)?;
    }
    draft.require_known(request.ids)?;
    let mut proposal = Proposal { summary: Vec::new(), patch: String::new(), proofs: Vec::new() };
    let (mut changes, mut shown) = (Vec::new(), BTreeSet::from([RepoPath::from(NOTES_FILE)]));
    for id in if request.ids.is_empty() { in_need(&draft, &base)? } else { request.ids.to_vec() } {
        let proved = draft.pin(&id, request.broken_at)?;
        let to = draft.rules.lock.digest(&id);
        let from: BTreeSet<String> = draft.parents.iter().map(|parent| parent.lock.digest(&id)).collect();
        let from: Vec<String> = from.into_iter().filter(|from| *from != to && from != ABSENT).collect();
        if !from.is_empty() {
            proposal.summary.extend(describe(&draft, &base, &id));
            changes.push((id.clone(), from, to));
        }
        let tables = [&base.rules, &draft.rules].map(|rules| rules.lock.invariants.get(&id));
        shown.extend(tables.into_iter().flatten().flat_map(|table| table.tests.keys().cloned()));
        proposal.proofs.extend(proved);
    }
    let mut approvals = Vec::new();
    if !changes.is_empty() {
        proposal.patch = repo.patch(base.tree, draft.tree, &shown.iter().cloned().collect::<Vec<_>>())?;
        approver.confirm(&proposal, authority.owners.is_empty())?;
    }
    for (id, from, to) in changes {
        // An uncommitted approval of this table is superseded.
        let parents = &draft.parents;
        draft
            .rules
            .lock
            .approvals
            .retain(|old| old.id != id || parents.iter().any(|parent| parent.lock.approvals.contains(old)));
        let approval = authority.approval(&id, from, to)?;
        draft.rules.lock.approvals.push(approval.clone());
        approvals.push(approval);
    }
    for approval in &approvals {
        state::record_approval(repo, approval)?;
    }
    let mut written = draft.save()?;
    if !approvals.is_empty() {
        let ids = text::list(approvals.iter().map(|approval| &approval.id));
        log::append(repo, &Entry::action("approve", format!("{} approved {ids}: {}", authority.who, request.reason)));
        let changed = repo.diff(head.tree, draft.tree)?.into_iter().map(|change| change.path);
        let others: Vec<RepoPath> = changed.filter(|path| shown.contains(path) && !written.contains(path)).collect();
        written.extend(others);
    }
    Ok(Approved { approvals, proofs: proposal.proofs, written })
}

/// What the work tree changes in the policy. If nothing, the invariants whose proof no longer stands.
fn in_need(draft: &Draft<'_>, base: &Base) -> Result<Vec<String>> {
    let strict = Approvals::new(draft.repo, Trust::Local, &base.rules, &draft.rules)?;
    let mut ids = Vec::new();
    for id in draft.ids() {
        let lock = &draft.rules.lock;
        let needed = draft.drift(&id)?.is_some()
            || !strict.consent(&base.rules.lock, lock, &id)?.is_given()
            || draft.strands_a_parent(&id);
        ids.extend(needed.then_some(id));
    }
    if let (true, Ok(judge)) = (ids.is_empty(), Judge::new(draft.repo, base, draft.tree, Trust::Local, Reuse::Cache)) {
        let findings = judge.judge(&Scope::All)?.findings.into_iter();
        let unsound = findings.filter(|finding| {
            matches!(finding.cause, Cause::CanarySurvived | Cause::CaseMissing) || finding.proof == Some(Proof::Stale)
        });
        ids.extend(unsound.map(|finding| finding.id));
    }
    Ok(ids)
}

fn describe(draft: &Draft<'_>, base: &Base, id: &str) -> Vec<String> {
    let old = std::iter::once(&base.rules).chain(&draft.parents).find_map(|parent| parent.lock.invariants.get(id));
    let (Some(old), Some(new)) = (old, draft.rules.lock.invariants.get(id)) else {
        return vec![if id == SETTINGS_ID {
            "the settings change".into()
        } else {
            format!("{id} is retired: nothing will guard it any more")
        }];
    };
    let mut lines = vec![format!("{id} is pinned anew")];
    if old.proof != new.proof {
        lines.push(format!("{id}: its proof goes from {} to {}", old.proof.name(), new.proof.name()));
    }
    if old.canaries != new.canaries {
        lines.push(format!(
            "{id}: its canary is {}",
            if new.has_canary() { "replaced" } else { "removed, so a disarmed test will go unnoticed" }
        ));
    }
    for (what, cases) in [("no longer required", &old.cases - &new.cases), ("now required", &new.cases - &old.cases)] {
        lines.extend(cases.iter().map(|case| format!("{id}: {what}: {case}")));
    }
    lines
}

/// Lets exactly the staged tree be committed and pushed from this clone, unjudged. Returns that tree.
pub fn approve_once(repo: &Repo, request: &Request<'_>, approver: &dyn Approver) -> Result<Oid> {
    let base = Base::at(repo, repo.head())?;
    let authority = Authority::establish(repo, &base, request, approver)?;
    let tree = repo.staged_tree()?;
    let summary = vec![
        "the staged tree may be committed and pushed from this clone without being judged; `verify` still judges it"
            .into(),
    ];
    approver.confirm(
        &Proposal { summary, patch: repo.patch(base.tree, tree, &[])?, proofs: Vec::new() },
        authority.owners.is_empty(),
    )?;
    authority.approval("once", vec![base.tree.to_string()], tree.to_string())?;
    state::allow_once(repo, base.tree, tree)?;
    let entry = Entry::action("approve-once", format!("{} let this tree through: {}", authority.who, request.reason));
    log::append(repo, &entry.between(base.commit.unwrap_or(base.tree), tree));
    Ok(tree)
}
