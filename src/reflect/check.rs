//! `reflect check`: looks at a change, with no model and in milliseconds.

use super::edit::Edit;
use super::finding::{Checked, Function, Rating, Safety, Silenced, add_unreported};
use super::rules::Rules;
use super::{guards, silence};
use crate::error::Result;
use crate::git::{Change, Entry, Mode, Oid, Repo};
use crate::parallel;
use crate::policy::RepoPath;
use crate::review::callers::is_test_file;
use crate::review::model::Kind;
use crate::review::syntax::{Language, MAX_SOURCE_BYTES};

pub use super::silence::FORM as SILENCE_FORM;

/// A file before and after. `None` for a version that is too large to read.
type Versions = (RepoPath, Option<Vec<u8>>, Option<Vec<u8>>);

/// Tests are full of attacks and of checks that come and go, and run on no one else's input.
pub fn is_checked(path: &RepoPath) -> bool {
    Language::of(path).is_some() && !is_test_file(path) && !path.is_under(b".tracer-guard")
}

fn blob(repo: &Repo, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
    match entry.filter(|entry| matches!(entry.mode, Mode::File | Mode::Executable)) {
        None => Ok(Some(Vec::new())),
        Some(entry) if repo.size(entry.id)? > MAX_SOURCE_BYTES as u64 => Ok(None),
        Some(entry) => repo.blob(entry.id).map(Some),
    }
}

/// What a file was before. One that was moved brings nothing new with it.
fn origin(change: &Change, changes: &[Change]) -> Option<Entry> {
    let gone = || changes.iter().filter(|other| other.new.is_none());
    let same_name = || gone().find(|other| other.path.name() == change.path.name());
    change.old.or_else(|| gone().find(|other| other.old == change.new).or_else(same_name)?.old)
}

/// Checks what differs between two trees: everywhere, or at and below `paths`.
pub fn trees(repo: &Repo, base: Oid, tree: Oid, paths: &[RepoPath]) -> Result<Checked> {
    let changes = repo.diff(base, tree)?;
    let wanted = |path: &RepoPath| {
        is_checked(path) && (paths.is_empty() || paths.iter().any(|dir| path.is_under(dir.as_bytes())))
    };
    let mut versions = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some() && wanted(&change.path)) {
        versions.push((change.path.clone(), blob(repo, origin(change, &changes))?, blob(repo, change.new)?));
    }
    check(repo, base, &versions)
}

/// Checks some files of the work tree. It reads no others, so the repository's size does not matter,
/// unless a new file has a finding: that file may only have been moved.
pub fn files(repo: &Repo, base: Oid, paths: &[RepoPath]) -> Result<Checked> {
    let mut versions = Vec::new();
    for path in paths.iter().filter(|path| is_checked(path)) {
        let is_small = path.under(&repo.root).metadata().is_ok_and(|meta| meta.len() <= MAX_SOURCE_BYTES as u64);
        let new = if is_small { repo.read_work(path)?.filter(|content| content.mode != Mode::Symlink) } else { None };
        if new.is_some() || path.under(&repo.root).is_file() {
            versions.push((path.clone(), blob(repo, repo.file(base, path)?)?, new.map(|content| content.bytes)));
        }
    }
    versions.retain(|(_, old, new)| old.is_none() || old != new);
    let checked = check(repo, base, &versions)?;
    let is_flagged = |path: &RepoPath| checked.findings.iter().any(|finding| finding.path == *path);
    let mut changes = None;
    let mut has_moved = false;
    for (path, old, _) in &mut versions {
        if is_flagged(path) && repo.file(base, path)?.is_none() {
            let changes = match &mut changes {
                Some(changes) => changes,
                unread => unread.insert(repo.diff(base, repo.work_tree()?)?),
            };
            let origin = changes.iter().find(|change| change.path == *path).and_then(|change| origin(change, changes));
            has_moved |= origin.is_some();
            *old = blob(repo, origin)?;
        }
    }
    if has_moved { check(repo, base, &versions) } else { Ok(checked) }
}

fn check(repo: &Repo, base: Oid, versions: &[Versions]) -> Result<Checked> {
    let mut checked = Checked {
        verdict: Rating::Safe,
        findings: Vec::new(),
        silenced: Vec::new(),
        functions: Vec::new(),
        unchecked: Vec::new(),
    };
    let mut edits = Vec::new();
    for ((path, ..), edit) in
        versions.iter().zip(parallel::map(versions, |(path, old, new)| Edit::new(path, old.as_ref()?, new.as_ref()?)))
    {
        match edit {
            Some(edit) => edits.push(edit),
            None => checked.unchecked.push(path.clone()),
        }
    }
    if edits.is_empty() {
        checked.conclude();
        return Ok(checked);
    }
    let rules = Rules::load(repo, base)?;
    for edit in &edits {
        let mut findings = rules.findings(edit);
        add_unreported(&mut findings, guards::findings(edit, &edits));
        for mut finding in findings {
            match silence::reason(edit, &finding) {
                Some(reason) if reason.is_empty() => {
                    finding.message += " The comment silences nothing until it gives a reason.";
                    checked.findings.push(finding);
                }
                Some(reason) => checked.silenced.push(Silenced { finding, reason }),
                None => checked.findings.push(finding),
            }
        }
        let changed =
            edit.new.definitions.iter().filter(|found| found.kind != Kind::Class && edit.changed.contains(&found.name));
        checked.functions.extend(changed.map(|found| Function {
            path: edit.path.clone(),
            symbol: found.name.clone(),
            lines: found.lines,
            verdict: Safety::Safe,
        }));
    }
    checked.conclude();
    Ok(checked)
}
