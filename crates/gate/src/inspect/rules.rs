//! The notes and the lock of one tree.

use std::collections::BTreeSet;

use tg_base::{files, text};
use tg_git::{Files, Mode, Oid, Repo};
use tg_policy::{LOCK_FILE, Lock, Manifest, NOTES_FILE, Note, Pins, Settings, Subject, check_size};

use crate::error::{Error, Result};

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
        let mut rules = Self::last_readable(repo, commit)?;
        rules.follow(repo, commit, repo.tree_of(commit)?)?;
        Ok(rules)
    }

    /// The policy of a tree that grew from `commit`, with its files followed there.
    pub fn of_change(repo: &Repo, commit: Option<Oid>, tree: Oid) -> Result<Self> {
        let mut rules = Self::of(repo, tree)?;
        rules.follow(repo, commit, tree)?;
        Ok(rules)
    }

    fn last_readable(repo: &Repo, commit: Option<Oid>) -> Result<Self> {
        let error = match Self::of(repo, repo.tree_of(commit)?) {
            Err(error) if is_unreadable(&error) => error,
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
        let mut rules = Self::as_written(repo)?;
        rules.follow(repo, repo.head(), repo.tree_of(repo.head())?)?;
        Ok(rules)
    }

    /// The same with no file followed, which would leave a record in the git folder.
    pub fn as_written(repo: &Repo) -> Result<Self> {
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

    pub fn note_of(&self, subject: &Subject) -> Option<&Note> {
        self.note(subject.id()?)
    }

    pub fn pins_of(&self, subject: &Subject) -> Option<&Pins> {
        self.lock.invariants.get(subject.id()?)
    }

    /// A note with its table in the lock.
    pub fn pinned(&self, id: &str) -> Option<(&Note, &Pins)> {
        self.note(id).zip(self.lock.invariants.get(id))
    }

    /// The settings, then each invariant.
    pub fn subjects(&self) -> BTreeSet<Subject> {
        self.ids().into_iter().map(|id| Subject::Invariant(id.to_owned())).chain([Subject::Settings]).collect()
    }

    pub fn settings(&self) -> &Settings {
        &self.manifest.settings
    }

    /// Its settings. Those that no pin stands behind start no trial, and name no approver.
    pub(crate) fn pinned_settings(&self) -> Settings {
        let settings = self.settings().clone();
        if self.values_are_pinned(&Subject::Settings) { settings } else { settings.without_leniency() }
    }

    /// Whether the note's values, or the settings, are those that the lock pins.
    pub fn values_are_pinned(&self, subject: &Subject) -> bool {
        match (subject, &self.lock.settings) {
            (Subject::Settings, Some(table)) => table.pin == self.settings().pin(),
            (Subject::Settings, None) => *self.settings() == Settings::default(),
            (Subject::Invariant(id), _) => {
                self.note(id).map(Note::pin).as_ref() == self.lock.invariants.get(id).map(|pins| &pins.note)
            }
        }
    }
}

/// A lock from a newer release is not damaged, and must not be passed over.
pub(crate) fn is_unreadable(error: &Error) -> bool {
    match error {
        Error::Policy(cause) => !matches!(cause, tg_policy::Error::LockTooNew { .. }),
        _ => matches!(error, Error::Misnamed { .. } | Error::NotAFile(_)),
    }
}

/// Fails for a name that is not among `known`.
pub fn require_known<'a>(
    names: impl IntoIterator<Item = &'a str>,
    known: impl Iterator<Item = &'a str> + Clone,
) -> Result<()> {
    let Some(id) = names.into_iter().find(|name| !known.clone().any(|known| known == *name)) else { return Ok(()) };
    Err(Error::UnknownInvariant { id: id.to_owned(), near: text::closest(id, known).map(str::to_owned) })
}

pub fn protected_files(repo: &Repo, tree: Oid, note: &Note) -> Result<Files> {
    let mut files = repo.files_matching(tree, &note.protects)?;
    for path in note.followed.moves.values() {
        files.extend(repo.file(tree, path)?.map(|entry| (path.clone(), entry)));
    }
    files.retain(|path, _| note.is_protected(path));
    Ok(files)
}

pub fn test_files(repo: &Repo, tree: Oid, note: &Note) -> Result<Files> {
    let mut files = repo.files_matching(tree, &note.tests)?;
    files.retain(|path, _| note.is_test(path));
    Ok(files)
}

pub(crate) fn read(repo: &Repo, tree: Oid, name: &'static str) -> Result<Option<Vec<u8>>> {
    let folder = repo.folder(tree)?;
    let Some(entry) = folder.get(name.as_bytes()) else {
        return misnamed(folder.keys(), name).map(|()| None);
    };
    if !matches!(entry.mode, Mode::File | Mode::Executable) {
        return Err(Error::NotAFile(name));
    }
    check_size(name, repo.size(entry.id)?)?;
    Ok(Some(repo.blob(entry.id)?))
}

/// One of the two policy files, from the work tree.
pub fn read_work(repo: &Repo, name: &'static str) -> Result<Option<Vec<u8>>> {
    let path = repo.root.join(name);
    let Some(meta) = files::stat(&path)? else {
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
        return Err(Error::NotAFile(name));
    }
    check_size(name, meta.len())?;
    Ok(files::read(&path)?)
}

/// Notes saved as `security_notes.md` would otherwise guard nothing, in silence.
fn misnamed<'a>(mut names: impl Iterator<Item = &'a Vec<u8>>, name: &'static str) -> Result<()> {
    match names.find(|other| other.eq_ignore_ascii_case(name.as_bytes())) {
        Some(other) => Err(Error::Misnamed { found: other.as_slice().into(), name }),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;
    use crate::samples::{repo, section};

    fn in_force() -> Result<String> {
        Ok(Rules::of_base(&repo(), repo().head())?.ids().into_iter().collect())
    }

    #[test]
    fn the_last_policy_that_can_be_read_stands() {
        in_a_repository(|| {
            commit(&[(LOCK_FILE, "damaged")]);
            assert_eq!(in_force().unwrap(), "");
            sh(&format!("git rm -q {LOCK_FILE}"));
            commit(&[(NOTES_FILE, &section("a", "x", "y", "true"))]);
            sh("git mv SECURITY_NOTES.md moved; git mv moved security_notes.md; git commit -q -m rename");
            assert_eq!(in_force().unwrap(), "a");
            commit(&[(LOCK_FILE, "version = 99")]);
            sh("git mv security_notes.md moved; git commit -q -m rename");
            assert!(matches!(in_force(), Err(Error::Policy(tg_policy::Error::LockTooNew { .. }))));
        });
    }

    #[test]
    fn where_the_search_is_cut_short_no_policy_is_assumed() {
        in_a_repository(|| {
            for step in 1..MAX_STEPS_BACK {
                commit(&[(LOCK_FILE, &format!("damaged {step}"))]);
            }
            assert!(in_force().is_ok());
            sh("git clone -q --depth 1 \"file://$PWD\" ../shallow");
            let shallow = Repo::at("../shallow".as_ref()).unwrap();
            assert!(Rules::of_base(&shallow, shallow.head()).is_err());
            commit(&[(LOCK_FILE, "damaged")]);
            assert!(in_force().is_err());
        });
    }
}
