//! A guard leaves, or is weakened, while what it guarded stays.
//!
//! Each changed function is read before and after ([`body`]), and its conditions are split into clauses
//! ([`clause`]). Several comparisons look at the [`pair`]; [`moved`] then clears the guards that only went elsewhere.

mod body;
mod bypassed;
mod calls;
mod clause;
mod constant;
mod memory;
mod moved;
mod narrowed;
mod options;
mod pair;
mod purpose;
mod removed;
mod sanitisers;
mod spliced;
mod tokens;
mod vocabulary;
mod weakened;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use self::body::Body;
use self::moved::Trace;
use self::pair::{MAX_CHANGES, Pair};
use super::edit::{Edit, Side};
use super::finding::Finding;
use super::imports;

/// Looking for a guard elsewhere reads the whole change, so it stops once a file has this many findings.
const MAX_SEARCHED: usize = 100;

/// A guard that one function lost.
struct Loss {
    rule: &'static str,
    cwe: u32,
    /// The new token where it stood.
    at: usize,
    message: String,
    /// How to know it elsewhere. `None` for one that is still here, but weaker.
    trace: Option<Trace>,
}

/// `others` are the files of the same change, to which a guard may have moved.
pub fn findings(edit: &Edit, others: &[Edit]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for pair in pairs(edit) {
        let losses = [
            constant::losses,
            calls::losses,
            options::losses,
            bypassed::losses,
            weakened::losses,
            removed::losses,
            memory::losses,
            narrowed::losses,
        ]
        .map(|losses| losses(&pair));
        let mut reported = BTreeSet::new();
        for loss in losses.into_iter().flatten().take(MAX_CHANGES) {
            let has_moved = |trace: &Trace| trace.is_elsewhere(&pair, edit, others);
            let is_searched = findings.len() < MAX_SEARCHED;
            if reported.contains(&loss.cwe) || (is_searched && loss.trace.as_ref().is_some_and(has_moved)) {
                continue;
            }
            reported.insert(loss.cwe);
            findings.push(Finding {
                path: edit.path.clone(),
                line: pair.new.tokens().get(loss.at).map_or(1, |token| token.line),
                symbol: pair.name.to_owned(),
                cwe: format!("CWE-{}", loss.cwe),
                rule: loss.rule.to_owned(),
                message: loss.message,
            });
        }
    }
    findings
}

/// The text that each name holds, without that of the definitions inside it.
fn own_texts(side: &Side) -> BTreeMap<&str, Vec<&[u8]>> {
    let mut texts: BTreeMap<&str, Vec<&[u8]>> = BTreeMap::new();
    for (bytes, name) in body::stretches(side) {
        let text = side.source[bytes].trim_ascii();
        texts.entry(name).or_default().extend((!text.is_empty()).then_some(text));
    }
    texts
}

fn pairs(edit: &Edit) -> Vec<Pair<'_>> {
    if edit.old.source.is_empty() {
        return Vec::new();
    }
    let (before, after) = (own_texts(&edit.old), own_texts(&edit.new));
    let differs = |name: &str| before.get(name) != after.get(name);
    let (mut old, new) = (body::read(&edit.old, differs), body::read(&edit.new, differs));
    let mut gone: Vec<_> = old.keys().copied().filter(|name| !after.contains_key(name)).take(32).collect();
    let imports = Rc::new(imports::of_file(&edit.old));
    let mut pairs = Vec::new();
    for (name, body) in new {
        let was = if before.contains_key(name) {
            Some(name)
        } else {
            let alike: Vec<usize> = (0..gone.len()).filter(|at| is_renamed(&old[gone[*at]], &body)).collect();
            if let [only] = alike[..] { Some(gone.remove(only)) } else { None }
        };
        pairs.extend(
            was.and_then(|was| old.remove(was)).map(|was| Pair::new(name, edit.language, imports.clone(), was, body)),
        );
    }
    pairs
}

/// Whether a new function is so like one that left as to be the same.
fn is_renamed(old: &Body<'_>, new: &Body<'_>) -> bool {
    let runs = |body: &Body<'_>| body.tokens.windows(3).take(300).map(tokens::fingerprint).collect::<HashSet<_>>();
    let (old, new) = (runs(old), runs(new));
    let shared = old.intersection(&new).count();
    shared >= 12 && shared * 4 >= new.len() * 3 && shared * 2 >= old.len()
}
