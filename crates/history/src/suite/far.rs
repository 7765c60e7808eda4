//! Runs all the project's test files on an undo that those near it miss.

use std::collections::BTreeSet;

use tg_gate::{Result, patience};
use tg_git::{Edit, Files};
use tg_policy::RepoPath;
use tg_run::{Ending, Status};
use tg_syntax::Language;

use super::{Source, Suite, may_hold_cases};
use crate::carve::TestFile;
use crate::fix::read;
use crate::lab::{Lab, patience_for};

/// A suite of more files is not tried.
const MAX_FILES: usize = 400;
const MAX_NOTICING: usize = 3;

impl Suite<'_> {
    /// The files, but for those that are `taken`, in which a case fails under the undo. `None` if the suite does not finish.
    pub fn far(&self, lab: &Lab<'_>, taken: &[RepoPath], undo: &[Edit]) -> Result<Option<Vec<Source>>> {
        let (repo, family) = (self.repo(), |path: &RepoPath| Language::of(path).map(Language::family));
        let mut files = repo.files_under(self.inquiry.tree, &RepoPath::default())?;
        files.retain(|path, _| may_hold_cases(path) && lab.sources.iter().any(|it| family(&it.path) == family(path)));
        if files.len() > MAX_FILES {
            return Ok(None);
        }
        let mut parsed = Vec::new();
        for (path, entry) in &files {
            parsed.extend(TestFile::parse(path, &read(repo, Some(*entry))?));
        }
        // The same files for every fix, so that today's run is made once.
        let all: Files = parsed.iter().map(|file| (file.path.clone(), files[&file.path])).collect();
        if all.keys().all(|path| taken.contains(path)) {
            return Ok(Some(Vec::new()));
        }
        let limit = patience_for(lab.note, &lab.sources, self.inquiry.settings.timeout(Some(lab.note)));
        let today = lab.trial_in_place(&all, &[], limit)?.run()?;
        let Some(before) = today.cases.as_ref().filter(|_| matches!(today.ending, Ending::Exit(_))) else {
            return Ok(None);
        };
        let others: Files =
            all.iter().filter(|(path, _)| !taken.contains(path)).map(|(path, it)| (path.clone(), *it)).collect();
        let undone = lab.trial_in_place(&others, undo, patience(today.elapsed))?.run()?;
        let Some(after) = undone.cases.as_ref().filter(|_| matches!(undone.ending, Ending::Exit(_))) else {
            return Ok(None);
        };
        let file_of = |name: &String| {
            let fits = parsed
                .iter()
                .flat_map(|file| (0..file.cases.len()).map(move |case| (file.fit(case, name), &file.path)));
            fits.filter(|(fit, _)| fit.is_some()).max().map(|(_, path)| path)
        };
        let failed = after.named(Status::Failed).filter(|name| before.status(name) == Some(Status::Passed));
        let noticing: BTreeSet<&RepoPath> = failed.filter_map(file_of).filter(|path| !taken.contains(path)).collect();
        let sources = noticing.into_iter().take(MAX_NOTICING).map(|path| self.source(path, all[path]));
        sources.collect::<Result<_>>().map(Some)
    }
}
