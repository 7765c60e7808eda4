//! Changes to the notes, the lock and the canaries. Nothing is written until all is proven.

use std::collections::BTreeMap;
use std::fs::File;

use bstr::ByteSlice;

use super::proof::{Proved, Prover};
use super::rules::{self, Rules, file_pin, read_work, test_files};
use super::{Cause, Finding, pins};
use crate::error::{Error, Exit, Result};
use crate::git::{Content, Edit, Entry, Mode, Oid, Repo};
use crate::policy::approval::claims_to_lead;
use crate::policy::lock::{Lock, Pins, SettingsPin};
use crate::policy::{
    Globs, LOCK_FILE, NOTES_FILE, Note, RepoPath, SETTINGS_ID, canary_dir, canary_path, conflict, edit,
};
use crate::run::{Reuse, Runner};
use crate::text::{closest, list};

pub struct Draft<'r> {
    pub repo: &'r Repo,
    /// The policy of HEAD, then that of each commit being merged.
    pub parents: Vec<Rules>,
    /// The work tree.
    pub tree: Oid,
    pub rules: Rules,
    /// The notes and the lock as they were read.
    on_disk: [Option<Vec<u8>>; 2],
    /// Each invariant's new set of `.broken` files.
    canaries: BTreeMap<String, BTreeMap<RepoPath, Content>>,
    runner: Runner<'r>,
    _lock: File,
}

/// What a command pinned, and the files that it wrote or removed.
#[derive(Default)]
pub struct Pinned {
    pub proofs: Vec<Proved>,
    pub written: Vec<RepoPath>,
    pub warnings: Vec<String>,
    /// Changes to pinned notes, which only an approval can pin.
    pub unapproved: Vec<Finding>,
}

impl<'r> Draft<'r> {
    /// Reads the work tree's policy, mending merge conflicts and a lock that was edited by hand.
    pub fn open(repo: &'r Repo) -> Result<Self> {
        let head = repo.require_head()?;
        let lock = crate::files::lock(&repo.state_dir().join("pinning.lock"))?;
        let on_disk = [read_work(repo, NOTES_FILE)?, read_work(repo, LOCK_FILE)?];
        let tree = repo.work_tree()?;
        for (name, _) in [NOTES_FILE, LOCK_FILE].into_iter().zip(&on_disk).filter(|(_, bytes)| bytes.is_none()) {
            if repo.file(tree, &name.into())?.is_some() {
                return Err(Error::usage(format!("{name} is left out of this checkout"))
                    .hint(format!("run `git sparse-checkout add /{NOTES_FILE} /{LOCK_FILE}`")));
            }
        }
        let mut rules = Rules {
            manifest: on_disk[0].as_deref().map(conflict::merge_manifest).transpose()?.unwrap_or_default(),
            lock: on_disk[1].as_deref().map(conflict::merge_lock).transpose()?.unwrap_or_default(),
        };
        let commits = std::iter::once(head).chain(repo.merge_heads()?);
        let parents = commits.map(|commit| Rules::of_base(repo, Some(commit))).collect::<Result<Vec<_>>>()?;
        for parent in &parents {
            rules.lock.keep_approvals_of(&parent.lock);
        }
        let head = &parents[0].lock;
        for id in head.ids() {
            if !claims_to_lead(&rules.lock.approvals_beyond(head), id, (&head.digest(id), &rules.lock.digest(id))) {
                rules.lock.copy_table(head, id);
            }
        }
        let runner = Runner::new(repo, rules.settings(), Reuse::Cache);
        Ok(Self { repo, parents, tree, rules, on_disk, canaries: BTreeMap::new(), runner, _lock: lock })
    }

    /// Takes `base`, and each version of the lock from there to HEAD, as further parents.
    pub fn reach_back_to(&mut self, base: Oid) -> Result<()> {
        let later = self.repo.commits_between(base, self.repo.require_head()?, &LOCK_FILE.into())?;
        for commit in std::iter::once(base).chain(later) {
            let parent = Rules::of_base(self.repo, Some(commit))?;
            self.rules.lock.keep_approvals_of(&parent.lock);
            self.parents.push(parent);
        }
        Ok(())
    }

