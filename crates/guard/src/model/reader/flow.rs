//! Branches, loops, handlers and exits.

use std::collections::BTreeSet;

use tg_base::text::{clip, one_line};
use tg_lang::{Case, Exit, Handler, Loop, Role, Syntax, Visit, walk};
use tree_sitter::Node;

use super::{Reader, State};
use crate::code::words::telling;
use crate::model::conditions::{ALWAYS, Condition, NEVER};
use crate::model::summary::Act;
use crate::model::terms::{Kind, Term};
use crate::model::vocabulary::{DANGERS, LOG_CALLS, PERMISSIONS, QUESTIONS, STATUSES, names_an_error};

/// A loop over a literal with up to this many entries is read once for each.
const MAX_UNROLLED: usize = 40;
const MAX_QUOTED_TEST: usize = 100;

#[derive(Clone)]
pub(super) struct Branch {
    pub holds: Condition,
    pub is_guard: bool,
    /// The test as it is written, and whether this is the side on which it holds.
    pub written: Option<(String, bool)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    /// A function whose exits are events: the one that is summarised, or a callback in it.
    Whole(Answer),
    /// A function that was followed from a call.
    Call,
    /// A callback that runs once for each element, so that its `return` is a `continue`.
    Element,
    Round,
    Loop,
    Switch,
}

/// How to read what a function returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Answer {
    /// Whatever it returns stands for yes or no.
    is_yes_or_no: bool,
    /// Which of those refuses, if its name tells.
    refusal: Option<bool>,
}

/// The jumps so far to the end of one function, loop or switch.
pub(super) struct Jumps {
    target: Target,
    /// How much of the route lies outside.
    outside: usize,
    pub in_loop: Option<Condition>,
    taken: Vec<(Condition, State, Term)>,
}

impl Branch {
    pub fn on(holds: Condition) -> Self {
        Self { holds, is_guard: false, written: None }
    }
}

