//! Changes to the notes, the lock and the canaries. Nothing is written until all is proven.

mod globs;
mod guard;
mod kept;
mod learn;
mod save;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Arc;

use tg_git::{Content, Edit, Entry, Mode, Oid, Repo};
use tg_policy::approval::claims_to_lead;
use tg_policy::{
    LOCK_FILE, Manifest, NOTES_FILE, Note, Pins, RepoPath, SettingsPin, Subject, canary_path, conflict, edit, kept_path,
};
use tg_run::{Reuse, Runner};

use tg_gate::conclude::fact::PinMismatch;
use tg_gate::execute::overlay::TestOverlay;
use tg_gate::execute::proof::{Proved, Prover, Remark};
use tg_gate::inspect::pinned_file::{file_pin, intact_file};
use tg_gate::inspect::rules::{self, Rules, read_work, test_files};
use tg_gate::inspect::{harness, outputs, pins};
use tg_gate::plan::run_cache::TracedRun;
use tg_gate::{Error, Result};

/// An invariant's canary and kept copies: each as git will store it, and as it is written.
type Stored = BTreeMap<RepoPath, (Entry, Content)>;

/// How a note is proven anew.
#[derive(Clone, Copy, Default)]
pub struct Renewal<'a> {
    pub broken_at: Option<&'a str>,
    /// Kept copies that still pass are not carved again.
    pub keeps_cases: bool,
}

pub struct Draft<'r> {
    pub repo: &'r Repo,
    /// The policy of HEAD, then that of each commit being merged.
    pub parents: Vec<Rules>,
    /// The work tree.
    pub tree: Oid,
    pub rules: Rules,
    /// The notes and the lock as they were read.
    on_disk: [Option<Vec<u8>>; 2],
    stored: BTreeMap<String, Stored>,
    runner: Arc<Runner<'r>>,
    /// What each note that was proven has used, and whether its canary was caught.
    proofs: BTreeMap<String, (TracedRun, bool)>,
    _lock: File,
}

