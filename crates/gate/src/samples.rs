//! What the unit tests share: test reports in a few characters, and a small project with a fix.

use tg_base::scratch::{commit, sh};
use tg_git::{Edit, Oid, Repo};
use tg_policy::approval::Approval;
use tg_policy::{Manifest, Note, RepoPath};
use tg_run::{Case, Cases, Status};

use crate::error::Result;
use crate::historian::{Evidence, Historian, Inquiry, Words};
use crate::protect::{NewNote, protect};

/// For tests of notes that pin whole files, which ask nothing about history.
pub struct NoHistorian;

impl Historian for NoHistorian {
    fn study(&self, _: &Inquiry<'_>) -> Result<Evidence> {
        unreachable!()
    }

    fn undos(&self, _: &Inquiry<'_>) -> Result<Vec<Vec<Edit>>> {
        unreachable!()
    }

    fn words(&self, _: &Repo, _: &[Oid]) -> Result<Words> {
        unreachable!()
    }
}

/// Only the real program can enter the sandbox, so these tests do without it.
pub fn repo() -> Repo {
    tg_run::Waiver::Person.grant();
    Repo::discover().unwrap()
}

pub fn tree(rev: &str) -> Oid {
    repo().named_tree(rev).unwrap()
}

pub fn names<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> String {
    paths.into_iter().map(RepoPath::lossy).collect::<Vec<_>>().join(" ")
}

/// The section of a note with one glob each.
pub fn section(id: &str, protects: &str, tests: &str, run: &str) -> String {
    format!(
        "## {id}\n```toml\ninvariant = 'i'\nreason = 'r'\nprotects = ['{protects}']\ntests = ['{tests}']\n\
         run = '{run}'\n```\n"
    )
}

pub fn note(protects: &str, tests: &str, run: &str) -> Note {
    Manifest::parse(section("a", protects, tests, run).as_bytes()).unwrap().notes["a"].clone()
}

pub fn approval(id: &str, reason: &str) -> Approval {
    let (from, to, who, at) = (vec!["old".into()], "new".into(), "who".into(), "now".into());
    Approval { subject: id.into(), from, to, who, reason: reason.into(), at, proposed: false, signature: None }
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
        ..NewNote::default()
    }
}

/// Commits a fix and its pinned note for each id.
pub fn protected(ids: &[&str]) {
    for id in ids {
        let request = fix(id);
        protect(&repo(), &NoHistorian, &request).unwrap();
        sh("git add -A; git commit -q -m protect");
    }
}

/// Each word is a case: `+` passed, `-` failed, `~` was skipped, `!` did not load.
pub fn cases(words: &str) -> Cases {
    let mut cases = Cases::default();
    for (sign, name) in words.split_whitespace().map(|word| word.split_at(1)) {
        let status = match sign {
            "+" => Status::Passed,
            "-" => Status::Failed,
            "~" => Status::Skipped,
            _ => Status::Unloadable,
        };
        let case = cases.0.entry(name.to_owned()).or_insert(Case { status, detail: String::new(), passes: 0 });
        (case.status, case.passes) = (case.status.max(status), case.passes + usize::from(status == Status::Passed));
    }
    cases
}
