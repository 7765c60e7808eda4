//! Writes a draft to the work tree, if git will store all of it as it is.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_git::{Content, Mode, Repo};
use tg_policy::{LOCK_FILE, Lock, NOTES_FILE, RepoPath, edit, guard_path, stored_dirs, undo_path};

use super::Draft;
use tg_gate::inspect::rules::read_work;
use tg_gate::{Error, Result};

impl Draft<'_> {
    /// Writes the canaries and kept copies, then the lock, then the notes. Returns the paths to commit.
    pub fn save(&self) -> Result<Vec<RepoPath>> {
        let repo = self.repo;
        if [read_work(repo, NOTES_FILE)?, read_work(repo, LOCK_FILE)?] != self.on_disk {
            return Err(Error::PolicyMoved);
        }
        let mut texts = Vec::new();
        if self.on_disk[1].as_deref().and_then(|bytes| Lock::parse(bytes).ok()).as_ref() != Some(&self.rules.lock) {
            let old = String::from_utf8_lossy(self.on_disk[1].as_deref().unwrap_or_default());
            texts.push((LOCK_FILE, edit::line_endings_of(&old, &self.rules.lock.render())));
        }
        if self.on_disk[0].as_deref().unwrap_or_default() != self.rules.manifest.text.as_bytes() {
            texts.push((NOTES_FILE, self.rules.manifest.text.clone()));
        }
        let stored = self.stored.values().flat_map(|files| files.keys().cloned());
        let paths: Vec<RepoPath> = stored.chain(texts.iter().map(|(name, _)| (*name).into())).collect();
        for path in &paths {
            repo.require_no_obstacle(path)?;
        }
        for (name, text) in &texts {
            tg_policy::check_size(name, text.len() as u64)?;
            require_unfiltered(repo, &(*name).into(), text)?;
        }
        let mut written = Vec::from_iter(self.unignore(&paths)?);
        for (id, files) in &self.stored {
            for (path, (_, content)) in files {
                repo.write_work(path, content)?;
            }
            for dir in stored_dirs(id) {
                let old = repo.files_under(self.tree, &dir)?;
                let is_ours = |path: &RepoPath| {
                    matches!(path.extension(), Some("broken" | "kept"))
                        || [undo_path(id), guard_path(id)].contains(path)
                };
                for path in old.keys().filter(|path| !files.contains_key(*path) && is_ours(path)) {
                    repo.remove_work(path)?;
                }
                let is_used = !old.is_empty() || files.keys().any(|path| path.is_under(dir.as_bytes()));
                written.extend(is_used.then_some(dir));
            }
        }
        for (name, text) in texts {
            repo.write_text(&name.into(), &text)?;
            written.insert(0, name.into());
        }
        // Without this, the next commit only runs the tests again.
        let _ = self.learn();
        Ok(written)
    }

    /// Where git would ignore some of the paths, adds the lines that take them in to `.gitignore`, and returns its path.
    fn unignore(&self, paths: &[RepoPath]) -> Result<Option<RepoPath>> {
        let (repo, file) = (self.repo, RepoPath::from(".gitignore"));
        let ignored = repo.ignored(paths)?;
        let before = repo.read_work(&file)?;
        let is_editable =
            before.as_ref().is_none_or(|content| content.mode != Mode::Symlink && content.bytes.is_utf8());
        if ignored.is_empty() || !is_editable {
            return if ignored.is_empty() { Ok(None) } else { Err(Error::Ignored(ignored)) };
        }
        let lines = |path: &RepoPath| match path.components().next() {
            Some(b".tracer-guard") => "!/.tracer-guard/\n!/.tracer-guard/**\n".to_owned(),
            _ => format!("!/{path}\n"),
        };
        let hidden = ignored.iter().cloned().chain(repo.ignored(std::slice::from_ref(&file))?);
        let added = Vec::from_iter(hidden.map(|path| lines(&path)).collect::<BTreeSet<_>>()).concat();
        let old = before.as_ref().map(|content| content.bytes.to_str_lossy()).unwrap_or_default();
        let gap = if old.is_empty() {
            ""
        } else if old.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let added = edit::line_endings_of(&old, &format!("{gap}# tracer-guard's notes must be committed.\n{added}"));
        let mode = before.as_ref().map_or(Mode::File, |content| content.mode);
        repo.write_work(&file, &Content { mode, bytes: format!("{old}{added}").into() })?;
        let still = repo.ignored(paths)?;
        if still.is_empty() {
            return Ok(Some(file));
        }
        before.map_or_else(|| repo.remove_work(&file), |content| repo.write_work(&file, &content))?;
        Err(Error::Ignored(still))
    }
}

/// The gate reads the policy as git stores it, also on a server, which has no filters.
fn require_unfiltered(repo: &Repo, path: &RepoPath, text: &str) -> Result<()> {
    if repo.blob(repo.write_blob_as(path, text.as_bytes())?)?.lines().eq(text.as_bytes().lines()) {
        return Ok(());
    }
    Err(Error::Filtered(path.clone()))
}
