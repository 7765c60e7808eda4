//! The branch into which a team's work is merged.

use super::{Oid, Repo, parse_oid};
use crate::error::Result;

/// Where a remote has not said which it is, as after `git remote add`.
const USUAL: [&str; 3] = ["main", "master", "trunk"];

pub struct DefaultBranch {
    /// With `refs/heads/`.
    pub name: String,
    /// `None` if no remote is known to have it.
    pub tip: Option<Oid>,
}

impl Repo {
    /// That of each remote. A bare repository is the remote, and has its own.
    pub fn default_branches(&self) -> Result<Vec<DefaultBranch>> {
        if self.bare {
            return Ok(vec![DefaultBranch { name: self.branch()?, tip: self.head }]);
        }
        let listed =
            self.git(["for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/remotes/"]).text()?;
        let refs: Vec<Vec<&str>> = listed.lines().map(|line| line.split_whitespace().collect()).collect();
        let find = |name: String| refs.iter().find(|fields| fields.first() == Some(&name.as_str()));
        let mut found = Vec::new();
        for remote in self.git(["remote"]).text()?.lines() {
            let prefix = format!("refs/remotes/{remote}/");
            let fields = std::iter::once("HEAD").chain(USUAL).find_map(|name| find(format!("{prefix}{name}")));
            if let Some([_, id, name] | [name, id]) = fields.map(Vec::as_slice) {
                let name = format!("refs/heads/{}", name.trim_start_matches(&prefix));
                found.push(DefaultBranch { name, tip: Some(parse_oid(id.as_bytes())?) });
            }
        }
        if found.is_empty() {
            found.extend(USUAL.map(|name| DefaultBranch { name: format!("refs/heads/{name}"), tip: None }));
        }
        Ok(found)
    }
}
