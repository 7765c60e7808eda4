//! What was tried in order to undo a fix, and what to try next.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use tg_base::text::{list, quote_visibly};
use tg_gate::search::{Outcome, Search};

pub const BY_HAND: &str = "undo the fix by hand in today's code, save that with `git diff > undo.patch`, take it back \
    with `git apply -R undo.patch`, and add `--broken-patch undo.patch` to this command";

/// The test files, then one line for each strategy and outcome.
pub fn tried(search: &Search) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for tried in &search.tries {
        *counts.entry((tried.strategy, tried.outcome)).or_insert(0) += 1;
    }
    let line = |((strategy, outcome), count)| match count {
        1 => format!("tried {strategy}: {outcome}"),
        _ => format!("tried {strategy}, in {count} ways: {outcome}"),
    };
    let mut lines =
        Vec::from_iter((!search.test_files.is_empty()).then(|| format!("ran {}", list(&search.test_files))));
    lines.extend(counts.into_iter().map(line));
    lines.extend(search.tries.is_empty().then(|| "nothing that the fix wrote can be found in today's code".into()));
    lines
}

/// `saved` is the patch of the closest try, and `typed` the arguments of the `protect` that made it.
pub fn next_step(search: &Search, saved: Option<&Path>, typed: &[OsString]) -> String {
    let Some(saved) = saved.map(|path| quote_visibly(path.as_os_str().as_encoded_bytes())) else {
        return BY_HAND.into();
    };
    let mut words = vec!["tracer-guard".to_owned()];
    let mut typed = typed.iter().map(|word| word.as_encoded_bytes());
    let is_unnoticed = search.tries.iter().any(|tried| tried.outcome == Outcome::Unnoticed);
    while let Some(word) = typed.next() {
        if let Some(flag) = ["--broken-at", "--broken-patch"].iter().find(|flag| word.starts_with(flag.as_bytes())) {
            // Its value follows, unless `=` has joined the two.
            typed.by_ref().take(usize::from(word.len() == flag.len())).for_each(drop);
            continue;
        }
        words.push(quote_visibly(word));
        if word == b"protect" && words.iter().filter(|word| *word == "protect").count() == 1 {
            words.push(format!("--broken-patch={saved}"));
            words.extend(is_unnoticed.then(|| "--tests=FILE::CASE".into()));
        }
    }
    let command = words.join(" ");
    if is_unnoticed {
        format!(
            "none of these cases guards the fix. Find or write one that fails with the undo in {saved}, and name it: `{command}`"
        )
    } else {
        format!("edit {saved} until it reopens the flaw and breaks nothing else, then run `{command}`")
    }
}
