//! Whether refuted hypotheses account for all that a patch changes.

use std::collections::{BTreeMap, BTreeSet};

use tg_base::text::list;
use tg_lang::{FILE, Source, SymbolChange, SymbolKind, is_test_file};
use tg_policy::{Globs, RepoPath};

use super::module_level;
use crate::callers::Finder;
use crate::decision::{HypothesisVerdict, Recorded};
use crate::error::Result;
use crate::model::{Symbol, key};

pub struct Coverage {
    /// The refuted hypotheses that cover something.
    pub decisions: Vec<Recorded>,
    pub missing: Vec<String>,
}

/// `sources` are the work tree without the patch and with it.
pub fn check(sources: [Source<'_>; 2], changed: &[Symbol], decisions: &[Recorded], tests: &Globs) -> Result<Coverage> {
    let [before, after] = sources;
    let (mut standing, mut lapsed) = (Vec::new(), BTreeMap::new());
    for recorded in decisions.iter().filter(|recorded| recorded.decision.verdict == HypothesisVerdict::Refuted) {
        let evidence = recorded.evidence_in(before)?;
        let mut reach = BTreeSet::from([recorded.decision.function.clone()]);
        // In a file without a syntax tree, no function can be told from the rest.
        let own = RepoPath::from(recorded.decision.function.split("::").next().unwrap_or_default());
        reach.extend(before.file(&own)?.filter(|file| !file.has_outline()).map(|_| key(&own, FILE)));
        reach.extend(evidence.iter().flatten().cloned());
        let why = if recorded.person.as_ref().is_some_and(|ruling| !ruling.accepted) {
            format!("a person rejected {}", recorded.id)
        } else if evidence.is_none() {
            format!("the evidence of {} no longer matches the source", recorded.id)
        } else {
            standing.push((recorded, reach));
            continue;
        };
        lapsed.extend(reach.into_iter().map(|key| (key, why.clone())));
    }
    let covers = |reach: &BTreeSet<String>, symbol: &Symbol| reach.contains(&symbol.key());
    let (covered, rest): (Vec<&Symbol>, Vec<&Symbol>) =
        changed.iter().partition(|symbol| standing.iter().any(|(_, reach)| covers(reach, symbol)));

    let mut missing = Vec::new();
    for symbol in unexplained(sources, &covered, rest, tests)? {
        let why = lapsed
            .get(&symbol.key())
            .map_or("no refuted hypothesis names it, as its function or in its evidence", String::as_str);
        let cure = if symbol.change == SymbolChange::Added && is_test_file(&symbol.path) {
            "; name a new test with --test"
        } else {
            ""
        };
        missing.push(format!("the patch changes {}, but {why}{cure}", symbol.key()));
    }
    if covered.is_empty() && missing.is_empty() {
        missing.push("the patch changes no code that a refuted hypothesis names".into());
    }
    let used: Vec<&Recorded> = standing
        .iter()
        .filter(|(_, reach)| covered.iter().any(|symbol| covers(reach, symbol)))
        .map(|(recorded, _)| *recorded)
        .collect();
    let checked: BTreeSet<&String> = used.iter().flat_map(|recorded| &recorded.decision.callers_checked).collect();
    let called: Vec<&&Symbol> = covered.iter().filter(|symbol| symbol.is_callable()).collect();
    let wanted: Vec<_> = called.iter().map(|symbol| (&symbol.path, symbol.name.as_str())).collect();
    for (symbol, callers) in called.iter().zip(Finder::exhaustive(after.repo, before.tree).callers(&wanted)?) {
        // The suite runs the callers that are tests.
        let callers = callers.iter().filter(|caller| !is_test_file(&caller.path));
        let unchecked: BTreeSet<String> = callers
            .map(|caller| key(&caller.path, &caller.name))
            .filter(|caller| *caller != symbol.key() && !checked.contains(caller))
            .collect();
        if !unchecked.is_empty() {
            let all = unchecked.into_iter().collect::<Vec<_>>().join(", ");
            missing.push(format!(
                "{} has callers that are in no `callers_checked` of {}: {all}",
                symbol.key(),
                list(used.iter().map(|recorded| &recorded.id))
            ));
        }
    }
    Ok(Coverage { decisions: used.into_iter().cloned().collect(), missing })
}

/// A repair may bring what no hypothesis could have named: new boundary tests, helpers that the
/// covered code calls, and imports and constants beside it. Returns the other symbols.
fn unexplained<'s>(
    sources: [Source<'_>; 2],
    covered: &[&'s Symbol],
    mut rest: Vec<&'s Symbol>,
    tests: &Globs,
) -> Result<Vec<&'s Symbol>> {
    let [before, after] = sources;
    let is_new_file = |symbol: &Symbol| before.repo.file(before.tree, &symbol.path).is_ok_and(|entry| entry.is_none());
    // Naming a file with --test does not make its code a test.
    let is_test = |symbol: &Symbol| tests.matches(&symbol.path) && (is_test_file(&symbol.path) || is_new_file(symbol));
    rest.retain(|symbol| !(is_test(symbol) && (symbol.change == SymbolChange::Added || is_new_file(symbol))));
    let is_route = |symbol: &Symbol| {
        after.file(&symbol.path).ok().flatten().is_some_and(|file| module_level::has_route(&file, symbol.lines))
    };
    let added: Vec<&Symbol> = rest
        .iter()
        .copied()
        .filter(|symbol| {
            symbol.change == SymbolChange::Added && !matches!(symbol.kind, SymbolKind::Module | SymbolKind::File)
        })
        .filter(|symbol| !is_route(symbol))
        .collect();
    let wanted: Vec<_> = added.iter().map(|symbol| (&symbol.path, symbol.name.as_str())).collect();
    let callers = Finder::new(after.repo, after.tree).callers(&wanted)?;
    let mut explained: Vec<&Symbol> = covered.to_vec();
    loop {
        let serves = |(symbol, callers): &(&&Symbol, &Vec<_>)| {
            let by = |known: &&Symbol| {
                let is_part = known.path == symbol.path
                    && symbol.name.starts_with(&format!("{}.", known.name))
                    && (known.is_callable() || known.change == SymbolChange::Added);
                is_part
                    || callers
                        .iter()
                        .any(|caller: &crate::model::Caller| caller.path == known.path && caller.name == known.name)
            };
            !explained.iter().any(|known| known.key() == symbol.key()) && explained.iter().any(by)
        };
        let Some((helper, _)) = added.iter().zip(&callers).find(serves) else { break };
        explained.push(helper);
    }
    let mut unexplained = Vec::new();
    for symbol in rest.into_iter().filter(|symbol| !explained.iter().any(|known| known.key() == symbol.key())) {
        let beside_explained = symbol.kind == SymbolKind::Module
            && (is_test(symbol) || explained.iter().any(|known| known.path == symbol.path));
        if !(beside_explained
            && module_level::only_declares(before.file(&symbol.path)?.as_ref(), after.file(&symbol.path)?.as_ref()))
        {
            unexplained.push(symbol);
        }
    }
    Ok(unexplained)
}
