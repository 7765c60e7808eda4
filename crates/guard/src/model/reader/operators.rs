//! Operators, each reduced to a few that the others can be written with.

use std::collections::BTreeSet;

use tg_lang::Role;
use tree_sitter::Node;

use super::Reader;
use super::flow::Branch;
use crate::model::conditions::{ALWAYS, Condition, NEVER};
use crate::model::pattern::{Dialect, normal};
use crate::model::terms::{Kind, Term};
use crate::model::vocabulary::CONVERSIONS;

const COMPARISONS: &[&str] = &["==", "===", "!=", "!==", "is", "is not", "<", ">", "<=", ">=", "in", "not in"];
/// Comparing two values that each have many cases is one atom.
const MAX_CASES: usize = 36;

impl<'c> Reader<'_, 'c> {
    pub(super) fn operation(&mut self, node: Node<'c>, sign: &str, operands: &[Node<'c>]) -> Term {
        let terms = self.terms;
        match (sign, operands) {
            ("not" | "!", [only]) => {
                let holds = self.condition(*only);
                self.summary.atoms.extend(if self.has_marked_sign(node) {
                    terms.atoms(holds)
                } else {
                    BTreeSet::new()
                });
                terms.boolean(terms.not(holds))
            }
            ("and" | "&&" | "or" | "||" | "??", [left, right]) => self.short_circuit(sign, *left, *right),
            ("*" | "&", [only]) => self.read(*only),
            (_, [left, right]) if COMPARISONS.contains(&sign) => {
                let ([left, right], is_marked) = self.taking_marks(|reader| [reader.read(*left), reader.read(*right)]);
                // JavaScript's `==` converts its operands, and its `in` looks at keys.
                let is_loose = self.frame.language.row().has_loose_equality
                    && matches!(sign, "==" | "!=" | "in")
                    && ![left, right].contains(&terms.null());
                let holds = match sign {
                    "!=" if is_loose => terms.not(terms.atom(terms.operation("loose ==", [left, right]))),
                    _ if is_loose => terms.atom(terms.operation(&format!("loose {sign}"), [left, right])),
                    _ => self.compare(sign, left, right),
                };
                if is_marked || self.has_marked_sign(node) {
                    self.summary.atoms.extend(terms.atoms(holds));
                }
                terms.boolean(holds)
            }
            _ => {
                self.has_mark |= self.has_marked_sign(node);
                let values = self.read_all(operands);
                let signs: Vec<&str> = sign.split(' ').collect();
                if values.len() == signs.len() + 1 && signs.iter().all(|sign| COMPARISONS.contains(sign)) {
                    let links = signs.iter().zip(values.windows(2)).map(|(sign, it)| self.compare(sign, it[0], it[1]));
                    return terms.boolean(terms.all(links));
                }
                self.arithmetic(sign, &values)
            }
        }
    }

    fn short_circuit(&mut self, sign: &str, left: Node<'c>, right: Node<'c>) -> Term {
        let terms = self.terms;
        let (first, is_marked) = self.taking_marks(|reader| reader.read(left));
        let goes_on = match sign {
            "and" | "&&" => terms.truth(first),
            "??" => self.compare("==", first, terms.null()),
            _ => terms.not(terms.truth(first)),
        };
        let mut marked = Vec::from_iter(is_marked.then_some(first));
        let read_second = |reader: &mut Self| {
            let (second, is_marked) = reader.taking_marks(|reader| reader.read(right));
            marked.extend(is_marked.then_some(second));
            second
        };
        let value = self.fork(Branch::on(goes_on), read_second, |_| first);
        self.summary.atoms.extend(marked.iter().flat_map(|operand| terms.atoms(terms.truth(*operand))));
        // A fallback such as `size or 100` is a value.
        self.has_mark |= marked.iter().any(|operand| terms.is_literal(*operand));
        value
    }

    pub(super) fn arithmetic(&self, sign: &str, values: &[Term]) -> Term {
        let terms = self.terms;
        let is_text = |value: &Term| matches!(terms.shape(*value).kind, Kind::Text(_) | Kind::Join);
        let numbers: Option<Vec<f64>> = values.iter().map(|value| terms.number(*value)).collect();
        let number = match (sign, numbers.as_deref().unwrap_or_default()) {
            ("-", [only]) => -only,
            ("+", [one, other]) => one + other,
            ("-", [one, other]) => one - other,
            ("*", [one, other]) => one * other,
            ("**", [one, other]) => one.powf(*other),
            ("<<", [one, other]) => one * other.exp2(),
            ("+", _) if values.iter().any(is_text) => return self.join(values),
            ("+" | "|", _) if values.iter().all(|value| terms.shape(*value).kind == Kind::List) => {
                return terms
                    .make(Kind::List, values.iter().flat_map(|list| terms.shape(*list).parts.clone()).collect());
            }
            ("[]", _) => return self.index(values),
            _ => return terms.operation(sign, values),
        };
        terms.leaf(Kind::Number(number.to_string()))
    }

    fn index(&self, values: &[Term]) -> Term {
        let slot = self.terms.operation("[]", values);
        self.state.values.get(&slot).copied().unwrap_or(slot)
    }

    /// Texts and values in a row, however they were put together.
    pub(super) fn join(&self, values: &[Term]) -> Term {
        let (terms, mut parts) = (self.terms, Vec::<Term>::new());
        let flat = |value: &Term| {
            if terms.shape(*value).kind == Kind::Join { terms.shape(*value).parts.clone() } else { vec![*value] }
        };
        for part in values.iter().flat_map(flat) {
            match (parts.last().and_then(|last| terms.text(*last)), terms.text(part)) {
                (_, Some(text)) if text.is_empty() => {}
                (Some(first), Some(second)) => {
                    drop(parts.splice(parts.len() - 1.., [terms.leaf(Kind::Text(first + &second))]));
                }
                _ => parts.push(part),
            }
        }
        match parts[..] {
            [] => terms.leaf(Kind::Text(String::new())),
            [only] if terms.text(only).is_some() => only,
            _ => terms.make(Kind::Join, parts),
        }
    }

    /// Where a comparison holds.
    pub(super) fn compare(&self, sign: &str, left: Term, right: Term) -> Condition {
        let terms = self.terms;
        let (lefts, rights) = (terms.cases(left), terms.cases(right));
        if (2..=MAX_CASES).contains(&(lefts.len() * rights.len())) {
            let pairs = lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)));
            return terms
                .any(pairs.map(|(left, right)| terms.all([left.1, right.1, self.compare(sign, left.0, right.0)])));
        }
        match sign {
            "!=" | "!==" | "is not" => terms.not(self.equal(left, right)),
            "not in" => terms.not(self.contains(right, left)),
            "in" => self.contains(right, left),
            "<" => self.less(left, right),
            ">" => self.less(right, left),
            "<=" => terms.not(self.less(right, left)),
            ">=" => terms.not(self.less(left, right)),
            _ => self.equal(left, right),
        }
    }

    fn equal(&self, one: Term, other: Term) -> Condition {
        let terms = self.terms;
        for (value, literal) in [(one, other), (other, one)].into_iter().filter(|(_, it)| terms.is_literal(*it)) {
            let is_null = literal == terms.null();
            match &terms.shape(value).kind {
                _ if terms.is_literal(value) => return if value == literal { ALWAYS } else { NEVER },
                Kind::Truth(holds) => return terms.choose(terms.truth(literal), *holds, terms.not(*holds)),
                Kind::List | Kind::Join | Kind::Function(_) | Kind::Match(_) if is_null => return NEVER,
                Kind::Call if is_null && CONVERSIONS.has(&terms.head(value)) => return NEVER,
                _ if terms.operands(value, "length").is_some() && terms.number(literal) == Some(0.0) => {
                    return terms.not(terms.truth(value));
                }
                _ if terms.operands(value, "position").is_some() && terms.number(literal) == Some(-1.0) => {
                    return self.less(value, terms.leaf(Kind::Number("0".into())));
                }
                _ => {}
            }
        }
        if one == other { ALWAYS } else { terms.atom(terms.operation("==", [one.min(other), one.max(other)])) }
    }

    fn less(&self, low: Term, high: Term) -> Condition {
        let terms = self.terms;
        let is_found = |position: Term| terms.operands(position, "position").map(|it| self.contains(it[0], it[1]));
        let known = match (terms.number(low), terms.number(high)) {
            (Some(low), Some(high)) => Some(if low < high { ALWAYS } else { NEVER }),
            (Some(0.0), None) => terms.operands(high, "length").map(|_| terms.truth(high)),
            (Some(-1.0), None) => is_found(high),
            (None, Some(0.0)) => is_found(low).map(|found| terms.not(found)),
            _ => None,
        };
        known.unwrap_or_else(|| terms.atom(terms.operation("<", [low, high])))
    }

    /// The entries of a literal list that has some, and neither keys nor spread lists.
    pub(super) fn entries(&self, collection: Term) -> Option<Vec<Term>> {
        let shape = self.terms.shape(collection);
        let is_plain = |entry: &Term| match &self.terms.shape(*entry).kind {
            Kind::Operation(name) => !name.contains("splat") && !name.contains("spread"),
            kind => !matches!(kind, Kind::Pair(_)),
        };
        (shape.kind == Kind::List && !shape.parts.is_empty() && shape.parts.iter().all(is_plain))
            .then(|| shape.parts.clone())
    }

    pub(super) fn contains(&self, collection: Term, entry: Term) -> Condition {
        match (self.entries(collection), self.terms.text(entry)) {
            (Some(entries), _) => self.terms.any(entries.iter().map(|each| self.compare("==", entry, *each))),
            (None, Some(text)) => self.matches(collection, &regex_syntax::escape(&text)),
            (None, None) => self.terms.atom(self.terms.operation("in", [entry, collection])),
        }
    }

    pub(super) fn matches(&self, value: Term, pattern: &str) -> Condition {
        let terms = self.terms;
        let in_case = |(case, when)| terms.and(when, terms.atom(terms.make(Kind::Matches(pattern.into()), vec![case])));
        terms.any(terms.cases(value).into_iter().map(in_case))
    }

    /// A pattern that cannot be analysed keeps its flags behind a `?`.
    pub(super) fn pattern(&self, pattern: &str, flags: &str) -> Term {
        let dialect = Dialect::of(self.frame.language);
        self.terms.leaf(match normal(pattern, flags, dialect).filter(|_| !self.how.keeps_patterns) {
            Some(normal) => Kind::Pattern(normal, flags.replace(['a', 'i', 'm', 's', 'x'], "")),
            None => Kind::Pattern(pattern.to_owned(), format!("?{flags}")),
        })
    }

    /// Where a value fits the label of a case. The names in a pattern take its parts.
    pub(super) fn fits(&mut self, subject: Term, label: Node<'c>) -> Condition {
        let terms = self.terms;
        if matches!(&*self.text(label), "_" | "default") {
            return ALWAYS;
        }
        if label.kind().contains("pattern") && self.role(label) == Role::Other {
            self.bind(label, subject, true);
            let shape = self.read(label);
            return terms.atom(terms.operation("fits", [subject, shape]));
        }
        let label = self.read(label);
        if subject == terms.boolean(ALWAYS) {
            terms.truth(label)
        } else {
            self.compare("in", subject, self.as_list(label))
        }
    }

    pub(super) fn as_list(&self, value: Term) -> Term {
        if self.terms.shape(value).kind == Kind::List { value } else { self.terms.make(Kind::List, vec![value]) }
    }
}
