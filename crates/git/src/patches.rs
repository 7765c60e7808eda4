//! Applies a patch, to a tree or to the work tree.

use std::process::Output;

use bstr::ByteSlice;

use super::{Oid, Repo};
use crate::error::{Error, Result};

/// A model often miscounts a hunk's lines, which git can count again. But git then takes the next file's
/// `---` line, or a mail's signature, for a part of the hunk; such a patch applies with its own counts.
const COUNTS: [&str; 2] = ["--recount", "--no-recount"];

fn applied(git: impl Fn([&str; 3]) -> Result<Output>) -> Result<Result<(), String>> {
    let mut problem = String::new();
    for counts in COUNTS {
        let output = git(["apply", counts, "--whitespace=nowarn"])?;
        if output.status.success() {
            return Ok(Ok(()));
        }
        if problem.is_empty() {
            problem.push_str(output.stderr.to_str_lossy().trim());
        }
    }
    Ok(Err(problem))
}

/// As an editor may have saved it: without a final newline, or with a byte-order mark.
fn plain(patch: &[u8]) -> Vec<u8> {
    let patch = patch.strip_prefix("\u{feff}".as_bytes()).unwrap_or(patch);
    [patch, if patch.ends_with(b"\n") { b"" } else { b"\n" }].concat()
}

impl Repo {
    /// `tree` with a unified diff applied.
    pub fn patched(&self, tree: Oid, patch: &[u8]) -> Result<Oid> {
        self.patched_with(tree, patch, &["--cached"])
    }

    /// As [`Repo::patched`], for the very tree that the patch was made against. Only its line endings can differ.
    pub fn patched_as_made(&self, tree: Oid, patch: &[u8]) -> Result<Oid> {
        self.patched_with(tree, patch, &["--cached", "--ignore-whitespace"])
    }

    fn patched_with(&self, tree: Oid, patch: &[u8], flags: &[&str]) -> Result<Oid> {
        let index = self.scratch_index()?;
        index.git(["read-tree", &tree.to_string()]).run()?;
        if let Err(problem) = applied(|words| index.git(words).args(flags).input(plain(patch)).output())? {
            return Err(Error::BadPatch { problem, crlf: patch.contains_str("\r\n") });
        }
        index.write_tree()
    }

    /// A patch to store. Tools that tidy white space find none of git's own at the end of a line, or of the file.
    pub fn exact_patch(&self, old: Oid, new: Oid) -> Result<Vec<u8>> {
        let mut patch = Vec::new();
        for context in ["-U3", "-U2", "-U4", "-U5", "-U1", "-U3"] {
            let git = self.git(["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=true", "diff-tree", "-r"]);
            let git = git.args([context, "--binary", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv"]);
            patch = git.args([old.to_string(), new.to_string()]).bytes()?;
            if !patch.ends_with(b"\n\n") {
                break;
            }
        }
        Ok(patch)
    }

    /// Changes the work tree, all of the patch or none of it, and stages nothing.
    pub fn apply(&self, patch: &[u8]) -> Result<()> {
        applied(|words| self.git(words).input(plain(patch)).output())?.map_err(Error::WorkTreeMoved)
    }
}
