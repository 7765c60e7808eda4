//! A value that was passed apart from a query or a command is now spliced into its text.
//!
//! The old version shows what the text is, so this needs no knowledge of the function that takes it.

use super::flow::{Action, Flow, Hole, Site, Value};
use super::vocabulary::Vocabulary;
use crate::reflect::edit::{Edit, Side};
use crate::reflect::finding::Finding;

/// Each new text is compared with each old call, so only so many are looked at.
const MAX_CALLS: usize = 500;

struct Call<'a> {
    site: &'a Site<'a>,
    symbol: &'a str,
}

impl Call<'_> {
    fn texts(&self) -> impl Iterator<Item = &Value> {
        let values = self.site.arguments.iter().map(|argument| &argument.value);
        values.filter(|value| value.has_text() && !value.is_collection())
    }

    fn spliced(&self) -> impl Iterator<Item = (&Value, &Hole)> {
        self.texts().flat_map(|text| text.holes().filter(|hole| hole.spliced.is_some()).map(move |hole| (text, hole)))
    }

    /// Whether it has a query with a placeholder, and this value beside it.
    fn binds(&self, hole: &Hole, vocabulary: &Vocabulary) -> bool {
        let is_query =
            |outline: &String| vocabulary.queries.matches(outline) && vocabulary.placeholders.matches(outline);
        let is_bound = |old: &Hole| old.root == hole.root && old.spliced.is_none();
        self.texts().any(|text| text.outlines().iter().any(is_query))
            && self.site.arguments.iter().any(|argument| argument.value.holes().any(is_bound))
    }

    /// The constant words of a command that is given as a list, or as several arguments to `callee`.
    fn words(&self, callee: &str) -> Option<Vec<String>> {
        let given =
            self.site.arguments.iter().filter(|argument| argument.keyword.is_empty() || argument.keyword == "args");
        let items: Vec<Value> = given.clone().flat_map(|argument| argument.value.items()).collect();
        let word = |item: &Value| Some(item.constant_text()).filter(|text| item.is_constant() && !text.is_empty());
        let first = items.iter().position(|item| word(item).is_some())?;
        let words: Vec<String> = items.iter().filter_map(word).collect();
        let has_list = given.clone().any(|argument| argument.value.is_collection() && !argument.code.starts_with('{'));
        let is_command = items[first..].iter().any(|item| !item.is_constant())
            && !words[0].contains(char::is_whitespace)
            && words[0].contains(char::is_alphabetic)
            && (has_list || (words.len() > 1 && self.site.name == callee));
        is_command.then_some(words)
    }
}

fn calls<'a>(side: &'a Side, flow: &'a Flow<'a>, vocabulary: &Vocabulary) -> Vec<Call<'a>> {
    let takes_text = |site: &&Site<'_>| {
        site.action == Action::Call
            && site.arguments.iter().any(|argument| argument.value.has_text())
            && !vocabulary.messages.matches_name(&site.name)
            && !vocabulary.builders.matches_name(&site.name)
    };
    let sites = flow.sites.iter().filter(takes_text).take(MAX_CALLS);
    sites.map(|site| Call { site, symbol: side.symbol_at(site.node.start_byte()) }).collect()
}

/// Whether a text starts with a command's program, and has all its other constant words.
fn spells(text: &Value, words: &[String]) -> bool {
    text.outlines().iter().any(|outline| {
        let own: Vec<&str> = outline.split(' ').skip_while(|word| *word == "{}").collect();
        own.len() > 1 && own[0] == words[0] && words.iter().all(|word| outline.contains(word))
    })
}

pub fn findings<'a>(edit: &'a Edit, [old, new]: [&'a Flow<'a>; 2], vocabulary: &Vocabulary) -> Vec<Finding> {
    let (old, new) = (calls(&edit.old, old, vocabulary), calls(&edit.new, new, vocabulary));
    let mut findings = Vec::new();
    for call in &new {
        let before = || old.iter().filter(|old| old.symbol == call.symbol);
        let judge = |(text, hole): (&Value, &Hole)| {
            let is_unbound = || {
                text.outlines().iter().any(|outline| vocabulary.queries.matches(outline))
                    && !call.binds(hole, vocabulary)
                    && before().any(|old| old.binds(hole, vocabulary))
            };
            let is_joined = || {
                !hole.steps.iter().any(|step| vocabulary.cleans("CWE-78", step))
                    && before().filter_map(|old| old.words(&call.site.name)).any(|words| spells(text, &words))
            };
            let is_old = |(was, old): (&Value, &Hole)| old.root == hole.root && was.outlines() == text.outlines();
            let label = &hole.label;
            let found = if is_unbound() {
                let message =
                    format!("`{label}` was a bound parameter, and is now spliced into the query. Bind it again.");
                ("binding-removed", "CWE-89", message)
            } else if is_joined() {
                let message =
                    format!("A list of arguments became one command line, with `{label}` in it. Pass the list again.");
                ("argument-list-joined", "CWE-78", message)
            } else {
                return None;
            };
            (!before().flat_map(Call::spliced).any(is_old)).then_some(found)
        };
        findings.extend(call.spliced().find_map(judge).map(|(rule, cwe, message)| Finding {
            path: edit.path.clone(),
            line: call.site.node.start_position().row + 1,
            symbol: call.symbol.into(),
            cwe: cwe.into(),
            rule: rule.into(),
            message,
        }));
    }
    findings
}
