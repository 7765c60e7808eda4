//! Compares each function that holds the guard with what has become of it.

use std::collections::BTreeSet;

use tg_base::text::clip;
use tg_policy::RepoPath;

use super::difference::Stretch;
use super::near::may_use;
use super::rules::Rules;
use super::{Comparison, Difference, GuardState, Root, text};
use crate::code::module::{Module, Unit, imported_as};
use crate::code::project::Side;
use crate::code::statement::Statement;
use crate::code::words::{is_word, telling, tokens};
use crate::model::reader::{Depth, Marks, Reading};
use crate::model::summary::{Act, Event, Summary};
use crate::model::terms::{Kind, Terms};

/// What the summaries of two versions of a function show.
#[derive(Default)]
pub(super) struct Outcome<'c> {
    pub breach: Option<String>,
    /// Some of the guard is gone, and the function does nothing that it or the flawed code did not.
    is_undone: bool,
    sees_the_guard: bool,
    /// At most names, layout and messages differ.
    is_the_same: bool,
    helpers: Vec<Unit<'c>>,
    unreached: Vec<Stretch<'c>>,
    /// The helpers and constants that were followed on each side.
    pub read: [Vec<Stretch<'c>>; 2],
}

fn quote(statement: &Statement) -> String {
    format!("`{}`", clip(&statement.text(), 80))
}

