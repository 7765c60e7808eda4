//! What the unit tests share: a small project with a fix.

use tg_base::scratch::{commit, sh};
use tg_git::Repo;

use crate::protect::{NewNote, protect};

/// Only the real program can enter the sandbox, so these tests do without it.
pub fn repo() -> Repo {
    tg_run::Waiver::Person.grant();
    Repo::discover().unwrap()
}

/// Commits a flaw in `ID/code`, and its fix with a test. Returns what would protect it.
pub fn fix(id: &str) -> NewNote {
    let (code, test) = (format!("{id}/code"), format!("tests/{id}.sh"));
    commit(&[(&code, "open\n")]);
    commit(&[(&code, "shut\n"), (&test, &format!("grep -q shut {code}\n"))]);
    let (invariant, reason, run) = (Some("i".into()), Some("r".into()), Some(format!("sh {test}")));
    NewNote {
        id: id.into(),
        files: vec![code.into()],
        tests: vec![test.into()],
        invariant,
        reason,
        run,
        guards: Some(Vec::new()),
        ..NewNote::default()
    }
}

/// Commits a fix and its pinned note for each id.
pub fn protected(ids: &[&str]) {
    for id in ids {
        let request = fix(id);
        protect(&repo(), &request).unwrap();
        sh("git add -A; git commit -q -m protect");
    }
}
