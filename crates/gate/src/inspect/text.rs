//! The text of a file in a tree, however git stores it.

use bstr::ByteSlice;
use tg_git::{Entry, Mode, Oid, Repo, Resolved};
use tg_policy::RepoPath;

pub use crate::error::MAX_TEXT_BYTES;
use crate::error::{Error, Result, Unread};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// The file that `path` leads to in `tree`, through any links. `None` if there is none.
pub fn file_behind(repo: &Repo, tree: Oid, path: &RepoPath) -> Result<Option<Entry>> {
    match repo.resolve_links(tree, path)? {
        Resolved::File(_, entry) => Ok(Some(entry)),
        Resolved::NoFile => Ok(None),
        Resolved::Elsewhere => Err(Error::Unread(path.clone(), Unread::Elsewhere)),
    }
}

/// The text that a program finds there. What cannot be read is an error, and never empty.
///
/// In UTF-8 if the file is in UTF-16, and with `\n` if its lines end in `\r` alone.
pub fn read(repo: &Repo, path: &RepoPath, entry: Entry) -> Result<Vec<u8>> {
    let unread = |why| Err(Error::Unread(path.clone(), why));
    if entry.mode == Mode::Submodule {
        return unread(Unread::Elsewhere);
    }
    if repo.size(entry.id)? > MAX_TEXT_BYTES {
        return unread(Unread::TooLarge);
    }
    let mut bytes = repo.blob(entry.id)?;
    if bytes.starts_with(LFS_POINTER) {
        bytes = match repo.checkout_bytes(path, entry) {
            Ok(bytes) if bytes.len() as u64 > MAX_TEXT_BYTES => return unread(Unread::TooLarge),
            Ok(bytes) if !bytes.starts_with(LFS_POINTER) => bytes,
            _ => return unread(Unread::NotFetched),
        };
    }
    let from_utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).into_bytes()
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => bytes,
    };
    Ok(if text.contains(&b'\n') { text } else { text.replace("\r", "\n") })
}

/// The blob as git stores it, with what is not UTF-8 replaced. A submodule's text is empty.
pub fn text_of(repo: &Repo, entry: Entry) -> Result<String> {
    Ok(if entry.mode == Mode::Submodule { String::new() } else { repo.blob(entry.id)?.to_str_lossy().into_owned() })
}
