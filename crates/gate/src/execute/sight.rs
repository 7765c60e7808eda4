//! Whether a test loads the copy of the code that is judged, and not another, as through an editable install.

use tg_git::{Edit, Entry, Mode, Oid, Repo};
use tg_policy::Note;
use tg_policy::harness::is_named_in;

use crate::error::Result;
use crate::inspect::rules::{protected_files, test_files};
use crate::inspect::text::text_of;

/// `tree` with its protected files destroyed. A test that passes on that does not see them.
pub fn with_protected_files_destroyed(repo: &Repo, tree: Oid, note: &Note) -> Result<Oid> {
    let destroyed = Entry { mode: Mode::File, id: repo.write_blob(b")( not code in any language\n")? };
    let edits: Vec<Edit> = protected_files(repo, tree, note)?.into_keys().map(|path| (path, Some(destroyed))).collect();
    Ok(repo.edit_tree(tree, &edits)?)
}

/// Whether `run` starts tests that name protected code. One that names none proves nothing, but misleads nobody.
pub fn is_meant_to_see(repo: &Repo, tree: Oid, note: &Note, has_cases: bool) -> Result<bool> {
    let (tests, protected) = (test_files(repo, tree, note)?, protected_files(repo, tree, note)?);
    let names = |text: &str, files: &tg_git::Files| {
        files.keys().any(|path| path.ancestors().chain([path.clone()]).any(|part| is_named_in(text, &part)))
    };
    if has_cases || names(&note.run, &tests) {
        for entry in tests.values() {
            if names(&text_of(repo, *entry)?, &protected) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository};

    use super::*;
    use crate::samples::{note, repo, tree};

    #[test]
    fn a_test_is_meant_to_see_the_code_if_it_runs_and_names_it() {
        in_a_repository(|| {
            for (source, run, has_cases, sees) in [
                ("import app", "make", true, true),
                (". auth.sh", "sh checks/sign.sh", false, true),
                ("import app", "make", false, false),
                ("import other", "sh checks/sign.sh", true, false),
            ] {
                let tree = tree(&commit(&[("app/auth.sh", ""), ("checks/sign.sh", source)]));
                let found = is_meant_to_see(&repo(), tree, &note("app/auth.sh", "checks/sign.sh", run), has_cases);
                assert_eq!(found.unwrap(), sees, "{source}, {run}");
            }
        });
    }
}
