//! `review plan`: the changed symbols, what the agent said of them, and where to check that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::callers::Finder;
use super::claims::{self, Collector, Entry};
use super::model::{Change, Kind, LogSummary, Plan, Symbol, Warning};
use super::store::Review;
use super::{scanners, symbols};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::policy::sha256;
use crate::reflect::check;
use crate::reflect::finding::Finding;
use crate::text::list;

/// A name with more definitions than this points nowhere in particular.
const MAX_DEFINITIONS: usize = 3;

pub type LogReader = fn(&Path, &mut dyn FnMut(&Entry<'_>)) -> Result<LogSummary>;

pub struct Request<'a> {
    pub base: Option<&'a str>,
    /// With none, the commit messages since the base stand in.
    pub logs: &'a [PathBuf],
    pub read_log: LogReader,
    pub sarif: &'a [PathBuf],
    pub task: Option<&'a str>,
}

/// Makes the plan, and makes it the current review.
pub fn plan(repo: &Repo, request: &Request<'_>) -> Result<Review> {
    let head = repo.require_head()?;
    let base = request.base.map_or_else(|| repo.tree_of(Some(head)), |rev| repo.named_tree(rev))?;
    let tree = repo.work_tree()?;
    let mut symbols = changed_code(repo, base, tree)?;
    for file in request.sarif {
        scanners::attach(repo, file, &mut symbols)?;
    }
    let mut open_questions = Vec::from_iter(
        add_self_check(repo, [base, tree], &mut symbols)
            .err()
            .map(|error| format!("the self-check did not run: {}", error.message)),
    );
    let mut collector = Collector::new(repo, tree, &symbols)?;
    let mut logs = request
        .logs
        .iter()
        .map(|log| (request.read_log)(log, &mut |entry| collector.add(entry)))
        .collect::<Result<Vec<_>>>()?;
    if let Some(since) =
        request.base.filter(|_| logs.is_empty()).map(|rev| repo.find_commit(rev)).transpose()?.flatten()
    {
        logs.extend(read_commits(repo, since, head, &mut collector)?);
    }
    let task = request.task.map(str::to_owned).or_else(|| collector.task.clone());
    collector.attach(&mut symbols);
    let mut finder = Finder::new(repo, tree);
    add_callers(&mut finder, &mut symbols)?;
    add_definitions(&mut finder, &mut symbols)?;

    if !symbols.is_empty() && symbols.iter().all(|symbol| symbol.claims.is_empty()) {
        open_questions.push(
            "no claim of the agent was found; give its log with --log, or review what each symbol assumes".into(),
        );
    } else if !symbols.is_empty()
        && !symbols.iter().flat_map(|symbol| &symbol.claims).any(|claim| claims::is_assumption(&claim.quote))
    {
        open_questions.push("the agent voiced no assumption about inputs, callers or libraries; look for what the code assumes in silence".into());
    }
    if !finder.incomplete.is_empty() {
        open_questions.push(format!(
            "these names are so common that only the nearest files were searched for callers: {}",
            list(&finder.incomplete)
        ));
    }
    if symbols.iter().flat_map(|symbol| &symbol.callers).any(|caller| caller.guess) {
        open_questions.push(
            "some callers match by name only; calls through tables, reflection or a framework are not found".into(),
        );
    }
    let review = sha256(format!("{base} {tree}"))[..12].to_owned();
    Review::begin(
        repo,
        Plan { review, base: base.to_string(), tree: tree.to_string(), task, symbols, logs, open_questions },
    )
}

/// The changed symbols, less our own stored files.
pub fn changed_code(repo: &Repo, base: Oid, tree: Oid) -> Result<Vec<Symbol>> {
    let mut symbols = symbols::changed(repo, base, tree)?;
    symbols.retain(|symbol| !symbol.path.is_under(b".tracer-guard"));
    Ok(symbols)
}

/// The self-check's findings go to the innermost symbol that holds them, as a scanner's do.
fn add_self_check(repo: &Repo, [base, tree]: [Oid; 2], symbols: &mut [Symbol]) -> Result<()> {
    for Finding { path, line, symbol, cwe, rule, message } in check::trees(repo, base, tree, &[])?.findings {
        let holds =
            |known: &Symbol| known.change != Change::Deleted && (known.lines[0]..=known.lines[1]).contains(&line);
        let in_file = symbols.iter_mut().filter(|known| known.path == path);
        if let Some(nearest) = in_file.max_by_key(|known| (known.name == symbol, holds(known))) {
            nearest.warnings.push(Warning {
                tool: "tracer-guard".into(),
                rule,
                line,
                message: format!("{cwe}: {message}"),
            });
        }
    }
    Ok(())
}

/// A message speaks of what its commit changed.
fn read_commits(repo: &Repo, base: Oid, head: Oid, collector: &mut Collector) -> Result<Option<LogSummary>> {
    let messages = repo.messages(base, head)?;
    for (commit, message) in &messages {
        collector.add(&Entry::Prose { text: message, source: &format!("commit {commit}") });
        let id = repo.named_commit(commit)?;
        for change in repo.diff(repo.tree_of(repo.first_parent(id)?)?, repo.tree_of(Some(id))?)? {
            collector.add(&Entry::Edit { path: &change.path.lossy(), text: "" });
        }
    }
    Ok((!messages.is_empty()).then(|| LogSummary {
        source: "commit messages".into(),
        format: "git".into(),
        skipped: 0,
    }))
}

pub fn add_callers(finder: &mut Finder<'_>, symbols: &mut [Symbol]) -> Result<()> {
    let is_called =
        |symbol: &Symbol| symbol.is_callable() || (symbol.kind == Kind::Class && symbol.change != Change::Deleted);
    let wanted: Vec<_> =
        symbols.iter().filter(|symbol| is_called(symbol)).map(|symbol| (&symbol.path, symbol.name.as_str())).collect();
    let found = finder.callers(&wanted)?;
    for (symbol, callers) in symbols.iter_mut().filter(|symbol| is_called(symbol)).zip(found) {
        symbol.callers = callers;
    }
    Ok(())
}

fn add_definitions(finder: &mut Finder<'_>, symbols: &mut [Symbol]) -> Result<()> {
    let named = |symbol: &Symbol| -> BTreeSet<String> {
        symbol.claims.iter().flat_map(|claim| claims::names_in(&claim.quote)).map(str::to_owned).collect()
    };
    let all: BTreeSet<String> = symbols.iter().flat_map(named).collect();
    let all: Vec<&str> = all.iter().map(String::as_str).collect();
    let sites: BTreeMap<&str, _> = all
        .iter()
        .copied()
        .zip(finder.definitions(&all)?)
        .filter(|(_, sites)| sites.len() <= MAX_DEFINITIONS)
        .collect();
    for symbol in symbols {
        let found = named(symbol).into_iter().filter_map(|name| sites.get(name.as_str())).flatten();
        symbol.definitions =
            found.filter(|site| site.path != symbol.path || site.name != symbol.name).cloned().collect();
    }
    Ok(())
}
