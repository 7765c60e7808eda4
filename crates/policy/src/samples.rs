//! Sound notes and locks for the tests.

use super::approval::{ABSENT, Approval};
use super::lock::Lock;
use super::manifest::Manifest;

pub const SETTINGS: &str =
    "```toml\n[settings]\nsuite = \"make\"\nretries = 2\nowners = [\"ssh-ed25519 AAAAC3 me\"]\n```\n";

pub fn section(id: &str) -> String {
    format!(
        "## {id}\n\nProse of {id}.\n\n```toml\ninvariant = \"\"\"a\nb\"\"\"\nreason = \"r\"\nprotects = [\"app/**\", \"*.py\"]\n\
         watch = [\"lib\"]\ntests = [\"app/test.py\"]\nrun = \"true\"\ncwe = 347\n```\n\nMore.\n\n"
    )
}

pub fn manifest(text: &str) -> Manifest {
    Manifest::parse(text.as_bytes()).unwrap()
}

/// A lock with one table for each `(id, version)`.
pub fn lock(tables: &[(&str, &str)]) -> Lock {
    let table = |(id, version): &(&str, &str)| match *id {
        "settings" => format!("[settings]\npin = '{version}'\n"),
        _ => format!(
            "[invariants.{id}]\nnote = '{version}'\nproof = 'proven'\ncases = ['t::a']\nadded = ['app/new.py']\n\
             tests = {{ 'app/test.py' = '100644 00' }}\ncanaries = {{ 'app/a b.py' = '100644 11' }}\n"
        ),
    };
    Lock::parse(format!("version = 1\n{}", tables.iter().map(table).collect::<String>()).as_bytes()).unwrap()
}

/// `old` after the approved change of one table to a version, or after its retirement.
pub fn approved(old: &Lock, id: &str, version: Option<&str>) -> Lock {
    let mut new = old.clone();
    let subject = id.into();
    new.copy_table(&version.map(|version| lock(&[(id, version)])).unwrap_or_default(), &subject);
    let to = version.map_or(ABSENT.into(), |_| new.digest(&subject));
    let (who, reason, at) = ("me".into(), "why".into(), "2026-01-01T00:00:00Z".into());
    new.approvals.push(Approval {
        from: vec![old.digest(&subject)],
        subject,
        to,
        who,
        reason,
        at,
        proposed: false,
        signature: None,
    });
    new
}

/// As git writes it in the `diff3` style.
pub fn conflict(ours: &str, theirs: &str) -> String {
    format!("<<<<<<< HEAD\n{ours}||||||| base\nthe ancestor\n=======\n{theirs}>>>>>>> other\n")
}
