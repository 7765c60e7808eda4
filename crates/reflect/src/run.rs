//! `reflect run`: prompt, patch, verify, and at most a few times over.

use schemars::JsonSchema;
use serde::Serialize;
use tg_base::text::list;
use tg_gate::log::{self, LogEntry};
use tg_git::{Oid, Repo};
use tg_lang::{Source, SourceFile};
use tg_policy::{Globs, RepoPath};
use tg_review::{Patch, Reviewer, Trials, apply, settings};

use super::check::check_trees;
use super::finding::{Flaw, SelfCheck};
use super::memory::deposit::{self, Lesson};
use super::prompt::{self, build_prompt};
use crate::error::{Error, Result};

pub struct MendRequest<'a> {
    pub base: Oid,
    pub paths: &'a [RepoPath],
    pub rounds: u32,
    /// Boundary tests. Only with them is the repair proven, and so deposited.
    pub tests: Globs,
    pub run: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Round {
    /// The ids of the repairs and standards in the prompt.
    pub evidence: Vec<String>,
    /// Why the patch was not applied; empty if it was.
    pub problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Mending {
    /// The self-check of the work tree as it is now.
    #[serde(flatten)]
    pub checked: SelfCheck,
    pub applied: bool,
    pub rounds: Vec<Round>,
    /// Whether a suite ran on the patch.
    pub suite: bool,
    /// The new memory entry.
    pub deposited: Option<String>,
}

pub fn run(repo: &Repo, reviewer: &Reviewer<'_>, request: &MendRequest<'_>) -> Result<Mending> {
    let tree = repo.work_tree()?;
    let checked = check_trees(repo, request.base, tree, request.paths)?;
    if checked.findings.len() > prompt::FINDINGS_AT_ONCE {
        let (found, most) = (checked.findings.len(), prompt::FINDINGS_AT_ONCE);
        return Err(Error::TooManyFindings { found, most });
    }
    let suite = settings(repo)?.suite.is_some();
    let mut outcome = Mending { checked, applied: false, rounds: Vec::new(), suite, deposited: None };
    let mut feedback = String::new();
    for _ in 0..request.rounds {
        let Some(first) = outcome.checked.findings.first().cloned() else { break };
        let mut built = build_prompt(Source { repo, tree }, &outcome.checked.findings)?;
        built.prompt.data("your last patch, which was not applied, and why", &feedback);
        let answer =
            reviewer.ask(built.prompt, |Patch { patch }| Ok((repo.patched(tree, patch.as_bytes())?, patch)))?;
        let mut round = Round { evidence: built.evidence, problems: Vec::new() };
        let is_final = answer.is_err();
        match answer {
            Ok((patched, patch)) => {
                let after = check_trees(repo, request.base, patched, request.paths)?;
                let trials = verify(repo, request, [tree, patched], &outcome.checked, &after)?;
                if trials.missing.is_empty() {
                    apply(repo, tree, patch.as_bytes())?;
                    outcome.deposited = deposit(repo, &trials, &first)?;
                    (outcome.applied, outcome.checked) = (true, after);
                }
                feedback = format!("{}\n{}\n{patch}", trials.missing.join("\n"), trials.output);
                round.problems = trials.missing;
            }
            Err(why) => round.problems.push(why.to_string()),
        }
        let result = if outcome.applied { "applied the patch".to_owned() } else { round.problems.join("; ") };
        let detail =
            format!("{}::{} ({}), with {}: {result}", first.path, first.symbol, first.rule, round.evidence.join(", "));
        log::append(
            repo,
            &LogEntry { rerun: None, ..LogEntry::action("reflect-run", detail).between(request.base, tree) },
        );
        outcome.rounds.push(round);
        if is_final {
            break;
        }
    }
    Ok(outcome)
}

/// The patch must stay within the flagged files, mend the findings without silencing them, and break nothing.
fn verify(
    repo: &Repo,
    request: &MendRequest<'_>,
    [tree, patched]: [Oid; 2],
    before: &SelfCheck,
    after: &SelfCheck,
) -> Result<Trials> {
    let paths: Vec<RepoPath> = repo.diff(tree, patched)?.into_iter().map(|change| change.path).collect();
    let strays: Vec<&RepoPath> =
        paths.iter().filter(|path| !before.findings.iter().any(|finding| finding.path == **path)).collect();
    let mut missing: Vec<String> = after
        .findings
        .iter()
        .map(|found| format!("still UNSAFE: {}:{}: {}", found.path, found.line, found.message))
        .collect();
    missing
        .extend((!strays.is_empty()).then(|| format!("the patch changes files without a finding: {}", list(strays))));
    missing.extend(
        (after.silenced.len() > before.silenced.len())
            .then(|| "the patch silences a finding instead of mending it".to_owned()),
    );
    let parses = |tree: Oid, path: &RepoPath| -> Result<bool> {
        let file = Source { repo, tree }.file(path)?;
        Ok(file.as_ref().and_then(SourceFile::root).is_some_and(|root| !root.has_error()))
    };
    for path in &paths {
        let is_unread = after.unchecked.contains(path);
        if repo.file(patched, path)?.is_none() || is_unread || (parses(tree, path)? && !parses(patched, path)?) {
            missing.push(format!("with the patch, {path} is gone or no longer parses"));
        }
    }
    if missing.is_empty() {
        Ok(Trials::run(repo, [tree, patched], &request.tests, request.run)?)
    } else {
        Ok(Trials { missing, ..Trials::default() })
    }
}

fn deposit(repo: &Repo, trials: &Trials, finding: &Flaw) -> Result<Option<String>> {
    let invariant = format!("{}::{} is free of {} ({})", finding.path, finding.symbol, finding.cwe, finding.rule);
    let lesson = Lesson { invariant: &invariant, flaw: &finding.message, cwe: Some(&finding.cwe) };
    let path = trials.proved.as_ref().map(|proved| deposit::from_proof(repo, proved, &lesson)).transpose()?;
    Ok(path.flatten().map(|path| path.to_string()))
}
