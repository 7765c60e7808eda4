//! What was tried in order to undo a fix, and what to try next.

use std::collections::BTreeMap;
use std::path::Path;

use tg_base::text::{list, quote, quote_visibly};
use tg_gate::historian::{Outcome, Search};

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

/// `saved` is the patch of the closest try.
pub fn next_step(id: &str, search: &Search, saved: Option<&Path>) -> String {
    let Some(saved) = saved.map(|path| quote_visibly(path.as_os_str().as_encoded_bytes())) else {
        return BY_HAND.into();
    };
    let words = if search.fix.is_empty() {
        "--invariant TEXT --reason TEXT".into()
    } else {
        format!("--fix {}", search.fix.join(" "))
    };
    let command = format!("tracer-guard protect {} {words} --broken-patch {saved}", quote(id));
    if search.tries.iter().any(|tried| tried.outcome == Outcome::Unnoticed) {
        format!(
            "no case there guards this fix. Write one that fails with the undo in {saved}, or find one elsewhere, then run `{command} --tests FILE::CASE`"
        )
    } else {
        format!("edit {saved} until it reopens the flaw and breaks nothing else, then run `{command}`")
    }
}
