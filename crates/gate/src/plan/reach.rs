//! Which notes a change can affect through files that their own globs do not name.
//!
//! A trace in the cache only ever spares a run. A note that has none, or one that is out of date, is run.

use std::collections::{BTreeMap, BTreeSet};

use tg_git::{Files, Oid, Repo};
use tg_lang::{ImportGraph, is_for_people_or_tools, is_package_list};
use tg_policy::harness::is_code;
use tg_policy::{Note, Pins, RepoPath, hash_of, is_policy_file};

use crate::error::Result;
use crate::inspect::pinned_file::kept_copies;
use crate::inspect::rules::{Rules, protected_files, test_files};
use crate::plan::changes::Changes;
use crate::plan::run_cache;
use crate::plan::used_files::UsedFiles;

pub struct Reach<'a> {
    repo: &'a Repo,
    rules: &'a Rules,
    /// The tree that `rules` are from.
    base: Oid,
    runs: Vec<UsedFiles>,
    /// The place among `runs` of each note's.
    run_of: BTreeMap<String, usize>,
    imports: ImportGraph<'a>,
}

impl<'a> Reach<'a> {
    pub fn load(repo: &'a Repo, rules: &'a Rules, base: Oid) -> Self {
        let runs: Vec<UsedFiles> =
            if rules.manifest.notes.is_empty() { Vec::new() } else { run_cache::used_files(repo) };
        let run_of = runs.iter().enumerate().flat_map(|(at, run)| run.pins.keys().map(move |id| (id.clone(), at)));
        Self { repo, rules, base, run_of: run_of.collect(), runs, imports: ImportGraph::new(repo, base) }
    }

    fn last_run(&self, id: &str) -> Option<&UsedFiles> {
        self.runs.get(*self.run_of.get(id)?)
    }

    /// The note's last run, if the base still has its pins and all that it used.
    fn current_run(&self, id: &str, pins: &Pins) -> Option<&UsedFiles> {
        let run = self.last_run(id).filter(|run| run.pins.get(id) == Some(&hash_of(pins)))?;
        run.is_current(self.repo, self.base).then_some(run)
    }

    /// The changed files that the note is known to use: its last run did, or they set up its runner or list its packages.
    pub(crate) fn used_among<'c>(&self, id: &str, changes: &'c Changes) -> Vec<&'c RepoPath> {
        let Some(note) = self.rules.note(id).filter(|note| !note.is_tripwire()) else { return Vec::new() };
        let tests = || note.tests.patterns().iter().map(tg_policy::Pattern::root).chain(note.case_files());
        let lists_packages = |path: &RepoPath| {
            let folder = path.parent();
            let folder = if matches!(folder.name(), b"requirements" | b"gradle") { folder.parent() } else { folder };
            let code = note.protects.patterns().iter().map(tg_policy::Pattern::root);
            code.chain(tests()).any(|own| own.is_under(folder.as_bytes()))
        };
        let applies =
            |path: &&RepoPath| (is_package_list(path) && lists_packages(path)) || note.may_steer(path, tests());
        let traced = self.last_run(id).into_iter().flat_map(|run| &run.files).filter_map(|path| changes.get(path));
        traced.map(|change| &change.path).chain(changes.settings().filter(applies)).collect()
    }

    /// Whether any of the `changes` to the base can affect the note. What cannot be read is taken to.
    pub(crate) fn is_reached(&self, id: &str, changes: &Changes) -> bool {
        let pinned = self.rules.pinned(id).filter(|(note, _)| !note.is_tripwire());
        pinned.is_some_and(|pinned| self.reaches(id, pinned, changes).unwrap_or(true))
    }

    fn reaches(&self, id: &str, (note, pins): (&Note, &Pins), changes: &Changes) -> Result<bool> {
        if !self.used_among(id, changes).is_empty() {
            return Ok(true);
        }
        let changes = changes.iter().filter(|change| !is_policy_file(&change.path));
        let (documents, others): (Vec<_>, Vec<_>) = changes.partition(|change| is_for_people_or_tools(&change.path));
        let own = || self.own_files(id, note, pins);
        match self.current_run(id, pins) {
            Some(run) if others.iter().any(|change| change.old.is_none() && run.may_take_in(&change.path)) => Ok(true),
            // No trace shows a file that is only tested for, that a library in C opens, or that is new in a listed folder.
            // The code has its name, though.
            Some(run) if run.is_whole => {
                let unseen: Vec<_> = others.into_iter().filter(|it| it.old.is_none() || !is_code(&it.path)).collect();
                Ok(!unseen.is_empty() && self.imports.name_any(run.files.iter().chain(own()?.keys()), &unseen)?)
            }
            None if !is_compiled(note, pins) => {
                Ok(!others.is_empty() || self.imports.lead_to_any(&own()?, &documents)?)
            }
            run => Ok(!others.is_empty()
                && (self.imports.lead_to_any(&own()?, &others)?
                    || self.imports.name_any(run.iter().flat_map(|run| &run.files), &others)?)),
        }
    }

    /// The note's tests and protected files, and the scripts that its command names.
    fn own_files(&self, id: &str, note: &Note, pins: &Pins) -> Result<Files> {
        let (repo, base) = (self.repo, self.base);
        let mut files = protected_files(repo, base, note)?;
        files.extend(test_files(repo, base, note)?);
        for (path, copy) in kept_copies(repo, id, (note, pins), base)? {
            files.entry(path).or_insert(copy);
        }
        for path in note.paths_in_run() {
            files.extend(repo.file(base, &path)?.map(|entry| (path, entry)));
        }
        Ok(files)
    }

    /// The files that the notes use. `None` if that is not known of some note.
    pub fn files(&self) -> Option<BTreeSet<RepoPath>> {
        let mut files: BTreeSet<RepoPath> = self.runs.iter().flat_map(|run| run.files.iter().cloned()).collect();
        for (id, note) in self.rules.manifest.notes.iter().filter(|(_, note)| !note.is_tripwire()) {
            let pins = self.rules.lock.invariants.get(id)?;
            match self.last_run(id) {
                Some(run) if run.is_whole => {}
                None if !is_compiled(note, pins) => return None,
                _ => files.extend(self.imports.closure(&self.own_files(id, note, pins).ok()?).ok()??),
            }
        }
        Some(files)
    }
}

fn is_compiled(note: &Note, pins: &Pins) -> bool {
    let mut tests = pins.tests.keys().chain(note.case_files());
    tests.any(tg_lang::is_compiled)
}
