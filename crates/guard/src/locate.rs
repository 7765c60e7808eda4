//! Finds a stored hunk in code that may have been renamed, reformatted or moved since.

use std::ops::Range;

use similar::{Algorithm, DiffOp};

use crate::code::module::{Module, Unit};
use crate::code::project::Side;
use crate::code::statement::Statement;
use crate::code::words::{is_telling, is_word, likeness, mentions, telling};
use crate::stored::{Hunk, is_filler, is_log};

/// How alike a statement must be in the hunk's own function, and anywhere else.
const ALIKE_AT_HOME: f32 = 0.55;
const ALIKE_ELSEWHERE: f32 = 0.8;
const ALMOST_EQUAL: f32 = 0.9;
/// A statement of fewer tokens could be anyone's.
const TELLING_LENGTH: usize = 5;
const MAX_OTHER_FILES: usize = 30;

/// One statement of a guard.
pub struct Found<'c> {
    pub unit: Unit<'c>,
    pub statement: Statement,
    /// Which of the hunk's statements it is.
    pub sought: usize,
    /// Its tokens that the flawed code did not have.
    pub marks: Vec<Range<usize>>,
}

pub struct Located<'h, 'c> {
    pub hunk: &'h Hunk,
    /// The function that the hunk names, or the top of its file.
    pub unit: Option<Unit<'c>>,
    pub found: Vec<Found<'c>>,
    /// Some statement of it was not found.
    pub is_partial: bool,
    /// The flawed statements stand between its neighbours again.
    pub is_undone: bool,
}

/// A fixed statement, its neighbours, and the flawed one that it replaced.
struct Sought {
    place: usize,
    tokens: Vec<String>,
    around: [Vec<String>; 2],
    flawed: Vec<String>,
    words: Vec<String>,
}

impl Sought {
    fn all_of(hunk: &Hunk) -> Vec<Self> {
        let row: Vec<Vec<String>> =
            [&hunk.above].into_iter().chain(&hunk.fixed).chain([&hunk.below]).map(|it| telling(it)).collect();
        let one = |(place, three): (usize, &[Vec<String>])| {
            let flawed = hunk.flawed.iter().map(|text| telling(text)).map(|it| (likeness(&it, &three[1]), it));
            let likest = flawed.filter(|(alike, _)| *alike > 0.3).max_by(|one, other| one.0.total_cmp(&other.0));
            Self {
                place,
                words: hunk.words.clone(),
                tokens: three[1].clone(),
                around: [three[0].clone(), three[2].clone()],
                flawed: likest.unwrap_or_default().1,
            }
        };
        row.windows(3).enumerate().map(one).collect()
    }

    /// The place and the score of the statement that is most like it, and more like it than like the flawed one.
    fn best_in(&self, statements: &[Statement], least: f32, taken: &[usize]) -> Option<(usize, f32)> {
        let score = |(at, statement): (usize, &Statement)| {
            let alike = likeness(&self.tokens, &statement.telling);
            let is_fixed = statement.telling == self.tokens || alike > likeness(&self.flawed, &statement.telling);
            let beside = |other: Option<usize>, wanted| {
                other.and_then(|it| statements.get(it)).map_or(0.0, |it| likeness(wanted, &it.telling))
            };
            let bonus = || (beside(at.checked_sub(1), &self.around[0]) + beside(Some(at + 1), &self.around[1])) / 8.0;
            (alike >= least && is_fixed && !taken.contains(&at)).then(|| (at, alike + bonus()))
        };
        statements.iter().enumerate().rev().filter_map(score).max_by(|one, other| one.1.total_cmp(&other.1))
    }

    /// Where the fix only took tokens away, all of the statement is marked.
    fn found<'c>(&self, unit: Unit<'c>, statement: &Statement) -> Found<'c> {
        let tokens: Vec<_> = statement.tokens.iter().filter(|token| is_telling(&token.text)).collect();
        let ops = similar::capture_diff_slices(Algorithm::Myers, &self.flawed, &statement.telling).into_iter();
        let mut new: Vec<usize> =
            ops.filter(|op| !matches!(op, DiffOp::Equal { .. })).flat_map(|op| op.new_range()).collect();
        // What others have added to a statement that the fix only changed is no part of the guard.
        if !self.flawed.is_empty() && new.iter().any(|at| self.words.contains(&tokens[*at].text)) {
            new.retain(|at| self.words.contains(&tokens[*at].text));
        }
        if new.is_empty() {
            new.extend(0..tokens.len());
        }
        let marks = new.into_iter().map(|at| tokens[at].at..tokens[at].at + tokens[at].text.len()).collect();
        Found { unit, statement: statement.clone(), sought: self.place, marks }
    }
}

/// What one unit has of each sought statement.
fn in_unit<'c>(sought: &[Sought], unit: Unit<'c>) -> Vec<Option<(Found<'c>, f32)>> {
    let (statements, mut taken) = (unit.statements(), Vec::new());
    let find = |sought: &Sought| {
        let (at, score) = sought.best_in(&statements, ALIKE_AT_HOME, &taken)?;
        taken.push(at);
        Some((sought.found(unit, &statements[at]), score))
    };
    sought.iter().map(find).collect()
}