impl<'c> Reader<'_, 'c> {
    pub(super) fn test(&mut self, node: Node<'c>) -> Branch {
        let holds = self.condition(node);
        let inner = if let Syntax::Wrapper(inner) = self.syntax(node) { inner } else { node };
        let mut written = self.text(inner);
        walk(inner, |part, _| {
            if part.is_extra() {
                written = written.replacen(&self.text(part), "", 1);
            }
            if written.contains('\n') { Visit::Children } else { Visit::Skip }
        });
        let written = one_line(&written.split_whitespace().collect::<Vec<_>>().join(" "));
        Branch { written: Some((clip(&written, MAX_QUOTED_TEST).into_owned(), true)), ..self.branch(holds) }
    }

    /// Where an expression is true. If it is marked, its atoms are the guard's.
    pub(super) fn condition(&mut self, node: Node<'c>) -> Condition {
        let (value, is_marked) = self.taking_marks(|reader| reader.read(node));
        let holds = self.terms.truth(value);
        if is_marked || self.marked_call.is_some() {
            self.summary.atoms.extend(self.terms.atoms(holds));
        }
        holds
    }

    /// A test of one of the guard's values is the guard's too.
    pub(super) fn branch(&mut self, holds: Condition) -> Branch {
        let (terms, values) = (self.terms, &self.summary.values);
        let is_guards = |term: &Term| {
            values.contains(term) || terms.operands(*term, "[]").is_some_and(|parts| values.contains(&parts[0]))
        };
        let tests_a_value = |atom: &Term| {
            let operands = ["==", "fails"].iter().filter_map(|sign| terms.operands(*atom, sign));
            is_guards(atom) || operands.flatten().any(|operand| is_guards(&operand))
        };
        let atoms = terms.atoms(holds);
        self.summary.atoms.extend(atoms.iter().copied().filter(tests_a_value).collect::<Vec<_>>());
        Branch { is_guard: !atoms.is_disjoint(&self.summary.atoms), ..Branch::on(holds) }
    }

    /// Reads both sides of a test, and joins what they leave.
    pub(super) fn fork(
        &mut self,
        branch: Branch,
        then: impl FnOnce(&mut Self) -> Term,
        otherwise: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let (before, holds, is_guard) = (self.state.clone(), branch.holds, branch.is_guard);
        let written = branch.written.clone().map(|(text, _)| (text, false));
        let other_side = Branch { holds: self.terms.not(holds), is_guard, written };
        let then = self.within(branch, then);
        let first = std::mem::replace(&mut self.state, before);
        let otherwise = self.within(other_side, otherwise);
        self.join_with((holds, first, then), otherwise, is_guard)
    }

    fn within(&mut self, branch: Branch, read: impl FnOnce(&mut Self) -> Term) -> Term {
        self.state.live = self.terms.and(self.state.live, branch.holds);
        self.route.push(branch);
        let value = read(self);
        self.route.pop();
        value
    }

    /// Makes the present state, with its `value`, stand for the other one too, which holds under its condition.
    fn join_with(&mut self, (holds, other, its_value): (Condition, State, Term), value: Term, is_guard: bool) -> Term {
        if other.live == NEVER {
            return value;
        }
        if self.state.live == NEVER {
            self.state = other;
            return its_value;
        }
        let slots: BTreeSet<Term> = other.values.keys().chain(self.state.values.keys()).copied().collect();
        for slot in slots {
            let [theirs, ours] = [&other, &self.state].map(|state| self.held(state, slot));
            if theirs != ours {
                let joined = self.terms.either(holds, theirs, ours);
                self.state.values.insert(slot, joined);
                if is_guard {
                    self.mark_choice(joined);
                }
            }
        }
        self.state.live = self.terms.or(self.state.live, other.live);
        let joined = self.terms.either(holds, its_value, value);
        if is_guard {
            self.mark_choice(joined);
        }
        joined
    }

    /// A field that nothing was stored to holds itself.
    fn held(&self, state: &State, slot: Term) -> Term {
        let unset = || if matches!(self.terms.shape(slot).kind, Kind::Local(..)) { self.terms.null() } else { slot };
        state.values.get(&slot).copied().unwrap_or_else(unset)
    }

    /// Reads code from which jumps lead to its end.
    pub(super) fn up_to(
        &mut self,
        target: Target,
        in_loop: Option<Condition>,
        read: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        self.jumps.push(Jumps { target, outside: self.route.len(), in_loop, taken: Vec::new() });
        let mut value = read(self);
        for jump in self.jumps.pop().into_iter().flat_map(|jumps| jumps.taken).rev() {
            let is_guard = !self.terms.atoms(jump.0).is_disjoint(&self.summary.atoms);
            value = self.join_with(jump, value, is_guard && target == Target::Call);
        }
        value
    }

    fn jump(&mut self, to: usize, value: Term) {
        let holds = self.terms.all(self.route[self.jumps[to].outside..].iter().map(|branch| branch.holds));
        self.jumps[to].taken.push((holds, self.state.clone(), value));
        self.state.live = NEVER;
    }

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

    pub(super) fn switch(&mut self, subject: Option<Node<'c>>, cases: &[Case<'c>]) -> Term {
        let subject = subject.map_or(self.terms.boolean(ALWAYS), |subject| self.read(subject));
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order.sort_by_key(|at| cases[*at].labels.is_empty());
        self.up_to(Target::Switch, None, |reader| reader.cases(subject, cases, &order))
    }

    fn cases(&mut self, subject: Term, cases: &[Case<'c>], order: &[usize]) -> Term {
        let Some((&first, rest)) = order.split_first() else { return self.terms.null() };
        let mut holds = if cases[first].labels.is_empty() { ALWAYS } else { NEVER };
        for label in &cases[first].labels {
            let (fits, is_marked) = self.taking_marks(|reader| reader.fits(subject, *label));
            self.summary.atoms.extend(if is_marked { self.terms.atoms(fits) } else { BTreeSet::new() });
            holds = self.terms.or(holds, fits);
        }
        let run = cases[first..].iter().take(if cases[first].falls_through { cases.len() } else { 1 });
        let body = |reader: &mut Self| {
            let mut value = reader.terms.null();
            for case in run {
                value = if reader.state.live == NEVER { value } else { reader.block(&case.body) };
            }
            value
        };
        let branch = self.branch(holds);
        self.nesting += 1;
        let value = self.fork(branch, body, |reader| {
            reader.cases(subject, cases, if reader.terms.is_unreliable() { &[] } else { rest })
        });
        self.nesting -= 1;
        value
    }

    pub(super) fn attempt(&mut self, body: &[Node<'c>], handlers: &[Handler<'c>], finally: &[Node<'c>]) -> Term {
        let (terms, before, outer) = (self.terms, self.state.clone(), self.swallowed.len());
        let first_call = self.first_call(body);
        let mut atoms = Vec::new();
        for (at, handler) in handlers.iter().enumerate() {
            // Whether a handler runs is one unknown, whatever it catches. Each kind of error counts apart from that.
            atoms.push(terms.operation("caught", [terms.leaf(Kind::Text(format!("{at} {first_call}")))]));
            let is_marked = self.has_marked_sign(handler.node) || handler.caught.is_some_and(|it| self.is_marked(it));
            self.summary.atoms.extend(atoms.last().filter(|_| is_marked));
            for kind in self.kinds_caught(handler) {
                self.record(Act::Mention, handler.caught.unwrap_or(handler.node), kind, "catch").is_marked = is_marked;
                self.swallowed.extend((!self.ends_in_a_refusal(handler.body)).then_some(kind));
            }
        }
        self.block(body);
        self.swallowed.truncate(outer);
        for (handler, atom) in handlers.iter().zip(atoms) {
            let done = std::mem::replace(&mut self.state, before.clone());
            let branch = Branch { written: Some(("an error is caught".into(), true)), ..self.branch(terms.atom(atom)) };
            let (holds, is_guard) = (branch.holds, branch.is_guard);
            self.within(branch, |reader| reader.read(handler.body));
            let handled = std::mem::replace(&mut self.state, done);
            self.join_with((holds, handled, terms.null()), terms.null(), is_guard);
        }
        // The last block also runs after an exit.
        let after = self.state.live;
        self.state.live = before.live;
        self.block(finally);
        self.state.live = terms.and(self.state.live, after);
        terms.null()
    }

    fn first_call(&self, statements: &[Node<'c>]) -> String {
        let mut first = None;
        for statement in statements {
            walk(*statement, |node, _| {
                if let (None, Role::Call, Syntax::Call(call)) = (&first, self.role(node), self.syntax(node)) {
                    first = Some(self.frame.module.last_word(call.callee)).filter(|name| !LOG_CALLS.has(name));
                }
                if first.is_some() { Visit::Skip } else { Visit::Children }
            });
        }
        first.unwrap_or_default()
    }

    /// The classes that a handler names. One that names none catches everything.
    fn kinds_caught(&self, handler: &Handler<'c>) -> Vec<Term> {
        let names = handler.caught.map(|caught| telling(&self.text(caught))).unwrap_or_default();
        let classes: Vec<String> = names.into_iter().filter(|name| name.starts_with(char::is_uppercase)).collect();
        let classes = if classes.is_empty() { vec![String::new()] } else { classes };
        classes.into_iter().map(|name| self.terms.operation("catches", [self.terms.leaf(Kind::Name(name))])).collect()
    }

    fn ends_in_a_refusal(&self, block: Node<'c>) -> bool {
        match self.syntax(block) {
            Syntax::Block(statements) => statements.last().is_some_and(|last| self.ends_in_a_refusal(*last)),
            Syntax::Exit(exit, value) => exit == Exit::Raise || value.is_some_and(|value| self.is_an_error(value)),
            _ => false,
        }
    }

    /// Whether an expression makes an error, or a response that refuses, to judge by its names and numbers.
    pub(super) fn is_an_error(&self, node: Node<'c>) -> bool {
        let is_status = |node: &Node<'c>| {
            let node = if let Syntax::Pair { value, .. } = self.syntax(*node) { value } else { *node };
            let text = self.text(node);
            text.parse().is_ok_and(|status: u16| (400..600).contains(&status))
                || (self.role(node) == Role::Field && STATUSES.is_in(&text) && names_an_error(&text))
        };
        match self.syntax(node) {
            Syntax::Wrapper(inner) | Syntax::Await(inner) => self.is_an_error(inner),
            Syntax::Collection(parts) => {
                parts.iter().any(|part| self.role(*part) != Role::Pair && self.is_an_error(*part))
            }
            Syntax::Call(call) => {
                let name = self.frame.module.last_word(call.callee);
                names_an_error(&name)
                    || (STATUSES.is_in(&name) && call.arguments.iter().any(is_status))
                    || call.receiver.is_some_and(|it| {
                        self.text(it) == "errors" || (self.role(it) == Role::Call && self.is_an_error(it))
                    })
                    || call.arguments.first().is_some_and(|it| self.role(*it) == Role::Call && self.is_an_error(*it))
            }
            Syntax::Name | Syntax::Field { .. } => {
                let name = self.frame.module.last_word(node);
                is_status(&node) || (name.starts_with(char::is_uppercase) && names_an_error(&name))
            }
            Syntax::Operation { operands, .. } => matches!(operands[..], [only] if self.is_an_error(only)),
            _ => is_status(&node),
        }
    }

    pub(super) fn exit(&mut self, node: Node<'c>, exit: Exit, value: Option<Node<'c>>) -> Term {
        let (terms, is_marked) = (self.terms, self.has_marked_sign(node) || self.marked_call.is_some());
        let innermost = |wanted: &[Target]| self.jumps.iter().rposition(|jumps| wanted.contains(&jumps.target));
        let (target, word) = match exit {
            Exit::Return => return self.give_back(node, value, self.has_marked_sign(node)),
            Exit::Continue => (innermost(&[Target::Round]), "continue"),
            Exit::Break => (innermost(&[Target::Loop, Target::Switch]), "break"),
            Exit::Goto if !value.is_some_and(|label| names_an_error(&self.text(label))) => (None, "goto"),
            Exit::Raise | Exit::Goto => return self.raise(node, is_marked),
        };
        if !target.is_some_and(|at| self.jumps[at].target == Target::Switch) {
            self.record(Act::Leave, node, terms.leaf(Kind::Name(word.into())), word).is_marked = is_marked;
        }
        match target {
            Some(target) => self.jump(target, terms.null()),
            None => self.state.live = NEVER,
        }
        terms.null()
    }

    pub(super) fn raise(&mut self, node: Node<'c>, is_marked: bool) -> Term {
        self.record(Act::Refuse, node, self.terms.leaf(Kind::Refusal), "raise").is_marked = is_marked;
        self.state.live = NEVER;
        self.terms.null()
    }

    /// An `assert` can be switched off, so it refuses less than a `raise`.
    pub(super) fn assert(&mut self, node: Node<'c>, test: Node<'c>) -> Term {
        let (terms, branch, is_marked) = (self.terms, self.test(test), self.has_marked_sign(node));
        let is_off = terms.atom(terms.leaf(Kind::Name("assertions are off".into())));
        let passes = Branch { holds: terms.or(branch.holds, is_off), ..branch };
        self.fork(passes, |_| terms.null(), |reader| reader.raise(node, is_marked))
    }

    /// Rust's `?`.
    pub(super) fn propagate(&mut self, node: Node<'c>, inner: Node<'c>) -> Term {
        let (terms, result) = (self.terms, self.read(inner));
        let (mut fails, mut value) = (NEVER, None);
        for (case, when) in terms.cases(result) {
            let shape = terms.shape(case);
            let (its_failure, its_value) = match (&shape.kind, &shape.parts[..]) {
                (Kind::Refusal | Kind::Null, _) => (ALWAYS, None),
                (Kind::Call, [_, inner]) if matches!(&*terms.head(case), "Ok" | "Some") => (NEVER, Some(*inner)),
                _ => (terms.atom(terms.operation("fails", [case])), Some(case)),
            };
            fails = terms.or(fails, terms.and(when, its_failure));
            value = its_value.map(|own| value.map_or(own, |others| terms.either(when, own, others))).or(value);
        }
        let (branch, is_marked) = (self.branch(fails), self.has_marked_sign(node));
        self.fork(branch, |reader| reader.raise(node, is_marked), |_| value.unwrap_or(result))
    }

    /// Returns from the innermost function. In a language whose blocks have values, each branch returns its own.
    pub(super) fn give_back(&mut self, node: Node<'c>, value: Option<Node<'c>>, is_marked: bool) -> Term {
        let (term, has_mark) = match value {
            Some(value) if self.is_an_error(value) => {
                (self.terms.leaf(Kind::Refusal), self.is_marked(value) && is_marked)
            }
            Some(value) => self.taking_marks(|reader| reader.read(value)),
            None => (self.terms.null(), false),
        };
        if has_mark {
            self.mark_value(term);
        }
        // Go passes on an error that it has just tested for.
        let passes_on = value.is_some_and(|it| self.frame.module.last_word(it) == "err") && {
            let last =
                self.terms.shape(term).parts.last().copied().filter(|_| self.terms.shape(term).kind == Kind::List);
            self.terms.and(self.state.live, self.compare("==", last.unwrap_or(term), self.terms.null())) == NEVER
        };
        self.leave_with(node, if passes_on { self.terms.leaf(Kind::Refusal) } else { term }, is_marked || has_mark);
        self.terms.null()
    }

    pub(super) fn leave_with(&mut self, node: Node<'c>, value: Term, is_marked: bool) {
        let is_function = |jumps: &Jumps| matches!(jumps.target, Target::Whole(_) | Target::Call | Target::Element);
        let Some(at) = self.jumps.iter().rposition(is_function).filter(|_| self.state.live != NEVER) else { return };
        match self.jumps[at].target {
            Target::Whole(answer) => self.record_returns(node, value, answer, is_marked),
            Target::Element => {
                self.record(Act::Leave, node, self.terms.leaf(Kind::Name("continue".into())), "continue").is_marked =
                    is_marked;
            }
            _ => {}
        }
        self.jump(at, value);
    }

    /// One event for each kind of value that is returned.
    fn record_returns(&mut self, node: Node<'c>, value: Term, answer: Answer, is_marked: bool) {
        let (terms, live) = (self.terms, self.state.live);
        let has_refused = terms.truth(self.held(&self.state, self.refused_slot()));
        let mut cases = terms.cases(value);
        let is_yes_or_no = answer.is_yes_or_no || matches!(terms.shape(value).kind, Kind::Truth(_));
        if is_yes_or_no {
            let holds = terms.truth(value);
            self.summary.atoms.extend(if is_marked { terms.atoms(holds) } else { BTreeSet::new() });
            cases = vec![(terms.boolean(ALWAYS), holds), (terms.boolean(NEVER), terms.not(holds))];
        }
        for (case, holds) in cases {
            let is_yes = case == terms.boolean(ALWAYS);
            let act = if terms.shape(case).kind == Kind::Refusal || (is_yes_or_no && answer.refusal == Some(is_yes)) {
                Act::Refuse
            } else if self.is_nothing(case) && !answer.is_yes_or_no && (!is_yes_or_no || answer.refusal.is_none()) {
                Act::Leave
            } else {
                Act::Return
            };
            let is_guard = self.branch(holds).is_guard;
            for (act, when) in [(Act::Refuse, has_refused), (act, terms.not(has_refused))] {
                self.state.live = terms.all([live, holds, when]);
                if self.state.live != NEVER {
                    let event = self.record(act, node, case, "return");
                    (event.is_marked, event.is_under_guard) = (is_marked, event.is_under_guard || is_guard);
                }
            }
        }
        self.state.live = live;
    }

    fn is_nothing(&self, value: Term) -> bool {
        let shape = self.terms.shape(value);
        match shape.kind {
            Kind::List => shape.parts.iter().all(|part| self.is_nothing(*part)),
            _ => self.terms.truth(value) == NEVER || self.terms.number(value).is_some_and(|number| number < 0.0),
        }
    }

    /// The variable that says whether a refusal was sent, as by `res.sendStatus(403)`.
    pub(super) fn refused_slot(&self) -> Term {
        self.terms.leaf(Kind::Local(0, "(refused)".into()))
    }

    /// Whether a function answers yes or no, by its name or its returns, and which answer refuses.
    pub(super) fn answer_of(&self, name: &str, body: Node<'c>) -> Answer {
        let (mut booleans, mut others) = (0, 0);
        walk(body, |node, _| match self.role(node) {
            Role::Function => Visit::Skip,
            Role::Return => {
                let value = self.frame.language.parts(node).first().map(|value| self.text(*value).to_lowercase());
                match value.as_deref() {
                    Some("true") => booleans += 1,
                    Some("false") | None => {}
                    Some(_) => others += 1,
                }
                Visit::Skip
            }
            _ => Visit::Children,
        });
        let (is_danger, is_permission) = (DANGERS.is_in(name), PERMISSIONS.is_in(name));
        Answer {
            is_yes_or_no: QUESTIONS.starts(name) || (booleans > 0 && (others == 0 || is_permission)),
            refusal: (is_danger != is_permission).then_some(is_danger),
        }
    }
}
