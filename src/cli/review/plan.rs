use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;
use tg_agent::logs;
use tg_base::text::{clip, count, list, one_line};
use tg_git::Repo;
use tg_reflect::annotate;
use tg_review::{Claim, Plan, Planner, Review, Symbol};

use crate::cli::output::Format;
use crate::error::{Exit, Result};
use crate::report::review::test_claim;

const CALLERS_SHOWN: usize = 20;
const TASK_CHARS: usize = 2000;

/// List the changed symbols, the agent's claims about each, and where to check them
#[derive(clap::Args)]
pub struct Args {
    /// Compare the work tree with this commit [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The agent's log, or plain text [default: this repository's latest log, else the commit messages]
    #[arg(long, value_name = "FILE")]
    log: Vec<PathBuf>,
    /// A scanner's findings
    #[arg(long, value_name = "FILE")]
    sarif: Vec<PathBuf>,
    /// What the agent was asked to do [default: from the log]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
}

impl Args {
    pub fn base(&self) -> &str {
        self.base.as_deref().unwrap_or("HEAD")
    }

    pub fn begin(&self, repo: &Repo) -> Result<Review> {
        let files = if self.log.is_empty() { logs::latest(repo) } else { self.log.clone() };
        let mut planner = Planner::new(repo, self.base.as_deref(), &self.sarif)?;
        annotate(repo, &mut planner);
        let read = files.iter().map(|file| logs::read(file, &mut |entry| planner.hear(entry)));
        let read = read.collect::<Result<_, _>>()?;
        Ok(planner.finish(read, self.task.clone())?)
    }

    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let review = self.begin(repo)?;
        format.print(json!(review.plan), &lines(&review.plan))?;
        Ok(Exit::Ok)
    }
}

fn lines(plan: &Plan) -> Vec<String> {
    let mut lines = vec![format!("Review {}: {}", plan.review, count(plan.symbols.len(), "changed symbol"))];
    lines.extend(plan.task.as_deref().map(|task| format!("Task: {}", clip(&one_line(task), TASK_CHARS))));
    for log in &plan.logs {
        lines.push(format!(
            "Log: {} ({}; {} skipped)",
            one_line(&log.source),
            log.format,
            count(log.skipped, "record")
        ));
    }
    lines.extend(plan.test_claims.iter().flat_map(test_claim));
    let mut quoted = BTreeSet::new();
    lines.extend(plan.symbols.iter().flat_map(|symbol| symbol_lines(symbol, &mut quoted)));
    lines.extend(plan.open_questions.iter().map(|question| format!("\nNote: {question}.")));
    if plan.symbols.is_empty() {
        lines.push("If the patch is committed already, name the commit before it with --base.".into());
    }
    lines
}

/// `quoted` holds the ids of the claims that have been shown.
fn symbol_lines<'a>(symbol: &'a Symbol, quoted: &mut BTreeSet<&'a str>) -> Vec<String> {
    let change = format!("{:?} {:?}", symbol.change, symbol.kind).to_lowercase();
    let (new, known): (Vec<&Claim>, Vec<&Claim>) = symbol.claims.iter().partition(|claim| quoted.insert(&claim.id));
    let mut details: Vec<String> = new.iter().map(|claim| format!("claim {}: \"{}\"", claim.id, claim.quote)).collect();
    details.extend((!known.is_empty()).then(|| format!("quoted above: {}", list(known.iter().map(|claim| &claim.id)))));
    details.extend(
        (symbol.is_callable() && symbol.callers.is_empty())
            .then(|| "no caller found: a framework or another project may call it".to_owned()),
    );
    for caller in symbol.callers.iter().take(CALLERS_SHOWN) {
        details.push(format!(
            "called by {}::{}, line {}{}",
            caller.path,
            caller.name,
            caller.line,
            if caller.guess { " (a guess)" } else { "" }
        ));
    }
    details.extend(
        symbol
            .callers
            .get(CALLERS_SHOWN..)
            .filter(|rest| !rest.is_empty())
            .map(|rest| format!("{} more calls are in --format json", rest.len())),
    );
    details.extend(
        symbol.definitions.iter().map(|site| format!("see {}::{}, line {}", site.path, site.name, site.lines[0])),
    );
    details.extend(
        symbol
            .warnings
            .iter()
            .map(|found| format!("{} {}, line {}: {}", found.tool, found.rule, found.line, found.message)),
    );
    let heading = format!("\n{} ({change}, lines {}-{})", one_line(&symbol.key()), symbol.lines[0], symbol.lines[1]);
    std::iter::once(heading).chain(details.iter().map(|line| format!("  {}", one_line(line)))).collect()
}