impl<'c> Comparison<'_, 'c> {
    pub(super) fn reading<'r>(
        &self,
        terms: &'r Terms,
        side: Side<'c>,
        depth: Depth,
        marks: &'r Marks,
    ) -> Reading<'r, 'c> {
        Reading {
            terms,
            side,
            depth,
            marks,
            has_marked_helpers: false,
            opaque: &[],
            parameters: &[],
            keeps_patterns: self.watch.is_about_speed,
        }
    }

    /// The summaries of both sides, if both can be read at this depth.
    pub(super) fn summaries(
        &self,
        terms: &Terms,
        [before, after]: [Unit<'c>; 2],
        depth: Depth,
        marks: &Marks,
    ) -> Option<[Summary<'c>; 2]> {
        // A helper with a part of the guard is compared by itself, unless this function has taken its place.
        let has_marked_helpers = self.roots.iter().all(|root| root.unit != before)
            || self
                .roots
                .iter()
                .any(|root| before.mentions(root.unit.own_name()) > after.mentions(root.unit.own_name()));
        let old = Reading { has_marked_helpers, ..self.reading(terms, self.change.before(), depth, marks) }
            .summary(before)?;
        let unmarked = Marks::new();
        let new = Reading { parameters: &old.parameters, ..self.reading(terms, self.change.after(), depth, &unmarked) }
            .summary(after)?;
        Some([old, new]).filter(|_| !terms.is_unreliable())
    }

    fn outcome_at(&self, units: [Unit<'c>; 2], depth: Depth, marks: &Marks, flawed: &[String]) -> Option<Outcome<'c>> {
        let terms = &Terms::default();
        let [before, after] = self.summaries(terms, units, depth, marks)?;
        let rules = Rules { terms, before: &before, after: &after };
        let (breach, sees_the_guard, is_the_same) = (rules.breach(), rules.sees_the_guard(), rules.is_the_same());
        let is_undone = breach.is_some() && rules.is_guard_gone() && {
            let (had, has) = (words(terms, &before), words(terms, &after));
            let flawed_words: BTreeSet<String> = flawed.iter().flat_map(|text| telling(text)).collect();
            let flaws = |unit: Unit<'c>| {
                unit.statements()
                    .iter()
                    .filter(|it| flawed.iter().any(|text| it.has_the_form_of(&telling(text))))
                    .count()
            };
            // A list without one of its entries may allow less, unless that entry was tested for.
            let has_lost_a_test = !before.atoms.is_subset(&after.tested(terms));
            let texts: Vec<String> = before.used(terms).into_iter().filter_map(|term| terms.text(term)).collect();
            let is_code = |word: &String| texts.iter().all(|text| !text.contains(word));
            let marked = marks.iter().filter_map(|(path, marks)| Some((self.change.before().module(path)?, marks)));
            let mut own = marked.flat_map(|(module, marks)| {
                marks.iter().flat_map(|mark| tokens(&module.source().bytes[mark.clone()], 0))
            });
            let is_only_gone = after.tested(terms).is_subset(&before.tested(terms))
                && (has_lost_a_test
                    || own.any(|it| had.contains(&it.text) && !has.contains(&it.text) && is_code(&it.text)));
            // Other code that shares a word with the flawed code may be a safe rewrite.
            let is_flaw_back = || flaws(units[1]) > flaws(units[0]) || Self::is_flawed_constant(units, flawed);
            (is_only_gone && has.is_subset(&had)) || (has.is_subset(&(&had | &flawed_words)) && is_flaw_back())
        };
        let Summary { helpers, unreached, read, .. } = before;
        Some(Outcome { breach, is_undone, sees_the_guard, is_the_same, helpers, unreached, read: [read, after.read] })
            .filter(|_| !terms.is_unreliable())
    }

    /// Whether the top of the file has gained a flawed statement, such as an import or a limit.
    fn is_flawed_constant(units: [Unit<'c>; 2], flawed: &[String]) -> bool {
        text::flaw_back(flawed, &[], units.map(|unit| unit.module.top())).is_some_and(|(_, is_exact)| is_exact)
    }

    /// Calls into unchanged files are followed only to clear a change. `None` if the code cannot be summarised.
    pub(super) fn outcome(&self, units: [Unit<'c>; 2], marks: &Marks, flawed: &[String]) -> Option<Outcome<'c>> {
        let at = |depth| self.outcome_at(units, depth, marks, flawed);
        let near = at(Depth::Near).or_else(|| at(Depth::None))?;
        if near.breach.is_some() && self.differ_only_off_the_path(units, marks) {
            return Some(Outcome { breach: None, is_undone: false, ..near });
        }
        let far = near.breach.as_ref().and_then(|_| at(Depth::Far));
        Some(far.filter(|far| far.breach.is_none() && far.sees_the_guard).unwrap_or(near))
    }

    /// Whether a function is unchanged, and so is every helper that has a part in its guard or in the way to that. Its
    /// other helpers do its other work.
    fn differ_only_off_the_path(&self, units: [Unit<'c>; 2], marks: &Marks) -> bool {
        let is_so = || {
            let terms = &Terms::default();
            let [before, after] = self.summaries(terms, units, Depth::None, marks)?;
            let rules = Rules { terms, before: &before, after: &after };
            (rules.sees_the_guard() && rules.breach().is_none()).then_some(())?;
            let own = before.events.iter().filter(|it| it.is_marked || it.is_under_guard);
            let ways = own.flat_map(|it| terms.atoms(it.when).into_iter().chain(it.is_marked.then_some(it.term)));
            let path = terms.closure(ways.chain(before.atoms.iter().chain(&before.values).copied()));
            // A call as a statement may change what the guard goes on to test.
            let last = before.events.iter().rposition(|it| it.is_marked || it.is_under_guard)?;
            let is_on_it =
                |at: usize, event: &Event<'c>| path.contains(&event.term) || (at < last && event.act == Act::Do);
            let calls = || before.events.iter().enumerate().filter(|(_, it)| it.callee.is_some());
            let on_it: Vec<&String> = calls().filter(|(at, it)| is_on_it(*at, it)).map(|(_, it)| &it.head).collect();
            let opaque: Vec<String> =
                calls().map(|(_, it)| it.head.clone()).filter(|it| !on_it.contains(&it)).collect();
            let terms = &Terms::default();
            let read = |side, unit, marks| {
                Reading { opaque: &opaque, ..self.reading(terms, side, Depth::Near, marks) }.summary(unit)
            };
            let unmarked = Marks::new();
            let [before, after] =
                [read(self.change.before(), units[0], marks)?, read(self.change.after(), units[1], &unmarked)?];
            Some(!terms.is_unreliable() && Rules { terms, before: &before, after: &after }.is_the_same())
        };
        units[0].text() == units[1].text() && is_so().unwrap_or_default()
    }

    pub(super) fn of_roots(&self) -> Vec<Difference> {
        let is_near = |root: &&Root<'c>| self.change.paths.iter().any(|path| may_use(root.unit.module, path));
        let (mut differences, mut helpers) = (Vec::new(), Vec::new());
        for root in self.roots.iter().filter(is_near) {
            differences.extend(self.of_root(root, &mut helpers));
        }
        // A function that the guard only names, such as a decorator, is part of it as a whole.
        let mut named = Self { marks: Marks::new(), roots: Vec::new(), ..*self };
        helpers.retain(|helper| {
            self.change.paths.contains(&helper.module.path) && self.roots.iter().all(|it| it.unit != *helper)
        });
        for helper in helpers {
            named.add_whole(helper);
        }
        let of_helpers = named.roots.iter().flat_map(|root| named.of_root(root, &mut Vec::new()));
        differences.extend(of_helpers.map(|difference| Difference { state: GuardState::Changed, ..difference }));
        differences.extend(self.roots.iter().flat_map(|root| self.of_copies(root)));
        differences
    }

    fn of_root(&self, root: &Root<'c>, helpers: &mut Vec<Unit<'c>>) -> Vec<Difference> {
        let successors = self.successors(root.unit);
        let mut pairs: Vec<[Unit<'c>; 2]> = successors.iter().map(|after| [root.unit, *after]).collect();
        if successors.iter().all(|after| after.own_name() != root.unit.own_name()) {
            // It was renamed, or written into its callers. Then they show what has become of it.
            let callers = self.callers_of(root.unit).into_iter().map(|caller| (caller, self.successors(caller)));
            pairs.extend(callers.flat_map(|(before, all)| all.into_iter().map(move |after| [before, after])));
        }
        if pairs.is_empty() && !root.found.is_empty() {
            let gone = Difference::at(root.unit, GuardState::Changed, "is gone, and the guard with it".into());
            return vec![gone.showing(&root.stretches(), [&[], &[]])];
        }
        pairs.into_iter().filter_map(|units| self.of_pair(root, units, helpers)).collect()
    }

    pub(super) fn of_pair(
        &self,
        root: &Root<'c>,
        units: [Unit<'c>; 2],
        helpers: &mut Vec<Unit<'c>>,
    ) -> Option<Difference> {
        let [before, after] = units;
        let own: Vec<&Statement> = root.found.iter().filter(|(unit, _)| *unit == before).map(|(_, it)| it).collect();
        // A constant of the guard is judged by the functions that use it, and not by the top of its file as well.
        let is_only_around = before.function.is_none() && root.found.is_empty();
        let unmarked = &Marks::new();
        let summarised = self.outcome(units, if is_only_around { unmarked } else { &self.marks }, &root.flawed);
        let is_by_text = summarised.is_none();
        let Outcome { mut breach, mut is_undone, sees_the_guard, is_the_same, unreached, read, helpers: named } =
            summarised.unwrap_or_default();
        helpers.extend(named);
        let flaw =
            (before != after && before == root.unit).then(|| text::flaw_back(&root.flawed, &own, units)).flatten();
        if before != after && breach.is_none() {
            let is_unreached = |it: &Statement| {
                unreached.iter().any(|(module, bytes)| module.path == before.module.path && bytes.contains(&it.start()))
            };
            // A message or an annotation is the guard only where the fix wrote nothing else.
            let is_all = || is_by_text || (!sees_the_guard && !self.is_seen_elsewhere(root));
            let unseen: Vec<&Statement> =
                if is_all() { own.clone() } else { own.iter().copied().filter(|it| is_unreached(it)).collect() };
            breach = text::missing(&unseen, units).map(|gone| format!("no longer has {}", quote(gone)));
            let is_shorter = || after.statements().len() < before.statements().len();
            is_undone = breach.is_some() && root.flawed.is_empty() && is_shorter() && !text::has_new_words(units);
            let above =
                || text::new_line_above(&own, units).map(|line| format!("has {} ahead of the guard", quote(&line)));
            breach = breach.or_else(|| is_by_text.then(above).flatten());
        }
        let counts = |(statement, is_exact): &(Statement, bool)| {
            *is_exact || !is_the_same || text::is_message(&statement.telling)
        };
        if let Some((statement, is_exact)) = flaw.filter(counts) {
            is_undone |= is_exact && (own.is_empty() || (breach.is_some() && text::missing(&own, units).is_some()));
            breach = breach.filter(|_| !is_undone).or_else(|| {
                Some(format!(
                    "has {}, {} the fix took out",
                    quote(&statement),
                    if is_exact { "which" } else { "which is like what" }
                ))
            });
        }
        let state = if is_undone && !self.has_moved(root, after) { GuardState::Undone } else { GuardState::Changed };
        let sides = [(before, &read[0]), (after, &read[1])]
            .map(|(unit, read)| [vec![(unit.module, unit.bytes())], read.clone()].concat());
        let difference = Difference { is_in_the_guard: true, ..Difference::at(after, state, breach?) };
        Some(difference.showing(&root.stretches(), [&sides[0], &sides[1]]))
    }

    fn is_seen_elsewhere(&self, root: &Root<'c>) -> bool {
        let sees = |other: &Root<'c>| {
            let (terms, side) = (&Terms::default(), self.change.before());
            let summary = self.reading(terms, side, Depth::None, &self.marks).summary(other.unit);
            summary.is_some_and(|it| Rules { terms, before: &it, after: &it }.sees_the_guard())
        };
        self.roots.iter().filter(|other| other.unit != root.unit).any(sees)
    }

    /// Whether other code that is in use has gained a word that the guard has lost, so that the guard may be there now.
    fn has_moved(&self, root: &Root<'c>, after: Unit<'c>) -> bool {
        let own = root.found.iter().flat_map(|(_, statement)| &statement.telling);
        let lost: Vec<&String> =
            own.filter(|word| word.len() > 5 && after.own_mentions(word) < root.unit.own_mentions(word)).collect();
        let changed = || self.change.after().changed();
        let has_gained = |unit: Unit<'c>| {
            let old = self
                .change
                .before()
                .module(&unit.module.path)
                .map(|it| it.units_named(unit.name()))
                .unwrap_or_default();
            let name =
                if unit.function.is_some() { unit.own_name().to_owned() } else { imported_as(&unit.module.path) };
            let is_in_use = || {
                !old.is_empty()
                    || changed()
                        .flat_map(Module::units)
                        .any(|it| it != unit && it.own_name() != name && it.telling().contains(&name))
            };
            let is_more = |word: &&String| {
                unit.mentions(word) > 0 && unit.own_mentions(word) > old.iter().map(|it| it.own_mentions(word)).sum()
            };
            unit != after && lost.iter().any(is_more) && is_in_use()
        };
        changed().flat_map(Module::units).any(has_gained)
    }

    pub(super) fn files(&self) -> Vec<RepoPath> {
        let mut files = BTreeSet::new();
        for root in &self.roots {
            let (terms, side) = (&Terms::default(), self.change.before());
            let summary = self.reading(terms, side, Depth::Far, &self.marks).summary(root.unit).unwrap_or_default();
            let own = terms.closure(summary.atoms.iter().chain(&summary.values).copied());
            let is_used = |event: &&Event<'c>| event.is_marked || own.contains(&event.term);
            let helpers = summary
                .events
                .iter()
                .filter(is_used)
                .filter_map(|event| event.callee)
                .chain(summary.helpers.iter().copied());
            files.extend(helpers.chain([root.unit]).map(|unit| unit.module.path.clone()));
        }
        files.into_iter().collect()
    }
}

impl<'c> Root<'c> {
    pub(super) fn stretches(&self) -> Vec<Stretch<'c>> {
        let end = |statement: &Statement| statement.tokens.last().map_or(0, |last| last.at + 1);
        self.found.iter().map(|(unit, statement)| (unit.module, statement.start()..end(statement))).collect()
    }
}

/// The names and literals that have a part in what a function does. Its variables and messages have none.
fn words(terms: &Terms, summary: &Summary<'_>) -> BTreeSet<String> {
    let text = |term| match &terms.shape(term).kind {
        Kind::Number(text)
        | Kind::Text(text)
        | Kind::Name(text)
        | Kind::Function(text)
        | Kind::Field(text)
        | Kind::Pair(text) => text.clone(),
        _ => String::new(),
    };
    let texts: Vec<String> = summary.used(terms).into_iter().map(text).collect();
    texts.iter().flat_map(|text| tokens(text.as_bytes(), 0)).map(|token| token.text).filter(|it| is_word(it)).collect()
}
