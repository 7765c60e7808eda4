//! Loops and comprehensions. One element stands for all, unless the collection is a literal.

use tg_lang::{Loop, Syntax};
use tree_sitter::Node;

use super::Reader;
use super::flow::{Branch, Target};
use crate::model::conditions::{ALWAYS, Condition, NEVER};
use crate::model::summary::Act;
use crate::model::terms::{Kind, Term};

/// A loop over a literal with up to this many entries is read once for each.
const MAX_UNROLLED: usize = 40;

impl<'c> Reader<'_, 'c> {
    pub(super) fn repeat(&mut self, repetition: &Loop<'c>) -> Term {
        self.block(repetition.setup.as_slice());
        let elements = match repetition.each {
            Some((_, collection)) => {
                let (collection, is_marked) = self.taking_marks(|reader| reader.read(collection));
                if is_marked {
                    self.mark_value(collection);
                }
                self.elements(collection)
            }
            None => vec![(self.terms.null(), ALWAYS)],
        };
        self.rounds(&elements, Target::Round, |reader, element| {
            if let Some((Some(names), _)) = repetition.each {
                reader.bind(names, element, true);
            }
            let goes_on = repetition.test.map_or(Branch::on(ALWAYS), |test| reader.test(test));
            let body = |reader: &mut Self| {
                reader.block(&[repetition.body, repetition.step].into_iter().flatten().collect::<Vec<_>>())
            };
            reader.fork(goes_on, body, |reader| reader.terms.null());
            if let Some(body) = repetition.body.filter(|_| reader.state.live != NEVER) {
                reader.record(Act::Leave, body, reader.terms.leaf(Kind::Name("continue".into())), "continue");
            }
        });
        self.block(repetition.otherwise.as_slice());
        self.terms.null()
    }

    /// The entries of a literal. Any other collection has one element that stands for all, where it has any.
    pub(super) fn elements(&self, collection: Term) -> Vec<(Term, Condition)> {
        let (terms, shape) = (self.terms, self.terms.shape(collection));
        match terms.operands(collection, "comprehension").as_deref() {
            Some([element, holds]) => vec![(*element, terms.truth(*holds))],
            _ if let Some(text) = terms.text(collection).filter(|text| text.len() <= MAX_UNROLLED) => {
                text.chars().map(|letter| (terms.leaf(Kind::Text(letter.into())), ALWAYS)).collect()
            }
            _ if self.entries(collection).is_some_and(|it| it.len() <= MAX_UNROLLED) => {
                shape.parts.iter().map(|entry| (*entry, ALWAYS)).collect()
            }
            _ => vec![(
                terms.operation("element", [collection]),
                terms.atom(terms.operation("has elements", [collection])),
            )],
        }
    }

    /// A first pass finds what a round changes. In the second, each such variable is what any rounds may have left.
    pub(super) fn rounds(&mut self, elements: &[(Term, Condition)], target: Target, round: impl Fn(&mut Self, Term)) {
        let terms = self.terms;
        let pass = |reader: &mut Self| {
            reader.up_to(Target::Loop, None, |reader| {
                for (element, exists) in elements {
                    let once = |reader: &mut Self| {
                        reader.up_to(target, Some(*exists), |reader| {
                            round(reader, *element);
                            terms.null()
                        })
                    };
                    reader.fork(Branch::on(*exists), once, |_| terms.null());
                }
                terms.null()
            })
        };
        if elements.len() != 1 {
            pass(self);
            return;
        }
        let (before, events) = (self.state.clone(), self.summary.events.len());
        let (taken, unreached): (Vec<_>, _) =
            (self.jumps.iter().map(|it| it.taken.len()).collect(), self.summary.unreached.len());
        // A literal must not decide a test in the first pass, since a later round may see another value.
        for value in self.state.values.values_mut().filter(|value| terms.is_literal(**value)) {
            *value = terms.operation("at first", [*value]);
        }
        let start = self.state.clone();
        pass(self);
        let end = std::mem::replace(&mut self.state, before);
        self.summary.events.truncate(events);
        self.summary.unreached.truncate(unreached);
        self.jumps.iter_mut().zip(taken).for_each(|(jumps, count)| jumps.taken.truncate(count));
        let changed = end.values.iter().filter(|(slot, next)| self.held(&start, **slot) != **next);
        let carry =
            |(slot, next): (&Term, &Term)| (*slot, terms.operation("carried", [self.held(&self.state, *slot), *next]));
        let carried: Vec<(Term, Term)> = changed.map(carry).collect();
        self.state.values.extend(carried);
        pass(self);
    }

    pub(super) fn comprehension(&mut self, element: Node<'c>, clauses: &[Node<'c>]) -> Term {
        let (outer, mut holds) = (self.state.clone(), ALWAYS);
        let mut entries = None;
        for clause in clauses {
            let Syntax::Loop(Loop { each: Some((Some(names), collection)), .. }) = self.syntax(*clause) else {
                holds = self.terms.and(holds, self.condition(*clause));
                continue;
            };
            let collection = self.read(collection);
            match self.elements(collection)[..] {
                [(element, exists)] => {
                    self.bind(names, element, true);
                    holds = self.terms.and(holds, exists);
                }
                ref several if clauses.len() == 1 => entries = Some((names, several.to_vec())),
                _ => self.bind(names, self.terms.operation("element", [collection]), true),
            }
        }
        self.state.live = self.terms.and(outer.live, holds);
        let value = if let Some((names, entries)) = entries {
            let read = |(entry, _): (Term, Condition)| {
                self.bind(names, entry, true);
                self.read(element)
            };
            let values = entries.into_iter().map(read).collect();
            self.terms.make(Kind::List, values)
        } else {
            let element = self.read(element);
            self.terms.operation("comprehension", [element, self.terms.boolean(holds)])
        };
        self.state = outer;
        let is_filtered = !self.terms.atoms(holds).is_disjoint(&self.summary.atoms);
        self.summary.values.extend(is_filtered.then_some(value));
        value
    }
}
