//! Reads and writes blobs, and reads the folders of a tree.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use gix::objs::{Find, FindHeader, Kind, TreeRefIter};
use gix::odb::pack::cache::lru::MemoryCappedHashmap;
use tg_base::Context;
use tg_policy::RepoPath;

use super::{Oid, Repo, parse_oid};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
    Folder,
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
            Self::Folder => "040000",
        }
    }

    pub fn from_octal(octal: &[u8]) -> Option<Self> {
        let all = [Self::File, Self::Executable, Self::Symlink, Self::Submodule, Self::Folder];
        all.into_iter().find(|mode| mode.octal().as_bytes() == octal)
    }
}

/// Stored as git lists it: its mode and its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Entry {
    pub mode: Mode,
    pub id: Oid,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        self.mode == Mode::Folder
    }
}

impl From<Entry> for String {
    fn from(entry: Entry) -> Self {
        format!("{} {}", entry.mode.octal(), entry.id)
    }
}

impl TryFrom<String> for Entry {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        let parts = text.split_once(' ').and_then(|(mode, id)| Some((Mode::from_octal(mode.as_bytes())?, id)));
        let (mode, id) = parts.ok_or_else(|| Error::NotAnId(text.clone()))?;
        Ok(Self { mode, id: parse_oid(id.as_bytes())? })
    }
}

/// The entries of one tree object, by name.
pub type Folder = BTreeMap<Vec<u8>, Entry>;

pub(super) struct Store {
    pub(crate) dir: PathBuf,
    hash: gix::hash::Kind,
    /// Those that no thread is using.
    readers: Mutex<Vec<gix::odb::Handle>>,
    folders: Mutex<Folders>,
}

/// The folders that were read lately.
#[derive(Default)]
struct Folders {
    by_id: HashMap<Oid, Arc<Folder>>,
    entries: usize,
}

impl Folders {
    /// About 20 MB, however large the repository or long the push.
    const MAX_ENTRIES: usize = 150_000;

    fn insert(&mut self, id: Oid, folder: Arc<Folder>) {
        if self.entries > Self::MAX_ENTRIES {
            *self = Self::default();
        }
        self.entries += folder.len();
        self.by_id.insert(id, folder);
    }
}

impl Store {
    pub(super) fn new(dir: PathBuf, hash: gix::hash::Kind) -> Self {
        Self { dir, hash, readers: Mutex::default(), folders: Mutex::default() }
    }

    /// Each thread gets a reader of its own, so that they unpack at once.
    fn read<T>(&self, work: impl FnOnce(&gix::odb::Handle) -> Option<T>) -> Option<T> {
        // Neighbouring files are often stored as changes to one another, so the last few are kept unpacked.
        const CACHE_BYTES: usize = 2 << 20;
        let open = || {
            let odb = gix::odb::at(&self.dir, self.hash).ok()?;
            Some(odb.with_pack_cache(|| Box::new(MemoryCappedHashmap::new(CACHE_BYTES))))
        };
        let idle = self.readers.lock().ok()?.pop();
        let reader = idle.or_else(open)?;
        let answer = work(&reader);
        self.readers.lock().ok()?.push(reader);
        answer
    }

    pub(crate) fn has(&self, id: Oid) -> bool {
        self.read(|odb| odb.try_header(&id).ok()?).is_some()
    }

    fn folders(&self) -> MutexGuard<'_, Folders> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Repo {
    fn read<T>(&self, work: impl Fn(&gix::odb::Handle) -> Option<T>) -> Option<T> {
        self.objects.read(&work).or_else(|| self.aside.get()?.store.read(&work))
    }

    /// Whatever gix cannot read, git is asked for: it can fetch in a partial clone, for one.
    fn object(&self, id: Oid, kind: Kind) -> Result<Vec<u8>> {
        let find = |odb: &gix::odb::Handle| {
            let mut buffer = Vec::new();
            odb.try_find(&id, &mut buffer).ok()?.filter(|found| found.kind == kind).map(|found| found.data.to_vec())
        };
        let found = self.read(find).or_else(|| self.look_aside().then(|| self.read(find))?);
        found.map_or_else(|| self.git(["cat-file", &kind.to_string(), &id.to_string()]).bytes(), Ok)
    }

