//! Whether the cases that fail under an undo have seen the flaw, or only that the undo has broken something.

use std::collections::BTreeSet;

use tg_base::text::has_word;
use tg_gate::search::Strategy;
use tg_gate::{Depth, ends_alike, missing_member};
use tg_lang::TestFile;
use tg_run::{Case, Run, Status};

use super::Finding;
use crate::candidates::Candidate;
use crate::lab::{Fate, Lab};
use crate::suite::{Age, Source};
use crate::symptom::{Clarity, Failure};
use crate::undo::{Basis, Extent};

/// How pytest, Python and Node print a call on a stack.
const FRAMES: &[&str] = &[".py:", ", in ", "    at "];
/// The words in the names of a case that measures the time or spies on a call.
const SPYING: &[&str] = &["called", "elapsed", "hrtime", "mock", "now", "patch", "perf", "spy", "stub", "time"];

/// What the fix's own cases say of an undo.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Vouch {
    Flaw,
    Nobody,
    /// One fails that passed with the flaw.
    Broken,
}

/// That of the plainest failure among these cases.
pub(super) fn clarity(run: &Run, failing: &BTreeSet<String>) -> Clarity {
    let members = run.cases.iter().flat_map(|cases| failing.iter().flat_map(|name| cases.members(name)));
    let failures = members.filter(|(_, case)| case.status == Status::Failed);
    failures.map(|(_, case)| Failure(&case.detail).clarity()).min().unwrap_or(Clarity::OtherValue)
}

impl Candidate {
    fn has_changed(&self, word: &str) -> bool {
        self.words.contains(word.as_bytes())
    }

    /// A member that a failure misses may be the flaw, unless it is one that the undo has added or removed.
    pub(super) fn took_a_member(&self, detail: &str) -> bool {
        let said = Failure(detail).said();
        !said.contains("'NoneType'") && missing_member(said).is_some_and(|name| self.has_changed(name))
    }

    /// Whether the stacks that a run printed show that the input got past the guards that are switched off, and failed further on.
    /// A case that expects a refusal seldom sets up what would come after it.
    fn has_let_pass(&self, detail: &str, run: &Run) -> bool {
        let stacks = format!("{detail}\n{}", run.output);
        self.strategy == Strategy::Guards
            && !self.functions.is_empty()
            && FRAMES.iter().any(|sign| stacks.contains(sign))
            && !self.functions.iter().any(|name| has_word(&stacks, name))
    }
}

