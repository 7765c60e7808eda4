use std::path::PathBuf;

use serde_json::json;
use tg_git::{Oid, Repo};
use tg_lang::Source;
use tg_policy::RepoPath;
use tg_reflect::{SelfCheck, ask_model, check_files, check_trees, is_checked};
use tg_review::{Reviewer, Scripts};

use crate::cli::output::{self, Format};
use crate::error::{Error, Exit, Result, feedback};
use crate::report::reflect;

/// Which change to look at.
#[derive(clap::Args)]
pub struct ChangeArgs {
    /// Only these files or folders [default: all that changed]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Compare with this commit [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
}

impl ChangeArgs {
    pub fn base(&self, repo: &Repo) -> Result<Oid> {
        Ok(self.base.as_deref().map_or_else(|| repo.tree_of(repo.head()), |rev| repo.named_tree(rev))?)
    }

    /// A path that is nowhere is a typo, and would pass for SAFE.
    pub fn paths(&self, repo: &Repo, base: Oid) -> Result<Vec<RepoPath>> {
        let existing = |typed: &PathBuf| match repo.argument_path(typed)? {
            path if typed.symlink_metadata().is_ok() || repo.entry(base, &path)?.is_some() => Ok(path),
            _ => Err(Error::usage(format!("there is no file `{}`", typed.display())).hint("check the path")),
        };
        self.paths.iter().map(existing).collect()
    }
}

/// Look for new flaws and lost guards in a change, with no model. Exits with 1 for a finding; blocks no commit
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// Check the index instead of the work tree
    #[arg(long)]
    staged: bool,
    /// Also ask this command for one word on each function that no rule flags; or claude, codex, gemini, cursor or copilot
    #[arg(long, value_name = "CMD")]
    reviewer: Option<String>,
}

impl Args {
    fn check(&self, repo: &Repo) -> Result<SelfCheck> {
        let base = self.change.base(repo)?;
        let paths = self.change.paths(repo, base)?;
        let is_file = |path: &RepoPath| path.under(&repo.root).is_file();
        let mut checked = if self.staged {
            check_trees(repo, base, repo.staged_tree()?, &paths)
        } else if !paths.is_empty() && paths.iter().all(is_file) {
            check_files(repo, base, &paths)
        } else {
            check_trees(repo, base, repo.work_tree()?, &paths)
        }?;
        // A file that was asked for by name must not pass in silence.
        checked.unchecked.extend(paths.into_iter().filter(|path| is_file(path) && !is_checked(path)));
        Ok(checked)
    }

    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let mut checked = self.check(repo)?;
        if let Some(command) = &self.reviewer {
            let reviewer = Reviewer::require(
                repo,
                Some(command),
                &Scripts::new(repo, None, None)?,
                self.change.base(repo)?,
                feedback,
            )?;
            let tree = if self.staged { repo.staged_tree() } else { repo.work_tree() }?;
            ask_model(Source { repo, tree }, &reviewer, &mut checked)?;
        }
        if format == Format::Sarif {
            output::document(&reflect::sarif(&checked))
        } else {
            format.print(json!(checked), &reflect::lines(&checked))
        }?;
        Ok(super::exit(checked.verdict))
    }
}
