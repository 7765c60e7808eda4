//! Runs a fix's own cases as the fix wrote them. On the code from before the fix, they show what the flaw looks like.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tg_gate::{Depth, Result, ends_alike};
use tg_git::{Edit, Files, Oid};
use tg_lang::is_test_file;
use tg_policy::Note;
use tg_run::{Case, Ending, Run, family};

use crate::fix::Step;
use crate::inquiry::Inquiry;
use crate::lab::{Fate, Lab, fate_of};
use crate::locate::followed;
use crate::study::command_for;
use crate::suite::{Suite, take_slow};

/// How the cases do as one on `tree`, and that run. `None` if the fix has none.
pub fn run_on(inquiry: &Inquiry<'_>, steps: &[Step], tree: Oid, limit: Duration) -> Result<Option<(Fate, Arc<Run>)>> {
    let (repo, mut edits) = (inquiry.runner.repo, Vec::<Edit>::new());
    for step in steps {
        let changes = repo.diff(step.before, step.after)?;
        for change in changes.into_iter().filter(|it| is_test_file(&it.path) && it.new.is_some()) {
            let now = if tree == inquiry.tree { followed(repo, &change.path, step.after, tree)? } else { None };
            edits.push((now.unwrap_or(change.path), change.new));
        }
    }
    let inquiry =
        &Inquiry { tree: repo.edit_tree(tree, &edits)?, origins: Vec::new(), earlier: Files::new(), ..*inquiry };
    let mut own = Suite { inquiry, steps }.own()?;
    take_slow(&mut own);
    if own.iter().all(|source| source.own().is_empty()) {
        return Ok(None);
    }
    let note = &Note { run: command_for(inquiry, &own)?, ..inquiry.note.clone() };
    Lab::run_own(inquiry, note, own, limit).map(Some)
}

/// What the fix's own cases showed on the code from before it. Empty where that code does not run here, and where no
/// case fails on it, since the tests may then have loaded another copy.
#[derive(Default)]
pub struct Flaw {
    /// By a case's title, each of its parameters and how it did.
    cases: BTreeMap<String, Vec<(String, Case)>>,
    /// They did not finish there.
    pub hangs: bool,
}

/// The part of a reported name that outlasts a move of its file.
pub fn title(reported: &str) -> &str {
    family(reported).rsplit("::").next().unwrap_or_default()
}

fn parameter(reported: &str) -> &str {
    reported.strip_prefix(family(reported)).unwrap_or_default()
}

impl Flaw {
    pub fn of(inquiry: &Inquiry<'_>, steps: &[Step], limit: Duration) -> Self {
        let run = steps.first().and_then(|first| run_on(inquiry, steps, first.before, limit).ok().flatten());
        let hangs = run.as_ref().is_some_and(|(_, run)| run.ending == Ending::TimedOut);
        let mut flaw = Self { hangs, ..Self::default() };
        if let Some((Fate::Failed, run)) = run.filter(|(_, run)| matches!(run.ending, Ending::Exit(_))) {
            for (name, case) in run.cases.iter().flat_map(|cases| &cases.0) {
                flaw.cases.entry(title(name).to_owned()).or_default().push((parameter(name).to_owned(), case.clone()));
            }
        }
        flaw
    }

    /// `None` for a case that did not run there.
    pub fn fate(&self, name: &str) -> Option<Fate> {
        self.cases.get(title(name))?.iter().map(|(_, case)| fate_of(case)).max()
    }

    /// Whether a run of the same cases lacks what they showed there: none fails as it did, and one that failed passes, or
    /// they end.
    pub fn is_missing_from(&self, run: &Run) -> bool {
        let cases = || run.cases.iter().flat_map(|cases| &cases.0);
        let fails_alike = |(name, now): (&String, &Case)| {
            fate_of(now) == Fate::Failed
                && self.failed_so(name, |then| ends_alike(then, now, Depth::Message)) == Some(true)
        };
        let is_mended = |(name, now): (&String, &Case)| {
            fate_of(now) == Fate::Passed && self.fate(name) == Some(Fate::Failed) && !self.passed_with(name)
        };
        let has_ended = self.hangs && run.ending != Ending::TimedOut && cases().next().is_some();
        has_ended || (cases().any(is_mended) && !cases().any(fails_alike))
    }

    /// Whether a case passed there with the parameter that its reported name has, whatever it did with the others.
    pub fn passed_with(&self, reported: &str) -> bool {
        let same = self.cases.get(title(reported)).into_iter().flatten().filter(|it| it.0 == parameter(reported));
        same.map(|(_, case)| fate_of(case)).max() == Some(Fate::Passed)
    }

    /// Whether the case failed there in a way that passes `test`. `None` if it did not fail there.
    pub fn failed_so(&self, name: &str, test: impl Fn(&Case) -> bool) -> Option<bool> {
        Some(
            self.cases
                .get(title(name))
                .filter(|_| self.fate(name) == Some(Fate::Failed))?
                .iter()
                .any(|(_, case)| test(case)),
        )
    }
}
