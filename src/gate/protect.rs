//! Turns a fix and its test into a pinned note.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::pinning::{Draft, Pinned, needs_approval};
use super::rules::test_files;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::policy::manifest::Manifest;
use crate::policy::{Globs, Note, RepoPath, SETTINGS_ID, edit, is_policy_file, validate_id};
use crate::run::presets;
use crate::text::list;

/// Folders that usually hold the tests of many things.
const SHARED_FOLDERS: &[&str] = &["", "test", "tests", "__tests__", "spec", "src", "security_tests"];

/// The globs are as typed: relative to the current folder.
#[derive(Debug, Default)]
pub struct Request {
    pub id: String,
    pub files: Vec<OsString>,
    pub tests: Vec<OsString>,
    pub watch: Vec<OsString>,
    pub invariant: String,
    pub reason: String,
    pub run: Option<String>,
    pub broken_at: Option<String>,
    pub timeout: Option<u32>,
    pub cwe: Option<String>,
}

pub fn protect(repo: &Repo, request: &Request) -> Result<(Note, Pinned)> {
    let id = request.id.as_str();
    validate_id(id).map_err(|problem| Error::usage(problem).hint("choose another id"))?;
    let (protects, tests) = (globs(repo, &request.files)?, globs(repo, &request.tests)?);
    let mut draft = Draft::open(repo)?;
    if draft.is_committed(id) {
        return Err(needs_approval(id));
    }
    draft.require_files(id, "--files", &protects)?;
    draft.require_files(id, "--tests", &tests)?;
    let matching = |globs| -> Result<Vec<RepoPath>> {
        Ok(repo.files_matching(draft.tree, globs)?.into_keys().filter(|path| !is_policy_file(path)).collect())
    };
    let watch =
        if request.watch.is_empty() { folders_of(&matching(&protects)?)? } else { globs(repo, &request.watch)? };
    let run = match &request.run {
        Some(command) => command.clone(),
        None => presets::command(repo, draft.tree, &matching(&tests)?)?,
    };
    for (flag, text) in [("--invariant", &request.invariant), ("--reason", &request.reason), ("--run", &run)] {
        if text.trim().is_empty() {
            return Err(
                Error::usage(format!("{flag} is empty")).hint("whoever is refused will read it; say it in a sentence")
            );
        }
    }
    let note = Note {
        invariant: request.invariant.clone(),
        reason: request.reason.clone(),
        protects,
        watch,
        tests,
        run,
        inputs: Globs::default(),
        timeout: request.timeout.and_then(std::num::NonZeroU32::new),
        cwe: request.cwe.as_deref().map(crate::policy::cwe_id).transpose().map_err(Error::usage)?,
    };
    if let Some(other) = draft.rules.ids().into_iter().find(|other| *other != id && other.eq_ignore_ascii_case(id)) {
        return Err(
            Error::usage(format!("`{id}` differs from `{other}` only in letter case")).hint("choose another id")
        );
    }
    draft.rules.manifest = Manifest::parse(edit::with_note(&draft.rules.manifest, id, &note).as_bytes())?;
    let Some(note) = draft.rules.note(id).cloned() else {
        return Err(Error::usage(
            "SECURITY_NOTES.md ends inside a code block or a comment, which would hide the new note",
        )
        .hint("close it"));
    };
    if !draft.is_committed(SETTINGS_ID) {
        draft.pin(SETTINGS_ID, None)?;
    }
    // An earlier try under this id may have stored other files.
    draft.rules.lock.invariants.remove(id);
    let proofs = draft.pin(id, request.broken_at.as_deref())?.into_iter().collect();
    let warnings = warnings(&draft, id)?;
    Ok((note, Pinned { proofs, written: draft.save()?, warnings, unapproved: Vec::new() }))
}

/// The globs that a user typed, made relative to the root.
pub fn globs(repo: &Repo, typed: &[OsString]) -> Result<Globs> {
    let mut globs = Vec::new();
    for glob in typed {
        if glob.to_string_lossy().trim().is_empty() {
            return Err(Error::usage("a path is empty").hint("name a file, a folder or a glob"));
        }
        let path = repo.argument_path(glob.as_ref())?;
        let full = path.under(&repo.root);
        globs.push(match full.symlink_metadata() {
            Ok(meta) if meta.is_dir() => format!("./{}/**", literal(&path)),
            Ok(_) => literal(&path),
            Err(_) => spelled(&path, str::to_owned),
        });
    }
    Globs::new(globs).map_err(|problem| Error::usage(problem).hint("quote a glob, and write it with `/`"))
}

/// A glob for exactly this path.
fn literal(path: &RepoPath) -> String {
    spelled(path, |text| globset::escape(text).replace('\\', "\\\\"))
}

/// A byte that is not UTF-8 cannot be written in the notes, so a `?` stands for it.
fn spelled(path: &RepoPath, spell: impl Fn(&str) -> String) -> String {
    path.as_bytes().utf8_chunks().map(|chunk| spell(chunk.valid()) + &"?".repeat(chunk.invalid().len())).collect()
}

/// A helper beside a protected file can undo the fix as well as an edit to that file. The root is
/// everything, so there only the files of the same kind are watched.
fn folders_of(files: &[RepoPath]) -> Result<Globs> {
    let folders: BTreeSet<RepoPath> = files.iter().map(RepoPath::parent).filter(|dir| !dir.is_root()).collect();
    let outermost = folders.iter().filter(|dir| !dir.ancestors().any(|above| folders.contains(&above)));
    let kinds = files.iter().filter(|path| path.parent().is_root()).filter_map(RepoPath::extension);
    let globs = outermost
        .map(|dir| format!("{}/**", literal(dir)))
        .chain(kinds.map(|kind| format!("*.{}", literal(&kind.into()))));
    Globs::new(globs).map_err(Error::usage)
}

/// What will make a new note refuse changes that have nothing to do with it.
pub(super) fn warnings(draft: &Draft<'_>, id: &str) -> Result<Vec<String>> {
    let Some(note) = draft.rules.note(id) else { return Ok(Vec::new()) };
    let files = test_files(draft.repo, draft.tree, note)?;
    let mut warnings = Vec::new();
    for glob in note.tests.patterns().iter().filter(|glob| !files.contains_key(&glob.text().into())) {
        let theirs = |(other, pins): (&String, &crate::policy::lock::Pins)| {
            other != id && pins.tests.keys().any(|path| glob.matches(path))
        };
        if SHARED_FOLDERS.iter().any(|name| glob.root().name() == name.as_bytes())
            || draft.rules.lock.invariants.iter().any(theirs)
        {
            warnings.push(format!(
                "`{}` takes in a shared folder: every file that is added or edited there will need approval. Name the boundary tests one by one, or give them a folder of their own",
                glob.text()
            ));
        }
    }
    for (other, theirs) in draft.rules.manifest.notes.iter().filter(|(other, _)| *other != id) {
        let pinned = |path: &&RepoPath| {
            draft.rules.lock.invariants.get(other).is_some_and(|pins| pins.tests.contains_key(*path))
        };
        if let Some(path) = files.keys().filter(|path| !pinned(path)).find(|path| theirs.is_test(path)) {
            warnings.push(format!(
                "{path} also matches the `tests` of {other}, so adding it needs approval; move it elsewhere"
            ));
        }
    }
    let compiled: Vec<&RepoPath> = files.keys().filter(|path| path.extension() == Some("pyc")).collect();
    if !compiled.is_empty() {
        warnings.push(format!(
            "{} is pinned, but Python rewrites it; add __pycache__/ to .gitignore and run this again",
            list(compiled)
        ));
    }
    Ok(warnings)
}