    /// Whether a parent other than HEAD has a table from which no approval leads to the draft's.
    pub fn strands_a_parent(&self, id: &str) -> bool {
        let lock = &self.rules.lock;
        let mut others = self.parents.iter().skip(1).map(|parent| &parent.lock).filter(|other| other.has(id));
        others.any(|other| !claims_to_lead(&lock.approvals_beyond(other), id, (&other.digest(id), &lock.digest(id))))
    }

    /// Whether a parent commit pins this, so that a change needs approval.
    pub fn is_committed(&self, id: &str) -> bool {
        self.parents.iter().any(|parent| parent.lock.has(id))
    }

    /// The settings, and every invariant of the draft or of a parent.
    pub fn ids(&self) -> Vec<String> {
        let ids = self.parents.iter().fold(self.rules.ids(), |ids, parent| &ids | &parent.ids());
        std::iter::once(SETTINGS_ID).chain(ids).map(str::to_owned).collect()
    }

    pub fn require_known(&self, ids: &[String]) -> Result<()> {
        rules::require_known(ids, &self.ids().iter().map(String::as_str).collect())
    }

    /// How the work tree differs from the draft's pins.
    pub fn drift(&self, id: &str) -> Result<Option<Finding>> {
        pins::own_breach(self.repo, self.tree, &self.rules, id)
    }

    /// Pins the settings, a note, or the absence of a note, as the work tree has it.
    pub fn pin(&mut self, id: &str, broken_at: Option<&str>) -> Result<Option<Proved>> {
        if id == SETTINGS_ID {
            self.rules.lock.settings = Some(SettingsPin { pin: self.rules.settings().pin() });
            return Ok(None);
        }
        let Some(note) = self.rules.note(id).cloned() else {
            self.rules.lock.invariants.remove(id);
            self.canaries.insert(id.to_owned(), BTreeMap::new());
            return Ok(None);
        };
        self.require_matches(id, &note)?;
        let prover = Prover { runner: &self.runner, settings: self.rules.settings(), id, note: &note, tree: self.tree };
        let stored = if broken_at.is_none() { self.stored_canary(id, &note)? } else { None };
        let proved = match stored.map(|canary| prover.prove_with(canary)).transpose()?.flatten() {
            Some(proved) => {
                Proved { broken_at: self.rules.lock.invariants.get(id).and_then(|old| old.broken_at.clone()), ..proved }
            }
            // The protection may have moved out of the protected files, into a dependency for one.
            None if broken_at.is_none() && self.is_committed(id) => match prover.prove(None) {
                Err(error) if error.exit == Exit::Usage => {
                    let hint = std::iter::once(error.message).chain(error.hint).collect::<Vec<_>>().join("; ");
                    Proved { hints: vec![hint], ..prover.on_the_fix()? }
                }
                proved => proved?,
            },
            None => prover.prove(broken_at)?,
        };
        self.record(id, &note, &proved)?;
        Ok(Some(proved))
    }

    /// The broken files of the existing proof. One whose protected file has moved goes along with it.
    fn stored_canary(&self, id: &str, note: &Note) -> Result<Option<Vec<Edit>>> {
        let Some(old) = self.rules.lock.invariants.get(id).filter(|old| old.has_canary()) else { return Ok(None) };
        let protected = rules::protected_files(self.repo, self.tree, note)?;
        let fresh: Vec<&RepoPath> =
            protected.keys().filter(|path| !old.canaries.contains_key(*path) && !old.added.contains(*path)).collect();
        let head = self.repo.tree_of(self.repo.head())?;
        let mut edits: Vec<Edit> =
            old.added.iter().filter(|path| note.is_protected(path)).map(|path| (path.clone(), None)).collect();
        for (path, pin) in &old.canaries {
            let versions = [self.tree, head].map(|tree| self.repo.file(tree, &canary_path(id, path)).ok().flatten());
            let intact = versions
                .into_iter()
                .flatten()
                .find(|entry| file_pin(self.repo, *entry).is_ok_and(|found| found == *pin));
            let moved = || {
                fresh
                    .iter()
                    .find(|new| new.name() == path.name() || (fresh.len() == 1 && old.canaries.len() == 1))
                    .copied()
            };
            match (intact, if note.is_protected(path) { Some(path) } else { moved() }) {
                (Some(entry), Some(place)) => edits.push((place.clone(), Some(entry))),
                (Some(_), None) => {}
                (None, _) => return Ok(None),
            }
        }
        Ok(Some(edits).filter(|edits| !edits.is_empty()))
    }

