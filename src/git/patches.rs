//! Applies a patch, to a tree or to the work tree.

use bstr::ByteSlice;

use super::{Oid, Repo};
use crate::error::{Error, Result};

/// A model often miscounts a hunk's lines, which git can count again.
const APPLY: [&str; 4] = ["apply", "--recount", "--whitespace=nowarn", "-"];

/// As an editor may have saved it: without a final newline, or with a byte-order mark.
fn plain(patch: &[u8]) -> Vec<u8> {
    let patch = patch.strip_prefix("\u{feff}".as_bytes()).unwrap_or(patch);
    [patch, if patch.ends_with(b"\n") { b"" } else { b"\n" }].concat()
}

impl Repo {
    /// `tree` with a unified diff applied.
    pub fn patched(&self, tree: Oid, patch: &[u8]) -> Result<Oid> {
        let index = self.scratch_index()?;
        index.git(["read-tree", &tree.to_string()]).run()?;
        let applied = index.git(APPLY).arg("--cached").input(plain(patch)).output()?;
        if !applied.status.success() {
            let cure = if patch.contains_str("\r\n") {
                "; this one has CRLF line endings, which must match the file's as git stores it"
            } else {
                ""
            };
            return Err(Error::usage(format!("the patch does not apply: {}", applied.stderr.to_str_lossy().trim()))
                .hint(format!("give a unified diff against the work tree as it is now, with a/ and b/ paths from the repository's root{cure}")));
        }
        index.write_tree()
    }

    /// Changes the work tree, all of the patch or none of it, and stages nothing.
    pub fn apply(&self, patch: &[u8]) -> Result<()> {
        self.git(APPLY).input(plain(patch)).run()
    }
}
