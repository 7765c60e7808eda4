//! `review plan`: the changed symbols, what the agent said of them, and where to check that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use tg_base::parallel;
use tg_base::text::list;
use tg_git::{Oid, Repo};
use tg_lang::{SymbolChange, SymbolKind, changed_symbols};
use tg_policy::{RepoPath, sha256};

use super::callers::Finder;
use super::claims::{self, Collector, TranscriptEntry};
use super::model::{LogSummary, Plan, Symbol, Warning};
use super::store::Review;
use super::{base_run, scanners};
use crate::error::Result;

/// A name with more definitions than this points nowhere in particular.
const MAX_DEFINITIONS: usize = 3;

/// A plan in the making. The caller adds what only it can read: the self-check's findings, and the agent's logs.
pub struct Planner<'a> {
    repo: &'a Repo,
    head: Oid,
    since: Option<&'a str>,
    /// The base, and the work tree.
    pub trees: [Oid; 2],
    symbols: Vec<Symbol>,
    collector: Collector,
    pub open_questions: Vec<String>,
}

impl<'a> Planner<'a> {
    /// Compares the work tree with `since`, or else with HEAD.
    pub fn new(repo: &'a Repo, since: Option<&'a str>, sarif: &[PathBuf]) -> Result<Self> {
        let head = repo.require_head()?;
        let base = since.map_or_else(|| repo.tree_of(Some(head)), |rev| repo.named_tree(rev))?;
        let tree = repo.work_tree()?;
        let mut symbols = changed_code(repo, base, tree)?;
        for file in sarif {
            scanners::attach(repo, file, &mut symbols)?;
        }
        let collector = Collector::new(repo, tree, &symbols)?;
        let unread = repo.unread_in(tree);
        let open_questions = Vec::from_iter((!unread.is_empty()).then(|| {
            format!(
                "these files cannot be read, so the plan takes them for absent; make them readable: {}",
                list(&unread)
            )
        }));
        Ok(Self { repo, head, since, trees: [base, tree], symbols, collector, open_questions })
    }

    /// A warning goes to the symbol that it names, or else to one that holds its line.
    pub fn warn(&mut self, path: &RepoPath, symbol: &str, warning: Warning) {
        let holds = |known: &Symbol| {
            known.change != SymbolChange::Deleted && (known.lines[0]..=known.lines[1]).contains(&warning.line)
        };
        let in_file = self.symbols.iter_mut().filter(|known| known.path == *path);
        if let Some(nearest) = in_file.max_by_key(|known| (known.name == symbol, holds(known))) {
            nearest.warnings.push(warning);
        }
    }

    pub fn hear(&mut self, entry: &TranscriptEntry<'_>) {
        self.collector.add(entry);
    }

    /// Makes this the current review. If no log was heard, the commit messages since the base stand in.
    pub fn finish(self, mut logs: Vec<LogSummary>, task: Option<String>) -> Result<Review> {
        let Self { repo, head, since, trees: [base, tree], mut symbols, mut collector, mut open_questions } = self;
        if let Some(since) = since.filter(|_| logs.is_empty()).map(|rev| repo.find_commit(rev)).transpose()?.flatten() {
            logs.extend(read_commits(repo, since, head, &mut collector)?);
        }
        let task = task.or_else(|| collector.task.clone());
        let mut test_claims = collector.tests.take();
        base_run::settle(repo, [base, tree], &mut test_claims)?;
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
            Plan {
                review,
                base: base.to_string(),
                tree: tree.to_string(),
                task,
                symbols,
                test_claims,
                logs,
                open_questions,
            },
        )
    }
}

/// The changed symbols, less our own stored files. They have no callers, claims or warnings yet.
pub fn changed_code(repo: &Repo, base: Oid, tree: Oid) -> Result<Vec<Symbol>> {
    let mut files = repo.diff(base, tree)?;
    files.retain(|file| !file.path.is_under(b".tracer-guard"));
    let mut symbols = Vec::new();
    for (file, changed) in files.iter().zip(parallel::map(&files, |file| changed_symbols(repo, file))) {
        symbols.extend(changed?.into_iter().map(|symbol| Symbol::new(file.path.clone(), symbol)));
    }
    Ok(symbols)
}

/// A message speaks of what its commit changed.
fn read_commits(repo: &Repo, base: Oid, head: Oid, collector: &mut Collector) -> Result<Option<LogSummary>> {
    let messages = repo.messages(base, head)?;
    for (commit, message) in &messages {
        collector.add(&TranscriptEntry::Prose { text: message, source: &format!("commit {commit}") });
        let id = repo.named_commit(commit)?;
        for change in repo.diff(repo.tree_of(repo.first_parent(id)?)?, repo.tree_of(Some(id))?)? {
            collector.add(&TranscriptEntry::Edit { path: &change.path.lossy(), text: "", place: (commit, 1) });
        }
    }
    Ok((!messages.is_empty()).then(|| LogSummary {
        source: "commit messages".into(),
        format: "git".into(),
        skipped: 0,
    }))
}

pub fn add_callers(finder: &mut Finder<'_>, symbols: &mut [Symbol]) -> Result<()> {
    let is_called = |symbol: &Symbol| {
        symbol.is_callable() || (symbol.kind == SymbolKind::Class && symbol.change != SymbolChange::Deleted)
    };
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
