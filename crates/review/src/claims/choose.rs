//! Keeps each symbol's best candidates, and spends a patch's budget on them.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::names;
use super::worth::ASSUMPTION;
use crate::model::{Claim, Symbol};

/// Bytes of claims for one patch. A quote counts again for each symbol that carries it.
const BUDGET: usize = 3600;
/// A wide patch may go this far so that each symbol has one claim.
const FIRST_CLAIMS_BUDGET: usize = 20_000;
/// How many candidates a symbol keeps, and how many claims it may carry unless they are assumptions.
const KEPT: usize = 10;
const CARRIED: usize = 4;
/// What a claim must score when it is not a symbol's first.
const WORTH_ADDING: i32 = 4;

pub struct Candidate {
    pub quote: String,
    pub source: String,
    pub worth: i32,
    /// Its code-like words.
    pub names: Vec<String>,
    /// It surely names a changed symbol.
    pub has_subject: bool,
}

/// The best candidates so far, best first.
#[derive(Clone, Default)]
pub struct Shortlist(pub Vec<(i32, Rc<Candidate>)>);

impl Shortlist {
    pub fn offer(&mut self, score: i32, candidate: &Rc<Candidate>) {
        if let Some((held, _)) = self.0.iter_mut().find(|(_, held)| held.quote == candidate.quote) {
            *held = score.max(*held);
        } else {
            // Of two that score alike, the later is nearer to the code as it stands.
            self.0.insert(0, (score, Rc::clone(candidate)));
        }
        self.0.sort_by_key(|(score, _)| Reverse(*score));
        self.0.truncate(KEPT);
    }
}

/// Whether nearly every word of `quote` is in `said`.
fn repeats(quote: &str, said: &str) -> bool {
    let words = |text: &str| names::identifiers(text).map(str::to_lowercase).collect::<BTreeSet<_>>();
    let (new, old) = (words(quote), words(said));
    let negated = |words: &BTreeSet<String>| ["not", "no", "never", "t"].iter().any(|word| words.contains(*word));
    new.difference(&old).count() * 8 <= new.len() && negated(&new) == negated(&old)
}

pub fn spend(shortlists: &[Shortlist], symbols: &mut [Symbol]) {
    let mut offers: Vec<_> = shortlists
        .iter()
        .enumerate()
        .flat_map(|(index, list)| {
            list.0.iter().enumerate().map(move |(rank, (score, held))| (rank, *score, index, held))
        })
        .collect();
    offers.sort_by_key(|&(rank, score, ..)| (rank > 0, score < ASSUMPTION, rank, Reverse(score)));
    let mut spent = 0;
    let mut given = BTreeSet::new();
    for (rank, score, index, candidate) in offers {
        let claims = &mut symbols[index].claims;
        let total = spent + candidate.quote.len();
        // An assumption that no symbol carries yet is worth more than the budget.
        let is_due = rank == 0 || (score >= ASSUMPTION && !given.contains(&candidate.quote) && given.len() < KEPT);
        let has_room = score >= ASSUMPTION || (score >= WORTH_ADDING && claims.len() < CARRIED);
        if (if is_due { total <= FIRST_CLAIMS_BUDGET } else { has_room && total <= BUDGET })
            && !claims.iter().any(|claim| repeats(&candidate.quote, &claim.quote))
        {
            spent = total;
            given.insert(&candidate.quote);
            claims.push(Claim { id: String::new(), quote: candidate.quote.clone(), source: candidate.source.clone() });
        }
    }
    let mut numbered = HashMap::new();
    for claim in symbols.iter_mut().flat_map(|symbol| &mut symbol.claims) {
        claim.id = format!("c{}", numbered.len() + 1);
        *claim = numbered.entry(claim.quote.clone()).or_insert_with(|| claim.clone()).clone();
    }
}