    pub fn blob(&self, id: Oid) -> Result<Vec<u8>> {
        self.object(id, Kind::Blob)
    }

    pub(super) fn has_tree(&self, id: Oid) -> bool {
        self.objects.read(|odb| odb.try_header(&id).ok()?).is_some_and(|header| header.kind == Kind::Tree)
    }

    /// An object's size, without reading it.
    pub fn size(&self, id: Oid) -> Result<u64> {
        if let Some(header) = self.read(|odb| odb.try_header(&id).ok()?) {
            return Ok(header.size);
        }
        Ok(self.git(["cat-file", "-s", &id.to_string()]).text()?.parse().cannot("read an object's size")?)
    }

    /// A blob as a checkout would write it at `path`, after line-ending conversion and filters.
    pub fn checkout_bytes(&self, path: &RepoPath, entry: Entry) -> Result<Vec<u8>> {
        if entry.mode == Mode::Symlink {
            return self.blob(entry.id);
        }
        self.git(["cat-file", "--filters", "--path"]).arg(path.to_path()).arg(entry.id.to_string()).bytes()
    }

    /// Stores exactly these bytes.
    pub fn write_blob(&self, bytes: &[u8]) -> Result<Oid> {
        self.git(["-c", "core.fsync=loose-object", "hash-object", "-w", "--no-filters", "--stdin"]).input(bytes).oid()
    }

    /// Whether `id` names exactly these bytes.
    pub fn is_blob_of(&self, id: Oid, bytes: &[u8]) -> bool {
        gix::objs::compute_hash(self.hash, Kind::Blob, bytes).is_ok_and(|found| found == id)
    }

    /// Stores bytes as `git add` would if they were in a file at `path`.
    pub fn write_blob_as(&self, path: &RepoPath, bytes: &[u8]) -> Result<Oid> {
        let git = self.git(["-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", "--path"]);
        git.arg(path.to_path()).input(bytes).oid()
    }

    pub fn empty_tree(&self) -> Oid {
        Oid::empty_tree(self.hash)
    }

    /// The tree of a commit; the empty tree for none.
    pub fn tree_of(&self, commit: Option<Oid>) -> Result<Oid> {
        let Some(commit) = commit else { return Ok(self.empty_tree()) };
        let data = self.object(commit, Kind::Commit)?;
        let line = data.lines().next().and_then(|line| line.strip_prefix(b"tree "));
        parse_oid(line.ok_or_else(|| Error::BadObject { kind: "commit", id: commit, fault: "is damaged".into() })?)
    }

    pub fn folder(&self, tree: Oid) -> Result<Arc<Folder>> {
        if let Some(folder) = self.objects.folders().by_id.get(&tree) {
            return Ok(Arc::clone(folder));
        }
        let data = if tree == self.empty_tree() { Vec::new() } else { self.object(tree, Kind::Tree)? };
        let (mut entries, bad) = (Vec::new(), |fault| Error::BadObject { kind: "tree", id: tree, fault });
        for entry in TreeRefIter::from_bytes(&data, self.hash) {
            let entry = entry.cannot("read a tree")?;
            let name: &[u8] = entry.filename;
            // git refuses to check these out, and so do we: they would lead out of a snapshot.
            if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') || name.eq_ignore_ascii_case(b".git") {
                return Err(bad(format!("holds the forbidden name `{}`", name.as_bstr())));
            }
            let mode = match entry.mode.kind() {
                gix::objs::tree::EntryKind::Tree => Mode::Folder,
                gix::objs::tree::EntryKind::Blob => Mode::File,
                gix::objs::tree::EntryKind::BlobExecutable => Mode::Executable,
                gix::objs::tree::EntryKind::Link => Mode::Symlink,
                gix::objs::tree::EntryKind::Commit => Mode::Submodule,
            };
            entries.push((name.to_vec(), Entry { mode, id: entry.oid.to_owned() }));
        }
        let listed = entries.len();
        let folder = Arc::new(Folder::from_iter(entries));
        if folder.len() < listed {
            return Err(bad("holds one name twice".into()));
        }
        self.objects.folders().insert(tree, Arc::clone(&folder));
        Ok(folder)
    }
}
