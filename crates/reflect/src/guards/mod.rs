//! Finds the guards that a change removes or weakens while the code that they guarded stays.
//!
//! Each changed function is read before and after ([`body`]), and its conditions are split into clauses
//! ([`clause`]). Each kind of loss has a module that compares the [`pair`] of versions. [`moved`] then
//! clears the guards that only went elsewhere.

mod body;
mod bypassed;
mod calls;
mod clause;
mod cleaning;
mod constant;
mod loss;
mod memory;
mod moved;
mod narrowed;
mod options;
mod pair;
mod purpose;
mod removed;
mod sanitisers;
mod version;
mod vocabulary;
mod weakened;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tg_lang::{ChangedFile, SourceFile, fingerprint};

use self::body::Body;
use self::moved::Signature;
use self::pair::Pair;
use self::version::MAX_CHANGES;
use self::vocabulary::VAGUE;
use super::finding::Flaw;
use super::rules::Flow;

/// Looking for a guard elsewhere reads the whole change, so it stops once a file has this many findings.
const MAX_SEARCHED: usize = 100;

/// `others` are the files of the same change, to which a guard may have moved.
pub fn findings(edit: &ChangedFile, flows: [&Flow<'_>; 2], others: &[ChangedFile]) -> Vec<Flaw> {
    let mut findings = Vec::new();
    for pair in pairs(edit, flows) {
        let losses = [
            constant::losses,
            calls::losses,
            options::losses,
            bypassed::losses,
            weakened::losses,
            removed::losses,
            memory::losses,
            narrowed::losses,
            cleaning::losses,
        ]
        .map(|losses| losses(&pair));
        let mut reported = BTreeSet::new();
        let mut losses: Vec<_> = losses.into_iter().flatten().take(MAX_CHANGES).collect();
        losses.sort_by_key(|loss| loss.cwe == VAGUE);
        for loss in losses {
            let has_moved = |signature: &Signature| signature.is_elsewhere(&pair, edit, others);
            let is_searched = findings.len() < MAX_SEARCHED;
            // A vague finding is left out if the function already has a more exact one.
            if reported.contains(&loss.cwe)
                || (loss.cwe == VAGUE && !reported.is_empty())
                || (is_searched && loss.signature.as_ref().is_some_and(has_moved))
            {
                continue;
            }
            reported.insert(loss.cwe);
            findings.push(Flaw {
                path: edit.path.clone(),
                line: pair.new.tokens.get(loss.at).map_or(1, |token| token.line),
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
fn own_texts(file: &SourceFile) -> BTreeMap<&str, Vec<&[u8]>> {
    let mut texts: BTreeMap<&str, Vec<&[u8]>> = BTreeMap::new();
    for (bytes, name) in body::stretches(file) {
        let text = file.bytes[bytes].trim_ascii();
        texts.entry(name).or_default().extend((!text.is_empty()).then_some(text));
    }
    texts
}

fn pairs<'a>(edit: &'a ChangedFile, flows: [&'a Flow<'a>; 2]) -> Vec<Pair<'a>> {
    if edit.old.bytes.is_empty() {
        return Vec::new();
    }
    let (before, after) = (own_texts(&edit.old), own_texts(&edit.new));
    let differs = |name: &str| before.get(name) != after.get(name);
    let (mut old, new) = (body::read(&edit.old, differs), body::read(&edit.new, differs));
    let mut gone: Vec<_> = old.keys().copied().filter(|name| !after.contains_key(name)).take(32).collect();
    let mut pairs = Vec::new();
    for (name, body) in new {
        let was = if before.contains_key(name) {
            Some(name)
        } else {
            let alike: Vec<usize> = (0..gone.len()).filter(|at| is_renamed(&old[gone[*at]], &body)).collect();
            if let [only] = alike[..] { Some(gone.remove(only)) } else { None }
        };
        pairs.extend(was.and_then(|was| old.remove(was)).map(|was| Pair::new(name, edit.language, flows, was, body)));
    }
    pairs
}

/// Whether a new function is so like one that left as to be the same.
fn is_renamed(old: &Body<'_>, new: &Body<'_>) -> bool {
    let runs = |body: &Body<'_>| body.tokens.windows(3).take(300).map(fingerprint).collect::<HashSet<_>>();
    let (old, new) = (runs(old), runs(new));
    let shared = old.intersection(&new).count();
    shared >= 12 && shared * 4 >= new.len() * 3 && shared * 2 >= old.len()
}
