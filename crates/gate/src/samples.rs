//! What the unit tests share: test reports in a few characters, and a small project with a fix.

use tg_base::scratch::commit;
use tg_git::{Oid, Repo};
use tg_policy::approval::Approval;
use tg_policy::{LOCK_FILE, Manifest, NOTES_FILE, Note, Pins, Proof, RepoPath, Settings, SettingsPin, canary_path};
use tg_run::{Case, Cases, Status};

use crate::inspect::harness;
use crate::inspect::pinned_file::file_pin;
use crate::inspect::rules::Rules;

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

/// Commits, for each id, a flaw in `ID/code`, then its fix with a test, and then its pinned note.
pub fn protected(ids: &[&str]) {
    for id in ids {
        let (code, test) = (format!("{id}/code"), format!("tests/{id}.sh"));
        commit(&[(&code, "open\n")]);
        commit(&[(&code, "shut\n"), (&test, &format!("grep -q shut {code}\n"))]);
        let notes = std::fs::read_to_string(NOTES_FILE).unwrap_or_default()
            + &section(id, &code, &test, &format!("sh {test}"))
                .replace("tests =", &format!("guards = []\nwatch = ['{id}/**']\ntests ="));
        let (repo, mut lock) = (repo(), Rules::of_work_tree(&repo()).unwrap().lock);
        let manifest = Manifest::parse(notes.as_bytes()).unwrap();
        let pin = |rev, path: &str| {
            (path.into(), file_pin(&repo, repo.file(tree(rev), &path.into()).unwrap().unwrap()).unwrap())
        };
        let note = &manifest.notes[*id];
        let pins = Pins {
            note: note.pin(),
            proof: Proof::Proven,
            harness: Some(harness::pin(&harness::files(&repo, tree("HEAD"), note).unwrap())),
            tests: [pin("HEAD", &test)].into(),
            canaries: [pin("HEAD~", &code)].into(),
            ..Pins::default()
        };
        lock.invariants.insert((*id).to_owned(), pins);
        lock.settings = Some(SettingsPin { pin: Settings::default().pin() });
        let canary = canary_path(id, &code.as_str().into()).lossy();
        commit(&[(NOTES_FILE, &notes), (LOCK_FILE, &lock.render()), (&canary, "open\n")]);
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
