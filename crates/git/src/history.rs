//! Commits and refs.

use bstr::ByteSlice;
use tg_base::{Context, files};
use tg_policy::RepoPath;
use tg_policy::line_endings::{to_crlf, to_lf};

use super::{Oid, Repo, parse_oid};
use crate::error::{Error, Result};

impl Repo {
    /// The commits that an unfinished merge brings in.
    pub fn merge_heads(&self) -> Result<Vec<Oid>> {
        files::read(&self.git_dir.join("MERGE_HEAD"))?.unwrap_or_default().lines().map(parse_oid).collect()
    }

    /// The current branch's ref, or the commit of a detached HEAD.
    pub fn branch(&self) -> Result<String> {
        let name = self.git(["symbolic-ref", "--quiet", "HEAD"]).optional()?;
        let detached = || self.head.map(|commit| commit.to_string()).unwrap_or_default();
        Ok(name.map_or_else(detached, |name| name.trim().to_str_lossy().into_owned()))
    }

    fn resolve(&self, rev: &str, kind: &str) -> Result<Option<Oid>> {
        let verify = |rev: &str| -> Result<Option<Oid>> {
            let answer = self.git(["rev-parse", "--verify", "--quiet", "--end-of-options", rev]).output()?;
            answer.status.success().then(|| parse_oid(&answer.stdout)).transpose()
        };
        // In two steps: after `HEAD:src` or `:/text`, a suffix would be read as part of the name.
        let find = || verify(rev)?.map_or(Ok(None), |id| verify(&format!("{id}^{{{kind}}}")));
        match find()? {
            None if kind == "tree" && self.look_aside() => find(),
            found => Ok(found),
        }
    }

    pub fn find_commit(&self, rev: &str) -> Result<Option<Oid>> {
        self.resolve(rev, "commit")
    }

    pub fn find_tree(&self, rev: &str) -> Result<Option<Oid>> {
        self.resolve(rev, "tree")
    }

    /// The commit that a user named.
    pub fn named_commit(&self, rev: &str) -> Result<Oid> {
        self.find_commit(rev)?.ok_or_else(|| self.unknown(rev))
    }

    /// The tree of whatever a user named.
    pub fn named_tree(&self, rev: &str) -> Result<Oid> {
        self.find_tree(rev)?.ok_or_else(|| self.unknown(rev))
    }

