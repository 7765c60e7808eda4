//! Keeps what a proof has shown, so that the commit that brings a note runs no test.

use std::sync::Arc;

use tg_lang::kept::is_laid_over;
use tg_policy::{Pins, Proof};

use super::Draft;
use tg_gate::Result;
use tg_gate::execute::proof::Proved;
use tg_gate::inspect::rules::Rules;
use tg_gate::inspect::trust::Trust;
use tg_gate::plan::run_cache::{LastPass, RunCache, TracedRun};
use tg_gate::{Base, Judge};

impl Draft<'_> {
    pub(super) fn note_the_proof(&mut self, id: &str, proved: &Proved, pins: &Pins) {
        let laid = pins.kept.keys().filter(|path| is_laid_over(path));
        if let Some(traced_run) = TracedRun::of(&self.runner, self.tree, proved.passed.as_slice(), laid) {
            self.proofs.insert(
                id.to_owned(),
                (traced_run, proved.proof != Proof::Unproven && proved.needs.ignored.is_empty()),
            );
        }
    }

    /// After the draft is saved.
    pub(super) fn learn(&self) -> Result<()> {
        let (repo, settings, mut cache) = (self.repo, self.rules.settings(), RunCache::default());
        for (id, (traced_run, is_sure)) in &self.proofs {
            if let Some((_, pins)) = self.rules.pinned(id) {
                cache.add(id, traced_run, LastPass::alone(pins, settings, *is_sure, true));
            }
        }
        cache.save(repo, &self.rules);
        if self.proofs.is_empty() || self.rules.manifest.notes.len() < 2 {
            return Ok(());
        }
        let tree = repo.work_tree()?;
        let base = Base { commit: repo.head(), tree, rules: Rules::of_change(repo, repo.head(), tree)? };
        let judge =
            Judge::new(repo, &base, tree, Trust::LOCAL, tg_run::Reuse::Cache)?.running_on(Arc::clone(&self.runner));
        judge.rehearse(&self.proofs.keys().map(String::as_str).collect())
    }
}
