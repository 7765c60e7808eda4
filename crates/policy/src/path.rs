//! A path inside a repository, as git stores it: bytes, with `/` between folders.

use std::fmt;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The empty path is the repository's root.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is(&self, text: &str) -> bool {
        self.0 == text.as_bytes()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is `dir` or lies inside it.
    pub fn is_under(&self, dir: &[u8]) -> bool {
        dir.is_empty() || self.0.strip_prefix(dir).is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
    }

    #[must_use]
    pub fn join(&self, name: &[u8]) -> Self {
        if self.is_root() { Self(name.to_vec()) } else { Self([&self.0, b"/".as_slice(), name].concat()) }
    }

    #[must_use]
    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once_str("/").map_or(Vec::new(), |(dir, _)| dir.to_vec()))
    }

    /// The folders above this path, outermost first, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + '_ {
        self.0.find_iter("/").map(|end| Self(self.0[..end].to_vec()))
    }

    pub fn name(&self) -> &[u8] {
        self.0.rsplit_once_str("/").map_or(&self.0, |(_, name)| name)
    }

    pub fn extension(&self) -> Option<&str> {
        self.name().rsplit_once_str(".").filter(|(stem, _)| !stem.is_empty())?.1.to_str().ok()
    }

    pub fn components(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split_str("/").filter(|part| !part.is_empty())
    }

    /// The way from this folder to `path`; empty if they are the same.
    pub fn route_to(&self, path: &Self) -> String {
        let shared = self.components().zip(path.components()).take_while(|(ours, theirs)| ours == theirs).count();
        let up = self.components().skip(shared).map(|_| "..".into());
        up.chain(path.components().skip(shared).map(String::from_utf8_lossy)).collect::<Vec<_>>().join("/")
    }

    /// Where a relative path leads from this folder.
    #[must_use]
    pub fn resolve(&self, way: &str) -> Self {
        way.split('/').fold(self.clone(), |path, name| match name {
            "" | "." => path,
            ".." => path.parent(),
            name => path.join(name.as_bytes()),
        })
    }

    /// The name that a case-insensitive file system sees.
    pub fn folded(&self) -> Vec<u8> {
        self.0.to_lowercase()
    }

    pub fn to_path(&self) -> PathBuf {
        self.0.to_path_lossy().into_owned()
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(self.0.to_path_lossy())
    }

    /// A glob for exactly this path.
    pub fn as_glob(&self) -> String {
        self.spelled(|text| globset::escape(text).replace('\\', "\\\\"))
    }

    /// A byte that is not UTF-8 cannot be written in the notes, so a `?` stands for it.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        self.0.utf8_chunks().map(|chunk| spell(chunk.valid()) + &"?".repeat(chunk.invalid().len())).collect()
    }

    /// The path's own text, unescaped, for a glob or a shell word.
    pub fn lossy(&self) -> String {
        self.0.to_str_lossy().into_owned()
    }
}

impl From<&[u8]> for RepoPath {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        Self(text.as_bytes().to_vec())
    }
}

/// Reversible: a backslash, a control character or a byte that is not UTF-8 is escaped.
impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.to_str() {
            Ok(text) if !text.contains(|c: char| c == '\\' || c.is_ascii_control()) => f.write_str(text),
            _ => self.0.escape_bytes().fmt(f),
        }
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for RepoPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for RepoPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = Self(Vec::unescape_bytes(String::deserialize(deserializer)?));
        let stays_inside = |part: &[u8]| !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git");
        if path.0.split_str("/").all(stays_inside) && !path.0.contains(&0) {
            Ok(path)
        } else {
            Err(serde::de::Error::custom(format!("`{path}` is not a path inside the repository")))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_survive_the_lock() {
        for name in [b"a b/caf\xc3\xa9.py".as_slice(), b"a\nb", b"a\\nb", b"\xff\xfe", b"a\\x41"] {
            let path = RepoPath::from(name);
            let stored = serde_json::to_string(&path).unwrap();
            assert_eq!(serde_json::from_str::<RepoPath>(&stored).unwrap(), path);
        }
    }

    #[test]
    fn a_stored_path_cannot_leave_the_repository() {
        for name in ["../x", "/etc/x", "a/../../x", ".GIT/config", ""] {
            assert!(serde_json::from_value::<RepoPath>(name.into()).is_err(), "{name}");
        }
    }
}
