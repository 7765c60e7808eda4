//! Applies rules to one version of a file.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use tg_lang::{SourceFile, Visit, walk};
use tree_sitter::Node;

use super::flow::{Action, Flow, Site};
use super::rule::{Danger, Rule};
use super::value::{Argument, Hole, Origin, Part, Step, Value};
use super::vocabulary::{Clean, Vocabulary};
use super::wildcard::squash;
use super::{nodes, pointers};

/// A `code` pattern is not tried on a longer node.
const MAX_CODE_BYTES: usize = 300;

/// One dangerous construct, or one dangerous value in it.
pub struct Hit<'a> {
    pub rule: &'a Rule,
    pub symbol: &'a str,
    pub line: usize,
    /// The construct without its values.
    pub outline: String,
    /// Where the value came from, and its name here. Both are empty for a construct that is dangerous with any value.
    pub root: Rc<str>,
    pub label: Rc<str>,
    pub is_untrusted: bool,
}

/// The root of a value that is checked, with the function that does so.
type SelfCheck = (Rc<str>, Range<usize>);

struct Search<'a, 'flow> {
    side: &'a SourceFile,
    vocabulary: &'flow Vocabulary,
    flow: &'flow Flow<'flow>,
    /// By CWE.
    checked: HashMap<&'a str, Vec<SelfCheck>>,
    /// Each flaw is one hit, for the first rule that finds it.
    seen: HashSet<(&'a str, usize)>,
    hits: Vec<Hit<'a>>,
}

pub fn find<'a>(side: &'a SourceFile, flow: &Flow<'_>, rules: &[&'a Rule]) -> Vec<Hit<'a>> {
    let (vocabulary, skipped) = (flow.vocabulary, flow.skipped);
    let mut search = Search { side, vocabulary, flow, checked: HashMap::new(), seen: HashSet::new(), hits: Vec::new() };
    let source = String::from_utf8_lossy(&side.bytes).to_ascii_lowercase();
    for rule in rules {
        search.in_code(rule, &source, skipped);
        for site in flow.sites.iter().filter(|site| is_about(rule, site)) {
            search.at_site(rule, site);
        }
    }
    search.hits
}

fn is_about(rule: &Rule, site: &Site<'_>) -> bool {
    let is_named = match site.action {
        Action::Call => !rule.call.is_empty() && rule.call.matches(&site.name),
        Action::Set => !rule.set.is_empty() && rule.set.matches_name(&site.name),
        Action::Build => rule.call.is_empty() && rule.set.is_empty() && !rule.text.is_empty(),
    };
    let codes = || site.arguments.iter().map(|argument| &argument.code);
    is_named
        && (rule.with.is_empty() || codes().any(|code| rule.with.matches_code(code)))
        && !codes().any(|code| rule.without.matches_code(code))
}

fn values<'site>(rule: &Rule, site: &'site Site<'_>) -> Vec<&'site Value> {
    let takes_all = site.action != Action::Call || (rule.arguments.is_empty() && rule.keywords.is_empty());
    let is_taken = |(index, argument): &(usize, &Argument)| {
        takes_all
            || if argument.keyword.is_empty() {
                rule.arguments.contains(index)
            } else {
                rule.keywords.matches(&argument.keyword)
            }
    };
    let taken = site.arguments.iter().enumerate().filter(is_taken).map(|(_, argument)| &argument.value);
    taken.chain(rule.receiver.then_some(&site.receiver)).collect()
}

/// The holes that are what the rule asks for.
fn dangerous(danger: Danger, value: &Value) -> Vec<&Hole> {
    let holes = value
        .0
        .iter()
        .enumerate()
        .filter_map(|(index, part)| if let Part::Hole(hole) = part { Some((index, hole)) } else { None });
    let is_wanted = |(index, hole): &(usize, &Hole)| match danger {
        Danger::Variable => true,
        Danger::Any | Danger::Built => hole.spliced.is_some(),
        Danger::Untrusted => hole.origin == Origin::Untrusted,
        Danger::JoinedParameter => {
            hole.origin == Origin::Parameter
                && matches!(value.0[..*index].last(), Some(Part::Text(text)) if text.ends_with('/'))
        }
        Danger::Product => hole.steps.iter().any(|step| step.name == "multiply"),
    };
    holes.filter(is_wanted).map(|(_, hole)| hole).collect()
}

