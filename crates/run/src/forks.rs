//! Has one Python process fork for each group of test files, so that the groups share the runner's start and nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tg_base::{Result, files};
use tg_policy::RepoPath;

use crate::leftovers::change_times;
use crate::scripts;

const MODULE: &str = "tracer_guard_forks";

pub struct Forks {
    /// The script makes this file once each group has run in a process of its own.
    done: PathBuf,
    /// The folders that the groups have in common.
    shared: [PathBuf; 2],
    before: BTreeMap<PathBuf, i128>,
}

impl Forks {
    /// The script goes into the new folder `dir`. The command is to run in `tree`, with `home` as its HOME.
    pub fn ask(command: &mut Command, dir: &Path, [tree, home]: [&Path; 2], groups: &[Vec<RepoPath>]) -> Result<Self> {
        let full = |group: &Vec<RepoPath>| group.iter().map(|path| path.under(tree)).collect::<Vec<_>>();
        let groups = serde_json::to_vec(&groups.iter().map(full).collect::<Vec<_>>()).unwrap_or_default();
        files::write(&dir.join("groups.json"), &groups)?;
        files::write(&dir.join(format!("{MODULE}.py")), include_bytes!("../scripts/tracer_guard_forks.py"))?;
        scripts::put_on_python_path(command, dir);
        scripts::add_options(command, "PYTEST_ADDOPTS", &format!("-p {MODULE}"));
        command.env("TRACER_GUARD_FORKS", dir);
        let shared = [tree, home].map(Path::to_owned);
        Ok(Self { done: dir.join("done"), before: change_times(&shared), shared })
    }

    /// Whether the runner did fork, and no group left a file that a later one could have read.
    pub fn were_apart(&self) -> bool {
        self.done.exists() && change_times(&self.shared) == self.before
    }
}
