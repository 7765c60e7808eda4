//! Works out what a restore puts back. Nothing else changes.

use std::collections::BTreeSet;

use tg_base::text::list;
use tg_git::{Content, Edit, Entry, Files, Mode, Oid, Repo};
use tg_policy::{LOCK_FILE, Lock, Manifest, NOTES_FILE, RepoPath, Subject, edit, is_stored_for, stored_dirs};

use crate::conclude::fact::{Cause, Verdict};
use crate::conclude::verdict::Finding;
use crate::enforce::attempts;
use crate::enforce::log::{self, LogEntry};
use crate::enforce::rescue::{Swap, Swapped};
use crate::error::{Error, Result};
use crate::inspect::rules::{Rules, require_known};
use crate::judge::Base;

/// One invariant to restore, or the settings.
pub(crate) struct Target {
    subject: Subject,
    /// Its tests, kept copies, canary, note and lock table too.
    with_policy: bool,
    /// Files that its globs do not match, and that must go.
    twins: Vec<RepoPath>,
}

impl From<&Finding> for Target {
    fn from(finding: &Finding) -> Self {
        let twins = if finding.cause() == Cause::Twin { finding.files.clone() } else { Vec::new() };
        Self { subject: finding.subject.clone(), with_policy: finding.verdict() == Verdict::Tampered, twins }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// Both get the source's versions.
    IndexAndWorkTree,
    /// The source and the candidate are states of the work tree. The index goes back to this tree.
    Session { index: Oid },
}

pub(crate) struct Restore<'a> {
    pub repo: &'a Repo,
    /// The versions to go back to.
    pub source: &'a Base,
    /// The tree that was refused.
    pub candidate: Oid,
    pub targets: Vec<Target>,
}

