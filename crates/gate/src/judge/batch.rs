//! Notes with the same command, whose cases run in one process.

use std::collections::{BTreeMap, BTreeSet};

use tg_git::{Entry, Files, Oid};
use tg_lang::Language;
use tg_policy::{Note, RepoPath, is_expected_output};
use tg_run::{Case, Cases, presets};

use super::{Judge, Untested};
use crate::error::Result;
use crate::execute::carving;
use crate::execute::overlay::TestOverlay;
use crate::execute::trial::Trial;
use crate::inspect::pinned_file::kept_copies;
use crate::inspect::trust::Consent;

/// Each file of these is a module of its own, and needs no build.
fn is_script(path: &RepoPath) -> bool {
    matches!(Language::of(path).map(Language::family), Some(Language::Python | Language::JavaScript))
}

pub(super) struct Batch<'u> {
    pub members: Vec<Untested<'u>>,
    command: String,
    /// By the path at which each is laid.
    pub copies: Files,
    /// The pinned files that the members give the command.
    whole: BTreeSet<RepoPath>,
    /// How the name of each copy that lies beside another starts, and how its own does.
    aliases: BTreeMap<String, String>,
    /// The files that each member gives the command, as they are laid.
    files: BTreeMap<&'u str, Vec<RepoPath>>,
    /// See [`Share::set_up`].
    set_up: BTreeSet<RepoPath>,
}

/// What a note brings to a batch.
struct Share<'u> {
    untested: Untested<'u>,
    command: &'u str,
    copies: Files,
    /// Those of the copies that still run under another name, so that they can lie beside another of the same file.
    renamable: BTreeSet<RepoPath>,
    whole: Vec<RepoPath>,
    /// Where the runner forks for each note: the files that it loads before that, which the members must have in common.
    set_up: BTreeSet<RepoPath>,
}

impl<'u> Batch<'u> {
    fn admits(&self, Share { untested, command, copies, renamable, whole, set_up }: &Share<'_>) -> bool {
        let is_taken = |path: &RepoPath, copy: &Entry| {
            self.whole.contains(path) || self.copies.get(path).is_some_and(|other| other != copy)
        };
        let fits = |(path, copy): (&RepoPath, &Entry)| !is_taken(path, copy) || renamable.contains(path);
        let agrees = |other: &Untested<'_>| {
            // Passes are counted by name.
            let counts = |one: &Untested<'_>, other: &Untested<'_>| {
                one.pins.counts.keys().any(|name| other.pins.cases.iter().any(|case| tg_run::family(case) == name))
            };
            // Tests that the change itself brings must not sway those of the base.
            let is_settled = |note: &Untested<'_>| note.consent == Consent::Unchanged;
            is_settled(untested) == is_settled(other) && !counts(untested, other) && !counts(other, untested)
        };
        let names_no_file = |copies: &Files, whole: usize| whole == 0 && copies.keys().all(is_expected_output);
        self.command == *command
            && self.set_up == *set_up
            && names_no_file(&self.copies, self.whole.len()) == names_no_file(copies, whole.len())
            && copies.iter().all(fits)
            && !whole.iter().any(|path| self.copies.contains_key(path))
            && self.members.iter().all(agrees)
    }

    fn admit(&mut self, Share { untested, copies, whole, .. }: Share<'u>) {
        let mut files = whole.clone();
        for (mut path, copy) in copies {
            let is_free = !self.whole.contains(&path) && *self.copies.entry(path.clone()).or_insert(copy) == copy;
            if !is_free {
                let name = RepoPath::from(path.name()).lossy();
                let (stem, rest) = name.split_once('.').unwrap_or((&name, ""));
                let alias = format!("{stem}_kept{}x", self.members.len());
                path = path.parent().join(format!("{alias}.{rest}").as_bytes());
                self.copies.insert(path.clone(), copy);
                self.aliases.insert(alias, stem.to_owned());
            }
            files.extend((!is_expected_output(&path)).then_some(path));
        }
        self.files.insert(untested.id, files);
        self.whole.extend(whole);
        self.members.push(untested);
    }

    /// The cases under their pinned names. Of those that then share one, the worst counts.
    pub fn as_pinned(&self, cases: &Cases) -> Cases {
        let mut pinned = Cases::default();
        for (name, case) in &cases.0 {
            let name = self.aliases.iter().fold(name.clone(), |name, (alias, stem)| name.replace(alias, stem));
            let known = pinned.0.entry(name).or_insert(Case { passes: 0, ..case.clone() });
            let worst = if case.status > known.status { case } else { &*known };
            *known = Case { passes: known.passes + case.passes, ..worst.clone() };
        }
        pinned
    }

    pub fn files_of(&self, id: &str) -> Vec<RepoPath> {
        self.files.get(id).cloned().unwrap_or_default()
    }

    pub fn ids(&self) -> BTreeSet<String> {
        self.members.iter().map(|member| member.id.to_owned()).collect()
    }
}

