//! Runs one test file before anything is undone, to see whether the project's tests can run at all.

use std::collections::BTreeSet;

use tg_gate::{Error, FixFault, Result};
use tg_lang::Language;
use tg_policy::{Note, RepoPath};

use super::Audit;
use crate::find::PastFix;
use crate::fix::Step;
use crate::inquiry::Origin;
use crate::lab::Lab;
use crate::study::command_for;
use crate::suite::Suite;

/// One file may fail for reasons of its own. So this many short ones are tried, and then as many of the fixes' own.
const MAX_FILES: usize = 3;

impl Audit<'_> {
    /// The last file that was tried and its error, if none of them runs: the shortest may be a stray script, which fails
    /// for a reason of its own. `None` also where there is no test to try, or where each fix has a result already.
    pub fn obstacle(&self, fixes: &[PastFix]) -> Result<Option<(RepoPath, Error)>> {
        let Some(fix) = fixes.iter().find(|fix| self.recall(fix).is_none()) else { return Ok(None) };
        let (note, mut failed) = (&self.note(fix), None);
        let inquiry = &self.inquiry("the project", note, self.tree, Origin::Fix);
        let families: BTreeSet<Language> =
            fixes.iter().flat_map(|fix| &fix.files).filter_map(Language::of).map(Language::family).collect();
        let mut sources = Vec::new();
        for family in families {
            sources.extend((Suite { inquiry, steps: &[] }).samples(family, MAX_FILES)?);
        }
        let own = |fix: &PastFix| {
            let steps = &Step::of_commits(self.repo, &fix.steps).ok()?;
            Suite { inquiry, steps }.own().ok()?.into_iter().next()
        };
        for source in sources.into_iter().chain(fixes.iter().filter_map(own).take(MAX_FILES)) {
            let path = source.path.clone();
            let runs = command_for(inquiry, std::slice::from_ref(&source))
                .and_then(|run| Lab::open(inquiry, &Note { run, ..note.clone() }, vec![source], None).map(drop));
            match runs {
                Ok(()) | Err(Error::OnTheFix { fault: FixFault::TimedOut(_) | FixFault::NoCase, .. }) => {
                    return Ok(None);
                }
                // One file may call a server of its own. Where two do, or a setting would make one run, the rest can wait.
                Err(error) if matches!(&error, Error::OnTheFix { lacks, .. } if !lacks.is_empty() && (failed.is_some() || !lacks.ignored.is_empty())) =>
                {
                    return Ok(Some((path, error)));
                }
                Err(error) => failed = Some((path, error)),
            }
        }
        Ok(failed)
    }
}
