//! Calls, and the functions that they lead into.

use tg_lang::{Call, Function, Role, Syntax};
use tree_sitter::Node;

use super::flow::{Branch, Target};
use super::{Depth, Frame, Reader};
use crate::code::module::{Module, Unit};
use crate::code::words::{is_word, mentions, telling};
use crate::model::conditions::{ALWAYS, NEVER};
use crate::model::summary::Act;
use crate::model::terms::{Kind, SELF, Term};
use crate::model::vocabulary::{DEFENCES, LOG_CALLS, LOGGERS, MUTATORS, NEVER_RETURNS, PURE_CALLS};

/// A longer function, or one that lies deeper, is known only by its name.
const MAX_FOLLOWED_LINES: usize = 80;
const MAX_DEPTH: usize = 3;
/// What a longer callback returns is no part of the call that takes it.
const MAX_VALUE_LINES: usize = 5;

/// Where a function is written, and the frame whose variables it sees.
pub(super) type Origin<'c> = (&'c Module, Node<'c>, Option<usize>);

fn lines(node: Node<'_>) -> usize {
    node.end_position().row - node.start_position().row + 1
}

impl<'c> Reader<'_, 'c> {
    /// Reads the function that is summarised, with an input for each parameter.
    pub(super) fn whole_function(&mut self, unit: Unit<'c>, function: &Function<'c>) {
        let terms = self.terms;
        let own: Vec<String> = function.parameters.iter().map(|it| self.text(it.target)).collect();
        for (at, parameter) in function.parameters.iter().enumerate() {
            let is_renamed = |earlier: &&String| !own.contains(earlier) && !self.how.parameters.contains(&own[at]);
            let name = self.how.parameters.get(at).filter(is_renamed).unwrap_or(&own[at]);
            let read = |reader: &mut Self| Vec::from_iter(parameter.default.map(|default| reader.read(default)));
            let (default, is_marked) = self.taking_marks(read);
            for value in &default {
                let pair = terms.make(Kind::Pair(name.clone()), vec![*value]);
                self.record(Act::Store, parameter.node, pair, &format!("the default of {name}")).is_marked = is_marked;
                self.summary.values.extend(is_marked.then_some(pair));
            }
            self.dependencies_in(parameter.node, parameter.default);
            // A default that is a literal is a feed of its own only where it switches something on or off.
            let switch = default.into_iter().filter(|value| matches!(terms.shape(*value).kind, Kind::Truth(_)));
            self.bind(parameter.target, terms.make(Kind::Input(name.clone()), switch.collect()), true);
        }
        self.summary.parameters = own;
        for decorator in function.decorators.iter().rev() {
            self.decorate(*decorator);
        }
        let answer = self.answer_of(unit.own_name(), function.body);
        self.body(function, Target::Whole(answer));
    }

    /// A framework may call what an annotation names, as in `user: Annotated[User, Depends(signed_in)]`.
    fn dependencies_in(&mut self, parameter: Node<'c>, default: Option<Node<'c>>) {
        let mut calls = Vec::new();
        tg_lang::walk(parameter, |node, _| {
            let is_call = self.role(node) == Role::Call && Some(node) != default;
            calls.extend((is_call || self.role(node) == Role::Decorator).then_some(node));
            if is_call || Some(node) == default { tg_lang::Visit::Skip } else { tg_lang::Visit::Children }
        });
        for call in calls {
            self.decorate(call);
        }
    }

    fn decorate(&mut self, decorator: Node<'c>) {
        let parts =
            if self.role(decorator) == Role::Call { vec![decorator] } else { self.frame.language.parts(decorator) };
        self.follows_calls = false;
        let (values, is_marked) = self.taking_marks(|reader| reader.read_all(&parts));
        self.follows_calls = true;
        let head = values.first().map(|first| self.terms.head(*first)).unwrap_or_default();
        let term = self.terms.operation("decorator", values);
        let is_marked = is_marked || self.has_marked_sign(decorator);
        self.record(Act::Do, decorator, term, &format!("@{head}")).is_marked = is_marked;
        self.summary.values.extend(is_marked.then_some(term));
    }

    fn body(&mut self, function: &Function<'c>, target: Target) -> Term {
        if let Some(receiver) = function.receiver {
            self.bind(receiver, self.terms.leaf(Kind::Name(SELF.into())), true);
        }
        self.up_to(target, None, |reader| {
            let Syntax::Block(mut statements) = reader.syntax(function.body) else {
                return reader.give_back(function.body, Some(function.body), false);
            };
            let is_value = |last: &mut Node<'c>| !reader.text(*last).ends_with(';');
            let value = statements.pop_if(|last| reader.frame.language.row().blocks_have_values && is_value(last));
            reader.block(&statements);
            let end = function.body.child(function.body.child_count().saturating_sub(1)).unwrap_or(function.body);
            if reader.state.live == NEVER {
                reader.block(value.as_slice())
            } else {
                reader.give_back(value.unwrap_or(end), value, false)
            }
        })
    }

    /// Reads a function's body with these arguments, and gives its value.
    pub(super) fn enter(
        &mut self,
        (module, node, outer): Origin<'c>,
        function: &Function<'c>,
        arguments: &[Term],
        target: Target,
    ) -> Term {
        let (terms, caller) = (self.terms, self.frame);
        let language = module.parsed().map_or(caller.language, |(language, _)| language);
        let depth = caller.depth + usize::from(target == Target::Call && outer.is_none());
        self.frame =
            Frame { number: self.frames.len(), module, language, node, outer, caller: Some(caller.number), depth };
        self.frames.push(self.frame);
        let key = |value: &Term| if let Kind::Pair(key) = &terms.shape(*value).kind { Some(key.clone()) } else { None };
        let mut by_place = arguments.iter().copied().filter(|value| key(value).is_none());
        for parameter in &function.parameters {
            let name = self.text(parameter.target);
            let by_name = arguments.iter().find(|value| key(value).as_ref() == Some(&name));
            let value = match by_name {
                _ if super::names::is_self(&name) => continue,
                _ if parameter.is_rest => terms.operation("rest", arguments),
                Some(pair) => terms.shape(*pair).parts[0],
                None => by_place.next().unwrap_or_else(|| self.block(parameter.default.as_slice())),
            };
            self.bind(parameter.target, value, true);
        }
        let value = self.body(function, target);
        let number = std::mem::replace(&mut self.frame, caller).number;
        self.state
            .values
            .retain(|slot, _| !matches!(terms.shape(*slot).kind, Kind::Local(frame, _) if frame == number));
        value
    }

    /// A function with a name is read where it is called. Any other is a callback, and is read where it stands.
    pub(super) fn function_as_value(&mut self, node: Node<'c>, function: &Function<'c>) -> Term {
        let (terms, origin) = (self.terms, (self.frame.module, node, Some(self.frame.number)));
        let is_statement = node.parent().is_some_and(|outer| self.role(outer) == Role::Block);
        if let Some(name) = function.name.filter(|_| is_statement) {
            let value = self.function(&self.text(name), origin);
            self.set_local(&self.text(name), value);
            return terms.null();
        }
        if self.is_at_the_top() && lines(node) > MAX_VALUE_LINES {
            return terms.operation("callback", []);
        }
        let place = terms.leaf(Kind::Text(self.callbacks.clone()));
        let argument = |at: usize| terms.make(Kind::Input(format!("argument {at}")), vec![place]);
        let arguments: Vec<Term> = (0..function.parameters.len()).map(argument).collect();
        let (live, outer, mut value) = (self.state.live, self.callbacks.len(), terms.null());
        self.callbacks.push('>');
        let read = |reader: &mut Self| {
            let answer = reader.answer_of("", function.body);
            value = reader.taking_marks(|reader| reader.enter(origin, function, &arguments, Target::Whole(answer))).0;
            terms.null()
        };
        // What it assigns may or may not have happened, and its exits are not those of the function around it.
        let before = self.state.clone();
        self.fork(Branch::on(ALWAYS), read, |_| terms.null());
        self.callbacks.truncate(outer);
        let assigned = std::mem::replace(&mut self.state, before);
        for (slot, then) in
            assigned.values.into_iter().filter(|(slot, _)| *slot != self.refused_slot()).collect::<Vec<_>>()
        {
            if let Some(now) = self.state.values.get_mut(&slot).filter(|now| **now != then) {
                *now = terms.operation("perhaps", [*now, then]);
            }
        }
        self.state.live = live;
        terms.operation("callback", Vec::from_iter((lines(node) <= MAX_VALUE_LINES).then_some(value)))
    }

    pub(super) fn function(&mut self, name: &str, origin: Origin<'c>) -> Term {
        let term = self.terms.leaf(Kind::Function(name.to_owned()));
        self.functions.insert(term, origin);
        term
    }

    fn unit_of(&self, value: Term) -> Option<Unit<'c>> {
        self.functions.get(&value).map(|(module, node, _)| module.unit_at(node.start_byte()))
    }

    /// Notes a function that is named and not called.
    pub(super) fn mention(&mut self, node: Node<'c>, value: Term) -> Term {
        if matches!(self.terms.shape(value).kind, Kind::Function(_) | Kind::Name(_)) && self.terms.head(value) != SELF {
            let callee = self.unit_of(value);
            self.record(Act::Mention, node, value, &self.terms.head(value)).callee = callee;
            self.summary.helpers.extend(callee.filter(|_| self.is_marked(node)));
        }
        value
    }

    pub(super) fn awaited(&mut self, inner: Node<'c>, act: Act) -> Term {
        if let Syntax::Call(call) = self.syntax(inner) {
            return self.call(inner, &call, act, true);
        }
        let value = self.read(inner);
        self.terms.operation("await", [value])
    }

    fn is_log(&self, name: &str, call: &Call<'c>, act: Act) -> bool {
        match call.receiver {
            Some(receiver) => LOGGERS.is_in(&self.frame.module.last_word(receiver)) || name.eq_ignore_ascii_case("log"),
            None => act == Act::Do && LOG_CALLS.has(name),
        }
    }

    fn is_a_project_function(&mut self, call: &Call<'c>) -> bool {
        let is_plain = call.receiver.is_none() && self.role(call.callee) == Role::Name;
        is_plain && {
            let (callee, _) = self.taking_marks(|reader| reader.name(call.callee));
            self.functions.contains_key(&callee)
        }
    }

    /// `act` says whether its value is used.
    pub(super) fn call(&mut self, node: Node<'c>, call: &Call<'c>, act: Act, is_awaited: bool) -> Term {
        let (terms, name) = (self.terms, self.frame.module.last_word(call.callee));
        let is_named_by_fix = self.is_marked(call.callee) && self.role(call.callee) != Role::Function;
        let is_among = |names: &[&str]| call.receiver.is_none() && names.contains(&&*name);
        let is_an_answer = is_among(self.frame.language.row().answers);
        let act = if is_an_answer { Act::Do } else { act };
        if is_among(self.frame.language.row().filters)
            && let Some(value) = self.filter_of_some_actions(node, call)
        {
            return value;
        }
        if NEVER_RETURNS.has(&name) && (act == Act::Do || call.receiver.is_none()) {
            return self.raise(node, is_named_by_fix || self.marked_call.is_some());
        }
        if self.is_log(&name, call, act) {
            self.taking_marks(|reader| reader.read_all(&call.arguments));
            return terms.null();
        }
        if act == Act::Do && self.is_an_error(node) && !self.is_a_project_function(call) {
            self.state.values.insert(self.refused_slot(), terms.boolean(ALWAYS));
            return terms.null();
        }
        let (value, is_marked) = self.taking_marks(|reader| {
            reader.has_mark = is_named_by_fix || (reader.marked_call == Some(Act::Do) && act == Act::Do);
            let value = reader.apply(node, call, (&name, act), is_awaited);
            if let Some(receiver) = call.receiver.filter(|_| act == Act::Do && MUTATORS.has(&name)) {
                reader.mutate(receiver, value);
            }
            value
        });
        if is_marked {
            self.mark_value(value);
        }
        if is_an_answer { terms.null() } else { value }
    }

    /// Reads `only:` or `except:` as the condition under which a filter runs, so that more actions are stricter.
    fn filter_of_some_actions(&mut self, node: Node<'c>, call: &Call<'c>) -> Option<Term> {
        let (at, is_only, actions) = call.arguments.iter().enumerate().find_map(|(at, argument)| {
            let Syntax::Pair { key, value } = self.syntax(*argument) else { return None };
            let key = self.frame.module.last_word(key);
            matches!(key.as_str(), "only" | "except").then(|| (at, key == "only", self.text(value)))
        })?;
        let (terms, mut arguments) = (self.terms, call.arguments.clone());
        arguments.remove(at);
        let names = telling(actions.trim_start_matches("%i").trim_start_matches("%w")).into_iter();
        let is_named = |name: String| terms.atom(terms.operation("is the action", [terms.leaf(Kind::Text(name))]));
        // A constant may stand for any actions.
        if actions.contains(char::is_uppercase) {
            return None;
        }
        let named = terms.any(names.filter(|name| is_word(name)).map(is_named));
        let (rest, outer) = (Call { arguments, ..*call }, self.marked_call);
        self.marked_call = outer.or(self.is_marked(node).then_some(Act::Do));
        let runs = Branch::on(if is_only { named } else { terms.not(named) });
        let value = self.fork(runs, |reader| reader.call(node, &rest, Act::Do, false), |_| terms.null());
        self.marked_call = outer;
        Some(value)
    }

    fn apply(&mut self, node: Node<'c>, call: &Call<'c>, (name, act): (&str, Act), is_awaited: bool) -> Term {
        let terms = self.terms;
        let receiver = call.receiver.map(|receiver| self.read(receiver));
        if let Some(value) = receiver.and_then(|receiver| self.over_elements(name, receiver, call)) {
            return value;
        }
        let callee = match receiver {
            Some(receiver) => self.field(receiver, name),
            None if self.role(call.callee) == Role::Name => self.name(call.callee),
            None => self.read(call.callee),
        };
        let (origin, outer) = (self.functions.get(&callee).copied(), self.callbacks.len());
        let unit = self.unit_of(callee);
        let (mut arguments, mut marked) = (Vec::new(), Vec::<Term>::new());
        for argument in &call.arguments {
            let has_callback = self.role(*argument) == Role::Function;
            self.callbacks.push_str(if has_callback { name } else { "" });
            arguments.push(self.read(*argument));
            marked.extend(arguments.last().filter(|_| self.is_marked(*argument)));
            self.callbacks.truncate(outer);
        }
        let is_keyword = |value: &Term| matches!(terms.shape(*value).kind, Kind::Pair(_));
        arguments.sort_by_key(|value| is_keyword(value).then(|| terms.head(*value)));
        let module = match &terms.shape(callee).kind {
            Kind::Name(whole) => whole.rsplit_once('.').map(|(module, _)| module.to_owned()),
            _ => None,
        };
        let values: Vec<Term> =
            receiver.filter(|_| module.is_none()).into_iter().chain(arguments.iter().copied()).collect();
        let head = Some(terms.head(callee)).filter(|head| !head.is_empty()).unwrap_or_else(|| name.to_owned());
        if let Some(value) = self.known_call(&head, &module.unwrap_or_default(), &values).filter(|_| origin.is_none()) {
            return value;
        }
        let mut term = terms.make(Kind::Call, std::iter::once(callee).chain(arguments.iter().copied()).collect());
        if is_awaited {
            term =
                terms.make(Kind::Call, [terms.shape(term).parts.clone(), vec![terms.operation("await", [])]].concat());
        }
        // Where the fix only passed a function on, such as a middleware, the rest of the call is free to change.
        let is_named = |value: &&Term| matches!(terms.shape(**value).kind, Kind::Function(_) | Kind::Name(_));
        if !marked.is_empty() && !self.is_marked(call.callee) && marked.iter().all(|value| is_named(&value)) {
            self.summary.values.extend(&marked);
            self.has_mark = false;
        }
        let (is_marked, followed) =
            (self.has_mark, origin.and_then(|origin| self.followable(origin, &head, is_awaited)));
        if act == Act::Do || origin.is_some() || !PURE_CALLS.has(&head) {
            let event = self.record(act, node, term, &head);
            (event.is_marked, event.callee, event.is_followed) = (is_marked, unit, followed.is_some());
        }
        let (Some(origin), Some(function)) = (origin, followed) else {
            self.summary.helpers.extend(unit.filter(|_| self.is_marked(call.callee)));
            return term;
        };
        self.summary.read.push((origin.0, origin.1.byte_range()));
        let outer_call = self.marked_call;
        // A check is there to refuse, so that is the guard even where the fix only gave it a pattern or a limit.
        let is_a_check = is_marked && act == Act::Do && DEFENCES.is_in(&head);
        self.marked_call = outer_call.or((is_a_check || self.is_marked(call.callee)).then_some(act));
        let (value, _) = self.taking_marks(|reader| reader.enter(origin, &function, &arguments, Target::Call));
        self.marked_call = outer_call;
        // Where only an argument is marked, that is the guard's value, and not the function's result.
        if is_marked && !self.is_marked(call.callee) {
            self.has_mark = false;
            for value in marked {
                self.mark_value(value);
            }
        }
        value
    }

    /// A decorator may make anything of a function, and a generator, or one that is not awaited, has not run yet.
    fn followable(&self, (module, node, _): Origin<'c>, name: &str, is_awaited: bool) -> Option<Function<'c>> {
        let Syntax::Function(function) = module.parsed()?.0.syntax(node, &module.source().bytes) else { return None };
        let is_plain = |decorator: &Node<'c>| {
            ["staticmethod", "classmethod", "Override", "inline", "must_use"]
                .iter()
                .any(|it| module.text(*decorator).contains(it))
        };
        let is_open = self.frames.iter().any(|frame| frame.node == node && self.is_running(frame.number));
        let is_wanted =
            self.follows_calls && self.how.depth != Depth::None && !self.how.opaque.iter().any(|opaque| opaque == name);
        let is_small = self.frame.depth < MAX_DEPTH && lines(node) <= MAX_FOLLOWED_LINES;
        let is_a_generator = || mentions(&module.source().bytes[node.byte_range()], "yield") > 0;
        (is_wanted
            && is_small
            && !is_a_generator()
            && !is_open
            && (is_awaited || !function.is_async)
            && function.decorators.iter().all(is_plain))
        .then_some(function)
    }

    /// Whether a frame is the present one, or has led to it.
    fn is_running(&self, number: usize) -> bool {
        std::iter::successors(Some(self.frame.number), |at| self.frames[*at].caller).any(|at| at == number)
    }
}
