//! The notes that cover some paths.

use serde::Serialize;
use tg_git::Repo;
use tg_policy::{Note, RepoPath, Subject, is_stored_for};
use tg_run::Reuse;

use crate::error::Result;
use crate::inspect::guards::Guards;
use crate::inspect::rules::Rules;

#[derive(Serialize)]
pub struct Covering {
    pub id: String,
    #[serde(flatten)]
    pub note: Note,
    /// What the note's section says besides its values.
    pub prose: String,
}

/// All notes if `paths` is empty. A committed note is shown as committed: an edit to it has no force
/// until it is approved.
pub fn covering(repo: &Repo, paths: &[RepoPath]) -> Result<Vec<Covering>> {
    let (committed, current) = (Rules::of_base(repo, repo.head())?, Rules::of_work_tree(repo)?);
    let tree = repo.tree_of(repo.head())?;
    let on_a_path = Guards::of(repo, &committed, repo.head(), tree, Reuse::Cache).with_a_path_in(paths);
    let mut found = Vec::new();
    for id in &committed.ids() | &current.ids() {
        let is_pinned = current.values_are_pinned(&Subject::Invariant(id.to_owned()));
        let source = if current.note(id).is_some() && (is_pinned || committed.note(id).is_none()) {
            &current
        } else {
            &committed
        };
        let Some(note) = source.note(id) else { continue };
        let mut covers = paths.is_empty() || on_a_path.contains_key(id);
        for path in paths {
            let inside = [&note.protects, &note.watch, &note.tests]
                .into_iter()
                .flat_map(tg_policy::Globs::patterns)
                .any(|glob| glob.root().is_under(path.as_bytes()));
            covers = covers
                || inside
                || is_stored_for(id, path)
                || note.case_files().iter().any(|file| file.is_under(path.as_bytes()))
                || note.covers(path)
                || repo.files_under(tree, path)?.keys().any(|file| note.covers(file));
        }
        if covers {
            found.push(Covering { id: id.to_owned(), note: note.clone(), prose: source.manifest.prose(id) });
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};
    use tg_policy::{NOTES_FILE, canary_dir};

    use super::*;
    use crate::samples::{protected, repo, section};

    fn ids(paths: &[&str]) -> String {
        let paths: Vec<RepoPath> = paths.iter().map(|path| (*path).into()).collect();
        covering(&repo(), &paths).unwrap().into_iter().map(|found| found.id).collect()
    }

    #[test]
    fn a_path_is_covered_through_its_name_its_contents_or_a_canary() {
        in_a_repository(|| {
            let notes =
                section("a", "**/key.*", "checks/new/a.sh", "true") + &section("b", "lib/*.c", "t/b.sh", "true");
            commit(&[(NOTES_FILE, &notes), ("app/key.py", ""), ("docs/x", "")]);
            for (path, found) in
                [("app", "a"), ("new/key.go", "a"), ("checks", "a"), ("lib", "b"), ("docs", ""), ("lib/x.h", "")]
            {
                assert_eq!(ids(&[path]), found, "{path}");
            }
            assert_eq!(ids(&[&canary_dir("b").join(b"x").lossy()]), "b");
            assert_eq!([ids(&[]), ids(&["lib", "docs"])], ["ab", "b"]);
        });
    }

    #[test]
    fn an_edit_to_a_note_shows_only_if_the_note_is_new() {
        in_a_repository(|| {
            protected(&["a", "b"]);
            let new = section("c", "x", "y", "true").replace("'r'", "'new'");
            let old = sh("sed -e 's/^reason = .*/reason = \"edited\"/' -e '/^## b/,$d' SECURITY_NOTES.md");
            std::fs::write(NOTES_FILE, format!("{old}\n{new}")).unwrap();
            let reasons: Vec<String> = covering(&repo(), &[]).unwrap().into_iter().map(|it| it.note.reason).collect();
            assert_eq!(reasons, ["r", "r", "new"]);
        });
    }
}
