//! Compares each note's guard with the base, or with what a person has approved since.

use std::collections::BTreeMap;

use tg_git::Oid;
use tg_guard::{Change, Difference, GuardState, Watch, digest};
use tg_policy::{RepoPath, Subject, guard_path};

use super::{Judge, Untested};
use crate::conclude::fact::Fact;
use crate::conclude::verdict::Finding;
use crate::error::Result;
use crate::inspect::guards::Guards;
use crate::inspect::trees;
use crate::inspect::trust::Consent;

/// How many versions of a stored guard are searched for the commit that brought it.
const MAX_VERSIONS: usize = 20;

/// For each note whose guard a change does not keep: the differences, worst first.
pub(super) type Compared = BTreeMap<String, Result<Vec<Difference>>>;

impl Judge<'_> {
    pub(super) fn base_guards(&self) -> Guards<'_> {
        Guards::of(self.repo, &self.base.rules, self.base.commit, self.base.tree, self.reuse)
    }

    fn own_watch(&self, id: &str) -> Result<Option<Watch>> {
        Guards::of(self.repo, &self.rules, self.tip.or(self.repo.head()), self.tree, self.reuse).watch(id)
    }

    fn compared(&self) -> &Compared {
        self.compared.get_or_init(|| {
            let (guards, ids) = (self.base_guards(), self.rules.manifest.notes.keys());
            let has_code = self.changes.iter().any(|change| tg_guard::is_product(&change.path));
            let each = |change: &Change<'_>| {
                let compare = |id: &String| (id.clone(), self.compare(id, &guards, change));
                ids.clone()
                    .filter(|_| has_code)
                    .map(compare)
                    .filter(|(_, found)| !matches!(found.as_deref(), Ok([])))
                    .collect()
            };
            let failed = |error: crate::Error| ids.clone().map(|id| (id.clone(), Err(error.clone()))).collect();
            trees::between(self.repo, [self.base.tree, self.tree], each).unwrap_or_else(failed)
        })
    }

    fn compare(&self, id: &str, guards: &Guards<'_>, change: &Change<'_>) -> Result<Vec<Difference>> {
        let subject = Subject::Invariant(id.to_owned());
        let Some(watch) = guards.watch(id)? else {
            // A note that is new here guards the commits after the one that brought it.
            let brought =
                self.tip.filter(|_| !self.base.rules.lock.has(&subject)).map(|_| self.bringers(id)).transpose()?;
            return brought.into_iter().flatten().next().map_or(Ok(Vec::new()), |tree| self.since(id, tree));
        };
        let found = watch.differences(change);
        if found.is_empty() || self.base.rules.pins_of(&subject) == self.rules.pins_of(&subject) {
            return Ok(found);
        }
        let approved = self.own_watch(id)?.unwrap_or_default().guard.approved;
        // Any writer's review may accept a changed guard, but not its removal.
        let may_undo = !self.approvals.rests_on_any_writer(&self.base.rules.lock, &self.rules.lock, &subject);
        let unapproved = |mut found: Vec<Difference>, change: &Change<'_>| {
            let is_approved = |it: &Difference| approved.get(&it.place()) == Some(&digest(change.after(), &it.place()));
            found.retain(|it| !(is_approved(it) && (may_undo || it.state != GuardState::Undone)));
            found
        };
        let left = unapproved(found, change);
        for tree in if left.is_empty() { Vec::new() } else { self.bringers(id)? } {
            if trees::between(self.repo, [self.base.tree, tree], |then| {
                unapproved(watch.differences(then), then).is_empty()
            })? {
                return self.since(id, tree);
            }
        }
        Ok(left)
    }

    /// The trees of the commits that brought the note's guard as the candidate stores it.
    fn bringers(&self, id: &str) -> Result<Vec<Oid>> {
        let (repo, path) = (self.repo, guard_path(id));
        let Some(stored) = repo.file(self.tree, &path)? else { return Ok(Vec::new()) };
        let mut trees = Vec::new();
        for tip in self.tip.or(repo.head()).into_iter().chain(repo.merge_heads().unwrap_or_default()) {
            for commit in repo.commits_to(tip, std::slice::from_ref(&path), MAX_VERSIONS)? {
                let tree = repo.tree_of(Some(commit))?;
                trees.extend((repo.file(tree, &path)? == Some(stored)).then_some(tree));
            }
        }
        Ok(trees)
    }

    /// What the candidate has made of its own guard since an earlier tree.
    fn since(&self, id: &str, tree: Oid) -> Result<Vec<Difference>> {
        let watch = self.own_watch(id)?.unwrap_or_default();
        trees::between(self.repo, [tree, self.tree], |change| watch.differences(change))
    }

    /// The files in which the candidate differs from the base's guard, approved or not.
    pub(crate) fn files_of_the_changed_guard(&self, id: &str) -> Vec<RepoPath> {
        let watch = self.base_guards().watch(id).ok().flatten().unwrap_or_default();
        let found = trees::between(self.repo, [self.base.tree, self.tree], |change| watch.differences(change));
        found.unwrap_or_default().iter().flat_map(Difference::files).cloned().collect()
    }

    /// Whether the change fails to keep the note's guard, even if the note leaves all judging to its cases.
    pub(super) fn edits_the_guard(&self, id: &str) -> bool {
        self.compared().contains_key(id)
    }

    /// Empty where the guard is the same or stricter, and for a note with `guards = []`.
    pub(super) fn differences(&self, id: &str) -> Result<&[Difference]> {
        match self.compared().get(id).filter(|_| self.rules.note(id).is_some_and(|it| !it.is_judged_by_cases_only())) {
            Some(found) => found.as_deref().map_err(Clone::clone),
            None => Ok(&[]),
        }
    }

    /// Whether the note has a guard in the base, with which each change is compared.
    pub(super) fn has_a_guard(&self, Untested { id, note, .. }: &Untested<'_>) -> bool {
        let has_one = |watch: Watch| !watch.guard.hunks.is_empty() || !watch.functions.is_empty();
        !note.is_judged_by_cases_only() && self.base_guards().watch(id).ok().flatten().is_some_and(has_one)
    }

    pub(super) fn keeps_the_guard(&self, untested: &Untested<'_>) -> bool {
        !self.edits_the_guard(untested.id) && self.has_a_guard(untested)
    }

    /// The finding for a note that needs no run: it has no cases, or its fix is undone.
    pub(super) fn settled_by_the_guard(&self, untested: &Untested<'_>) -> Result<Option<Finding>> {
        let is_undone = |found: &[Difference]| found.first().is_some_and(|worst| worst.state == GuardState::Undone);
        if !untested.note.is_tripwire() && !self.differences(untested.id).is_ok_and(is_undone) {
            return Ok(None);
        }
        let finding = self.with_its_guard(self.tested(untested, Fact::GuardKept));
        let watch = self.own_watch(untested.id).ok().flatten().filter(|_| !finding.is_failure()).unwrap_or_default();
        let [before, now] = trees::between(self.repo, [self.base.tree, self.tree], |change| {
            let now = watch.undone_in(change.after());
            [if now.is_empty() { Vec::new() } else { watch.undone_in(change.before()) }, now]
        })?;
        let undone = Fact::Undone { fix: untested.note.fix.clone(), files: now.clone() };
        Ok(Some(match untested.consent {
            Consent::New if !now.is_empty() => self.tested(untested, undone),
            Consent::Unchanged if !before.is_empty() => self.tested(untested, Fact::UndoneBefore(Box::new(undone))),
            _ => finding,
        }))
    }

    /// A changed guard stops what the cases have let through. Beside their failure, it shows the lines.
    pub(super) fn with_its_guard(&self, finding: Finding) -> Finding {
        let differences = match finding.subject.id().map(|id| self.differences(id)) {
            Some(Ok(differences @ [_, ..])) => differences.to_vec(),
            Some(Err(error)) if finding.is_held() => {
                return Finding { fact: Fact::CannotRun(Box::new(error)), ..finding };
            }
            _ => return finding,
        };
        if !finding.is_held() {
            return Finding { differences, ..finding };
        }
        let mut files: Vec<_> = differences
            .iter()
            .flat_map(Difference::files)
            .filter(|it| self.changes.get(it).is_some())
            .cloned()
            .collect();
        files.sort_by_key(|path| (*path != differences[0].file, path.clone()));
        files.dedup();
        let files = if files.is_empty() { finding.files.clone() } else { files };
        Finding { fact: Fact::Guard(Box::new(differences[0].clone())), files, differences, ..finding }
    }
}
