use std::ffi::OsString;
use std::io::{IsTerminal, Read, stdin};

use tg_base::{Context, env};
use tg_gate::commit::{self, Commit};
use tg_gate::hooks::{LOCAL_HOOKS, SERVER_HOOKS};
use tg_gate::push::{self, Side, Update};
use tg_gate::{Powers, Unsigned, Verdict};
use tg_git::Repo;

use super::output;
use crate::error::{Error, Exit, Result};
use crate::install::chain::{self, Call};
use crate::install::hooks::{self, Route};
use crate::report::{Place, Reader, ReportView, refusal};

/// About 400,000 refs in one push.
const MAX_INPUT_BYTES: u64 = 64 << 20;

/// What the git hooks call; also the command to give another hook manager
#[derive(clap::Args)]
pub struct Args {
    /// pre-commit, prepare-commit-msg, pre-applypatch, pre-push or pre-receive; or `agent HOST EVENT`
    name: String,
    /// The arguments that git gave the hook
    arguments: Vec<OsString>,
    /// Set by our own scripts: also run the hooks that were there before
    #[arg(long, value_enum, hide = true)]
    route: Option<Route>,
    /// For pre-receive: count approvals that no owner signed
    #[arg(long)]
    trust_unsigned: bool,
}

impl Args {
    pub fn run(self) -> Result<u8> {
        let name = self.name.as_str();
        if name == "agent" {
            return super::agents::hook(&self.arguments).map(|exit| exit as u8);
        }
        // A manager may also run us for a merge; prepare-commit-msg covers that in our own set-up.
        if !tg_gate::hooks::is_gate_hook(name) && name != "pre-merge-commit" && self.route != Some(Route::Passing) {
            return Err(Error::usage(format!("there is no hook `{name}`"))
                .hint(format!("the hooks are {}", [LOCAL_HOOKS, SERVER_HOOKS].concat().join(", "))));
        }
        let is_ours_on_commit = self.route.is_some() && matches!(name, "pre-commit" | "prepare-commit-msg");
        let repo = if is_ours_on_commit { Repo::of_commit_hook() } else { Repo::discover() }?;
        if tg_gate::hooks::is_gate_hook(name) {
            tg_gate::hooks::note_run(&repo, name);
        }
        let input = matches!(name, "pre-push" | "pre-receive").then(read_input).transpose()?;
        let call = |route| Call { hook: name, route, arguments: &self.arguments, input: input.as_deref() };
        let failed = self.route.map(|route| chain::run(&repo, &call(route))).transpose()?.flatten();
        // A commit is judged even so: the other hook may have run the same test, but it names no
        // invariant and counts no attempt.
        if let Some(code) = failed.filter(|_| input.is_some()) {
            return Ok(code);
        }
        let exit = match input {
            _ if self.route == Some(Route::Passing) => Exit::Ok,
            Some(input) => self.push(&repo, &String::from_utf8_lossy(&input))?,
            None => self.commit(&repo.require_work_tree()?)?,
        };
        Ok(failed.unwrap_or(exit as u8))
    }

    fn commit(&self, repo: &Repo) -> Result<Exit> {
        let word = self.route.and_then(|route| hooks::word_to_skip(repo, route, "prepare-commit-msg"));
        let decision = match commit::judge(repo, &self.name, self.powers(repo)?, &word.unwrap_or_default())? {
            Commit::Untouched => return Ok(Exit::Ok),
            Commit::LetThrough => {
                output::err(&["tracer-guard: a person let this tree through unjudged.".into()])?;
                return Ok(Exit::Ok);
            }
            Commit::Judged(decision) => decision,
        };
        let report = ReportView::from(&decision.report);
        output::err(&refusal::warnings(&report))?;
        if report.verdict() != Verdict::Held {
            output::err(&refusal::decided("commit refused", &decision, &Reader::new(Place::Index, &report.terms)))?;
        }
        Ok(report.exit())
    }

    /// Our own scripts run outside any other tool's stash. A job of a hook manager may run inside one.
    fn powers(&self, repo: &Repo) -> Result<Powers> {
        if chain::is_nested() {
            return Ok(Powers::None);
        }
        if self.route.is_some() {
            return Ok(Powers::Restore);
        }
        let patches = ["info/lefthook-unstaged.patch", "lint-staged_unstaged.patch"];
        let stashed = env::var("PRE_COMMIT").is_some() || patches.iter().any(|patch| repo.git_dir.join(patch).exists());
        Ok(match stashed {
            false => Powers::Restore,
            true if hooks::health(repo, &["pre-commit"])?.iter().all(|hook| hook.installed) => Powers::None,
            true => Powers::Count,
        })
    }

    fn push(&self, repo: &Repo, input: &str) -> Result<Exit> {
        let remote = self
            .arguments
            .first()
            .map(|name| name.to_string_lossy().into_owned())
            .or_else(|| env::text("PRE_COMMIT_REMOTE_NAME"));
        let side = match self.name.as_str() {
            "pre-push" => Side::Sender(remote.unwrap_or_else(|| "origin".into())),
            _ => Side::Server(Unsigned::all_if(self.trust_unsigned)),
        };
        let mut updates = input
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| Update::parse(line, &side))
            .collect::<Result<Vec<_>, _>>()?;
        if updates.is_empty() && self.route.is_none() {
            updates.extend(update_from_pre_commit(repo)?);
        }
        let mut worst = Verdict::Held;
        for pushed in push::judge(repo, &updates, &side)? {
            output::err(&refusal::warnings(&(&pushed.report).into()))?;
            if pushed.report.verdict() != Verdict::Held {
                let first_bad = pushed.first_bad.values().next().and_then(|commit| commit.split(' ').next());
                let intact =
                    first_bad.map_or_else(|| tg_git::short(pushed.report.base), |commit| format!("{commit}~1"));
                output::err(&refusal::pushed(&pushed, &Reader::new(Place::History { intact }, &pushed.report.terms)))?;
            }
            if pushed.report.stops() {
                worst = worst.max(pushed.report.verdict());
            }
        }
        Ok(worst.into())
    }
}

fn read_input() -> Result<Vec<u8>> {
    let mut input = Vec::new();
    if !stdin().is_terminal() {
        stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut input).cannot("read the refs from git")?;
    }
    if input.len() as u64 > MAX_INPUT_BYTES {
        return Err(Error::inconclusive(format!(
            "the list of refs is larger than the limit of {} MiB",
            MAX_INPUT_BYTES >> 20
        ))
        .hint("push fewer refs at a time"));
    }
    Ok(input)
}

/// pre-commit and prek pass no input, but name the first ref in the environment.
fn update_from_pre_commit(repo: &Repo) -> Result<Option<Update>> {
    let Some(tip) = env::text("PRE_COMMIT_TO_REF").or_else(|| env::text("PRE_COMMIT_LOCAL_BRANCH")) else {
        return Ok(None);
    };
    let old = env::text("PRE_COMMIT_FROM_REF").map(|rev| repo.find_commit(&rev)).transpose()?.flatten();
    Ok(Some(Update {
        name: env::text("PRE_COMMIT_REMOTE_BRANCH").unwrap_or_default(),
        old,
        new: Some(repo.named_commit(&tip)?),
    }))
}
