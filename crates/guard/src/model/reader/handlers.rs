//! `try`, and the handlers that may swallow a refusal.

use tg_lang::{Exit, Handler, Role, Syntax, Visit, walk};
use tree_sitter::Node;

use super::Reader;
use super::flow::Branch;
use crate::code::words::telling;
use crate::model::summary::Act;
use crate::model::terms::{Kind, Term};
use crate::model::vocabulary::LOG_CALLS;

impl<'c> Reader<'_, 'c> {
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
}
