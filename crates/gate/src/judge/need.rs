//! How much of a note must run again, given what has changed since it last held.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use tg_git::{Entry, EntryChange, Mode, Oid, parse_oid};
use tg_lang::is_for_people_or_tools;
use tg_lang::kept::is_laid_over;
use tg_policy::{RepoPath, Settings, is_policy_file};
use tg_run::{Trace, Use};

use super::{Judge, Untested};
use crate::error::Result;
use crate::plan::changes::{Changes, is_setting};
use crate::plan::disarming::ChangedLines;
use crate::plan::run_cache::{CachedRun, LastPass, RunCache};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Nothing,
    /// The cases, once. The change keeps the guard and cannot have disarmed them, so all else is left to the push.
    OneRun,
    /// The cases, also under a pinned harness that differs. Nothing has changed since the canary was caught that could
    /// disarm them.
    Test,
    TestAndCanary,
}

/// What is known of a note, and what follows from it.
#[derive(Clone, Copy)]
pub(super) struct Known<'l> {
    pub need: Need,
    pub last_pass: Option<&'l LastPass>,
    /// The change [cannot have disarmed the note's test](Judge::still_armed).
    is_armed: bool,
}

pub(super) const UNKNOWN: Known<'_> = Known { need: Need::TestAndCanary, last_pass: None, is_armed: false };

impl Known<'_> {
    /// What a pass will be remembered as, if that needs no canary.
    pub fn vouched(&self, untested: &Untested<'_>, settings: &Settings) -> Option<LastPass> {
        match self.need {
            Need::OneRun => self.owing(untested, settings),
            Need::Test => self.last_pass.cloned(),
            Need::Nothing | Need::TestAndCanary => None,
        }
    }

    /// What a pass will be remembered as, if its canary may be left to the push.
    pub fn owing(&self, untested: &Untested<'_>, settings: &Settings) -> Option<LastPass> {
        self.is_armed
            .then(|| LastPass { is_canary_owed: true, ..LastPass::alone(untested.pins, settings, true, false) })
    }

    /// For a judgement that spares no run.
    #[must_use]
    pub fn in_full(self) -> Self {
        Self { need: Need::TestAndCanary, ..self }
    }

    /// For a change that cannot have disarmed the note's test, or for one that may have.
    #[must_use]
    pub fn given(self, is_armed: bool) -> Self {
        let is_settled = |last_pass: &LastPass| last_pass.has_pinned_harness && !last_pass.is_canary_owed;
        let need = match self.need {
            Need::Nothing => Need::Nothing,
            // That costs no more, and the canary stays vouched for.
            Need::Test if self.last_pass.is_some_and(is_settled) => Need::Test,
            _ if is_armed => Need::OneRun,
            _ if self.last_pass.is_some_and(|last_pass| last_pass.is_canary_owed) => Need::TestAndCanary,
            need => need,
        };
        Self { need, is_armed, ..self }
    }
}

/// By the two versions of a file, and the functions that were entered in the first.
type Weighed = HashMap<(Oid, Oid, Option<Vec<usize>>), Need>;

/// The changes since one traced run. A change is weighed once for all the notes that do not name its file.
struct Since<'a> {
    judge: &'a Judge<'a>,
    changes: Changes,
    trace: &'a Trace,
    /// The places of the changes, the heaviest first; by whether the trace may have missed a program.
    ranked: HashMap<bool, Vec<(Reverse<Need>, usize)>>,
    /// The places of those that matter only to a note that covers them, or has them in its harness.
    idle: BTreeSet<usize>,
}

impl<'a> Since<'a> {
    fn new(judge: &'a Judge<'a>, changes: Changes, trace: &'a Trace) -> Self {
        let is_idle = |EntryChange { path, new, .. }: &EntryChange| {
            // A file that was only ever in the work tree does not go.
            let was_untracked = || new.is_none() && judge.repo.file(judge.base.tree, path).is_ok_and(|it| it.is_none());
            !is_setting(path)
                && !trace.files.contains_key(path)
                && (is_for_people_or_tools(path) || (trace.use_of(path).is_none() && was_untracked()))
        };
        let idle = (0..changes.len()).filter(|at| is_idle(&changes[*at])).collect();
        Self { judge, changes, trace, ranked: HashMap::new(), idle }
    }

    fn need(&mut self, Untested { note, pins, .. }: &Untested<'_>, weighed: &mut Weighed) -> Need {
        let Self { judge, changes, trace, ranked, idle } = self;
        let mut weigh = |change: &EntryChange, may_be_missed| {
            let weighed = (!is_setting(&change.path)).then(|| judge.weigh(change, trace, may_be_missed, weighed).ok());
            weighed.flatten().unwrap_or(Need::TestAndCanary)
        };
        let is_replaced =
            |path: &RepoPath| pins.kept.contains_key(path) && is_laid_over(path) && !note.is_protected(path);
        if note.paths_in_run().any(|path| changes.get(&path).is_some() && !is_replaced(&path)) {
            return Need::TestAndCanary;
        }
        // A trace that lacks the protected code has missed some program.
        let is_missed = !trace.files.keys().any(|path| note.is_protected(path));
        let ranked = ranked.entry(is_missed).or_insert_with(|| {
            let others = (0..changes.len()).filter(|at| !idle.contains(at));
            let mut ranked: Vec<_> = others.map(|at| (Reverse(weigh(&changes[at], is_missed)), at)).collect();
            ranked.sort_unstable();
            ranked
        });
        let heaviest = ranked.iter().find(|(_, at)| !is_replaced(&changes[*at].path)).map(|(need, _)| need.0);
        let tests = || note.tests.patterns().iter().map(tg_policy::Pattern::root).chain(note.case_files());
        let steering = idle.iter().map(|at| &changes[*at].path).filter(|path| note.may_steer(path, tests()));
        let own = changes.covered_by(note).into_iter().chain(steering).filter(|path| !is_replaced(path));
        let own =
            own.filter_map(|path| changes.get(path)).map(|it| weigh(it, is_missed || note.is_protected(&it.path)));
        own.chain(heaviest).max().unwrap_or(Need::Nothing)
    }
}