impl<'r> Draft<'r> {
    /// Reads the work tree's policy, mending merge conflicts and a lock that was edited by hand.
    pub fn open(repo: &'r Repo) -> Result<Self> {
        let head = repo.require_head()?;
        let lock = tg_base::files::lock(&repo.state_dir().join("pinning.lock"))?;
        let on_disk = [read_work(repo, NOTES_FILE)?, read_work(repo, LOCK_FILE)?];
        let tree = repo.work_tree()?;
        for (name, _) in [NOTES_FILE, LOCK_FILE].into_iter().zip(&on_disk).filter(|(_, bytes)| bytes.is_none()) {
            if repo.file(tree, &name.into())?.is_some() {
                return Err(Error::LeftOut(name));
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
        for subject in head.subjects() {
            let way = (&*head.digest(&subject), &*rules.lock.digest(&subject));
            if !claims_to_lead(&rules.lock.approvals_beyond(head), &subject, way) {
                rules.lock.copy_table(head, &subject);
            }
        }
        rules.follow(repo, repo.head(), tree)?;
        let (runner, proofs) = (Arc::new(Runner::new(repo, rules.settings(), Reuse::Cache)), BTreeMap::new());
        Ok(Self { repo, parents, tree, rules, on_disk, stored: BTreeMap::new(), runner, proofs, _lock: lock })
    }

    /// For a caller that shows its own progress.
    pub fn in_bulk(self) -> Self {
        Self { runner: Arc::new(Runner::new(self.repo, self.rules.settings(), Reuse::Cache).in_bulk(1)), ..self }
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
    pub fn strands_a_parent(&self, subject: &Subject) -> bool {
        let (lock, to) = (&self.rules.lock, self.rules.lock.digest(subject));
        let mut others = self.parents.iter().skip(1).map(|parent| &parent.lock).filter(|other| other.has(subject));
        others.any(|other| !claims_to_lead(&lock.approvals_beyond(other), subject, (&other.digest(subject), &to)))
    }

    /// Whether a parent commit pins this, so that a change needs approval.
    pub fn is_committed(&self, subject: &Subject) -> bool {
        self.parents.iter().any(|parent| parent.lock.has(subject))
    }

    /// The settings, and every invariant of the draft or of a parent.
    pub fn subjects(&self) -> BTreeSet<Subject> {
        self.parents.iter().chain([&self.rules]).flat_map(Rules::subjects).collect()
    }

    pub fn require_known(&self, named: &[Subject]) -> Result<()> {
        rules::require_known(named.iter().map(Subject::name), self.subjects().iter().map(Subject::name))
    }

    pub fn has_files(&self) -> bool {
        self.on_disk.iter().any(Option::is_some)
    }

    /// How the work tree differs from the draft's pins.
    pub fn mismatch(&self, subject: &Subject) -> Result<Option<PinMismatch>> {
        pins::mismatch(self.repo, self.tree, &self.rules, subject)
    }

    pub fn set_note(&mut self, id: &str, note: &Note) -> Result<()> {
        self.rules.manifest = Manifest::parse(edit::with_note(&self.rules.manifest, id, note).as_bytes())?;
        self.rules.note(id).ok_or(Error::NotesUnclosed)?;
        self.rules.follow(self.repo, self.repo.head(), self.tree)
    }

    /// The work tree as it will be once the draft is saved, but for the lock.
    pub fn saved_tree(&self) -> Result<Oid> {
        let notes = self.repo.write_blob_as(&NOTES_FILE.into(), self.rules.manifest.text.as_bytes())?;
        let mut edits = Vec::new();
        edits
            .extend(self.on_disk[0].as_ref().map(|_| (NOTES_FILE.into(), Some(Entry { mode: Mode::File, id: notes }))));
        for (id, stored) in &self.stored {
            for dir in tg_policy::stored_dirs(id) {
                edits.extend(self.repo.files_under(self.tree, &dir)?.into_keys().map(|path| (path, None)));
            }
            edits.extend(stored.iter().map(|(path, (entry, _))| (path.clone(), Some(*entry))));
        }
        Ok(self.repo.edit_tree(self.tree, &edits)?)
    }

    /// Pins the settings, a note, or the absence of a note, as the work tree has it.
    pub fn pin(&mut self, subject: &Subject, how: Renewal<'_>) -> Result<Option<Proved>> {
        let broken_at = how.broken_at;
        let Subject::Invariant(id) = subject else {
            self.rules.lock.settings = Some(SettingsPin { pin: self.rules.settings().pin() });
            return Ok(None);
        };
        let Some(note) = self.rules.note(id).cloned() else {
            self.rules.lock.invariants.remove(id);
            self.stored.insert(id.clone(), Stored::new());
            return Ok(None);
        };
        if note.is_tripwire() {
            return self.pin_tripwire(id, &note, &[]).map(Some);
        }
        let has_undo = self.rules.pins_of(subject).is_some_and(|old| old.undo.is_some());
        if !note.cases.is_empty() || (broken_at.is_none() && (has_undo || !note.fix.is_empty())) {
            return self.pin_from_history(id, &note, how).map(Some);
        }
        self.require_matches(id, &note)?;
        let prover = Prover { runner: &self.runner, settings: self.rules.settings(), id, note: &note, tree: self.tree };
        let stored = if broken_at.is_none() { self.stored_canary(id, &note)? } else { None };
        let proved = match stored.map(|canary| prover.prove_with(canary)).transpose()?.flatten() {
            Some(proved) => {
                Proved { broken_at: self.rules.lock.invariants.get(id).and_then(|old| old.broken_at.clone()), ..proved }
            }
            // The protection may have moved out of the protected files, into a dependency for one.
            None if broken_at.is_none() && self.is_committed(subject) => match prover.prove(None) {
                Err(Error::NotProven { gap, .. }) => Proved { remarks: vec![Remark::Gap(gap)], ..prover.on_the_fix()? },
                proved => proved?,
            },
            None => prover.prove(broken_at)?,
        };
        let (mut pins, mut stored) = (Pins::default(), Stored::new());
        for (path, entry) in &proved.canary {
            match entry {
                Some(entry) => {
                    drop(pins.canaries.insert(path.clone(), self.store(&mut stored, canary_path(id, path), *entry)?));
                }
                None => drop(pins.added.insert(path.clone())),
            }
        }
        self.pin_guard(&mut pins, &mut stored, id, &note, &proved.canary)?;
        let outputs = outputs::to_keep(self.repo, self.tree, &test_files(self.repo, self.tree, &note)?)?;
        for (path, output) in &outputs {
            pins.kept.insert(path.clone(), self.store(&mut stored, kept_path(id, path), *output)?);
        }
        self.record(
            id,
            &note,
            &TestOverlay::new(self.repo, &note, self.tree, outputs, Vec::new())?,
            &proved,
            pins,
            stored,
        )?;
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
            let intact_in = |tree| intact_file(self.repo, tree, &canary_path(id, path), pin);
            let intact = intact_in(self.tree)?.or(intact_in(head)?);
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

    /// Adds a file to those that are stored, and returns its pin.
    fn store(&self, stored: &mut Stored, at: RepoPath, entry: Entry) -> Result<String> {
        let (repo, bytes) = (self.repo, self.repo.checkout_bytes(&at, entry)?);
        // Pin it as `git add` will store it. Without file modes on disk, that is as a plain file.
        let entry = match entry.mode {
            Mode::Symlink => entry,
            Mode::Executable if repo.tracks_file_modes()? => Entry { id: repo.write_blob_as(&at, &bytes)?, ..entry },
            _ => Entry { mode: Mode::File, id: repo.write_blob_as(&at, &bytes)? },
        };
        stored.insert(at, (entry, Content { mode: entry.mode, bytes }));
        file_pin(repo, entry)
    }

    /// `files` has the pins of what is `stored`.
    fn record(
        &mut self,
        id: &str,
        note: &Note,
        overlay: &TestOverlay,
        proved: &Proved,
        files: Pins,
        stored: Stored,
    ) -> Result<()> {
        let repo = self.repo;
        let tests =
            test_files(repo, self.tree, note)?.into_iter().map(|(path, entry)| Ok((path, file_pin(repo, entry)?)));
        let table = Pins {
            proof: proved.proof,
            broken_at: proved.broken_at.clone(),
            harness: Some(harness::pin(&harness::files(repo, overlay.tree, &overlay.note)?)),
            cases: proved.expected.cases.clone(),
            counts: proved.expected.counts.clone(),
            controls: proved.controls.clone(),
            tests: tests.collect::<Result<_>>()?,
            ..files
        };
        self.note_the_proof(id, proved, &table);
        self.enter(id, note, table, stored)
    }

    fn enter(&mut self, id: &str, note: &Note, table: Pins, stored: Stored) -> Result<()> {
        self.stored.insert(id.to_owned(), stored);
        self.rules.lock.invariants.insert(id.to_owned(), Pins { note: note.pin(), ..table });
        if !self.is_committed(&Subject::Settings) {
            self.pin(&Subject::Settings, Renewal::default())?;
        }
        Ok(())
    }
}
