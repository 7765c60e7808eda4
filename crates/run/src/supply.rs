//! Installs the tests' packages where the work tree has none, as in CI. They go into a snapshot of their own, which then
//! stands in for the work tree: each run gets a copy, so none can spoil them for the next.

use std::time::Duration;

use tg_git::{Oid, REPOSITORY_VARIABLES, Repo};
use tg_policy::RepoPath;

use crate::error::{Error, Result};
use crate::leftovers::Leftovers;
use crate::links::Links;
use crate::process::{Ending, Shell};
use crate::runner::Runner;
use crate::snapshot::Snapshot;

const FAMILY: &str = "setup";
const TIMEOUT: Duration = Duration::from_mins(30);

/// The `setup` command, and the tree whose lists of packages it reads.
#[derive(Clone)]
pub struct Setup {
    pub command: String,
    pub tree: Oid,
    /// Whether each linked folder is needed. Of the default ones, a project has only some.
    pub needs_every_link: bool,
}

pub(crate) struct Supply {
    repo: Repo,
    _snapshot: Snapshot,
}

impl Runner<'_> {
    /// The work tree that has the ignored files.
    pub(crate) fn supplier(&self) -> Result<&Repo> {
        let Some(setup) = &self.setup else { return Ok(self.repo) };
        let supply = self.supply.get_or_init(|| self.set_up(setup)).as_ref().map_err(Clone::clone)?;
        Ok(supply.as_ref().map_or(self.repo, |supply| &supply.repo))
    }

    /// `None` where the work tree has it all.
    fn set_up(&self, setup: &Setup) -> Result<Option<Supply>> {
        let (snapshot, none) = (Snapshot::take(&self.home()?.dir.join(FAMILY), 1, Leftovers::Ignored)?, [].into());
        let copies =
            snapshot.fill(self.repo, setup.tree, &Links::new(self.repo, setup.tree, &self.links, &none))?.copies;
        let dir = snapshot.tree_dir();
        let mut present = self.links.texts().map(|glob| RepoPath::from(glob.trim_end_matches("/**")).to_path());
        let is_there = |name| copies.keys().any(|copy| copy.ends_with(&name));
        if if setup.needs_every_link { present.all(is_there) } else { present.any(is_there) } {
            return Ok(None);
        }
        // Packaging tools ask git for the version and the list of files.
        self.repo.stand_in(&dir, setup.tree)?;
        let mut shell = Shell::new(&setup.command, &dir, TIMEOUT);
        shell.label = Some("the set-up command");
        for name in REPOSITORY_VARIABLES {
            shell.command.env_remove(name);
        }
        let finished = shell.run()?;
        if finished.ending != Ending::Exit(0) {
            let timeout = (finished.ending == Ending::TimedOut).then_some(TIMEOUT.as_secs());
            let output = strip_ansi_escapes::strip_str(finished.output);
            return Err(Error::SetupFailed { command: setup.command.clone(), timeout, output });
        }
        Ok(Some(Supply { repo: Repo::at(&dir)?, _snapshot: snapshot }))
    }
}
