//! Pins a note from history: its kept copies, and its undo.

use std::collections::BTreeSet;

use tg_git::{Edit, Entry, Files, Mode, Oid};
use tg_policy::{Globs, Note, Pattern, Pins, Proof, RepoPath, Undo, is_expected_output, kept_path, undo_path};
use tg_run::family;

use super::{Draft, Renewal, Stored};
use crate::globs::settled;
use tg_gate::conclude::expected::ending_name;
use tg_gate::conclude::gap::Catch;
use tg_gate::execute::overlay::TestOverlay;
use tg_gate::execute::proof::{Arm, Proved, Prover, Remark};
use tg_gate::inspect::pinned_file::{intact_file, kept_copies};
use tg_gate::inspect::rules::test_files;
use tg_gate::inspect::{outputs, undo};
use tg_gate::{Error, Result};
use tg_history::{Evidence, Inquiry, Origin};

impl Draft<'_> {
    pub fn study(&self, id: &str, note: &Note, origins: Vec<Origin>) -> Result<Evidence> {
        let (runner, settings) = (&*self.runner, self.rules.settings());
        tg_history::study(&Inquiry { runner, settings, id, tree: self.tree, note, origins, earlier: Files::new() })
    }

    /// The version before the fix, as a user named it or as history shows it.
    pub fn broken(&self, id: &str, note: &Note, named: Option<&str>) -> Result<Option<Origin>> {
        let prover = Prover { runner: &self.runner, settings: self.rules.settings(), id, note, tree: self.tree };
        let rev = named.map_or_else(
            || prover.default_broken().map(|id| id.map(|id| id.to_string())),
            |rev| Ok(Some(rev.to_owned())),
        )?;
        Ok(rev.map(|rev| self.repo.named_tree(&rev)).transpose()?.map(Origin::Broken))
    }

    /// Carves and proves a note anew, and has it name its files where they are now.
    pub(super) fn pin_from_history(&mut self, id: &str, typed: &Note, how: Renewal<'_>) -> Result<Proved> {
        let (repo, mut tree) = (self.repo, self.tree);
        let mut note = settled(repo, tree, typed)?;
        let code = note.protects.patterns().iter().filter(|glob| !is_expected_output(glob.root()));
        note.protects =
            Some(Globs::new(code.map(Pattern::text))?).filter(|code| !code.is_empty()).unwrap_or(note.protects);
        self.require_matches(id, &note)?;
        let (mut origins, mut earlier) = (Vec::new(), Files::new());
        if let Some((old, source)) = self.intact(id)? {
            earlier = kept_copies(repo, id, (typed, &old), source)?;
            if let Some(pinned) = old.undo.as_ref().filter(|_| how.broken_at.is_none()) {
                let with_patch = repo.edit_tree(tree, &[(undo_path(id), repo.file(source, &undo_path(id))?)])?;
                origins
                    .extend(undo::undoings(repo, id, typed, pinned, with_patch)?.ways.into_iter().map(Origin::Edits));
            }
            // Without the ways to renamed modules: a renewed copy has to load on its own.
            let kept = TestOverlay::new(repo, typed, tree, earlier.clone(), Vec::new())?;
            let trial = tg_gate::Trial::of_note(&self.runner, self.rules.settings(), id, &kept.note, kept.tree)?;
            if how.keeps_cases && trial.expecting((&old).into()).furnished()?.passes()? {
                tree = kept.tree;
            }
        }
        // A case that lives on only in its copy has no live output.
        for (path, copy) in earlier.iter().filter(|(path, _)| is_expected_output(path)) {
            if repo.file(tree, path)?.is_none() {
                tree = repo.edit_tree(tree, &[(path.clone(), Some(*copy))])?;
            }
        }
        let fix: Vec<_> =
            note.fix.iter().filter_map(|commit| repo.find_commit(commit).transpose()).collect::<Result<_, _>>()?;
        if how.broken_at.is_some() || fix.is_empty() {
            origins.extend(self.broken(id, &note, how.broken_at)?);
        } else {
            origins.push(Origin::Fix);
        }
        let (runner, settings) = (&*self.runner, self.rules.settings());
        let evidence = tg_history::study(&Inquiry { runner, settings, id, tree, note: &note, origins, earlier })?;
        if evidence.undo.is_empty() && how.broken_at.is_some() {
            return Err(self.no_proof(id, evidence));
        }
        let note = Note { cases: evidence.cases.clone(), undefended: evidence.undefended_lines(), ..note };
        if note != *typed {
            self.set_note(id, &note)?;
        }
        self.keep_from(tree, id, &note, evidence)
    }

    /// The table so far, and a tree that has its stored files as they are pinned.
    fn intact(&self, id: &str) -> Result<Option<(Pins, Oid)>> {
        let Some(old) = self.rules.lock.invariants.get(id) else { return Ok(None) };
        let is_intact = |tree: &Oid| {
            old.stored(id).all(|(path, pin)| matches!(intact_file(self.repo, *tree, &path, pin), Ok(Some(_))))
        };
        Ok([self.tree, self.repo.tree_of(self.repo.head())?]
            .into_iter()
            .find(is_intact)
            .map(|tree| (old.clone(), tree)))
    }

    /// The closest try is saved as a patch, for a person to go on from.
    pub fn no_proof(&self, id: &str, Evidence { search, .. }: Evidence) -> Error {
        let closest = search.tries.iter().rev().max_by_key(|tried| tried.outcome);
        let saved = closest.and_then(|tried| {
            let patch = self.repo.exact_patch(self.tree, self.repo.edit_tree(self.tree, &tried.edits).ok()?).ok()?;
            let path = self.repo.state_dir().join("undo.patch");
            tg_base::files::write(&path, &patch).ok().map(|()| path)
        });
        Error::NoUndo { id: id.to_owned(), search: Box::new(search), saved }
    }

    pub(super) fn store_undo(&self, stored: &mut Stored, id: &str, edits: &[Edit]) -> Result<Undo> {
        let repo = self.repo;
        let patch = repo.exact_patch(self.tree, repo.edit_tree(self.tree, edits)?)?;
        let patch = self.store(stored, undo_path(id), Entry { mode: Mode::File, id: repo.write_blob(&patch)? })?;
        let blob = |path: &RepoPath| Ok(repo.file(self.tree, path)?.map(|entry| (path.clone(), entry.id.to_string())));
        let blobs = edits.iter().filter_map(|(path, _)| blob(path).transpose()).collect::<Result<_>>()?;
        Ok(Undo { patch, blobs, ends: None })
    }

    /// Proves what the search of history found, with the files as they will be stored, and pins it.
    pub fn keep(&mut self, id: &str, note: &Note, evidence: Evidence) -> Result<Proved> {
        self.keep_from(self.tree, id, note, evidence)
    }

    /// The expected outputs are taken from `source`. Where the carved cases behave otherwise, their files are kept whole.
    fn keep_from(&mut self, source: Oid, id: &str, note: &Note, evidence: Evidence) -> Result<Proved> {
        match self.keep_copies(source, id, note, evidence.clone()) {
            Err(Error::OnTheFix { .. } | Error::Unrepeatable { .. }) if evidence.uncarved != evidence.copies => {
                self.keep_copies(source, id, note, Evidence { copies: evidence.uncarved.clone(), ..evidence })
            }
            kept => kept,
        }
    }

    fn keep_copies(&mut self, source: Oid, id: &str, note: &Note, evidence: Evidence) -> Result<Proved> {
        let repo = self.repo;
        let (mut stored, mut pins) = (Stored::new(), Pins::default());
        let mut tests = test_files(repo, self.tree, note)?;
        tests.extend(evidence.copies.clone());
        for (path, copy) in evidence.copies.iter().chain(&outputs::to_keep(repo, source, &tests)?) {
            pins.kept.insert(path.clone(), self.store(&mut stored, kept_path(id, path), *copy)?);
        }
        pins.undo =
            (!evidence.undo.is_empty()).then(|| self.store_undo(&mut stored, id, &evidence.undo)).transpose()?;
        self.pin_guard(&mut pins, &mut stored, id, note, &evidence.undo)?;
        let files: Vec<_> = stored.iter().map(|(path, (entry, _))| (path.clone(), Some(*entry))).collect();
        let note = &Note { followed: note.followed.at_home(), ..note.clone() };
        let overlay = TestOverlay::kept(repo, id, (note, &pins), repo.edit_tree(self.tree, &files)?)?;
        let prover = Prover {
            runner: &self.runner,
            settings: self.rules.settings(),
            id,
            note: &overlay.note,
            tree: overlay.tree,
        };
        let mut proved = prover.on_the_fix_among(&(&evidence.guards | &evidence.controls))?;
        if let Some(pinned) = &mut pins.undo {
            let edits =
                undo::undoings(repo, id, note, pinned, overlay.tree)?.ways.into_iter().next().unwrap_or_default();
            let undone = overlay.lay(repo, repo.edit_tree(overlay.tree, &edits)?)?;
            let passed = prover.trial(overlay.tree, "the fix", &proved)?;
            let mut trial = prover.trial(undone, "the code with the fix undone", &proved)?;
            if !evidence.fatal.is_empty() {
                trial.job.timeout = passed.patience()?;
            }
            let run = trial.run()?;
            let mut failed = trial.read(&run).failed();
            if trial.read(&run).first_catch() != Catch::Caught {
                if evidence.fatal.is_empty() || trial.shortfall(&run).is_none() {
                    let output = tg_gate::printed(&run).failures.join("\n");
                    return Err(Error::Unrepeatable { id: id.to_owned(), output });
                }
                pinned.ends = Some(ending_name(run.ending));
                failed = proved
                    .expected
                    .cases
                    .iter()
                    .filter(|name| evidence.fatal.contains(family(name)))
                    .cloned()
                    .collect();
            }
            let tripped: BTreeSet<&str> = failed.iter().map(|name| family(name)).collect();
            let is_spared = |name: &&String| evidence.guards.contains(family(name)) && !tripped.contains(family(name));
            pins.spared = proved.expected.cases.iter().filter(is_spared).cloned().collect();
            proved.arms.insert(Arm::Reverted, Some(Catch::Caught));
            proved = proved.caught(Vec::new(), &(&failed | &pins.spared));
        }
        if proved.proof == Proof::Unproven {
            prover.require_sight(&proved)?;
            proved.remarks.push(Remark::Searched(evidence.search));
        }
        self.record(id, note, &overlay, &proved, pins, stored)?;
        Ok(proved)
    }
}
