//! Replaces a file of the work tree, and holds on to what was there at that very moment.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tg_base::{Context, files};
use tg_policy::RepoPath;

use super::worktree::read_content;
use super::{Content, Mode, Repo};
use crate::error::Result;

/// The file that was replaced. It stays in the git folder, under `tracer-guard/displaced`, until it is discarded.
#[must_use]
pub struct Displaced {
    pub content: Option<Content>,
    held_in: PathBuf,
}

impl Displaced {
    pub fn discard(self) -> Result<()> {
        Ok(files::remove(&self.held_in)?)
    }
}

impl Repo {
    /// Puts `content` at `path`, or removes what is there. It fails if there are [`Repo::obstacles`].
    pub fn displace(&self, path: &RepoPath, content: Option<&Content>) -> Result<Displaced> {
        let shelf = self.state_dir().join("displaced");
        files::create_dir(&shelf)?;
        let held_in = tempfile::tempdir_in(&shelf).cannot_at("create a folder in", &shelf)?.keep();
        let (full, held) = (path.under(&self.root), RepoPath::from(path.name()).under(&held_in));
        let before = self.read_work(path)?;
        if before.is_some() && trade(&full, &held, content)? {
            files::remove_empty_parents(&full, &self.root);
            return Ok(Displaced { content: read_content(&held)?, held_in });
        }
        // Where files cannot trade places, the last look is taken just before the write.
        let content_now = self.read_work(path)?;
        content.map_or_else(|| self.remove_work(path), |content| self.write_work(path, content))?;
        Ok(Displaced { content: content_now, held_in })
    }
}

/// Moves the file at `full` to `held`, and `content` into its place, in one step. `false` if that cannot be done.
fn trade(full: &Path, held: &Path, content: Option<&Content>) -> Result<bool> {
    match content {
        None => return Ok(fs::rename(full, held).is_ok()),
        Some(Content { mode: Mode::Symlink, bytes }) => {
            files::symlink(bytes.to_path_lossy(), held).cannot_at("write", full)?;
        }
        Some(Content { mode, bytes }) => files::write_like(full, held, bytes, *mode == Mode::Executable)?,
    }
    Ok(files::exchange(held, full).is_ok())
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{in_a_repository, sh};

    use super::*;

    #[test]
    fn what_was_replaced_or_removed_is_handed_back() {
        in_a_repository(|| {
            sh("mkdir dir; printf old >dir/x");
            let (repo, path) = (Repo::discover().unwrap(), "dir/x".into());
            let link = Content { mode: Mode::Symlink, bytes: b"elsewhere".into() };
            let mut before = Some(Content::text("old"));
            for content in [Some(link), Some(Content::text("new")), None, Some(Content::text("again")), None] {
                let displaced = repo.displace(&path, content.as_ref()).unwrap();
                assert!(displaced.content == before && repo.read_work(&path).unwrap() == content);
                displaced.discard().unwrap();
                before = content;
            }
            assert_eq!(sh("ls; ls .git/tracer-guard/displaced"), "");
        });
    }
}
