//! The repair gate: a patch is applied only if it mends a flaw that was shown, and breaks nothing.

mod coverage;
mod module_level;
mod trials;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tg_base::text::{list, one_line, quote};
use tg_gate::log::{self, LogEntry, now};
use tg_git::{Oid, Repo};
use tg_lang::Source;
use tg_policy::{Globs, RepoPath, is_policy_file};

pub use self::trials::Trials;
use super::decision::{self, ReviewDecision};
use super::model::Symbol;
use super::store::Review;
use super::{plan, script};
use crate::error::{Error, Result};

pub const REPAIRS: &str = "repairs.jsonl";

/// Keeps an accepted repair in the memory, and returns the entry's path. The error says why it could not.
pub type Remember = fn(&Repo, &Repair) -> Result<Option<RepoPath>, String>;

pub struct RepairRequest<'a> {
    /// A unified diff against the work tree.
    pub patch: &'a [u8],
    /// Boundary tests that must fail without the patch and pass with it.
    pub tests: Globs,
    pub run: Option<&'a str>,
    pub remember: Remember,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Repair {
    pub accepted: bool,
    pub time: String,
    /// The tree ids of the work tree without the patch, and with it.
    pub tree: String,
    pub patched: String,
    /// The symbols that the patch changes.
    pub changed: Vec<String>,
    /// The ids of the refuted hypotheses that cover them.
    pub decisions: Vec<String>,
    /// Why the patch was not applied.
    pub missing: Vec<String>,
    /// What a failed test printed.
    pub output: String,
    /// With boundary tests: `proven` or `weak`.
    pub proof: Option<String>,
    pub note: Option<NoteDraft>,
    /// The new entry in the memory of verified repairs.
    #[serde(default)]
    pub deposited: Option<String>,
}

/// The note that would keep an accepted repair in place.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoteDraft {
    pub id: String,
    pub invariant: String,
    pub reason: String,
    pub files: Vec<String>,
    pub tests: Vec<String>,
    #[serde(default)]
    pub cwe: Option<String>,
    /// The `protect` command, to run from the repository's root.
    pub command: String,
}

pub fn gate(repo: &Repo, review: &Review, request: &RepairRequest<'_>) -> Result<Repair> {
    let _lock = review.lock()?;
    let tree = repo.work_tree()?;
    let patched = repo.patched(tree, request.patch)?;
    let changed = plan::changed_code(repo, tree, patched)?;
    let paths: Vec<RepoPath> = repo.diff(tree, patched)?.into_iter().map(|change| change.path).collect();
    let files: Vec<&RepoPath> = paths.iter().filter(|path| !request.tests.matches(path)).collect();
    let sources = [tree, patched].map(|tree| Source { repo, tree });
    let coverage = coverage::check(sources, &changed, &decision::decisions(review)?, &request.tests)?;
    let mut repair = Repair {
        accepted: false,
        time: now().to_string(),
        tree: tree.to_string(),
        patched: patched.to_string(),
        changed: changed.iter().map(Symbol::key).collect(),
        decisions: coverage.decisions.iter().map(|recorded| recorded.id.clone()).collect(),
        missing: coverage.missing,
        output: String::new(),
        proof: None,
        note: None,
        deposited: None,
    };
    let ours: Vec<&RepoPath> =
        paths.iter().filter(|path| is_policy_file(path) || path.is_under(b".tracer-guard")).collect();
    repair.missing.extend((!ours.is_empty()).then(|| format!("a repair may not change {}", list(ours))));
    if script::settings(repo)?.suite.is_none() {
        repair.missing.push("no suite is set, so nothing shows that the repair breaks nothing; a person must set `suite` under [settings] in SECURITY_NOTES.md".into());
    }
    if repair.missing.is_empty() {
        let Trials { missing, output, proved } = Trials::run(repo, [tree, patched], &request.tests, request.run)?;
        (repair.missing, repair.output, repair.proof) =
            (missing, output, proved.map(|proved| proved.proof.name().to_owned()));
    }
    if let Some(first) = coverage.decisions.first().filter(|_| repair.missing.is_empty()) {
        apply(repo, tree, request.patch)?;
        repair.accepted = true;
        repair.note = Some(draft(&first.decision, &files, request, tree));
        // The patch is applied by now, so a failure here must not read as a refusal.
        match (request.remember)(repo, &repair) {
            Ok(path) => repair.deposited = path.map(|path| path.to_string()),
            Err(why) => repair.output = format!("the repair is not in the memory: {why}"),
        }
    }
    review.append(REPAIRS, &repair)?;
    let outcome = if repair.accepted {
        format!("applied a repair of {}", list(&repair.changed))
    } else {
        format!("refused a repair: {}", repair.missing.join("; "))
    };
    log::append(repo, &LogEntry::action("review-gate", outcome).between(tree, patched));
    Ok(repair)
}

/// Applies a patch to the work tree, if that is still the `tree` that it was tried on.
pub fn apply(repo: &Repo, tree: Oid, patch: &[u8]) -> Result<()> {
    if repo.work_tree()? != tree {
        return Err(Error::WorkTreeChanged);
    }
    Ok(repo.apply(patch)?)
}

/// The refuted hypothesis is what the repair makes true.
fn draft(decision: &ReviewDecision, files: &[&RepoPath], request: &RepairRequest<'_>, broken: Oid) -> NoteDraft {
    let name = decision.function.rsplit_once('/').map_or(decision.function.as_str(), |(_, name)| name);
    let name = name
        .split_once("::")
        .map_or(name.to_owned(), |(file, symbol)| format!("{} {symbol}", file.split('.').next().unwrap_or(file)));
    let words: Vec<String> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect();
    let id = Some(words.join("-")).filter(|id| tg_policy::validate_id(id).is_ok()).unwrap_or_else(|| "repair".into());
    let reason = [&decision.suspected_flaw, &decision.input_boundary, &decision.hypothesis]
        .into_iter()
        .find(|text| !text.trim().is_empty());
    let (invariant, reason) = (one_line(&decision.hypothesis), one_line(reason.map_or("", String::as_str)));
    let (files, tests): (Vec<String>, Vec<String>) =
        (files.iter().map(|path| path.lossy()).collect(), request.tests.texts().map(str::to_owned).collect());
    let paths = |paths: &[String]| {
        paths
            .iter()
            .map(|path| quote(&if path.starts_with('-') { format!("./{path}") } else { path.clone() }))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let optional = [("--run", request.run), ("--cwe", decision.cwe.as_deref())]
        .into_iter()
        .filter_map(|(flag, value)| Some(format!(" {flag}={}", quote(value?))));
    let command = format!(
        "tracer-guard protect {id} --files {} --tests {} --invariant={} --reason={} --broken-at {}{}",
        paths(&files),
        if tests.is_empty() { "TEST_FILE".into() } else { paths(&tests) },
        quote(&invariant),
        quote(&reason),
        tg_git::short(broken),
        optional.collect::<String>()
    );
    NoteDraft { id, invariant, reason, files, tests, cwe: decision.cwe.clone(), command }
}