impl Lab<'_> {
    /// Whether the case `name` fails because the undo has broken the code, or made it refuse more.
    pub(super) fn stumbles(&self, candidate: &Candidate, name: &str, detail: &str, run: &Run) -> bool {
        let (failure, is_own) = (Failure(detail), self.known[name].age == Age::Own);
        let is_about_a_crash = self.inquiry.is_about_a_crash();
        // Where a part of the fix took the handler of an error along, the rest of the fix still refuses with it.
        let error = failure.error();
        let unhandled = error.filter(|it| candidate.is_partial() && candidate.has_changed(it));
        // Without the fix's own code or case to go by, another refusal in the same file shows no flaw.
        let is_doubted =
            !candidate.is_old_code() && (!is_own || matches!(candidate.basis, Basis::Likeness | Basis::Guess));
        let unhandled = unhandled.or(error.filter(|it| is_doubted && candidate.refusals.contains(it.as_bytes())));
        let slip = failure.slip().or(unhandled);
        let is_all_of_it = candidate.basis == Basis::Fix && candidate.extent == Extent::Whole;
        let is_the_flaw = |slip: &str| {
            let as_before = || self.flaw().failed_so(name, |it| it.detail.contains(slip));
            let has_let_pass = || candidate.has_let_pass(detail, run);
            match candidate.strategy {
                Strategy::Revert => true,
                Strategy::Given => is_own,
                _ if is_own => as_before().unwrap_or(is_all_of_it && (is_about_a_crash || has_let_pass())),
                _ => is_all_of_it && has_let_pass() && self.case_is(name, TestFile::only_expects_an_error),
            }
        };
        let refuses_more =
            !is_about_a_crash && !candidate.is_old_code() && self.is_turned_away(candidate, name, failure);
        let is_blind = !is_own && self.inquiry.is_about_timing() && self.is_blind_to_time(name);
        slip.is_some_and(|slip| !is_the_flaw(slip)) || refuses_more || is_blind
    }

    /// Whether the case met a refusal where it expected none, and where the flawed code gave none.
    fn is_turned_away(&self, candidate: &Candidate, name: &str, failure: Failure<'_>) -> bool {
        let is_raised_here = candidate.messages.iter().any(|text| failure.message().starts_with(text));
        let was_not_served = self.case_is(name, |file, case| failure.was_not_served(&file.cases[case].shape));
        let as_before = || self.flaw().failed_so(name, |it| Failure(&it.detail).said() == failure.said()) == Some(true);
        failure.is_an_extra_refusal() || ((is_raised_here || was_not_served) && !as_before())
    }

    /// A flaw in how long the code takes changes no answer. Only a case that measures the time, or spies on a call, can see it.
    fn is_blind_to_time(&self, name: &str) -> bool {
        self.case_is(name, |file, case| {
            !tg_guard::name_words(&file.cases[case].shape).iter().any(|it| SPYING.contains(&it.as_str()))
        })
    }

    /// `false` for a case whose source is not known.
    fn case_is(&self, name: &str, test: impl Fn(&TestFile, usize) -> bool) -> bool {
        let Some((file, Some(case))) = self.known[name].place else { return false };
        self.sources[file].parsed.as_ref().is_some_and(|parsed| test(parsed, case))
    }

    /// Whether the cases that fail under an undo do so for the flaw. One of the fix's own must fail, which did so
    /// on the flawed code too, and none that passed there. Where the fix added such a case, those that it only changed
    /// are likely to follow some other part of the commit.
    pub(super) fn vouches(&self, candidate: &Candidate, run: &Run, failing: &BTreeSet<String>) -> Vouch {
        let own = |name: &&String| self.known[*name].age == Age::Own;
        if !failing.iter().any(|name| own(&name)) {
            return Vouch::Nobody;
        }
        let is = |name: &str, test: fn(&Source, usize) -> bool| matches!(self.known[name].place, Some((file, Some(case))) if test(&self.sources[file], case));
        let fate = |name: &str| self.flaw().fate(name);
        let mut showing = self.known.keys().filter(own).filter(|name| fate(name) == Some(Fate::Failed));
        let has_added_one = showing.any(|name| is(name, Source::is_added));
        // Where little else ties the undo to the fix, the case must also fail in the same words.
        let fails_alike = |name: &str| {
            let members = || run.cases.iter().flat_map(|cases| cases.members(name));
            let is_alike = |then: &Case| {
                then.status == Status::Failed && members().any(|(_, now)| ends_alike(then, now, Depth::FirstLine))
            };
            candidate.basis != Basis::Likeness
                || !is(name, Source::is_as_written)
                || self.flaw().failed_so(name, is_alike).unwrap_or(true)
        };
        let shows = |name: &String| {
            fate(name) != Some(Fate::Passed) && (!has_added_one || is(name, Source::is_added)) && fails_alike(name)
        };
        let is_broken = |name: &String| {
            let mut members = run.cases.iter().flat_map(|cases| cases.members(name));
            is(name, Source::is_as_written)
                && (fate(name) == Some(Fate::Passed)
                    || members.any(|(member, now)| now.status == Status::Failed && self.flaw().passed_with(member)))
        };
        if failing.iter().filter(own).any(is_broken) {
            Vouch::Broken
        } else if failing.iter().filter(own).any(shows) {
            Vouch::Flaw
        } else {
            Vouch::Nobody
        }
    }

    /// Whether the cases that fail have seen the flaw. The less an undo is like the old code, the more it must show.
    pub(super) fn have_seen_the_flaw(&self, candidate: &Candidate, run: &Run, found: &Finding) -> bool {
        let (failing, is_of_the_fix) = (&found.guards, candidate.basis == Basis::Fix);
        if failing.is_empty()
            || !found.fatal.is_empty()
            || !self.inquiry.is_open()
            || candidate.strategy == Strategy::Given
        {
            return true;
        }
        // Only the fix's own cases can tell its work from that of the older guard.
        if candidate.may_go_too_far && !self.has_own_cases() {
            return false;
        }
        let is_about_a_crash = self.inquiry.is_about_a_crash();
        let count = |shows: &dyn Fn(Failure<'_>, &str) -> bool| {
            // An input that is still refused shows nothing, unless an error or its words were the flaw.
            let is_refused =
                |it: Failure<'_>, name: &str| it.is_a_refusal(self.case_is(name, TestFile::expects_an_error));
            let test = |it: Failure<'_>, name: &str| (is_about_a_crash || !is_refused(it, name)) && shows(it, name);
            let passes = |name: &&String| match &run.cases {
                Some(all) => {
                    all.members(name).any(|(_, it)| it.status == Status::Failed && test(Failure(&it.detail), name))
                }
                None => run.output.is_empty() || run.output.lines().any(|line| test(Failure(line), name)),
            };
            failing.iter().filter(passes).count()
        };
        let is_confirmed =
            |name: &String| self.known[name].age == Age::Own && self.flaw().fate(name) == Some(Fate::Failed);
        // A quicker pattern or loop often reads odd inputs a little differently, and a case may pin just that.
        if self.inquiry.is_about_slowness()
            && count(&|failure, name| {
                failure.shows_a_flaw(name) || failure.took_too_long() || !self.is_blind_to_time(name)
            }) == 0
        {
            return false;
        }
        // For lines as they once were, or the fix's own guard with a case that failed without it, it is enough that some input
        // is no longer refused.
        let is_old = candidate.strategy != Strategy::Guards;
        if is_old || (is_of_the_fix && failing.iter().any(is_confirmed)) {
            return count(&|_, _| true) > 0;
        }
        // A break fails many cases, and one of them may show a sign by chance.
        let signs =
            count(&|failure, name| failure.shows_a_flaw(name) || (is_about_a_crash && failure.slip().is_some()));
        signs >= if is_of_the_fix { failing.len().div_ceil(2) } else { failing.len() }
    }
}
