//! Follows symbolic links within a tree.

use bstr::ByteSlice;
use tg_policy::RepoPath;

use super::{Entry, Mode, Oid, Repo};
use crate::error::Result;

/// Linux follows no more links than this either.
const MAX_LINKS: usize = 40;

/// What a program would find at a path.
pub enum Resolved {
    /// A regular file, and its own path.
    File(RepoPath, Entry),
    /// A folder, or nothing.
    NoFile,
    /// The path leads into a submodule, out of the tree, in a circle, or through a link to nothing in the tree.
    Elsewhere,
}

impl Repo {
    pub fn resolve_links(&self, tree: Oid, path: &RepoPath) -> Result<Resolved> {
        let reversed = |path: &[u8]| path.rsplit_str("/").map(<[u8]>::to_vec).collect::<Vec<_>>();
        let (mut ahead, mut here, mut links) = (reversed(path.as_bytes()), RepoPath::default(), 0);
        while let Some(name) = ahead.pop() {
            let next = match name.as_slice() {
                b"" | b"." => continue,
                b".." if here.is_root() => return Ok(Resolved::Elsewhere),
                b".." => here.parent(),
                name => here.join(name),
            };
            match self.entry(tree, &next)? {
                None if links == 0 => return Ok(Resolved::NoFile),
                None | Some(Entry { mode: Mode::Submodule, .. }) => return Ok(Resolved::Elsewhere),
                Some(Entry { mode: Mode::Symlink, id }) => {
                    let target = self.blob(id)?;
                    links += 1;
                    if target.starts_with(b"/") || links > MAX_LINKS {
                        return Ok(Resolved::Elsewhere);
                    }
                    ahead.extend(reversed(&target));
                }
                Some(_) => here = next,
            }
        }
        Ok(self.file(tree, &here)?.map_or(Resolved::NoFile, |entry| Resolved::File(here, entry)))
    }
}
