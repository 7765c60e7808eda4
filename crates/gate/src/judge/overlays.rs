//! Chooses what judges a tree: the kept copies or, where they no longer load, what still holds all of them.

use tg_git::{Edit, Oid};
use tg_policy::harness::is_manifest;
use tg_policy::is_expected_output;

use super::runs::PASSED;
use super::{Judge, Untested};
use crate::error::Result;
use crate::execute::overlay::TestOverlay;
use crate::execute::renames::Moves;
use crate::inspect::harness;

impl Judge<'_> {
    pub(super) fn overlay(&self, untested: &Untested<'_>, tree: Oid) -> Result<TestOverlay> {
        let (repo, Untested { id, note, pins, .. }) = (self.repo, *untested);
        let kept = self.kept_overlay(untested, tree)?;
        if let Some(as_written) = self.flawed_by_the_old_names(untested, &kept, tree)? {
            return Ok(as_written);
        }
        if !pins.has_kept_cases() || self.fits(untested, &kept)? {
            return Ok(kept);
        }
        if let Some(source) = self.pinned_tree(untested)? {
            // Helpers go back to what they were, and other modules that were renamed are imported by their new names.
            let mut helpers: Vec<Edit> = harness::swap(
                repo,
                &kept.note,
                TestOverlay::kept(repo, id, (note, pins), tree)?.tree,
                kept.lay(repo, source)?,
            )?;
            helpers.retain(|(path, _)| !is_manifest(path.name()) && !note.is_protected(path));
            let mut renames = repo.renames(source, tree)?;
            renames.retain(|old, _| !note.is_protected(old));
            let as_pinned = kept.with(repo, helpers, renames)?;
            if self.fits(untested, &as_pinned)? {
                return Ok(as_pinned);
            }
        }
        Ok(match kept.of_live_files(repo, note, tree)? {
            Some(live) if self.fits(untested, &live)? => live,
            _ => kept,
        })
    }

    /// The overlay with its tests not rewritten for any rename, if the old names still lead to code, and that code has
    /// the flaw. File names cannot tell, as a package can hand out any module under any name.
    fn flawed_by_the_old_names(
        &self,
        untested: &Untested<'_>,
        overlay: &TestOverlay,
        tree: Oid,
    ) -> Result<Option<TestOverlay>> {
        if untested.note.followed.moves.is_empty() || untested.pins.cases.is_empty() {
            return Ok(None);
        }
        let as_written = overlay.not_rewritten(self.repo, tree)?;
        if as_written.tree == overlay.tree || self.trial(untested, overlay)?.is_known(PASSED) {
            return Ok(None);
        }
        let trial = self.trial(untested, &as_written)?.traced(false);
        let run = trial.run()?;
        let reading = trial.read(&run);
        Ok((reading.shows_the_flaw(&untested.pins.controls) && !reading.misses_a_name()).then_some(as_written))
    }

    /// The kept copies, laid into `tree`. Expected outputs of which the lock has no copy are taken from the commit that
    /// brought the pins.
    pub(super) fn kept_overlay(&self, untested: &Untested<'_>, tree: Oid) -> Result<TestOverlay> {
        let repo = self.repo;
        let overlay = TestOverlay::kept(repo, untested.id, (untested.note, untested.pins), tree)?;
        if untested.pins.harness == Some(harness::pin(&harness::files(repo, overlay.tree, &overlay.note)?)) {
            return Ok(overlay);
        }
        let Some(source) = self.pinned_tree(untested)? else { return Ok(overlay) };
        let mut outputs = Vec::new();
        for (path, pinned) in harness::files(repo, overlay.lay(repo, source)?, &overlay.note)? {
            if is_expected_output(&path) && repo.file(overlay.tree, &path)? != Some(pinned) {
                outputs.push((path, Some(pinned)));
            }
        }
        if outputs.is_empty() { Ok(overlay) } else { overlay.with(repo, outputs, Moves::new()) }
    }

    /// The base's overlay, under the base's version of the note if it has one.
    pub(super) fn base_overlay(&self, untested: &Untested<'_>) -> Result<TestOverlay> {
        let (note, pins) = self.base.rules.pinned(untested.id).unwrap_or((untested.note, untested.pins));
        self.overlay(&Untested { note, pins, ..*untested }, self.base.tree)
    }

    fn fits(&self, untested: &Untested<'_>, overlay: &TestOverlay) -> Result<bool> {
        if self.trial(untested, overlay)?.is_known(PASSED) {
            return Ok(true);
        }
        let trial = self.trial(untested, overlay)?.furnished()?;
        let run = trial.run()?;
        if trial.shortfall(&run).is_none() {
            trial.remember(PASSED);
        }
        Ok(trial.read(&run).fits())
    }
}
