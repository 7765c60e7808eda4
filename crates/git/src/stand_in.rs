//! A repository for a test that calls git. It reads the user's history, and can change none of it.

use std::collections::BTreeMap;
use std::path::Path;

use tg_base::files;

use super::{Git, Oid, Repo};
use crate::error::Result;

impl Repo {
    /// Gives the checkout of `tree` in `dir` a `.git` with our HEAD, branches, tags and remotes, and with `tree` staged.
    pub fn stand_in(&self, dir: &Path, tree: Oid) -> Result<()> {
        let git = |args: &[&str]| Git::new(dir, true).args(["-c", "core.hooksPath=/dev/null"]).args(args);
        let format =
            if self.hash == gix::hash::Kind::Sha256 { "--object-format=sha256" } else { "--object-format=sha1" };
        git(&["init", "--quiet", "--template=", format]).run()?;
        self.lend_objects(&dir.join(".git/objects"))?;
        if let Some(shallow) = files::read(&self.common_dir.join("shallow"))? {
            files::write(&dir.join(".git/shallow"), &shallow)?;
        }
        let branch = self.branch()?;
        if branch.starts_with("refs/") {
            git(&["symbolic-ref", "HEAD", &branch]).run()?;
        }
        // Apart from the other refs: git refuses to set HEAD together with the branch that `init` pointed it at.
        if let Some(head) = self.head {
            let name = if branch.starts_with("refs/") { &branch } else { "HEAD" };
            git(&["update-ref", "--no-deref", name, &head.to_string()]).run()?;
        }
        let mut refs = BTreeMap::new();
        for kind in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
            refs.extend(self.refs(kind)?);
        }
        refs.remove(&branch);
        let urls = self.git(["config", "-z", "--get-regexp", r"^remote\..*\.url$"]).optional()?.unwrap_or_default();
        for (key, url) in String::from_utf8_lossy(&urls).split('\0').filter_map(|pair| pair.split_once('\n')) {
            git(&["config", "--", key, url]).run()?;
            git(&["config", "--", &format!("{}pushurl", key.trim_end_matches("url")), "/dev/null"]).run()?;
        }
        let updates: Vec<String> = refs.iter().map(|(name, id)| format!("update {name} {id}\n")).collect();
        git(&["update-ref", "--no-deref", "--stdin"]).input(updates.concat()).run()?;
        git(&["read-tree", &tree.to_string()]).run()
    }
}
