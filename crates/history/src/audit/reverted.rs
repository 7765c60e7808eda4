//! Whether the flawed code is back today, and which commit brought it.

use std::collections::BTreeSet;

use crate::inquiry::Inquiry;
use bstr::ByteSlice;
use tg_gate::inspect::trees;
use tg_gate::{Error, Result, text};
use tg_git::Oid;
use tg_guard::{FixHunk, HunkState};
use tg_lang::{Definition, split_name};
use tg_policy::{Note, RepoPath};

use super::{Audit, Doubt, Loss, Standing};
use crate::as_written::{self, Flaw};
use crate::candidates::Candidates;
use crate::code::Code;
use crate::find::{PastFix, is_source, tells_of_a_fix};
use crate::fix::{Change, Fix, Step};
use crate::lab::Fate;

pub(super) enum Reversal {
    Settled(Standing),
    /// It holds unless a case guards what is left of the fix, perhaps in other words.
    UnlessGuarded(Standing),
}

impl Audit<'_> {
    /// `None` if none of it is back.
    pub(super) fn reversal(
        &self,
        inquiry: &Inquiry<'_>,
        fix: &PastFix,
        steps: &[Step],
        candidates: &Candidates,
    ) -> Result<Option<Reversal>> {
        let (repo, Some((first, last))) = (self.repo, steps.first().zip(steps.last())) else { return Ok(None) };
        let places: BTreeSet<RepoPath> = fix.files.iter().chain(&candidates.homes).cloned().collect();
        let hunks = self.lasting_hunks(steps, last.after, &places)?;
        let files = self.readable_today(&places)?;
        let today =
            trees::between(repo, [last.after, self.tree], |change| FixHunk::states_after(&hunks, change, &places))?;
        let count = |states: &[HunkState], state| states.iter().filter(|it| **it == state).count();
        let back = count(&today, HunkState::Undone);
        if back == 0 {
            return Ok(None);
        }
        let is_back_in = |commit: usize| -> Result<bool> {
            let tree = repo.tree_of(Some(self.graph[commit].id))?;
            let states = trees::within(repo, tree, |side| FixHunk::states_in(&hunks, side, &places));
            Ok(count(&states, HunkState::Undone) >= back)
        };
        let later = self
            .graph
            .descendants(fix.steps.iter().filter_map(|it| self.graph.position(*it)).min().unwrap_or_default());
        let by = is_back_in(0)?
            .then(|| self.graph.first_with(|commit| Ok(later[commit] && is_back_in(commit)?)))
            .transpose()?;
        let is_replaced = by.map_or(Ok(false), |commit| self.is_rewritten_since(commit, candidates))?
            || self.has_retired(&hunks, first.before)?
            || keeps_its_words(&candidates.fix);
        let until = by.map_or(Some(self.graph[0].id), |commit| self.graph[commit].parents.first().copied());
        let last_whole = repo.tree_of(until)?;
        let by = by.map(|commit| (self.graph[commit].id.to_string(), self.graph.subject(commit).to_owned()));
        let is_half_back = back * 2 >= today.len();
        let is_all_back = is_half_back && count(&today, HunkState::Same) == 0;
        let limit = inquiry.settings.timeout(Some(inquiry.note));
        let run_on = |tree| as_written::run_on(inquiry, steps, tree, limit).ok().flatten();
        let fate_on = |tree| run_on(tree).map_or(Fate::Absent, |(fate, _)| fate);
        // A case may pin how the fix worked, and fail under another defence that does as well.
        let is_closed =
            || run_on(self.tree).is_some_and(|(_, run)| Flaw::of(inquiry, steps, limit).is_missing_from(&run));
        // Old cases also fail for later work, and then they did so before the old code came back.
        let shows_flaw = |fate| fate == Fate::Failed && is_half_back && fate_on(last_whole) != Fate::Failed;
        let reverted = Standing::Reverted { files, by: by.clone() };
        Ok(match fate_on(self.tree) {
            // Cases that passed before the fix too say nothing.
            Fate::Passed if fate_on(first.before) != Fate::Passed => {
                is_all_back.then_some(Reversal::Settled(Standing::Gone(Loss::Elsewhere)))
            }
            Fate::Failed if is_closed() => Some(Reversal::Settled(Standing::Undecided(Doubt::PartlyBack(by)))),
            fate if (back == today.len() && !is_replaced) || shows_flaw(fate) => Some(Reversal::Settled(reverted)),
            _ if is_all_back && !is_replaced => Some(Reversal::UnlessGuarded(reverted)),
            _ => Some(Reversal::UnlessGuarded(Standing::Undecided(Doubt::PartlyBack(by)))),
        })
    }

    /// The hunks of each step, less those that a later step had undone by the time of the `fixed` tree.
    fn lasting_hunks(&self, steps: &[Step], fixed: Oid, places: &BTreeSet<RepoPath>) -> Result<Vec<FixHunk>> {
        let mut hunks = Vec::new();
        for step in steps {
            hunks.extend(trees::between(self.repo, [step.before, step.after], |it| FixHunk::all_of(it, is_source))?);
        }
        let states = trees::within(self.repo, fixed, |side| FixHunk::states_in(&hunks, side, places));
        Ok(hunks
            .into_iter()
            .zip(states)
            .filter(|(_, state)| *state != HunkState::Undone)
            .map(|(hunk, _)| hunk)
            .collect())
    }

    /// Those of the `places` that exist today. One that cannot be read is an error, since it may hide the flaw.
    fn readable_today(&self, places: &BTreeSet<RepoPath>) -> Result<Vec<RepoPath>> {
        let mut files = Vec::new();
        for path in places {
            if let Some(entry) = self.repo.file(self.tree, path)? {
                text::read(self.repo, path, entry)?;
                files.push(path.clone());
            }
        }
        Ok(files)
    }

    /// Whether the fix used a name that the project had before it, and has no longer. Then it went with that name.
    fn has_retired(&self, hunks: &[FixHunk], before: Oid) -> Result<bool> {
        let has = |tree, word| Ok::<_, Error>(self.repo.files_with(tree, &[word])?.iter().any(is_source));
        for word in hunks.iter().filter_map(FixHunk::keyword) {
            if has(before, word)? && !has(self.tree, word)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the commit that brought the old code back [rewrites](Self::rewrites) it, or a later fix has changed
    /// one of the same functions.
    fn is_rewritten_since(&self, back: usize, candidates: &Candidates) -> Result<bool> {
        let (graph, later) = (self.graph, self.graph.descendants(back));
        let is_a_fix_here = |commit: &usize| {
            later[*commit]
                && tells_of_a_fix(&graph[*commit].message)
                && graph.changes(self.repo, *commit).iter().any(|change| candidates.homes.contains(&change.path))
        };
        for commit in (0..graph.len()).filter(|commit| *commit != back).filter(is_a_fix_here) {
            let changes = self.changes_of(graph[commit].id)?;
            let mut functions = changes.iter().flat_map(Change::functions);
            if functions.any(|function| candidates.functions.contains(split_name(&function.name).1)) {
                return Ok(true);
            }
        }
        self.rewrites(graph[back].id, candidates)
    }

    fn changes_of(&self, commit: Oid) -> Result<Vec<Change>> {
        Ok(Fix::read(self.repo, &Step::of_commits(self.repo, &[commit])?, self.tree, &Note::default())?.changes)
    }

    /// Whether a commit wrote new code into the fix's functions, into those that they call, or into a new function that
    /// is called beside them. That may be another fix.
    fn rewrites(&self, commit: Oid, candidates: &Candidates) -> Result<bool> {
        let later = self.changes_of(commit)?;
        let own_name = |function: &Definition| split_name(&function.name).1.to_owned();
        let (mut concerned, mut flawed) = (BTreeSet::new(), BTreeSet::new());
        for Change { before, after, .. } in &later {
            for function in &after.functions {
                let mut words = after.words(function.bytes.clone());
                if !candidates.functions.contains(&own_name(function)) {
                    let is_a_caller = candidates.functions.iter().any(|name| words.contains(name.as_bytes()));
                    words.retain(|word| is_a_caller && !before.bytes.contains_str(word));
                }
                concerned.extend(words);
            }
        }
        flawed.extend(candidates.fix.changes.iter().flat_map(|change| change.before.lines(&[])).map(|line| line.key));
        Ok(later.iter().any(|change| {
            let (added, lines) = (change.added(), change.after.lines(&[]));
            let mut new = lines
                .iter()
                .filter(|line| added.iter().any(|it| it.contains(&line.bytes.start)) && !flawed.contains(&line.key));
            new.any(|line| {
                let function = change.after.function_at(line.bytes.start + line.indent);
                function.is_some_and(|function| concerned.contains(own_name(function).as_bytes()))
            })
        }))
    }
}

/// Whether each word that the fix brought into a function is still in it. The defence may then stand on another line.
fn keeps_its_words(fix: &Fix) -> bool {
    let words_in = |code: &Code, name: &str| -> BTreeSet<Vec<u8>> {
        let functions = code.functions.iter().filter(|it| split_name(&it.name).1 == name);
        let words = functions.flat_map(|function| code.words(function.bytes.clone()));
        words.map(|word| word.trim_start_with(|it| it == '_').to_vec()).collect()
    };
    let mut kept = Vec::new();
    for change in &fix.changes {
        for name in change.functions().map(|function| split_name(&function.name).1) {
            let homes = change.homes().filter_map(|home| fix.today.get(home));
            let today: BTreeSet<_> = homes.flat_map(|code| words_in(code, name)).collect();
            let brought = &words_in(&change.after, name) - &words_in(&change.before, name);
            kept.extend(brought.iter().map(|word| today.contains(word)));
        }
    }
    !kept.is_empty() && !kept.contains(&false)
}