/// The unit of a file that has a statement which is clearly this one.
fn unit_with<'c>(sought: &Sought, module: &'c Module) -> Option<Unit<'c>> {
    let may_have =
        |unit: &Unit<'_>| sought.tokens.iter().filter(|it| unit.mentions(it) > 0).count() * 2 >= sought.tokens.len();
    let scored = |unit: Unit<'c>| Some((unit, sought.best_in(&unit.statements(), ALIKE_ELSEWHERE, &[])?.1));
    module
        .units()
        .filter(may_have)
        .filter_map(scored)
        .max_by(|one, other| one.1.total_cmp(&other.1))
        .map(|(unit, _)| unit)
}

fn is_almost_equal(statement: &[String], stored: &[String]) -> bool {
    likeness(statement, stored) >= ALMOST_EQUAL
}

/// A neighbour that has been reworded with no new name cannot have taken over the guard's job.
fn says_no_more(statement: &[String], stored: &[String]) -> bool {
    statement.first() == stored.first() && statement.iter().all(|token| !is_word(token) || stored.contains(token))
}

/// `is_neighbour` compares a statement's tokens with those of a stored neighbour of the hunk.
fn is_undone_in(hunk: &Hunk, unit: Unit<'_>, is_neighbour: fn(&[String], &[String]) -> bool) -> bool {
    let statements = unit.statements();
    let row = [&hunk.above].into_iter().chain(&hunk.flawed).chain([&hunk.below]).filter(|text| !text.is_empty());
    let row: Vec<(bool, Vec<String>)> = row.map(|text| (hunk.flawed.contains(text), telling(text))).collect();
    let fits = |(statement, (is_flawed, tokens)): (&Statement, &(bool, Vec<String>))| {
        statement.telling == *tokens || (!is_flawed && is_neighbour(&statement.telling, tokens))
    };
    let stands = |text: &String| statements.iter().any(|it| it.telling == telling(text));
    !row.is_empty()
        && (hunk.fixed.is_empty() || !hunk.fixed.iter().all(stands))
        && (!hunk.flawed.is_empty() || row.len() == 2)
        && statements.windows(row.len()).any(|window| window.iter().zip(&row).all(fits))
}

impl Hunk {
    /// Whether its file still has its function and its rarest new word. To see that costs no parse.
    pub(crate) fn seems_at_home(&self, side: Side<'_>) -> bool {
        let has = |word: &str| side.module(&self.file).is_some_and(|module| mentions(module.raw(), word) > 0);
        side.module(&self.file).is_some() && self.new_words().first().is_none_or(|word| has(word))
    }
}

pub fn locate<'h, 'c>(hunk: &'h Hunk, side: Side<'c>) -> Located<'h, 'c> {
    let (sought, module) = (Sought::all_of(hunk), side.module(&hunk.file));
    let total = |found: &[Option<(Found<'_>, f32)>]| found.iter().flatten().map(|(_, score)| score).sum::<f32>();
    let namesakes = module.map(|module| module.units_named(&hunk.function)).unwrap_or_default();
    let tries = namesakes.into_iter().map(|unit| (unit, in_unit(&sought, unit)));
    let best = tries.max_by(|one, other| total(&one.1).total_cmp(&total(&other.1)));
    let (unit, mut found) =
        best.map_or((None, sought.iter().map(|_| None).collect()), |(unit, found)| (Some(unit), found));
    let is_undone = unit.is_some_and(|unit| is_undone_in(hunk, unit, is_almost_equal));
    let missing =
        sought.iter().zip(&found).filter(|(sought, found)| found.is_none() && sought.tokens.len() >= TELLING_LENGTH);
    if let Some((longest, _)) = missing.max_by_key(|(sought, _)| sought.tokens.len()).filter(|_| !is_undone) {
        let rarest =
            longest.tokens.iter().filter(|token| !longest.flawed.contains(token)).max_by_key(|token| token.len());
        let in_others = || {
            let others = side.modules_with(rarest?).filter(|other| Module::are_akin(&other.path, &hunk.file));
            others.take(MAX_OTHER_FILES).find_map(|other| unit_with(longest, other))
        };
        let has_left = unit.is_none() || !hunk.seems_at_home(side);
        let other = module.and_then(|module| unit_with(longest, module)).or_else(|| has_left.then(in_others).flatten());
        for (own, other) in found.iter_mut().zip(other.map(|other| in_unit(&sought, other)).unwrap_or_default()) {
            if other.as_ref().is_some_and(|other| own.as_ref().is_none_or(|own| own.1 < other.1)) {
                *own = other;
            }
        }
    }
    let is_nowhere = found.iter().all(Option::is_none);
    let is_undone = is_undone || (is_nowhere && unit.is_some_and(|unit| is_undone_in(hunk, unit, says_no_more)));
    let is_partial = sought
        .iter()
        .zip(&found)
        .any(|(sought, found)| found.is_none() && !is_log(&sought.tokens) && !is_filler(&sought.tokens));
    Located { hunk, unit, found: found.into_iter().flatten().map(|(found, _)| found).collect(), is_partial, is_undone }
}
