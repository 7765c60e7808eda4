//! `review run`: has the reviewer command decide on each symbol, and perhaps repair what it refutes.

use schemars::JsonSchema;
use serde::Deserialize;
use tg_git::{Repo, parse_oid};
use tg_lang::{Source, SymbolChange, SymbolKind, is_test_file};
use tg_policy::{Globs, RepoPath};

use super::decision::{self, HypothesisVerdict, Recorded, ReviewDecision};
use super::model::Symbol;
use super::prompt::Prompt;
use super::repair::{self, Remember, Repair, RepairRequest};
use super::reviewer::{NoAnswer, Reviewer};
use super::store::Review;
use crate::error::{Error, Result};

const DECIDE: &str = include_str!("../prompts/decide.md");
const REPAIR: &str = include_str!("../prompts/repair.md");

/// A repair.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// A unified diff against the current source, with a/ and b/ paths from the repository's root.
    pub patch: String,
}

/// Asks about `most` symbols at the most, those with claims first. The rest are left `insufficient`.
pub fn decide(repo: &Repo, review: &Review, reviewer: &Reviewer<'_>, most: usize) -> Result<Vec<Recorded>> {
    let source = Source { repo, tree: parse_oid(review.plan.tree.as_bytes())? };
    let mut symbols: Vec<&Symbol> = review.plan.symbols.iter().collect();
    symbols.sort_by_key(|symbol| (is_test_file(&symbol.path), !symbol.is_callable(), symbol.claims.is_empty()));
    let mut recorded = Vec::new();
    for (position, symbol) in symbols.into_iter().enumerate() {
        let check = |decision: ReviewDecision| match decision.validated(review, source)? {
            decision if decision.function == symbol.key() => Ok(decision),
            _ => Err(Error::WrongFunction(symbol.key())),
        };
        let answer = if position < most {
            reviewer.ask(symbol_prompt(review, source, symbol)?, check)?.map_err(|why| why.to_string())
        } else {
            Err(format!("not asked: the limit is {most} symbols"))
        };
        let decision = answer.unwrap_or_else(|why| {
            let hypothesis = symbol.claims.first().map_or("The change is safe for every input.", |claim| &claim.quote);
            ReviewDecision {
                claim: symbol.claims.first().map(|claim| claim.id.clone()),
                ..ReviewDecision::insufficient(symbol.key(), hypothesis.into(), why)
            }
        });
        recorded.push(decision::append(review, source, decision)?);
    }
    Ok(recorded)
}

fn symbol_prompt(review: &Review, source: Source<'_>, symbol: &Symbol) -> Result<Prompt> {
    let mut prompt = Prompt::new(source.repo, DECIDE)?;
    prompt.data("the value for `function`", &symbol.key());
    if symbol.change == SymbolChange::Deleted {
        let base = Source { tree: parse_oid(review.plan.base.as_bytes())?, ..source };
        prompt.lines(base, "the symbol, which the patch deleted; it cannot be quoted", &symbol.path, symbol.lines)?;
    } else {
        prompt.lines(source, "the changed symbol", &symbol.path, symbol.lines)?;
    }
    let claims = symbol.claims.iter().map(|claim| format!("{}: {}", claim.id, claim.quote));
    prompt.data("what the agent said of it", &claims.collect::<Vec<_>>().join("\n"));
    prompt.data("the agent's task", review.plan.task.as_deref().unwrap_or_default());
    let warnings = symbol
        .warnings
        .iter()
        .map(|found| format!("line {}: {} {}: {}", found.line, found.tool, found.rule, found.message));
    prompt.data("scanner warnings", &warnings.collect::<Vec<_>>().join("\n"));
    if symbol.kind != SymbolKind::File {
        prompt.callers(source, symbol)?;
    }
    for site in &symbol.definitions {
        prompt.lines(source, &format!("definition of {}::{}", site.path, site.name), &site.path, site.lines)?;
    }
    Ok(prompt)
}

/// Asks for a patch for one refuted hypothesis, and puts it to the repair gate.
pub fn repair(
    repo: &Repo,
    review: &Review,
    reviewer: &Reviewer<'_>,
    recorded: &Recorded,
    remember: Remember,
) -> Result<Result<Repair, NoAnswer>> {
    debug_assert_eq!(recorded.decision.verdict, HypothesisVerdict::Refuted);
    let source = Source { repo, tree: repo.work_tree()? };
    let mut prompt = Prompt::new(repo, REPAIR)?;
    prompt.data("the refuted hypothesis", &format!("{:#}", serde_json::json!(recorded.decision)));
    let own = recorded.decision.function.split("::").next().unwrap_or_default();
    for path in std::iter::once(own)
        .chain(recorded.decision.evidence.iter().map(|evidence| evidence.path.as_str()))
        .map(RepoPath::from)
    {
        let around = review
            .plan
            .symbols
            .iter()
            .filter(|symbol| symbol.path == path && symbol.key() == recorded.decision.function);
        for lines in around.map(|symbol| symbol.lines).chain([[1, usize::MAX]]) {
            prompt.lines(source, &path.to_string(), &path, lines)?;
        }
    }
    reviewer.ask(prompt, |Patch { patch }| {
        let repair = repair::gate(
            repo,
            review,
            &RepairRequest { patch: patch.as_bytes(), tests: Globs::default(), run: None, remember },
        )?;
        if repair.accepted {
            Ok(repair)
        } else {
            Err(Error::RepairRefused { missing: repair.missing, output: repair.output })
        }
    })
}
