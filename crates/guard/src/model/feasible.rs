//! Whether any input can meet a condition, given what its atoms say: no number is both below 5 and above 10.

use std::collections::{BTreeMap, BTreeSet};

use super::conditions::{ALWAYS, Condition, NEVER};
use super::pattern::outcomes;
use super::terms::{Kind, Term, Terms};

/// What an atom says of one value.
enum Claim {
    Below(f64),
    Above(f64),
    Is(Term),
    Matches(String),
    IsTrue,
}

impl Terms {
    /// When in doubt, it can.
    pub fn can_hold(&self, condition: Condition) -> bool {
        let mut by_value: BTreeMap<Term, Vec<(Term, Claim)>> = BTreeMap::new();
        for atom in self.atoms(condition) {
            let (value, claim) = self.claim(atom);
            by_value.entry(value).or_default().push((atom, claim));
        }
        let several = by_value.values().filter(|claims| claims.len() > 1);
        let facts =
            several.flat_map(|claims| [self.of_literals(claims), self.of_numbers(claims), self.of_texts(claims)]);
        facts.fold(condition, |rest, fact| self.and(rest, fact)) != NEVER
    }

    fn claim(&self, atom: Term) -> (Term, Claim) {
        let shape = self.shape(atom);
        match (&shape.kind, &shape.parts[..]) {
            (Kind::Matches(pattern), [value]) => Some((*value, Claim::Matches(pattern.clone()))),
            (Kind::Operation(sign), [low, high]) if sign == "<" => (self.number(*high))
                .map(|limit| (*low, Claim::Below(limit)))
                .or(self.number(*low).map(|limit| (*high, Claim::Above(limit)))),
            (Kind::Operation(sign), [one, other]) if sign == "==" => {
                let ways = [(*one, *other), (*other, *one)].into_iter();
                ways.filter(|(_, literal)| self.is_literal(*literal)).map(|(value, it)| (value, Claim::Is(it))).next()
            }
            _ => None,
        }
        .unwrap_or((atom, Claim::IsTrue))
    }

    /// A value equals at most one literal, and is true only if that is.
    fn of_literals(&self, claims: &[(Term, Claim)]) -> Condition {
        let is_true = claims.iter().find(|(_, claim)| matches!(claim, Claim::IsTrue)).map(|(atom, _)| self.atom(*atom));
        let (mut fact, mut earlier) = (ALWAYS, NEVER);
        for (atom, claim) in claims {
            let Claim::Is(literal) = claim else { continue };
            let disagrees = is_true.map_or(NEVER, |it| self.choose(self.truth(*literal), self.not(it), it));
            fact = self.without(fact, self.and(self.atom(*atom), self.or(earlier, disagrees)));
            earlier = self.or(earlier, self.atom(*atom));
        }
        fact
    }

    fn of_numbers(&self, claims: &[(Term, Claim)]) -> Condition {
        let bound = |(atom, claim): &(Term, Claim)| match claim {
            Claim::Below(limit) => Some((*atom, *limit, std::cmp::Ordering::Less)),
            Claim::Above(limit) => Some((*atom, *limit, std::cmp::Ordering::Greater)),
            Claim::Is(literal) => Some((*atom, self.number(*literal)?, std::cmp::Ordering::Equal)),
            _ => None,
        };
        let bounds: Vec<_> = claims.iter().filter_map(bound).collect();
        let samples = bounds.iter().flat_map(|(_, limit, _)| [limit.next_down(), *limit, limit.next_up()]);
        let outcome = |sample: f64| bounds.iter().map(|(_, limit, side)| sample.total_cmp(limit) == *side).collect();
        self.one_of(&bounds.iter().map(|bound| bound.0).collect::<Vec<_>>(), &samples.map(outcome).collect())
    }

    fn of_texts(&self, claims: &[(Term, Claim)]) -> Condition {
        let pattern = |(atom, claim): &(Term, Claim)| match claim {
            Claim::Matches(pattern) => Some((*atom, pattern.clone())),
            Claim::Is(literal) => Some((*atom, format!(r"\A{}\z", regex_syntax::escape(&self.text(*literal)?)))),
            _ => None,
        };
        let (atoms, patterns): (Vec<_>, Vec<_>) = claims.iter().filter_map(pattern).unzip();
        let is_needed = atoms.len() > 1 && claims.iter().any(|(_, claim)| matches!(claim, Claim::Matches(_)));
        is_needed.then(|| outcomes(&patterns)).flatten().map_or(ALWAYS, |outcomes| self.one_of(&atoms, &outcomes))
    }

    /// That the atoms have the values of one of the outcomes.
    fn one_of(&self, atoms: &[Term], outcomes: &BTreeSet<Vec<bool>>) -> Condition {
        let is = |(atom, holds): (&Term, &bool)| if *holds { self.atom(*atom) } else { self.not(self.atom(*atom)) };
        if atoms.is_empty() {
            ALWAYS
        } else {
            self.any(outcomes.iter().map(|it| self.all(atoms.iter().zip(it).map(is))))
        }
    }
}