    fn record(&mut self, id: &str, note: &Note, proved: &Proved) -> Result<()> {
        let repo = self.repo;
        let tests =
            test_files(repo, self.tree, note)?.into_iter().map(|(path, entry)| Ok((path, file_pin(repo, entry)?)));
        let mut table = Pins {
            note: note.pin(),
            proof: proved.proof,
            broken_at: proved.broken_at.clone(),
            cases: proved.cases.clone(),
            controls: proved.controls.clone(),
            added: proved.canary.iter().filter(|(_, entry)| entry.is_none()).map(|(path, _)| path.clone()).collect(),
            tests: tests.collect::<Result<_>>()?,
            canaries: BTreeMap::new(),
        };
        let mut files = BTreeMap::new();
        for (path, entry) in proved.canary.iter().filter_map(|(path, entry)| Some((path, (*entry)?))) {
            let at = canary_path(id, path);
            let bytes = repo.checkout_bytes(&at, entry)?;
            // Pin it as `git add` will store it. Without file modes on disk, that is as a plain file.
            let stored = match entry.mode {
                Mode::Symlink => entry,
                Mode::Executable if repo.tracks_file_modes()? => {
                    Entry { id: repo.write_blob_as(&at, &bytes)?, ..entry }
                }
                _ => Entry { mode: Mode::File, id: repo.write_blob_as(&at, &bytes)? },
            };
            table.canaries.insert(path.clone(), file_pin(repo, stored)?);
            files.insert(at, Content { mode: stored.mode, bytes });
        }
        self.canaries.insert(id.to_owned(), files);
        self.rules.lock.invariants.insert(id.to_owned(), table);
        Ok(())
    }

    /// A glob that matches nothing is a typo, and would guard nothing.
    pub fn require_matches(&self, id: &str, note: &Note) -> Result<()> {
        self.require_files(id, "protects", &note.protects)?;
        self.require_files(id, "tests", &note.tests)?;
        // One that is committed is no typo: its files have moved on, which must not block an approval.
        let committed = self.parents.iter().find_map(|parent| parent.note(id));
        for (key, globs, old) in [
            ("inputs", &note.inputs, committed.map(|old| &old.inputs)),
            ("watch", &note.watch, committed.map(|old| &old.watch)),
        ] {
            let new = globs.texts().filter(|glob| !old.is_some_and(|old| old.texts().any(|old| old == *glob)));
            self.require_files(id, key, &Globs::new(new).map_err(Error::usage)?)?;
        }
        match pins::unmatched_glob(self.repo, self.tree, note)? {
            Some(glob) => Err(Error::usage(format!("{id}: `{glob}` in `protects` matches only tests or policy files"))
                .hint("name the files that hold the fix in `protects`, and only the boundary tests in `tests`")),
            None => Ok(()),
        }
    }

    pub fn require_files(&self, id: &str, key: &str, globs: &Globs) -> Result<()> {
        let files = self.repo.files_matching(self.tree, globs)?;
        let Some(glob) = globs.patterns().iter().find(|glob| !files.keys().any(|path| glob.matches(path))) else {
            return Ok(());
        };
        let all: Vec<String> =
            self.repo.files_under(self.tree, &RepoPath::default())?.keys().map(RepoPath::lossy).collect();
        let hint = if self.repo.root.join(glob.text()).is_file() {
            "it is there, but git ignores it or it lies in a submodule; only files that can be committed here count"
                .to_owned()
        } else if let Some(near) = closest(glob.text(), all.iter().map(String::as_str)) {
            format!("did you mean `{near}`?")
        } else {
            "check the path; `*` stays within one folder, and `**` crosses folders".to_owned()
        };
        Err(Error::usage(format!("{id}: `{}` in `{key}` matches no file", glob.text())).hint(hint))
    }

