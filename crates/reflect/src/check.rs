//! `reflect check`: looks at a change, with no model and in milliseconds.

use bstr::ByteSlice;
use tg_base::parallel;
use tg_git::{Entry, EntryChange, Mode, Oid, Repo, Resolved};
use tg_history::written::Written;
use tg_lang::{ChangedFile, MAX_SOURCE_BYTES, SymbolKind, contents};
use tg_policy::RepoPath;
use tg_review::{Planner, Warning};

use super::finding::{Flaw, Function, Rating, Safety, SelfCheck, Silenced, TouchedFix, is_checked};
use super::rules::RuleSet;
use super::silence;
use crate::error::Result;

/// A file before and after. `None` for a version that cannot be read.
type Versions = (RepoPath, Option<Vec<u8>>, Option<Vec<u8>>);

/// A link or a submodule counts as an empty file.
fn blob(repo: &Repo, entry: Option<Entry>) -> Result<Option<Vec<u8>>> {
    Ok(contents(repo, entry.filter(|entry| matches!(entry.mode, Mode::File | Mode::Executable)))?)
}

/// What a file was before. One that was moved brings nothing new with it.
fn origin(change: &EntryChange, changes: &[EntryChange]) -> Option<Entry> {
    let gone = || changes.iter().filter(|other| other.new.is_none());
    let same_name = || gone().find(|other| other.path.name() == change.path.name());
    change.old.or_else(|| gone().find(|other| other.old == change.new).or_else(same_name)?.old)
}

/// Checks what differs between two trees: everywhere, or at and below `paths`.
pub fn check_trees(repo: &Repo, base: Oid, tree: Oid, paths: &[RepoPath]) -> Result<SelfCheck> {
    let changes = repo.diff(base, tree)?;
    let wanted = |path: &RepoPath| {
        is_checked(path) && (paths.is_empty() || paths.iter().any(|dir| path.is_under(dir.as_bytes())))
    };
    let mut versions = Vec::new();
    for change in changes.iter().filter(|change| change.new.is_some() && wanted(&change.path)) {
        // A link to a source file is checked under that file's own name. Any other may hide code.
        let is_in_sight = change.new.is_some_and(|entry| entry.mode != Mode::Symlink)
            || matches!(repo.resolve_links(tree, &change.path)?, Resolved::File(target, _) if is_checked(&target));
        let new = if is_in_sight { blob(repo, change.new)? } else { None };
        versions.push((change.path.clone(), blob(repo, origin(change, &changes))?, new));
    }
    versions.extend(repo.unread_in(tree).into_iter().filter(wanted).map(|path| (path, None, None)));
    check(repo, base, &versions)
}