impl<'a> Search<'a, '_> {
    fn add(&mut self, rule: &'a Rule, node: Node<'_>, outline: String, hole: Option<&Hole>) {
        let (root, label) = hole.map(|hole| (hole.root.clone(), hole.label.clone())).unwrap_or_default();
        let is_untrusted = hole.is_some_and(|hole| hole.origin == Origin::Untrusted);
        let (symbol, line) = (self.side.symbol_at(node.start_byte()), node.start_position().row + 1);
        self.hits.push(Hit { rule, symbol, line, outline, root, label, is_untrusted });
    }

    fn is_excused(&self, rule: &Rule, bytes: &Range<usize>) -> bool {
        let code = || squash(&String::from_utf8_lossy(self.side.bytes.get(bytes.clone()).unwrap_or_default()));
        (!rule.unless.is_empty() && rule.unless.matches_code(&code()))
            || (!rule.within.is_empty() && !rule.within.matches_code(&code()))
    }

    fn in_code(&mut self, rule: &'a Rule, source: &str, skipped: &HashSet<usize>) {
        let patterns = rule.code.for_code_in(source);
        if patterns.is_empty() {
            return;
        }
        let side = self.side;
        let Some(root) = side.root() else { return };
        walk(root, |node, above| {
            if skipped.contains(&node.id()) || !node.is_named() || node.kind().ends_with("comment") {
                return Visit::Skip;
            }
            let is_expression =
                !above.is_empty() && !node.kind().ends_with("block") && !node.kind().ends_with("statement");
            if is_expression && node.byte_range().len() <= MAX_CODE_BYTES {
                let code = nodes::code(node, &side.bytes);
                if patterns.matches(&code) {
                    let function = above.iter().rfind(|outer| nodes::is_function(**outer)).unwrap_or(&above[0]);
                    let is_harmless = nodes::branch_calls(node, above, &side.bytes)
                        .is_some_and(|calls| calls.iter().all(|call| rule.unless_only.matches(call)));
                    if !is_harmless && !self.is_excused(rule, &function.byte_range()) {
                        self.add(rule, node, code, None);
                    }
                    return Visit::Skip;
                }
            }
            if nodes::is_string(node) { Visit::Skip } else { Visit::Children }
        });
    }

    fn at_site(&mut self, rule: &'a Rule, site: &Site<'_>) {
        let count = || site.node.child_by_field_name("arguments").map(|list| nodes::children(list).len());
        let ends_there = || count() == rule.arguments.iter().max().map(|last| last + 1);
        if (rule.into_array && !self.writes_array(site)) || (rule.last && !ends_there()) {
            return;
        }
        if let Some(then) = rule.then {
            if let Some((node, pointer)) = pointers::follow(then, site.node, &self.side.bytes) {
                let value = Value::hole(&pointer, Origin::Unknown);
                self.add(rule, node, site.name.clone(), value.holes().next());
            }
            return;
        }
        if rule.value == Danger::Any && rule.text.is_empty() {
            if !self.is_excused(rule, &site.function) && self.seen.insert((&rule.cwe, site.node.start_byte())) {
                self.add(rule, site.node, site.name.clone(), None);
            }
            return;
        }
        for value in values(rule, site) {
            let holes = dangerous(rule.value, value);
            if holes.is_empty() {
                continue;
            }
            let outlines = value.outlines();
            let is_text = || !value.is_collection() && outlines.iter().any(|outline| rule.text.matches(outline));
            if !(rule.text.is_empty() || is_text()) {
                continue;
            }
            for hole in holes {
                let is_message = !rule.text.is_empty() && site.action != Action::Call && self.flow.is_only_logged(hole);
                let place = (rule.cwe.as_str(), hole.spliced.unwrap_or(site.node.start_byte()));
                if !self.seen.contains(&place)
                    && !is_message
                    && (rule.named.is_empty() || rule.named.matches_name(&hole.label))
                    && !self.is_clean(rule, hole, site.node.start_byte())
                    && !self.is_excused(rule, &site.function)
                {
                    self.seen.insert(place);
                    self.add(rule, site.node, outlines.join("|"), Some(hole));
                }
            }
        }
    }

    fn writes_array(&self, site: &Site<'_>) -> bool {
        let is_first = |name: &str| site.arguments.first().is_some_and(|first| first.code == name);
        self.flow.arrays.iter().any(|(name, byte)| site.function.contains(byte) && is_first(name))
    }

    fn is_clean(&mut self, rule: &'a Rule, hole: &Hole, byte: usize) -> bool {
        let cleans: Vec<&Clean> = self.vocabulary.clean.iter().filter(|clean| clean.cwe.contains(&rule.cwe)).collect();
        let is_sanitiser = |step: &Rc<Step>| {
            self.vocabulary.cleans(&rule.cwe, step) || rule.sanitisers.matches_call(&step.name, &step.constants)
        };
        if hole.steps.iter().any(is_sanitiser)
            || (hole.origin != Origin::Untrusted && cleans.iter().any(|clean| clean.names.matches_name(&hole.label)))
        {
            return true;
        }
        let checked = self.checked.entry(&rule.cwe).or_insert_with(|| {
            let mut checked = Vec::new();
            for site in self.flow.sites.iter().filter(|site| site.action == Action::Call) {
                let values = || site.arguments.iter().map(|argument| &argument.value);
                let constants: String =
                    values().filter(|value| value.is_constant()).map(Value::constant_text).collect();
                if cleans.iter().any(|clean| clean.checks.matches_call(&site.name, &constants)) {
                    let holes = values().chain([&site.receiver]).flat_map(Value::holes);
                    checked.extend(holes.map(|hole| (hole.root.clone(), site.function.clone())));
                }
            }
            checked
        });
        checked.iter().any(|(root, function)| *root == hole.root && function.contains(&byte))
    }
}
