//! A value that was passed apart from a query or a command is now spliced into its text.
//!
//! The old version shows what the text is, so this needs no knowledge of the function that takes it.

use std::collections::HashSet;

use tg_lang::{ChangedFile, SourceFile};

use super::flow::{Action, Flow, Site};
use super::value::{Argument, Hole, Value};
use super::vocabulary::Vocabulary;
use crate::finding::Flaw;

/// Each new text is compared with each old command, so only so many are kept.
const MAX_COMMANDS: usize = 200;

/// A program with its arguments apart: in a list, or as several arguments of a call.
struct Command<'a> {
    symbol: &'a str,
    /// If there is no list.
    callee: Option<&'a str>,
    /// The constant ones, the program first.
    words: Vec<String>,
}

impl<'a> Command<'a> {
    fn of(symbol: &'a str, site: &'a Site<'_>) -> Option<Self> {
        let given = || site.arguments.iter().filter(|argument| matches!(argument.keyword.as_str(), "" | "args"));
        let items: Vec<Value> = given().flat_map(|argument| argument.value.items()).collect();
        let word = |item: &Value| Some(item.constant_text()).filter(|text| item.is_constant() && !text.is_empty());
        let first = items.iter().position(|item| word(item).is_some())?;
        let words: Vec<String> = items.iter().filter_map(word).collect();
        let is_list = |argument: &Argument| argument.value.is_collection() && !argument.code.starts_with('{');
        let callee = (!given().any(is_list)).then_some(site.name.as_str());
        let is_command = items[first..].iter().any(|item| !item.is_constant())
            && words[0].contains(char::is_alphabetic)
            && (callee.is_none() || words.len() > 1);
        is_command.then_some(Self { symbol, callee, words })
    }

    /// Whether a text starts with the program, and has all the other words.
    fn is_spelled_by(&self, outline: &str) -> bool {
        let start = outline.trim_start_matches(['{', '}', ' ']).split_once(' ');
        start.is_some_and(|(program, _)| program == self.words[0])
            && self.words.iter().all(|word| outline.contains(word))
    }
}

/// The calls that are given text, each with its function.
fn calls<'a>(side: &'a SourceFile, flow: &'a Flow<'_>) -> impl Iterator<Item = (&'a str, &'a Site<'a>)> {
    let takes_text = |site: &&Site<'_>| {
        site.action == Action::Call
            && site.arguments.iter().any(|argument| argument.value.has_text())
            && !flow.vocabulary.messages.matches_name(&site.name)
            && !flow.vocabulary.builders.matches_name(&site.name)
    };
    flow.sites.iter().filter(takes_text).map(|site| (side.symbol_at(site.node.start_byte()), site))
}

fn texts<'a>(site: &'a Site<'_>) -> impl Iterator<Item = &'a Value> {
    site.arguments.iter().map(|argument| &argument.value).filter(|value| value.has_text() && !value.is_collection())
}

/// The roots of the values that stand beside a query with a placeholder.
fn bound<'a>(site: &'a Site<'_>, vocabulary: &Vocabulary) -> Vec<&'a str> {
    let is_query = |outline: String| vocabulary.queries.matches(&outline) && vocabulary.placeholders.matches(&outline);
    if !texts(site).flat_map(Value::outlines).any(is_query) {
        return Vec::new();
    }
    let holes = site.arguments.iter().flat_map(|argument| argument.value.holes());
    holes.filter(|hole| hole.spliced.is_none()).map(|hole| &*hole.root).collect()
}

pub fn findings(edit: &ChangedFile, [old, new]: [&Flow<'_>; 2]) -> Vec<Flaw> {
    let vocabulary = new.vocabulary;
    let (mut commands, mut was_bound, mut old_texts) = (Vec::new(), HashSet::new(), HashSet::new());
    for (symbol, site) in calls(&edit.old, old) {
        commands.extend(Command::of(symbol, site).filter(|_| commands.len() < MAX_COMMANDS));
        was_bound.extend(bound(site, vocabulary).into_iter().map(|root| (symbol, root)));
        old_texts.extend(texts(site).map(|text| (symbol, text.outlines())));
    }
    let judge = |(symbol, site): (&str, &Site<'_>), text: &Value| {
        let outlines = text.outlines();
        if old_texts.contains(&(symbol, outlines.clone())) {
            return None;
        }
        let spliced = || text.holes().filter(|hole| hole.spliced.is_some());
        let still_bound = bound(site, vocabulary);
        let is_unbound =
            |hole: &&Hole| was_bound.contains(&(symbol, &hole.root)) && !still_bound.contains(&&*hole.root);
        if let Some(Hole { label, .. }) = spliced().find(is_unbound)
            && outlines.iter().any(|outline| vocabulary.queries.matches(outline))
        {
            let message = format!("`{label}` was a bound parameter, and is now spliced into the query. Bind it again.");
            return Some(("binding-removed", "CWE-89", message));
        }
        commands.iter().find(|command| {
            command.symbol == symbol
                && command.callee.is_none_or(|callee| callee == site.name)
                && outlines.iter().any(|outline| command.is_spelled_by(outline))
        })?;
        let label = &spliced().find(|hole| !hole.steps.iter().any(|step| vocabulary.cleans("CWE-78", step)))?.label;
        let message =
            format!("A list of arguments became one command line, with `{label}` in it. Pass the list again.");
        Some(("argument-list-joined", "CWE-78", message))
    };
    let finding = |call @ (symbol, site): (&str, &Site<'_>)| {
        let (rule, cwe, message) = texts(site).find_map(|text| judge(call, text))?;
        let (path, line) = (edit.path.clone(), site.node.start_position().row + 1);
        Some(Flaw { path, line, symbol: symbol.into(), cwe: cwe.into(), rule: rule.into(), message })
    };
    calls(&edit.new, new).filter_map(finding).collect()
}
