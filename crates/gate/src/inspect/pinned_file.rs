//! A file's pin, and the bytes that it stands for. A file whose line endings were converted still matches its pin.

use tg_git::{Entry, Files, Mode, Oid, Repo};
use tg_policy::line_endings::{is_text, patch_for_crlf, to_crlf, to_lf};
use tg_policy::{Note, Pins, RepoPath, kept_path, sha256};

use crate::error::Result;

/// How many versions of a file are searched for the pinned one.
const MAX_VERSIONS: usize = 100;

fn stored_bytes(repo: &Repo, entry: Entry) -> Result<Vec<u8>> {
    Ok(if entry.mode == Mode::Submodule { entry.id.to_string().into_bytes() } else { repo.blob(entry.id)? })
}

/// A file's mode and the SHA-256 of its bytes as git stores them.
pub fn file_pin(repo: &Repo, entry: Entry) -> Result<String> {
    Ok(format!("{} {}", entry.mode.octal(), sha256(stored_bytes(repo, entry)?)))
}

/// The bytes that were pinned. `None` if the file differs from them in more than its line endings.
pub fn pinned_bytes(repo: &Repo, path: &RepoPath, entry: Entry, pin: &str) -> Result<Option<Vec<u8>>> {
    let is_pinned = |bytes: &Vec<u8>| pin.split(' ').nth(1) == Some(&sha256(bytes));
    let bytes = stored_bytes(repo, entry)?;
    if is_pinned(&bytes) {
        return Ok(Some(bytes));
    }
    if !matches!(entry.mode, Mode::File | Mode::Executable) || !is_text(&bytes) {
        return Ok(None);
    }
    if let Some(found) = [to_lf(&bytes), to_crlf(&bytes), patch_for_crlf(&bytes)].into_iter().find(is_pinned) {
        return Ok(Some(found));
    }
    // Only history can tell which lines of a file with both endings had which.
    for commit in repo.commits_anywhere(path, MAX_VERSIONS)? {
        let earlier = repo.file(repo.tree_of(Some(commit))?, path)?.map(|entry| stored_bytes(repo, entry));
        if let Some(earlier) = earlier.transpose()?.filter(is_pinned) {
            return Ok((to_lf(&earlier) == to_lf(&bytes)).then_some(earlier));
        }
    }
    Ok(None)
}

/// The tree's file at `path`, if it matches its pin.
pub fn intact_file(repo: &Repo, tree: Oid, path: &RepoPath, pin: &str) -> Result<Option<Entry>> {
    let Some(entry) = repo.file(tree, path)?.filter(|entry| pin.starts_with(entry.mode.octal())) else {
        return Ok(None);
    };
    Ok(pinned_bytes(repo, path, entry, pin)?.map(|_| entry))
}

/// The stored copies, each under the path at which it is laid. Cases that lie among protected code move with it.
pub fn kept_copies(repo: &Repo, id: &str, (note, pins): (&Note, &Pins), tree: Oid) -> Result<Files> {
    let mut copies = Files::new();
    for path in pins.kept.keys() {
        copies.extend(repo.file(tree, &kept_path(id, path))?.map(|copy| (note.followed.place(path).clone(), copy)));
    }
    Ok(copies)
}