impl Judge<'_> {
    pub(super) fn known<'l, 'u>(&self, cache: &'l RunCache, notes: &[Untested<'u>]) -> BTreeMap<&'u str, Known<'l>> {
        let (mut known, mut weighed) = (BTreeMap::new(), Weighed::new());
        let by_id: HashMap<&str, &Untested<'u>> = notes.iter().map(|untested| (untested.id, untested)).collect();
        for cached in &cache.0 {
            let own = cached.notes.iter().filter_map(|(id, last_pass)| Some((*by_id.get(id.as_str())?, last_pass)));
            let own: Vec<_> = own
                .filter(|(untested, last_pass)| last_pass.key == LastPass::key(untested.pins, &self.settings))
                .collect();
            let changes =
                own.iter().any(|(_, last_pass)| last_pass.is_recent()).then(|| self.changes_since(cached)).flatten();
            let mut since = changes.map(|changes| Since::new(self, changes, &cached.traced_run.used.trace));
            for (untested, last_pass) in own {
                let need =
                    since.as_mut().filter(|_| last_pass.is_recent()).map(|since| since.need(untested, &mut weighed));
                known.insert(
                    untested.id,
                    Known { need: need.unwrap_or(Need::TestAndCanary), last_pass: Some(last_pass), is_armed: false },
                );
            }
        }
        known
    }

    /// `None` if other packages are installed now, or its tree has been pruned.
    fn changes_since(&self, CachedRun { traced_run, .. }: &CachedRun) -> Option<Changes> {
        let mut changes = self.repo.diff(parse_oid(traced_run.tree.as_bytes()).ok()?, self.tree).ok()?;
        changes.retain(|change| !is_policy_file(&change.path));
        (self.runner.stamp(&traced_run.used) == traced_run.stamp).then(|| changes.into())
    }

    /// What an edit to a file that was there before asks of the notes that `trace` is from.
    fn weigh(&self, change: &EntryChange, trace: &Trace, may_be_missed: bool, weighed: &mut Weighed) -> Result<Need> {
        let (EntryChange { path, old, new }, is_file) =
            (change, |it: &Entry| matches!(it.mode, Mode::File | Mode::Executable));
        let Some((old, new)) = old.zip(*new).filter(|(old, new)| old.mode == new.mode && is_file(old)) else {
            // A file that comes or goes can hide another.
            return Ok(Need::TestAndCanary);
        };
        let entered = match trace.use_of(path) {
            None if may_be_missed => None,
            None => return Ok(Need::Nothing),
            Some(Use::Read) => None,
            Some(Use::Entered(lines)) => Some(lines.iter().copied().collect()),
        };
        let key = (old.id, new.id, entered);
        if let Some(need) = weighed.get(&key) {
            return Ok(*need);
        }
        let need = self.weigh_edit(path, [old, new], key.2.as_deref(), trace)?;
        Ok(*weighed.entry(key).or_insert(need))
    }

    fn weigh_edit(
        &self,
        path: &RepoPath,
        [old, new]: [Entry; 2],
        entered: Option<&[usize]>,
        trace: &Trace,
    ) -> Result<Need> {
        if tg_lang::Language::of(path).is_none() {
            return Ok(Need::TestAndCanary);
        }
        let [old, new] = [self.repo.blob(old.id)?, self.repo.blob(new.id)?];
        let Some(edited) = tg_lang::edited(path, [&old, &new]) else { return Ok(Need::TestAndCanary) };
        // A generator is called without being entered.
        let is_idle = |function: &tg_lang::EditedFunction| {
            entered.is_some_and(|lines| !lines.iter().any(|line| function.head_lines.contains(line)))
                && !function.bodies.iter().any(|body| body.contains("yield"))
        };
        if entered.is_some() && !edited.has_other_text_changes && edited.functions.iter().all(is_idle) {
            return Ok(if trace.compiles(path, &new) { Need::Nothing } else { Need::Test });
        }
        let is_protected = || self.rules.manifest.notes.values().any(|note| note.is_protected(path));
        let is_tame = |function: &tg_lang::EditedFunction| {
            let lines = ChangedLines::between([&function.bodies[0], &function.bodies[1]]);
            !function.is_code_changed
                || is_idle(function)
                || (is_protected() && !lines.reach_for_the_runner() && !lines.change_an_import())
        };
        Ok(if edited.functions.iter().all(is_tame) { Need::Test } else { Need::TestAndCanary })
    }
}
