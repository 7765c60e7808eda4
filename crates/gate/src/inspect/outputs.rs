//! Finds the expected outputs of test files in a tree.

use tg_git::{Entry, Files, Mode, Oid, Repo};
use tg_policy::outputs::{belongs_to, may_hold_outputs, named_in, names_its_test};
use tg_policy::{RepoPath, is_expected_output, is_policy_file};

use crate::error::Result;
use crate::inspect::text::text_of;

/// The outputs to keep a copy of with these tests, wherever they lie. Those that are among the `tests` are pinned already.
pub fn to_keep(repo: &Repo, tree: Oid, tests: &Files) -> Result<Files> {
    let mut files = repo.files_under(tree, &RepoPath::default())?;
    files.retain(|path, entry| !is_policy_file(path) && !tests.contains_key(path) && entry.mode == Mode::File);
    let outputs: Vec<&RepoPath> = files.keys().filter(|path| is_expected_output(path)).collect();
    let mut kept = Files::new();
    for (test, entry) in tests.iter().filter(|(path, _)| !is_expected_output(path)) {
        let source = text_of(repo, *entry)?;
        let named = named_in(test, &source);
        let own = outputs.iter().copied().filter(|path| belongs_to(path, test, &source)).chain(&named);
        kept.extend(own.filter_map(|path| Some((path.clone(), *files.get(path)?))));
    }
    Ok(kept)
}

/// The outputs around a test file that may be its own: those that are named after it, and all golden files.
pub fn around(repo: &Repo, tree: Oid, test: &RepoPath, entry: Entry) -> Result<Files> {
    let mut outputs = Files::new();
    for dir in test.ancestors().chain([RepoPath::default()]) {
        let Some(folder) = repo.entry(tree, &dir)?.filter(Entry::is_folder) else { continue };
        let is_its_own = dir == test.parent();
        for (name, entry) in repo.folder(folder.id)?.iter() {
            if entry.is_folder() && (name == b"tap-snapshots" || (is_its_own && may_hold_outputs(name))) {
                outputs.extend(repo.files_under(tree, &dir.join(name))?);
            } else if is_its_own && !entry.is_folder() && is_expected_output(&dir.join(name)) {
                outputs.insert(dir.join(name), *entry);
            }
        }
    }
    let source = if outputs.is_empty() { String::new() } else { text_of(repo, entry)? };
    outputs.retain(|path, _| is_expected_output(path) && (!names_its_test(path) || belongs_to(path, test, &source)));
    Ok(outputs)
}

/// Where a runner looks for this output once its test file has another path. `None` if that is where it was.
pub fn moved_with(output: &RepoPath, old: &RepoPath, new: &RepoPath) -> Option<RepoPath> {
    let stem = |test: &RepoPath| RepoPath::from(test.name()).lossy().rsplit_once('.').map(|(stem, _)| stem.to_owned());
    let below = output.lossy().strip_prefix(&old.parent().lossy())?.trim_start_matches('/').to_owned();
    let moved = new.parent().join(below.replacen(&stem(old)?, &stem(new)?, 1).as_bytes());
    (moved != *output).then_some(moved)
}