/// Checks some files of the work tree. It reads no others, so the repository's size does not matter,
/// unless a new file has a finding: that file may only have been moved.
pub fn check_files(repo: &Repo, base: Oid, paths: &[RepoPath]) -> Result<SelfCheck> {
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

/// Adds the findings to a review's plan, as a scanner's are. A failure is left there as an open question.
pub fn annotate(repo: &Repo, planner: &mut Planner<'_>) {
    let [base, tree] = planner.trees;
    match check_trees(repo, base, tree, &[]) {
        Ok(checked) => {
            for Flaw { path, line, symbol, cwe, rule, message } in checked.findings {
                let message = format!("{cwe}: {message}");
                planner.warn(&path, &symbol, Warning { tool: "tracer-guard".into(), rule, line, message });
            }
        }
        Err(error) => planner.open_questions.push(format!("the self-check did not run: {error}")),
    }
}

fn check(repo: &Repo, base: Oid, versions: &[Versions]) -> Result<SelfCheck> {
    let mut checked = SelfCheck {
        verdict: Rating::Safe,
        findings: Vec::new(),
        silenced: Vec::new(),
        past_fixes: Vec::new(),
        functions: Vec::new(),
        unchecked: Vec::new(),
    };
    let mut edits = Vec::new();
    for ((path, ..), edit) in versions
        .iter()
        .zip(parallel::map(versions, |(path, old, new)| ChangedFile::new(path, old.as_ref()?, new.as_ref()?)))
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
    let rules = RuleSet::load(repo, base)?;
    for edit in &edits {
        for mut finding in rules.findings(edit, &edits) {
            match silence::reason(edit, &finding) {
                Some(reason) if reason.is_empty() => {
                    finding.message += " The comment silences nothing until it gives a reason.";
                    checked.findings.push(finding);
                }
                Some(reason) => checked.silenced.push(Silenced { finding, reason }),
                None => checked.findings.push(finding),
            }
        }
        let changed = edit
            .new
            .definitions()
            .iter()
            .filter(|found| found.kind != SymbolKind::Class && edit.changed.contains(&found.name));
        checked.functions.extend(changed.map(|found| Function {
            path: edit.path.clone(),
            symbol: found.name.clone(),
            lines: found.lines,
            verdict: Safety::Safe,
        }));
    }
    checked.past_fixes = past_fixes(repo, &edits);
    checked.conclude();
    Ok(checked)
}

/// This is only a hint, so a history that cannot be searched costs no finding.
fn past_fixes(repo: &Repo, edits: &[ChangedFile]) -> Vec<TouchedFix> {
    let head = repo.head().filter(|_| edits.iter().any(|edit| !edit.old.bytes.is_empty()));
    let written = head.and_then(|head| Written::load(repo, head).ok()).unwrap_or_default();
    let now: Vec<&[u8]> = edits.iter().map(|edit| &edit.new.bytes[..]).collect();
    let touched = edits.iter().flat_map(|edit| {
        written.lost(&edit.path, &edit.old.bytes, &now).into_iter().map(|(fix, line)| TouchedFix {
            path: edit.path.clone(),
            quote: line.to_str_lossy().into(),
            commit: fix.commit.clone(),
            subject: fix.subject.clone(),
            day: fix.day.clone(),
            advisories: fix.advisories.clone(),
        })
    });
    touched.collect()
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh, write};

    use super::*;

    const FLAWED: &str = "import os\ndef run(name):\n    os.system('ls ' + name)\n";

    /// What both ways to check say of the work tree's `path`.
    fn rating(path: &str) -> Rating {
        let repo = Repo::discover().unwrap();
        let (base, paths) = (repo.named_tree("HEAD").unwrap(), [path.into()]);
        let rating = check_files(&repo, base, &paths).unwrap().verdict;
        assert_eq!(check_trees(&repo, base, repo.work_tree().unwrap(), &paths).unwrap().verdict, rating);
        rating
    }

    #[test]
    fn only_what_a_change_brings_to_product_code_is_a_finding() {
        in_a_repository(|| {
            commit(&[("old.py", FLAWED)]);
            write(&[("copy.py", FLAWED), ("test_a.py", FLAWED), ("huge.py", &"#".repeat(MAX_SOURCE_BYTES + 1))]);
            assert_eq!(
                ["copy.py", "test_a.py", "huge.py"].map(rating),
                [Rating::Unsafe, Rating::Safe, Rating::Inconclusive]
            );
            sh("rm old.py");
            assert_eq!(rating("copy.py"), Rating::Safe);
        });
    }

    #[test]
    fn a_comment_silences_only_its_own_kind_and_with_a_reason() {
        in_a_repository(|| {
            commit(&[]);
            for (after, verdict) in [
                ("# tracer-guard: ignore CWE-78 a fixed list", Rating::Safe),
                ("# tracer-guard: ignore CWE-78", Rating::Unsafe),
                ("# tracer-guard: ignore CWE-89 a fixed list", Rating::Unsafe),
                ("; 'tracer-guard: ignore CWE-78 a string'", Rating::Unsafe),
            ] {
                write(&[("a.py", &format!("{} {after}\n", FLAWED.trim_end()))]);
                assert_eq!(rating("a.py"), verdict, "{after}");
            }
        });
    }
}
