//! Which undos are tried, and when that is enough.

use std::time::{Duration, Instant};

use tg_gate::Result;
use tg_gate::search::{Outcome, Strategy};

use crate::candidates::Candidate;
use crate::examine::Finding;
use crate::lab::Lab;
use crate::undo::{Basis, Extent};

const MOST_TRIES: usize = 30;
/// With slow tests, no more tries are begun after this long; a fifth of it once an undo counts, and a tenth once the
/// whole fix has been missed.
const TIME_FOR_TRIES: Duration = Duration::from_secs(150);
const LEAST_TRIES: usize = 4;
/// After an undo that counts, others may be smaller or trip more cases. On the near files, or after a hang, fewer are tried.
const MORE_TRIES: usize = 6;
const FEW_MORE_TRIES: usize = 2;
/// The whole fix reverted in so few lines cannot be bettered.
const SMALL_PATCH: usize = 20;

/// An undo that was tried, and what the fix's own files and the near ones showed.
pub struct Tried {
    pub candidate: Candidate,
    pub findings: [Option<Finding>; 2],
}

impl Tried {
    pub fn outcome(&self) -> Outcome {
        let outcomes = || self.findings.iter().flatten().map(|found| found.outcome);
        let breaks = outcomes().find(|outcome| *outcome == Outcome::Breaks && !self.is_revert());
        // Files that never load the code pass, even under an undo that breaks all the others.
        let best = outcomes().max().filter(|outcome| *outcome != Outcome::Unnoticed).or(outcomes().min());
        breaks.or(best).unwrap_or(Outcome::Unloadable)
    }

    /// Whether to try it on the near files. A guard that the fix's own cases did not miss is none of the fix's.
    pub fn is_worth_more(&self, first: &Lab<'_>) -> bool {
        let is_disowned = self.candidate.strategy == Strategy::Guards && first.has_own_cases();
        self.candidate.basis != Basis::Guess
            && (self.outcome() == Outcome::Caught || (self.outcome() == Outcome::Unnoticed && !is_disowned))
    }

    /// Whether it takes out the fix or one of its guards, and not just some of what came with it, and no case notices.
    pub fn is_missed(&self, first: &Lab<'_>) -> bool {
        let Candidate { extent, strategy, basis, .. } = self.candidate;
        // Where the fix has a case, that may be for the part which could not be reverted.
        let is_partial = matches!(strategy, Strategy::Part | Strategy::Guards) && first.has_own_cases();
        let is_a_guard = strategy == Strategy::Guards && basis == Basis::Fix;
        let is_blurred = self.findings.iter().flatten().any(|found| found.is_blurred);
        (extent == Extent::Whole || is_a_guard) && !is_partial && !is_blurred && self.outcome() == Outcome::Unnoticed
    }

    fn is_revert(&self) -> bool {
        self.candidate.strategy == Strategy::Revert
    }
}

fn is_late(start: Instant, first: &Lab<'_>, tried: &[Tried]) -> bool {
    if tried.iter().any(|tried| tried.outcome() == Outcome::Caught) {
        return start.elapsed() > TIME_FOR_TRIES / 5;
    }
    let is_missed = tried.iter().any(|tried| tried.is_missed(first));
    (is_missed && start.elapsed() > TIME_FOR_TRIES / 10)
        || (start.elapsed() > TIME_FOR_TRIES && tried.len() >= LEAST_TRIES)
}

/// Where no case notices the whole, none will notice a piece of it.
fn is_within_a_miss(candidate: &Candidate, tried: &[Tried]) -> bool {
    let is_its_whole = |other: &Candidate| other.extent == Extent::Whole && other.strategy == candidate.strategy;
    candidate.extent == Extent::Piece
        && tried.iter().any(|it| is_its_whole(&it.candidate) && it.outcome() == Outcome::Unnoticed)
}

/// The whole fix reverted is the flaw itself. What passes with that, and fails under a part, shows only a break.
fn held_to(revert: Option<&Finding>, mut finding: Finding) -> Finding {
    if revert.is_some_and(|revert| revert.outcome >= Outcome::Unnoticed && !finding.guards.is_subset(&revert.guards)) {
        finding.outcome = Outcome::Breaks;
    }
    finding
}

pub fn first(lab: &Lab<'_>, candidates: impl Iterator<Item = Result<Candidate>>) -> Result<Vec<Tried>> {
    let (mut tried, mut left, start) = (Vec::<Tried>::new(), MOST_TRIES, Instant::now());
    for candidate in candidates {
        let (candidate, revert) = (candidate?, tried.first().filter(|first| first.is_revert()));
        // Old code that takes later work with it is a last resort.
        let is_needless = |earlier: &Tried| {
            earlier.outcome() == Outcome::Caught && (earlier.is_revert() || candidate.strategy == Strategy::OldFiles)
        };
        let is_unvouched = candidate.basis == Basis::Guess && !lab.has_own_cases();
        if (candidate.twin.is_some() && tried.iter().any(is_needless))
            || is_unvouched
            || is_within_a_miss(&candidate, &tried)
        {
            continue;
        }
        let finding = held_to(revert.and_then(|revert| revert.findings[0].as_ref()), lab.examine(&candidate)?);
        let is_revert = candidate.strategy == Strategy::Revert;
        left = match finding.outcome {
            Outcome::Unnoticed if is_revert => 0,
            Outcome::Caught if is_revert && candidate.size <= SMALL_PATCH && finding.fatal.is_empty() => 0,
            Outcome::Caught => (left - 1).min(if finding.hangs { FEW_MORE_TRIES } else { MORE_TRIES }),
            _ => left - 1,
        };
        tried.push(Tried { candidate, findings: [Some(finding), None] });
        if left == 0 || is_late(start, lab, &tried) {
            break;
        }
    }
    Ok(tried)
}

/// The undos that count so far go first, the smallest of them next after the most faithful.
pub fn second(first: &Lab<'_>, lab: &Lab<'_>, tried: &mut [Tried]) -> Result<()> {
    let mut order: Vec<usize> = (0..tried.len()).filter(|at| tried[*at].is_worth_more(first)).collect();
    order.sort_by_key(|at| match tried[*at].outcome() {
        Outcome::Caught => (false, if *at == 0 { 0 } else { tried[*at].candidate.size }),
        _ => (true, *at),
    });
    let (mut left, start) = (MOST_TRIES / 2, Instant::now());
    for at in order {
        let revert = tried.first().filter(|first| first.is_revert()).and_then(|revert| revert.findings[1].as_ref());
        tried[at].findings[1] = Some(held_to(revert, lab.examine(&tried[at].candidate)?));
        left = (left - 1).min(if tried[at].outcome() == Outcome::Caught { FEW_MORE_TRIES } else { left });
        if left == 0 || is_late(start, first, tried) {
            break;
        }
    }
    Ok(())
}