impl Judge<'_> {
    /// Those of two members or more. Only a note that names its cases, and has a canary to vouch for them, can be one.
    pub(super) fn batches<'u>(&self, notes: impl Iterator<Item = Untested<'u>>) -> Result<Vec<Batch<'u>>> {
        let (mut batches, mut shares) = (Vec::<Batch<'u>>::new(), Vec::new());
        for untested @ Untested { id, note, pins, .. } in notes {
            if pins.cases.is_empty() || !pins.has_canary() || !note.inputs.is_empty() || !note.followed.moves.is_empty()
            {
                continue;
            }
            let copies = kept_copies(self.repo, id, (note, pins), self.tree)?;
            let given = presets::arguments(&note.run).filter(|_| !pins.has_kept_cases());
            let (whole, command) = given.unwrap_or((Vec::new(), &note.run));
            let files: Vec<&RepoPath> = copies.keys().filter(|path| !is_expected_output(path)).chain(&whole).collect();
            let Some(set_up) = self.loaded_before_the_fork(command, &files)? else { continue };
            let renamable = self.renamable(command, &copies);
            shares.push(Share { untested, command, copies, renamable, whole, set_up });
        }
        self.merge_copies(&mut shares)?;
        for share in shares {
            let (command, set_up) = (share.command, share.set_up.clone());
            let at = batches.iter().position(|batch| batch.admits(&share)).unwrap_or_else(|| {
                let (members, copies, whole, aliases, files) = Default::default();
                batches.push(Batch { members, command: command.to_owned(), copies, whole, aliases, files, set_up });
                batches.len() - 1
            });
            batches[at].admit(share);
        }
        batches.retain(|batch| batch.members.len() > 1);
        Ok(batches)
    }

    fn renamable(&self, command: &str, copies: &Files) -> BTreeSet<RepoPath> {
        // Cargo makes a test binary of each such file, unless the manifest declares that one. The command then names it.
        let is_a_test_binary = |path: &RepoPath| {
            let folder = path.parent();
            Language::of(path) == Some(Language::Rust)
                && folder.name() == b"tests"
                && matches!(self.repo.file(self.tree, &folder.parent().join(b"Cargo.toml")), Ok(Some(_)))
                && !command.contains(&RepoPath::from(path.name()).lossy())
        };
        // A runner finds a snapshot by the name of its test file, so such a copy cannot have another.
        let has_outputs = copies.keys().any(is_expected_output);
        copies.keys().filter(|path| !has_outputs && (is_script(path) || is_a_test_binary(path))).cloned().collect()
    }

    /// Gives the notes that have copies of one file a single copy that holds them all, where that spares a build or a run.
    fn merge_copies(&self, shares: &mut [Share<'_>]) -> Result<()> {
        let mut rivals: BTreeMap<RepoPath, Vec<Entry>> = BTreeMap::new();
        for (path, copy) in shares.iter().flat_map(|share| &share.copies).filter(|(path, _)| !is_script(path)) {
            let copies = rivals.entry(path.clone()).or_default();
            copies.extend((!copies.contains(copy)).then_some(*copy));
        }
        for (path, copies) in rivals.iter().filter(|(_, copies)| copies.len() > 1) {
            if let Some(merged) = carving::merged(self.repo, self.tree, path, copies)? {
                shares.iter_mut().filter_map(|share| share.copies.get_mut(path)).for_each(|copy| *copy = merged);
            }
        }
        Ok(())
    }

    /// Whether no note may see state that another's test has left. This is the judgement that counts.
    pub(super) fn keeps_notes_apart(&self) -> bool {
        self.reuse == tg_run::Reuse::Nothing
    }

    /// `None` if the notes must be kept apart, and this command cannot fork. Such a note runs alone.
    fn loaded_before_the_fork(&self, command: &str, files: &[&RepoPath]) -> Result<Option<BTreeSet<RepoPath>>> {
        let mut loaded = BTreeSet::new();
        if !self.keeps_notes_apart() {
            return Ok(Some(loaded));
        }
        let folders = files.iter().flat_map(|file| file.ancestors());
        for path in folders.map(|dir| dir.join(b"conftest.py")) {
            loaded.extend(self.repo.file(self.tree, &path)?.map(|_| path));
        }
        let is_python = !files.is_empty() && files.iter().all(|file| file.extension() == Some("py"));
        Ok((is_python && ["pytest", "cases.py"].iter().any(|runner| command.contains(runner))).then_some(loaded))
    }

    pub(super) fn overlay_of(&self, batch: &Batch<'_>) -> Result<TestOverlay> {
        let note = Note { run: batch.command.clone(), ..Note::default() };
        TestOverlay::new(self.repo, &note, self.tree, batch.copies.clone(), batch.whole.iter().cloned().collect())
    }

    /// It has the least of the members' time limits, so that none passes later than it may.
    pub(super) fn trial_of(&self, batch: &Batch<'_>, overlay: &TestOverlay, tree: Oid) -> Result<Trial<'_>> {
        let name = format!("{} invariants", batch.members.len());
        let mut trial = Trial::of_note(&self.runner, &self.settings, &name, &overlay.note, tree)?;
        let limits = batch.members.iter().map(|member| self.settings.timeout(Some(member.note)));
        trial.job.timeout = limits.min().unwrap_or(trial.job.timeout);
        Ok(trial)
    }
}
