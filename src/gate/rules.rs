//! The notes and the lock of one tree.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::git::{Entry, Files, Mode, Oid, Repo};
use crate::policy::lock::Lock;
use crate::policy::manifest::Manifest;
use crate::policy::{LOCK_FILE, NOTES_FILE, Note, RepoPath, SETTINGS_ID, Settings, check_size};
use crate::text;

/// How far back to look for a policy that can be read.
const MAX_STEPS_BACK: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub manifest: Manifest,
    pub lock: Lock,
}

impl Rules {
    pub fn of(repo: &Repo, tree: Oid) -> Result<Self> {
        let manifest = read(repo, tree, NOTES_FILE)?.map(|bytes| Manifest::parse(&bytes)).transpose()?;
        Ok(Self { manifest: manifest.unwrap_or_default(), lock: Self::lock_of(repo, tree)? })
    }

    pub fn lock_of(repo: &Repo, tree: Oid) -> Result<Lock> {
        Ok(read(repo, tree, LOCK_FILE)?.map(|bytes| Lock::parse(&bytes)).transpose()?.unwrap_or_default())
    }

    /// The policy that a commit hands on. If its own cannot be read, the last one before it stands:
    /// otherwise one broken commit would either switch the gate off or refuse its own repair.
    pub fn of_base(repo: &Repo, commit: Option<Oid>) -> Result<Self> {
        let error = match Self::of(repo, repo.tree_of(commit)?) {
            Err(error) if error.exit == crate::error::Exit::Usage && !Lock::is_too_new(&error) => error,
            result => return result,
        };
        let Some(commit) = commit else { return Err(error) };
        let earlier = repo.commits_to(commit, &[NOTES_FILE.into(), LOCK_FILE.into()], MAX_STEPS_BACK)?;
        for commit in &earlier {
            if let Ok(rules) = Self::of(repo, repo.tree_of(Some(*commit))?) {
                return Ok(rules);
            }
        }
        if earlier.len() < MAX_STEPS_BACK && !repo.is_shallow() { Ok(Self::default()) } else { Err(error) }
    }

    /// The policy as the work tree's files have it.
    pub fn of_work_tree(repo: &Repo) -> Result<Self> {
        let manifest = read_work(repo, NOTES_FILE)?.map(|bytes| Manifest::parse(&bytes)).transpose()?;
        let lock = read_work(repo, LOCK_FILE)?.map(|bytes| Lock::parse(&bytes)).transpose()?;
        Ok(Self { manifest: manifest.unwrap_or_default(), lock: lock.unwrap_or_default() })
    }

    /// The id of each note and of each table in the lock, without the settings.
    pub fn ids(&self) -> BTreeSet<&str> {
        self.manifest.notes.keys().chain(self.lock.invariants.keys()).map(String::as_str).collect()
    }

    pub fn note(&self, id: &str) -> Option<&Note> {
        self.manifest.notes.get(id)
    }

    pub fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    /// Whether the note's values, or the settings, are those that the lock pins.
    pub fn values_are_pinned(&self, id: &str) -> bool {
        if id == SETTINGS_ID {
            return match &self.lock.settings {
                Some(table) => table.pin == self.settings().pin(),
                None => *self.settings() == Settings::default(),
            };
        }
        self.note(id).map(Note::pin).as_ref() == self.lock.invariants.get(id).map(|pins| &pins.note)
    }
}

/// Fails for an id that is not among `known`.
pub fn require_known(ids: &[String], known: &BTreeSet<&str>) -> Result<()> {
    let Some(unknown) = ids.iter().find(|id| !known.contains(id.as_str())) else { return Ok(()) };
    let hint = match text::closest(unknown, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`tracer-guard status` lists the invariants".into(),
    };
    Err(Error::usage(format!("there is no invariant `{unknown}`")).hint(hint))
}

pub fn protected_files(repo: &Repo, tree: Oid, note: &Note) -> Result<Files> {
    let mut files = repo.files_matching(tree, &note.protects)?;
    files.retain(|path, _| note.is_protected(path));
    Ok(files)
}

pub fn test_files(repo: &Repo, tree: Oid, note: &Note) -> Result<Files> {
    let mut files = repo.files_matching(tree, &note.tests)?;
    files.retain(|path, _| note.is_test(path));
    Ok(files)
}

/// A file's mode and the SHA-256 of its bytes as git stores them.
pub fn file_pin(repo: &Repo, entry: Entry) -> Result<String> {
    let bytes = if entry.mode == Mode::Submodule { entry.id.to_string().into_bytes() } else { repo.blob(entry.id)? };
    Ok(format!("{} {}", entry.mode.octal(), crate::policy::sha256(bytes)))
}

fn read(repo: &Repo, tree: Oid, name: &str) -> Result<Option<Vec<u8>>> {
    let folder = repo.folder(tree)?;
    let Some(entry) = folder.get(name.as_bytes()) else {
        return misnamed(folder.keys(), name).map(|()| None);
    };
    if !matches!(entry.mode, Mode::File | Mode::Executable) {
        return Err(not_a_file(name));
    }
    check_size(name, repo.size(entry.id)?)?;
    repo.blob(entry.id).map(Some)
}

/// One of the two policy files, from the work tree.
pub fn read_work(repo: &Repo, name: &str) -> Result<Option<Vec<u8>>> {
    let path = repo.root.join(name);
    let Some(meta) = crate::files::stat(&path)? else {
        let names: Vec<_> = repo
            .root
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().into_encoded_bytes())
            .collect();
        return misnamed(names.iter(), name).map(|()| None);
    };
    if !meta.is_file() {
        return Err(not_a_file(name));
    }
    check_size(name, meta.len())?;
    crate::files::read(&path)
}

/// Notes saved as `security_notes.md` would otherwise guard nothing, in silence.
fn misnamed<'a>(mut names: impl Iterator<Item = &'a Vec<u8>>, name: &str) -> Result<()> {
    match names.find(|other| other.eq_ignore_ascii_case(name.as_bytes())) {
        Some(other) => {
            let other = RepoPath::from(other.as_slice());
            Err(Error::usage(format!("{other} must be named {name}, in exactly that letter case"))
                .hint(format!("rename it: git mv {other} {name}")))
        }
        None => Ok(()),
    }
}

fn not_a_file(name: &str) -> Error {
    Error::usage(format!("{name} is a link or a folder"))
        .hint("make it a regular file; a link could be pointed at other rules")
}