    fn unknown(&self, rev: &str) -> Error {
        if self.is_shallow() { Error::Shallow(rev.to_owned()) } else { Error::UnknownRevision(rev.to_owned()) }
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub fn first_parent(&self, commit: Oid) -> Result<Option<Oid>> {
        self.find_commit(&format!("{commit}^"))
    }

    pub fn parents(&self, commit: Oid) -> Result<Vec<Oid>> {
        self.git(["rev-parse", &format!("{commit}^@")]).oids()
    }

    pub fn has_more_commits(&self, tip: Oid, than: usize) -> Result<bool> {
        let git = self.git(["rev-list", "--max-count=1", &format!("--skip={than}"), &tip.to_string(), "--"]);
        Ok(!git.oids()?.is_empty())
    }

    pub fn is_on_a_branch(&self, commit: Oid) -> Result<bool> {
        let git = self.git(["for-each-ref", "--count=1", "--contains", &commit.to_string(), "refs/heads/"]);
        Ok(!git.bytes()?.is_empty())
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        let found = self.git(["merge-base", &one.to_string(), &other.to_string()]).optional()?;
        found.map(|id| parse_oid(&id)).transpose()
    }

    /// The tree that merging two commits gives, or the paths that conflict.
    pub fn merge(&self, ours: Oid, theirs: Oid) -> Result<Result<Oid, Vec<RepoPath>>> {
        let git = self.git(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let answer = git.args([ours.to_string(), theirs.to_string()]).output()?;
        let mut items = super::command::split_nul(&answer.stdout);
        match (answer.status.code(), items.next()) {
            (Some(0), Some(tree)) => Ok(Ok(parse_oid(tree)?)),
            (Some(1), Some(_)) => Ok(Err(items.map(RepoPath::from).collect())),
            _ => Err(Error::CannotMerge(answer.stderr.to_str_lossy().trim().to_owned())),
        }
    }

    /// `ours` with the changes from `base` to `theirs`, for three versions of a text file. `None` if they conflict.
    /// If `ours` has other line endings than `base`, the result has those.
    pub fn merge_blobs(&self, base: Oid, ours: Oid, theirs: Oid) -> Result<Option<Oid>> {
        let versions = [self.blob(ours)?, self.blob(base)?, self.blob(theirs)?];
        let mut merged = self.merge_texts(&versions)?;
        if merged.is_none() && versions.iter().any(|text| text.contains_str("\r\n")) {
            let convert = if versions[0].contains_str("\r\n") { to_crlf } else { to_lf };
            merged = self.merge_texts(&versions.map(|text| convert(&text)))?;
        }
        merged.map(|text| self.write_blob(&text)).transpose()
    }

    fn merge_texts(&self, versions: &[Vec<u8>; 3]) -> Result<Option<Vec<u8>>> {
        let dir = tempfile::TempDir::with_prefix("tracer-guard-").cannot("create a temporary folder")?;
        let mut git = self.git(["merge-file", "--stdout", "--quiet"]);
        for (name, text) in ["ours", "base", "theirs"].into_iter().zip(versions) {
            files::write(&dir.path().join(name), text)?;
            git = git.arg(dir.path().join(name));
        }
        let merged = git.output()?;
        Ok(merged.status.success().then_some(merged.stdout))
    }

    /// Every commit up to `tip` that changed `path`, each before its parents.
    pub fn versions_of(&self, tip: Oid, path: &RepoPath) -> Result<Vec<Oid>> {
        self.git(["rev-list", "--topo-order", &tip.to_string(), "--"]).args([path.to_path()]).oids()
    }

    /// The newest commit up to `tip` that changed one of `paths`.
    pub fn last_commit_to(&self, tip: Oid, paths: &[RepoPath]) -> Result<Option<Oid>> {
        Ok(self.commits_to(tip, paths, 1)?.first().copied())
    }

    /// The newest commits up to `tip` that changed one of `paths`, newest first.
    pub fn commits_to(&self, tip: Oid, paths: &[RepoPath], most: usize) -> Result<Vec<Oid>> {
        let git = self.git(["rev-list", &format!("--max-count={most}"), &tip.to_string(), "--"]);
        git.args(paths.iter().map(RepoPath::to_path)).oids()
    }

    /// The commits of `tip`'s first-parent line that descend from `commit`, oldest first.
    pub fn line_of_descent(&self, commit: Oid, tip: Oid) -> Result<Vec<Oid>> {
        let range = format!("{commit}..{tip}");
        let descendants: std::collections::HashSet<Oid> =
            self.git(["rev-list", "--ancestry-path", &range]).oids()?.into_iter().collect();
        let line = self.git(["rev-list", "--first-parent", "--reverse", &range]).oids()?;
        Ok(line.into_iter().filter(|commit| descendants.contains(commit)).collect())
    }

    /// The newest commits on any ref that changed `path`.
    pub fn commits_anywhere(&self, path: &RepoPath, most: usize) -> Result<Vec<Oid>> {
        self.git(["rev-list", "--all", &format!("--max-count={most}"), "--"]).args([path.to_path()]).oids()
    }

    /// The commits after `base` and up to `tip` that changed `path`, on every side of each merge.
    pub fn commits_between(&self, base: Oid, tip: Oid, path: &RepoPath) -> Result<Vec<Oid>> {
        self.git(["rev-list", "--full-history", &format!("{base}..{tip}"), "--"]).args([path.to_path()]).oids()
    }

    /// A commit's short id and subject.
    pub fn describe(&self, commit: Oid) -> Result<String> {
        self.git([
            "rev-list",
            "--max-count=1",
            "--no-commit-header",
            "--abbrev=12",
            "--format=%h %s",
            &commit.to_string(),
            "--",
        ])
        .text()
    }

    pub fn oldest_first(&self, commits: &[Oid]) -> Result<Vec<Oid>> {
        let depth = |commit: &Oid| -> Result<(usize, Oid)> {
            let count = self.git(["rev-list", "--count", &commit.to_string(), "--"]).text()?;
            Ok((count.parse().cannot("count commits")?, *commit))
        };
        let mut commits = commits.iter().map(depth).collect::<Result<Vec<_>>>()?;
        commits.sort();
        Ok(commits.into_iter().map(|(_, commit)| commit).collect())
    }

    pub fn message(&self, commit: Oid) -> Result<String> {
        self.git(["rev-list", "--max-count=1", "--no-commit-header", "--format=%B", &commit.to_string(), "--"]).text()
    }

    /// The id and the whole message of each commit that `tip` has and `base` has not, oldest first.
    pub fn messages(&self, base: Oid, tip: Oid) -> Result<Vec<(String, String)>> {
        let git = self.git(["rev-list", "--reverse", "--max-count=1000", "--no-commit-header", "--format=%h %B%x00"]);
        let listed = git.args([format!("{base}..{tip}"), "--".into()]).text()?;
        let commits = listed.split('\0').filter_map(|commit| commit.trim().split_once(' '));
        Ok(commits.map(|(id, message)| (id.to_owned(), message.to_owned())).collect())
    }

    /// The refs below `prefix`, with their targets.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        let listed = self.git(["for-each-ref", "--format=%(objectname) %(refname)", prefix]).text()?;
        let refs = listed.lines().filter_map(|line| line.split_once(' '));
        refs.map(|(id, name)| Ok((name.to_owned(), parse_oid(id.as_bytes())?))).collect()
    }

    /// Creates a ref. `false` if the name is taken.
    pub fn create_ref(&self, name: &str, target: Oid) -> Result<bool> {
        let git = self.git([
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "core.fsync=reference",
            "update-ref",
            name,
            &target.to_string(),
            "",
        ]);
        match git.run() {
            Ok(()) => Ok(true),
            Err(_) if self.find_commit(name)?.is_some() => Ok(false),
            // Another git is creating it, or was killed while it did.
            Err(_) if self.common_dir.join(format!("{name}.lock")).exists() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// A commit of our own. It needs no identity or signing key from the user.
    pub fn commit(&self, tree: Oid, parent: Option<Oid>, message: &str) -> Result<Oid> {
        let mut git = self.git(["-c", "core.fsync=loose-object", "commit-tree", "--no-gpg-sign", &tree.to_string()]);
        git = git.args(parent.into_iter().flat_map(|parent| ["-p".to_owned(), parent.to_string()]));
        for name in ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"] {
            git = git.env(name, "tracer-guard");
        }
        git.input(message).oid()
    }

    /// When a commit was made, in ISO 8601, and its subject.
    pub fn time_and_subject(&self, commit: Oid) -> Result<(String, String)> {
        let line = self
            .git(["rev-list", "--max-count=1", "--no-commit-header", "--format=%cI %s", &commit.to_string(), "--"])
            .text()?;
        let (time, subject) = line.split_once(' ').unwrap_or((&line, ""));
        Ok((time.to_owned(), subject.to_owned()))
    }

    /// The commits that `tip` has and `base` has not, along first parents, oldest first.
    pub fn first_parents(&self, tip: Oid, base: Option<Oid>) -> Result<Vec<Oid>> {
        let git = self.git(["rev-list", "--first-parent", "--reverse", &tip.to_string()]);
        git.args(base.map(|base| format!("^{base}"))).arg("--").oids()
    }

    /// The newest commits up to `tip` that were made `since` then, and that neither a remote nor `known` have.
    /// Oldest first. `since` is in seconds.
    pub fn made_here(&self, tip: Oid, known: &[String], since: i64, most: usize) -> Result<Vec<Oid>> {
        let limits = [format!("--max-count={most}"), format!("--max-age={}", since.max(0))];
        let git = self.git(["rev-list", "--topo-order", "--reverse", "--ignore-missing", "--stdin"]).args(limits);
        let excluded: Vec<String> = known.iter().map(|id| format!("^{id}\n")).collect();
        git.arg(tip.to_string()).args(["--not", "--remotes", "FETCH_HEAD", "--"]).input(excluded.concat()).oids()
    }

    /// The commits that `tip` has and `known` have not, oldest first, and their newest parent among the known.
    /// `known` are arguments of `git rev-list`.
    pub fn new_commits(&self, tip: Oid, known: &[String]) -> Result<(Vec<Oid>, Option<Oid>)> {
        let git = self.git(["rev-list", "--topo-order", "--reverse", "--boundary", &tip.to_string(), "--not"]);
        let listed = git.args(known).arg("--").bytes()?;
        let (boundary, new): (Vec<&[u8]>, Vec<&[u8]>) = listed.lines().partition(|line| line.starts_with(b"-"));
        let new = new.into_iter().map(parse_oid).collect::<Result<Vec<_>>>()?;
        let boundary: Vec<_> = boundary.iter().map(|line| line[1..].to_str_lossy().into_owned()).collect();
        let newest = match boundary.as_slice() {
            _ if new.is_empty() => Some(tip),
            [] => None,
            _ => self
                .git(["rev-list", "--date-order", "--max-count=1", "--stdin"])
                .input(boundary.join("\n") + "\n")
                .oids()?
                .first()
                .copied(),
        };
        Ok((new, newest))
    }
}
