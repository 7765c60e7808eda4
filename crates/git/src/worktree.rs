//! Reads and writes the work tree byte for byte, and never through a symbolic link.

use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use tg_base::{Context, files};
use tg_policy::RepoPath;

use super::command::split_nul;
use super::{Entry, Mode, Repo};
use crate::error::{Error, Result};

/// A file's bytes on disk, or a link's target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub mode: Mode,
    pub bytes: Vec<u8>,
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self { mode: Mode::File, bytes: text.into().into_bytes() }
    }
}

impl Repo {
    /// The file or link that stands where `path` needs a folder.
    fn blocking_parent(&self, path: &RepoPath) -> Result<Option<RepoPath>> {
        for dir in path.ancestors() {
            match files::stat(&dir.under(&self.root))? {
                Some(meta) if meta.is_dir() => {}
                Some(_) => return Ok(Some(dir)),
                None => break,
            }
        }
        Ok(None)
    }

    /// `None` if there is no file or link at `path`.
    pub fn read_work(&self, path: &RepoPath) -> Result<Option<Content>> {
        if self.blocking_parent(path)?.is_some() { Ok(None) } else { read_content(&path.under(&self.root)) }
    }

    /// What a checkout of `entry` would put at `path`.
    pub fn checkout_content(&self, path: &RepoPath, entry: Entry) -> Result<Content> {
        let mode = match (entry.mode, self.read_work(path)?.map(|found| found.mode)) {
            (Mode::Symlink, _) if !self.checks_out_links()? => Mode::File,
            (Mode::File, Some(found @ Mode::Executable)) | (Mode::Executable, Some(found @ Mode::File))
                if !self.tracks_file_modes()? =>
            {
                found
            }
            (mode, _) => mode,
        };
        Ok(Content { mode, bytes: self.checkout_bytes(path, entry)? })
    }

    /// Writes a text of ours with the line endings that the file has, or that a checkout would give it. With
    /// `core.safecrlf`, git adds no others.
    pub fn write_text(&self, path: &RepoPath, text: &str) -> Result<()> {
        let model = match self.read_work(path)? {
            Some(found) => found.bytes,
            None => self.checkout_bytes(path, Entry { mode: Mode::File, id: self.write_blob(b"\n")? })?,
        };
        let converts = model.contains_str("\r\n") && !text.contains("\r\n");
        self.write_work(path, &Content::text(if converts { text.replace('\n', "\r\n") } else { text.to_owned() }))
    }

    /// The files and links that must go before a file can be written at `path`.
    pub fn obstacles(&self, path: &RepoPath) -> Result<Vec<RepoPath>> {
        if let Some(parent) = self.blocking_parent(path)? {
            return Ok(vec![parent]);
        }
        let mut found = Vec::new();
        let is_dir = files::stat(&path.under(&self.root))?.is_some_and(|meta| meta.is_dir());
        let mut open: Vec<RepoPath> = is_dir.then(|| path.clone()).into_iter().collect();
        while let Some(dir) = open.pop() {
            let full = dir.under(&self.root);
            for entry in fs::read_dir(&full).cannot_at("list", &full)? {
                let entry = entry.cannot_at("list", &full)?;
                if entry.file_name().eq_ignore_ascii_case(".git") {
                    return Err(Error::RepositoryInTheWay(path.clone()));
                }
                let child = dir.join(entry.file_name().as_encoded_bytes());
                if entry.file_type().cannot_at("list", &full)?.is_dir() { open.push(child) } else { found.push(child) }
            }
        }
        Ok(found)
    }

    pub fn require_no_obstacle(&self, path: &RepoPath) -> Result<()> {
        let first = self.obstacles(path)?.into_iter().next();
        first.map_or(Ok(()), |obstacle| Err(Error::InTheWay { path: path.clone(), obstacle }))
    }

    /// Puts `content` at `path` in one step. It fails if there are [`Repo::obstacles`].
    pub fn write_work(&self, path: &RepoPath, content: &Content) -> Result<()> {
        self.require_no_obstacle(path)?;
        let full = path.under(&self.root);
        if files::stat(&full)?.is_some_and(|meta| meta.is_dir()) {
            files::remove(&full)?;
        }
        if content.mode == Mode::Symlink {
            files::create_dir(&path.parent().under(&self.root))?;
            files::remove(&full)?;
            return Ok(files::symlink(content.bytes.to_path_lossy(), &full).cannot_at("write", &full)?);
        }
        files::create_dir(&self.state_dir())?;
        Ok(files::write_via(&self.state_dir(), &full, &content.bytes, Some(content.mode == Mode::Executable))?)
    }

    /// Replaces a file of the work tree in one step. A kill leaves nothing beside it.
    pub fn write_file(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        files::create_dir(&self.state_dir())?;
        Ok(files::write_via(&self.state_dir(), path, bytes, None)?)
    }

    /// Removes the file or link at `path`, and the folders that this leaves empty.
    pub fn remove_work(&self, path: &RepoPath) -> Result<()> {
        let full = path.under(&self.root);
        if self.blocking_parent(path)?.is_none() && files::stat(&full)?.is_some_and(|meta| !meta.is_dir()) {
            files::remove(&full)?;
            files::remove_empty_parents(&full, &self.root);
        }
        Ok(())
    }

    /// Those of `paths` that `git add` would pass over.
    pub fn ignored(&self, paths: &[RepoPath]) -> Result<Vec<RepoPath>> {
        // This command takes no literal pathspecs; "./" keeps a leading colon from being magic.
        let input: Vec<u8> = paths.iter().flat_map(|path| [b"./", path.as_bytes(), b"\0"].concat()).collect();
        let git = self.git(["check-ignore", "-z", "--stdin"]).env("GIT_LITERAL_PATHSPECS", "0");
        let listed = git.input(input).optional()?.unwrap_or_default();
        Ok(split_nul(&listed).map(|path| path.strip_prefix(b"./").unwrap_or(path).into()).collect())
    }
}

pub(crate) fn read_content(full: &Path) -> Result<Option<Content>> {
    Ok(match files::stat(full)? {
        Some(meta) if meta.is_symlink() => {
            let target = fs::read_link(full).cannot_at("read", full)?;
            Some(Content { mode: Mode::Symlink, bytes: target.into_os_string().into_encoded_bytes() })
        }
        Some(meta) if meta.is_file() => {
            let mode = if files::has_executable_bit(&meta) { Mode::Executable } else { Mode::File };
            Some(Content { mode, bytes: fs::read(full).cannot_at("read", full)? })
        }
        _ => None,
    })
}
