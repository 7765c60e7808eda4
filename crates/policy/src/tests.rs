//! What the gate relies on, across the files of this module.

use super::approval::{ABSENT, Approval};
use super::conflict::{merge_lock, merge_manifest};
use super::lock::{Lock, Proof};
use super::manifest::Manifest;
use super::samples::{SETTINGS, approved, conflict, lock, manifest, section};
use super::source::first_marker;
use super::*;

fn refusal(text: &str) -> String {
    Manifest::parse(text.as_bytes()).unwrap_err().to_string()
}

/// Stored locks and signatures depend on these bytes.
#[test]
fn hashes_stay_as_they_are() {
    assert_eq!(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_eq!(Settings::default().pin(), sha256("{}"));
    let values = r#"{"invariant":"a\nb","reason":"r","protects":["*.py","app/**"],"watch":["lib"],"tests":["app/test.py"],"run":"true","cwe":"CWE-347"}"#;
    assert_eq!(manifest(&section("one")).notes["one"].pin(), sha256(values));
    let approval = &approved(&Lock::default(), "one", None).approvals[0];
    let statement = r#"["tracer-guard approval 1","one",["retired"],"retired","me","why","2026-01-01T00:00:00Z"]"#;
    assert_eq!(approval.statement(), statement);
    assert_eq!(Approval { signature: Some("x".into()), ..approval.clone() }.identity(), sha256(statement));
}

#[test]
fn each_file_has_one_role_in_a_note() {
    let note = &manifest(&section("one").replace("*.py", "*.md").replace("\"app/test.py\"", "'app/t', '*.lock', 't'"))
        .notes["one"];
    let everything = Note { protects: Globs::new(["."]).unwrap(), ..note.clone() };
    for (note, path, roles) in [
        (note, "app/a", [true, false, true]),
        (note, "app/t", [false, true, true]),
        (note, "t", [false, true, true]),
        (note, "lib/a", [false, false, true]),
        (note, "other", [false; 3]),
        (note, NOTES_FILE, [false; 3]),
        (note, LOCK_FILE, [false; 3]),
        (&everything, ".tracer-guard/canaries/one/a.broken", [false; 3]),
    ] {
        let path = path.into();
        assert_eq!([note.is_protected(&path), note.is_test(&path), note.covers(&path)], roles, "{path}");
    }
    assert!(canary_path("one", &"a/b".into()).is(".tracer-guard/canaries/one/a/b.broken"));
}

#[test]
fn settings_have_defaults_and_a_note_has_the_last_word_on_its_time() {
    let read = |it: &Settings| (it.retries(), it.restores(), it.jobs(), it.timeout(None).as_secs(), it.suite.clone());
    let settings = |lines: &str| manifest(&format!("```toml\n[settings]\n{lines}\n```\n")).settings;
    assert_eq!(read(&settings("suite = ' '")), (1, true, 1, 120, None));
    let set = settings("retries = 0\nrestore = false\njobs = 3\ntimeout = 7\nsuite = 'make'");
    assert_eq!(read(&set), (0, false, 3, 7, Some("make".into())));
    let note = &manifest(&section("one").replace("cwe", "timeout")).notes["one"];
    assert_eq!(set.timeout(Some(note)).as_secs(), 347);
}

#[test]
fn an_id_is_a_safe_name_for_a_folder() {
    for id in ["a", "9_a-b.c", &"a".repeat(100)] {
        assert_eq!(validate_id(id), Ok(()));
    }
    for id in ["", "-a", ".a", "a.", "a/b", "a b", "é", "Settings", &"a".repeat(101)] {
        assert!(validate_id(id).is_err(), "{id}");
    }
}

#[test]
fn an_owner_is_a_public_key() {
    assert_eq!(owner_key("me ssh-ed25519 AAAAC3 comment").as_deref(), Some("ssh-ed25519 AAAAC3"));
    assert_eq!(manifest(SETTINGS).settings.owners.len(), 1);
    assert!(refusal(&SETTINGS.replace("me\"", "me\", \"ssh-rsa x\"")).contains("owner 2 is not"));
}

#[test]
fn a_note_that_would_guard_nothing_is_refused_but_an_example_is_not() {
    let note = section("one");
    for (text, cause) in [
        (note.replace("```toml", "```tmol"), "not marked as toml"),
        (SETTINGS.replace("```toml", "```"), "not marked as toml"),
        (note.replace("```toml", "").replace("```", ""), "not in a code block"),
        (note.replace("\"true\"", "' '"), "must not be empty"),
        (note.replace("\"app/test.py\"", ""), "at least one glob"),
        (SETTINGS.repeat(2), "a second [settings]"),
        (conflict("", ""), ":1: the file has merge conflicts"),
        ("a\0".into(), "not UTF-8"),
    ] {
        assert!(refusal(&text).contains(cause), "{text}");
    }
    for text in [&note.replace("```toml", "```text"), "```ini\ninvariant = 1\n```", "invariant = 1\nother = 2"] {
        assert!(manifest(text).notes.is_empty());
    }
}

#[test]
fn a_note_knows_its_place() {
    let found = manifest(&format!("\u{feff}# Notes\n\n{}{}", section("one"), section("two")));
    assert_eq!((found.line(&"one".into()), found.source(&"two".into())), (Some(3), Some(section("two").as_str())));
    assert_eq!(found.prose("one"), "Prose of one.\n\nMore.");
}

#[test]
fn the_limit_on_size_is_exact() {
    assert!(check_size("f", 4 << 20).is_ok());
    assert!(check_size("f", (4 << 20) + 1).unwrap_err().to_string().ends_with("limit of 4 MiB"));
}

#[test]
fn the_parts_of_a_path() {
    let path = RepoPath::default().join(b"a").join(b"B/c.tar.gz");
    assert_eq!(format!("{:?}", path.ancestors().collect::<Vec<_>>()), "[a, a/B]");
    assert_eq!((path.parent().lossy().as_str(), path.name(), path.extension()), ("a/B", &b"c.tar.gz"[..], Some("gz")));
    assert_eq!((path.folded().as_slice(), RepoPath::from("a/.env").extension()), (&b"a/b/c.tar.gz"[..], None));
    assert_eq!(path.under("r".as_ref()), std::path::Path::new("r/a/B/c.tar.gz"));
    assert_eq!((path.components().count(), RepoPath::default().components().count()), (3, 0));
    assert_eq!(RepoPath::from("a b\u{a0}").to_string(), "a b\u{a0}");
    assert_eq!(RepoPath::from("é\n").to_string(), "é\\n");
}

#[test]
fn a_lock_from_another_version_or_with_an_unsafe_id_is_refused() {
    let sound = approved(&lock(&[("settings", "1"), ("one", "1")]), "settings", Some("2")).render();
    assert!(Lock::parse(sound.as_bytes()).is_ok());
    for (old, new, is_too_new) in [
        ("version = 1", "version = 4", true),
        ("version = 1", "version = 4\nnew = 1", true),
        ("version = 1", "version = 0", false),
        ("version = 1", "version = 1\nnew = 1", false),
        (".one", ".\"../one\"", false),
        ("id = \"settings\"", "id = \"../one\"", false),
    ] {
        assert_eq!(
            matches!(Lock::parse(sound.replace(old, new).as_bytes()).unwrap_err(), Error::LockTooNew { .. }),
            is_too_new,
            "{new}"
        );
    }
}

#[test]
fn a_digest_is_of_one_table() {
    let (old, new) = (lock(&[("settings", "1"), ("one", "1")]), lock(&[("settings", "2"), ("one", "1")]));
    let [settings, one, two] = &["settings", "one", "two"].map(Subject::from);
    assert_eq!(old.subjects().collect::<Vec<_>>(), [Subject::Settings, Subject::Invariant("one".into())]);
    assert!(old.digest(one) == new.digest(one) && old.digest(settings) != new.digest(settings));
    assert_eq!((old.digest(two).as_str(), old.has(two), old.has(settings)), (ABSENT, false, true));
}

#[test]
fn a_canary_replaces_a_file_or_removes_one() {
    let both = lock(&[("one", "1")]).invariants["one"].clone();
    let (mut replaces, mut removes) = (both.clone(), both);
    replaces.added.clear();
    removes.canaries.clear();
    assert!(replaces.has_canary() && removes.has_canary());
    removes.added.clear();
    assert!(!removes.has_canary());
    for proof in [Proof::Proven, Proof::Weak, Proof::Unproven, Proof::Stale] {
        assert_eq!(serde_json::to_value(proof).unwrap(), proof.name());
    }
}

#[test]
fn only_what_git_writes_is_a_conflict() {
    assert_eq!(first_marker("a\n<<<<<<<\n>>>>>>>>> b\n"), Some(2));
    for text in ["<<<<<< a\n>>>>>>> b", "<<<<<<<a\n>>>>>>> b", ">>>>>>> b\n<<<<<<< a\n"] {
        assert_eq!(first_marker(text), None, "{text}");
    }
}

#[test]
fn a_merge_of_the_lock_takes_the_table_that_approvals_lead_to() {
    let base = lock(&[("one", "1")]);
    let [second, other, retired] = [Some("2"), Some("3"), None].map(|version| approved(&base, "one", version));
    let (edited, empty) = (lock(&[("one", "by hand")]), Lock::default());
    for (ours, theirs, winner) in [
        (&base, &second, &second),
        (&second, &base, &second),
        (&second, &other, &second),
        (&base, &edited, &base),
        (&base, &empty, &base),
        (&empty, &base, &base),
        (&base, &retired, &retired),
        (&retired, &base, &retired),
    ] {
        let merged = merge_lock(conflict(&ours.render(), &theirs.render()).as_bytes()).unwrap();
        assert_eq!(merged.invariants, winner.invariants);
        assert_eq!(merged.approvals, [ours.approvals.clone(), theirs.approvals.clone()].concat());
    }
}

#[test]
fn a_merge_of_the_notes_keeps_both_sides_or_is_left_to_a_person() {
    let [first, ours, theirs, last] = ["first", "ours", "theirs", "last"].map(section);
    // A title's underline is no marker outside a conflict, nor is a rule with words in it.
    let (first, ours) = (format!("Title\n=======\n\n{first}"), format!("{ours}======= a rule\n\n"));
    let merged = merge_manifest(format!("{first}{}{last}", conflict(&ours, &theirs)).as_bytes()).unwrap();
    assert_eq!(merged.text, [first, ours.clone(), theirs, last].concat());
    let reworded = conflict(&ours, &ours.replace("Prose", "Words"));
    assert!(merge_manifest(reworded.as_bytes()).unwrap_err().to_string().contains("both sides changed"));
    assert!(merge_manifest(conflict(&format!("{ours}<!--\n"), &section("theirs")).as_bytes()).is_err());
    let many: String = (0..201).map(|number| section(&number.to_string())).collect();
    assert!(merge_manifest(conflict(&many, "").as_bytes()).unwrap_err().to_string().contains("more than 200 notes"));
}