impl Restore<'_> {
    /// The source's version of each of the targets' files that the source, the candidate or `index` has.
    fn edits(&self, index: &Files) -> Result<Vec<Edit>> {
        let (mut paths, mut renamed) = (BTreeSet::new(), self.source.rules.clone());
        renamed.follow(self.repo, self.source.commit.or(self.repo.head()), self.candidate)?;
        for target in &self.targets {
            paths.extend(target.twins.iter().cloned());
            let Subject::Invariant(id) = &target.subject else { continue };
            let Some(note) = self.source.rules.note(id) else { continue };
            // A file that the candidate has renamed goes back to its place, and must not stay in the new one too.
            paths.extend(renamed.note(id).into_iter().flat_map(|note| note.followed.moves.values().cloned()));
            paths.extend(note.followed.moves.values().cloned());
            let mut seen = Files::new();
            for tree in [self.source.tree, self.candidate] {
                seen.extend(self.repo.files_matching(tree, &note.protects)?);
                seen.extend(self.repo.files_matching(tree, &note.tests)?);
                for dir in stored_dirs(id) {
                    seen.extend(self.repo.files_under(tree, &dir)?);
                }
            }
            let belongs = |path: &&RepoPath| {
                note.is_protected(path) || (target.with_policy && (note.is_test(path) || is_stored_for(id, path)))
            };
            paths.extend(seen.keys().chain(index.keys()).filter(belongs).cloned());
        }
        paths.into_iter().map(|path| Ok((path.clone(), self.repo.file(self.source.tree, &path)?))).collect()
    }

    /// The candidate as it would be after the restore.
    pub fn tree(&self) -> Result<Oid> {
        let mut edits = self.edits(&Files::new())?;
        for path in self.policy_files() {
            let found = self.repo.file(self.candidate, &path)?;
            edits.extend(self.restored_policy_file(&path, found)?.map(|entry| (path, Some(entry))));
        }
        Ok(self.repo.edit_tree(self.candidate, &edits)?)
    }

    fn policy_files(&self) -> impl Iterator<Item = RepoPath> {
        let any = self.targets.iter().any(|target| target.with_policy);
        [NOTES_FILE, LOCK_FILE].into_iter().filter(move |_| any).map(RepoPath::from)
    }

    /// Rescues, then restores the index and the work tree.
    pub fn apply(&self, destination: Destination) -> Result<Swapped> {
        let index = self.repo.lasting_index().list()?;
        let mut swap = Swap::default();
        for (path, entry) in self.edits(&index.files)? {
            self.plan_work(&mut swap, &path, entry)?;
            swap.index.insert(path, entry);
        }
        for path in self.policy_files() {
            self.plan_policy_file(&mut swap, &path, &index.files)?;
        }
        // What a sparse checkout leaves out stays out.
        swap.work.retain(|path, _| !index.skipped.contains(path) || !matches!(self.repo.read_work(path), Ok(None)));
        if let Destination::Session { index } = destination {
            self.narrow_to_session(&mut swap, index)?;
        }
        let ids = list(self.targets.iter().map(|target| &target.subject));
        swap.apply(self.repo, &format!("replaced by a restore of {ids}"), None)
    }

    /// What was staged at the start stays staged, and a file that has not changed since keeps its bytes.
    fn narrow_to_session(&self, swap: &mut Swap, index: Oid) -> Result<()> {
        for (path, entry) in &mut swap.index {
            *entry = self.repo.file(index, path)?;
            if self.repo.file(self.source.tree, path)? == self.repo.file(self.candidate, path)? {
                swap.work.remove(path);
            }
        }
        Ok(())
    }

    fn plan_work(&self, swap: &mut Swap, path: &RepoPath, entry: Option<Entry>) -> Result<()> {
        let target = match entry {
            Some(entry) if entry.mode == Mode::Submodule => return Ok(()),
            // Asking git for the checked-out form costs a process, so skip a file that is plainly intact.
            Some(entry)
                if self.repo.read_work(path)?
                    == Some(Content { mode: entry.mode, bytes: self.repo.blob(entry.id)? }) =>
            {
                return Ok(());
            }
            Some(entry) => Some(self.repo.checkout_content(path, entry)?),
            None => None,
        };
        swap.work.insert(path.clone(), target);
        Ok(())
    }

    /// The notes and the lock are shared by all invariants, so only the targets' parts go back, in
    /// the index's version and in the work tree's. A version that cannot be read is replaced whole.
    fn plan_policy_file(&self, swap: &mut Swap, path: &RepoPath, index: &Files) -> Result<()> {
        let Some(original) = self.repo.file(self.source.tree, path)? else { return Ok(()) };
        swap.index.insert(path.clone(), self.restored_policy_file(path, index.get(path).copied())?);
        let work = self.repo.read_work(path)?.filter(|content| is_file(content.mode));
        match work
            .and_then(|content| Some(Content { bytes: self.splice(path, &content.bytes)?.into_bytes(), ..content }))
        {
            Some(content) => drop(swap.work.insert(path.clone(), Some(content))),
            None => self.plan_work(swap, path, Some(original))?,
        }
        Ok(())
    }

    /// `None` if the source has no such file.
    fn restored_policy_file(&self, path: &RepoPath, found: Option<Entry>) -> Result<Option<Entry>> {
        let Some(original) = self.repo.file(self.source.tree, path)? else { return Ok(None) };
        let found = found.filter(|entry| is_file(entry.mode));
        let spliced =
            found.map(|entry| self.repo.blob(entry.id)).transpose()?.and_then(|bytes| self.splice(path, &bytes));
        Ok(Some(match found.zip(spliced) {
            Some((found, text)) => Entry { mode: found.mode, id: self.repo.write_blob(text.as_bytes())? },
            None => original,
        }))
    }

    /// `None` where the source's whole file is the answer.
    fn splice(&self, path: &RepoPath, bytes: &[u8]) -> Option<String> {
        let subjects: Vec<&Subject> =
            self.targets.iter().filter(|target| target.with_policy).map(|target| &target.subject).collect();
        let source = &self.source.rules;
        if path.is(NOTES_FILE) {
            splice_notes(source, bytes, &subjects)
        } else {
            splice_lock(&source.lock, bytes, &subjects)
        }
    }
}

fn is_file(mode: Mode) -> bool {
    matches!(mode, Mode::File | Mode::Executable)
}