    /// Writes the canaries, then the lock, then the notes. Returns the paths to commit.
    pub fn save(&self) -> Result<Vec<RepoPath>> {
        let repo = self.repo;
        if [read_work(repo, NOTES_FILE)?, read_work(repo, LOCK_FILE)?] != self.on_disk {
            return Err(
                Error::inconclusive("the notes or the lock changed while the tests ran").hint("run the command again")
            );
        }
        let mut texts = Vec::new();
        if self.on_disk[1].as_deref().and_then(|bytes| Lock::parse(bytes).ok()).as_ref() != Some(&self.rules.lock) {
            let old = String::from_utf8_lossy(self.on_disk[1].as_deref().unwrap_or_default());
            texts.push((RepoPath::from(LOCK_FILE), edit::line_endings_of(&old, &self.rules.lock.render())));
        }
        if self.on_disk[0].as_deref().unwrap_or_default() != self.rules.manifest.text.as_bytes() {
            texts.push((NOTES_FILE.into(), self.rules.manifest.text.clone()));
        }
        let canaries: Vec<(&RepoPath, &Content)> = self.canaries.values().flatten().collect();
        let paths: Vec<RepoPath> =
            canaries.iter().map(|(path, _)| *path).chain(texts.iter().map(|(path, _)| path)).cloned().collect();
        self.require_writable(&paths)?;
        for (path, text) in &texts {
            crate::policy::check_size(&path.lossy(), text.len() as u64)?;
            require_unfiltered(repo, path, text)?;
        }
        let mut written = Vec::new();
        for (id, files) in &self.canaries {
            let old = repo.files_under(self.tree, &canary_dir(id))?;
            for (path, content) in files {
                repo.write_work(path, content)?;
            }
            for path in old.keys().filter(|path| !files.contains_key(*path) && path.extension() == Some("broken")) {
                repo.remove_work(path)?;
            }
            written.extend((!old.is_empty() || !files.is_empty()).then(|| canary_dir(id)));
        }
        for (path, text) in texts {
            repo.write_text(&path, &text)?;
            written.insert(0, path);
        }
        Ok(written)
    }

    fn require_writable(&self, paths: &[RepoPath]) -> Result<()> {
        for path in paths {
            if let Some(obstacle) = self.repo.obstacles(path)?.first() {
                return Err(Error::usage(format!("cannot write {path}: {obstacle} is in the way"))
                    .hint(format!("move {obstacle} away")));
            }
        }
        let ignored = self.repo.ignored(paths)?;
        if ignored.is_empty() {
            return Ok(());
        }
        Err(Error::usage(format!("git ignores {}, which must be committed", list(&ignored)))
            .hint(format!("end .gitignore with the lines `!/{NOTES_FILE}`, `!/{LOCK_FILE}`, `!/.tracer-guard/` and `!/.tracer-guard/**`")))
    }
}

/// The gate reads the policy as git stores it, also on a server, which has no filters.
fn require_unfiltered(repo: &Repo, path: &RepoPath, text: &str) -> Result<()> {
    if repo.blob(repo.write_blob_as(path, text.as_bytes())?)?.lines().eq(text.as_bytes().lines()) {
        return Ok(());
    }
    Err(Error::usage(format!("a filter would change {path}, which git must store as it is"))
        .hint("end .gitattributes with the line `/SECURITY_NOTES.* -filter`"))
}

/// Pins the notes that no parent commit has yet: those named, or else all that need it.
pub fn pin(repo: &Repo, ids: &[String], broken_at: Option<&str>) -> Result<Pinned> {
    let mut draft = Draft::open(repo)?;
    draft.require_known(ids)?;
    if draft.on_disk.iter().all(Option::is_none) {
        return Err(Error::usage(format!("there is no {NOTES_FILE} to pin"))
            .hint("write a note there, or run `tracer-guard protect`"));
    }
    let mut pinned = Pinned::default();
    for id in draft.ids() {
        let named = ids.contains(&id);
        let drift = draft.drift(&id)?;
        if draft.is_committed(&id) {
            if named && broken_at.is_some() {
                return Err(needs_approval(&id));
            }
            let stranded = || Finding::new(&id, Cause::LockChanged, "the two sides of the merge pin it differently");
            let drift = drift.or_else(|| draft.strands_a_parent(&id).then(stranded));
            pinned.unapproved.extend(drift.filter(|_| named || ids.is_empty()));
        } else if named || id == SETTINGS_ID || (ids.is_empty() && (drift.is_some() || broken_at.is_some())) {
            pinned.proofs.extend(draft.pin(&id, broken_at)?);
            pinned.warnings.extend(super::protect::warnings(&draft, &id)?);
        }
    }
    if pinned.unapproved.is_empty() || ids.is_empty() {
        pinned.written = draft.save()?;
    }
    Ok(pinned)
}

pub fn needs_approval(id: &str) -> Error {
    Error::refused(format!("`{id}` is already pinned in a commit"))
        .hint("a change to it needs a person's approval; for another invariant, choose a new id")
}
