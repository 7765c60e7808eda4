//! The library calls whose meaning is known, so that one way to write a test equals another.

use tg_lang::{Call, Syntax};

use super::Reader;
use super::flow::Target;
use crate::model::conditions::{Condition, NEVER};
use crate::model::terms::{Kind, Term};

/// The flags of Python's patterns.
const FLAGS: &[(&str, &str)] =
    &[("IGNORECASE", "i"), ("ASCII", "a"), ("MULTILINE", "m"), ("DOTALL", "s"), ("VERBOSE", "x")];

impl<'c> Reader<'_, 'c> {
    /// A call that takes a function, and applies it to each element of `collection`.
    pub(super) fn over_elements(&mut self, name: &str, collection: Term, call: &Call<'c>) -> Option<Term> {
        let (terms, [node]) = (self.terms, &call.arguments[..]) else { return None };
        let Syntax::Function(function) = self.syntax(*node) else { return None };
        let (elements, made_in) = (self.elements(collection), (self.frame.module, *node, Some(self.frame.number)));
        if matches!(name, "forEach" | "for_each") {
            self.rounds(&elements, Target::Round, |reader, element| {
                reader.enter(made_in, &function, &[element], Target::Element);
            });
            return Some(terms.null());
        }
        let is_any = matches!(name, "some" | "any" | "anyMatch");
        (is_any || matches!(name, "every" | "all" | "allMatch")).then_some(())?;
        let mut found = NEVER;
        for (element, exists) in elements {
            let holds = terms.truth(self.enter(made_in, &function, &[element], Target::Call));
            found = terms.or(found, terms.and(exists, if is_any { holds } else { terms.not(holds) }));
        }
        Some(terms.boolean(if is_any { self.as_membership(found) } else { terms.not(found) }))
    }

    /// "Some piece of a split text equals the value" is the same test as "the value is in the pieces".
    fn as_membership(&self, found: Condition) -> Condition {
        let terms = self.terms;
        let as_in = |atom: Term| {
            let sides = terms.operands(atom, "==")?;
            let at = sides.iter().position(|side| terms.operands(*side, "element").is_some())?;
            let pieces = terms.operands(sides[at], "element")?[0];
            let is_all = found == terms.and(terms.atom(atom), terms.atom(terms.operation("has elements", [pieces])));
            (is_all && terms.head(pieces).eq_ignore_ascii_case("split")).then(|| self.contains(pieces, sides[1 - at]))
        };
        terms.atoms(found).into_iter().find_map(as_in).unwrap_or(found)
    }

    /// The value of a known call. `values` are its receiver, unless that is a module, and then its arguments.
    pub(super) fn known_call(&self, name: &str, module: &str, values: &[Term]) -> Option<Term> {
        let terms = self.terms;
        let is_list = |value: &Term| terms.shape(*value).kind == Kind::List;
        let test = match (name, values) {
            ("require", [only]) => return Some(terms.leaf(Kind::Name(terms.text(*only)?.replace("node:", "")))),
            ("len" | "size" | "length", [only]) => return Some(terms.operation("length", [*only])),
            ("count", [within, sought]) if module.is_empty() => {
                let [(element, exists)] = self.elements(*within)[..] else { return None };
                let holds = terms.boolean(terms.and(exists, self.compare("==", element, *sought)));
                return Some(terms.operation("length", [terms.operation("comprehension", [element, holds])]));
            }
            ("indexOf", [within, sought]) => return Some(terms.operation("position", [*within, *sought])),
            ("set" | "frozenset" | "tuple" | "list" | "Set" | "freeze", [only]) if is_list(only) => return Some(*only),
            ("iter" | "stream" | "clone" | "as_str" | "as_ref", [only]) | ("cast", [_, only]) => return Some(*only),
            ("compile" | "MustCompile" | "RegExp", [pattern, flags @ ..]) => return self.compiled(*pattern, flags),
            ("bool" | "Boolean", [only]) => terms.truth(*only),
            ("is_empty" | "isEmpty", [only]) => terms.not(terms.truth(*only)),
            ("equals", [one, other]) => self.compare("==", *one, *other),
            ("includes" | "contains" | "Contains" | "has", [within, sought]) => self.compare("in", *sought, *within),
            ("any", [all]) => self.as_membership(
                terms.any(self.elements(*all).into_iter().map(|(it, is)| terms.and(is, terms.truth(it)))),
            ),
            ("all", [all]) if module.is_empty() => {
                terms.not(terms.any(self.elements(*all).into_iter().map(|(it, is)| terms.without(is, terms.truth(it)))))
            }
            ("startswith" | "startsWith" | "starts_with" | "HasPrefix", [value, ends]) => {
                self.ends(*value, *ends, r"\A{}")?
            }
            ("endswith" | "endsWith" | "ends_with" | "HasSuffix", [value, ends]) => {
                self.ends(*value, *ends, r"{}\z")?
            }
            (_, [pattern, value, flags @ ..]) => return self.search(name, (*pattern, flags), *value, module == "re"),
            _ => return None,
        };
        Some(terms.boolean(test))
    }

    fn ends(&self, value: Term, ends: Term, form: &str) -> Option<Condition> {
        let test =
            |end: Term| Some(self.matches(value, &form.replace("{}", &regex_syntax::escape(&self.terms.text(end)?))));
        Some(self.terms.any(self.entries(self.as_list(ends))?.into_iter().map(test).collect::<Option<Vec<_>>>()?))
    }

    fn compiled(&self, pattern: Term, flags: &[Term]) -> Option<Term> {
        let (terms, mut letters) = (self.terms, String::new());
        for part in terms.closure(flags.iter().copied()) {
            match &terms.shape(part).kind {
                Kind::Text(text) => letters.push_str(text),
                Kind::Pair(_) | Kind::Operation(_) => {}
                Kind::Name(_) => {
                    let flag = terms.head(part);
                    letters
                        .push_str(FLAGS.iter().find(|(long, short)| flag == *long || flag == short.to_uppercase())?.1);
                }
                _ => return None,
            }
        }
        Some(self.pattern(&terms.text(pattern)?, &letters))
    }

    /// A search gives its match, or nothing.
    fn search(&self, name: &str, (pattern, flags): (Term, &[Term]), value: Term, is_source: bool) -> Option<Term> {
        let terms = self.terms;
        let (form, gives_a_match) = match name {
            "test" | "MatchString" | "is_match" => ("{}", false),
            "search" | "exec" => ("{}", true),
            "match" => (r"\A(?:{})", true),
            "fullmatch" => (r"\A(?:{})\z", true),
            _ => return None,
        };
        let pattern =
            if is_source { self.compiled(pattern, flags)? } else { Some(pattern).filter(|_| flags.is_empty())? };
        let holds = match &terms.shape(pattern).kind {
            Kind::Pattern(normal, flags) if flags.is_empty() => self.matches(value, &form.replace("{}", normal)),
            Kind::Pattern(..) => terms.atom(terms.operation(form, [pattern, value])),
            _ => return None,
        };
        let found = terms.make(Kind::Match(form.into()), vec![pattern, value]);
        Some(if gives_a_match { terms.either(holds, found, terms.null()) } else { terms.boolean(holds) })
    }
}