fn splice_notes(source: &Rules, bytes: &[u8], subjects: &[&Subject]) -> Option<String> {
    let mut manifest = Manifest::parse(bytes).ok()?;
    for subject in subjects {
        let intact = |manifest: &Manifest| match subject {
            Subject::Settings => manifest.settings == *source.settings(),
            Subject::Invariant(id) => manifest.notes.get(id) == source.note(id),
        };
        if !intact(&manifest) {
            manifest = Manifest::parse(edit::with_section_of(&manifest, &source.manifest, subject).as_bytes())
                .ok()
                .filter(intact)?;
        }
    }
    let only_spacing_differs = manifest.text.as_bytes() != bytes
        && manifest.text.split_whitespace().eq(source.manifest.text.split_whitespace());
    (!only_spacing_differs).then_some(manifest.text)
}

fn splice_lock(source: &Lock, bytes: &[u8], subjects: &[&Subject]) -> Option<String> {
    let found = Lock::parse(bytes).ok()?;
    let mut lock = found.clone();
    for subject in subjects {
        lock.copy_table(source, subject);
    }
    let others = found.approvals_beyond(source).into_iter().filter(|approval| !subjects.contains(&&approval.subject));
    lock.approvals = source.approvals.iter().chain(others).cloned().collect();
    let text = String::from_utf8_lossy(bytes);
    if lock == found {
        Some(text.into_owned())
    } else {
        (lock != *source).then(|| edit::line_endings_of(&text, &lock.render()))
    }
}

/// The `restore` command: puts back all that belongs to the named invariants, or to all of them.
pub fn on_request(repo: &Repo, named: &[Subject], from: Option<&str>) -> Result<Swapped> {
    let _lock = attempts::lock(repo)?;
    let source = from.map_or_else(|| Base::at(repo, Some(repo.require_head()?)), |rev| Base::named(repo, rev))?;
    if source.rules.ids().is_empty() {
        return Err(Error::NothingToRestore(from.unwrap_or("HEAD").to_owned()));
    }
    let known = source.rules.subjects();
    require_known(named.iter().map(Subject::name), known.iter().map(Subject::name))?;
    let wanted = known.into_iter().filter(|subject| named.is_empty() || named.contains(subject));
    let targets = wanted.map(|subject| Target { subject, with_policy: true, twins: Vec::new() }).collect();
    let restored = Restore { repo, source: &source, candidate: repo.work_tree()?, targets }
        .apply(Destination::IndexAndWorkTree)?;
    if !restored.files.is_empty() {
        let detail = format!("restored {} from {}", list(&restored.files), from.unwrap_or("HEAD"));
        log::append(repo, &LogEntry { rescue: restored.rescue, ..LogEntry::action("restore", detail) });
    }
    Ok(restored)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::in_a_repository;

    use super::*;
    use crate::samples::{approval, protected, repo};

    #[test]
    fn only_the_target_s_part_of_the_lock_goes_back() {
        in_a_repository(|| {
            protected(&["a", "b"]);
            let mut source = Rules::of_work_tree(&repo()).unwrap().lock;
            source.approvals.push(approval("a", "old"));
            let splice = |lock: &Lock| splice_lock(&source, lock.render().as_bytes(), &[&"a".into()]);
            let mut found = source.clone();
            assert_eq!(splice(&found), Some(source.render()));
            found.invariants.remove("a");
            found.approvals = vec![approval("a", "forged")];
            assert_eq!(splice(&found), None);
            let mut wanted = source.clone();
            for lock in [&mut found, &mut wanted] {
                lock.invariants.remove("b");
                lock.approvals.push(approval("b", "retired"));
            }
            assert_eq!(splice(&found), Some(wanted.render()));
        });
    }

    #[test]
    fn only_the_target_s_part_of_the_notes_goes_back() {
        in_a_repository(|| {
            protected(&["a", "b"]);
            let source = Rules::of_work_tree(&repo()).unwrap();
            let text = &source.manifest.text;
            let splice = |text: &str| splice_notes(&source, text.as_bytes(), &[&"a".into(), &Subject::Settings]);
            assert_eq!(splice(&text.replace("sh tests/", "true ")), Some(text.replace("sh tests/b", "true b")));
            let spaced = format!("{text}\n\n");
            assert_eq!(splice(&spaced), Some(spaced.clone()));
            assert_eq!(splice(&spaced.replace("sh tests/a", "true a")), None);
        });
    }
}
