//! Whatever the notes, the lock or a glob hold, the answer is a short error or a value that can be written back.

use proptest::prelude::*;
use tg_base::fuzz::{config, text};

use super::conflict::{merge_lock, merge_manifest};
use super::lock::Lock;
use super::manifest::Manifest;
use super::samples::{SETTINGS, approved, conflict, lock, manifest, section};
use super::{Globs, LOCK_FILE, NOTES_FILE, RepoPath, edit};
use crate::error::Error;

const MARKUP: &[&str] = &[
    "```",
    "```toml\n",
    "~~~\n",
    "\n## x\n",
    "# ",
    "> ",
    "- ",
    "    ",
    "<!--",
    "-->",
    "<div>\n",
    "\n---\n",
    "\"\"\"",
    "[[",
    "#",
    "settings",
    "<<<<<<< a\n",
    "|||||||\n",
    "=======\n",
    ">>>>>>> b\n",
    "\\x",
    "\\u0000",
];
const WILDCARDS: &[&str] = &["*", "**", "?", "[!a]", "[+-9]", "{a,", "{,}", "./", "a", "b/"];

fn notes() -> impl Strategy<Value = String> {
    let whole = format!("# Notes\n\n{SETTINGS}\n{}{}", section("one"), section("two"));
    text([whole.replace('\n', "\r\n"), whole, section("one")], MARKUP)
}

fn locks() -> [String; 2] {
    let base = lock(&[("settings", "1"), ("one", "1")]);
    [approved(&base, "one", Some("2")).render(), approved(&base, "two", Some("1")).render()]
}

#[track_caller]
fn assert_names_the_cause(error: &Error, file: &str) {
    let message = error.to_string();
    assert!(message.starts_with(file) && message.chars().count() < 1000, "{message}");
}

fn assert_editable(found: &Manifest) {
    for id in found.places.keys() {
        assert!(found.line(id).is_some() && found.source(id).is_some());
        assert!(found.prose(id.name()).len() < found.text.len());
        assert_eq!(edit::with_section_of(found, found, id).replace('\r', ""), found.text.replace('\r', ""));
    }
    for (id, note) in &found.notes {
        assert_eq!(manifest(&edit::with_note(&Manifest::default(), id, note)).notes[id].pin(), note.pin());
    }
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn the_notes(text in notes()) {
        match Manifest::parse(text.as_bytes()) {
            Ok(found) => assert_editable(&found),
            Err(error) => assert_names_the_cause(&error, NOTES_FILE),
        }
    }

    #[test]
    fn the_way_the_notes_are_saved(text in notes()) {
        let read = |text: &str| Manifest::parse(text.as_bytes()).ok().map(|found| (found.notes, found.settings));
        let plain = text.replace(['\r', '\u{feff}'], "");
        prop_assert_eq!(read(&format!("\u{feff}{}", plain.replace('\n', "\r\n"))), read(&plain));
    }

    #[test]
    fn the_lock(text in text(locks(), MARKUP)) {
        match Lock::parse(text.as_bytes()) {
            Ok(found) => prop_assert_eq!(Lock::parse(found.render().as_bytes()).ok(), Some(found)),
            Err(error) => assert_names_the_cause(&error, LOCK_FILE),
        }
    }

    #[test]
    fn a_conflict_in_the_lock(text in text([conflict(&locks()[0], &locks()[1])], MARKUP)) {
        match merge_lock(text.as_bytes()) {
            Ok(merged) => prop_assert_eq!(Lock::parse(merged.render().as_bytes()).ok(), Some(merged)),
            Err(error) => assert_names_the_cause(&error, LOCK_FILE),
        }
    }

    #[test]
    fn a_merge_of_the_notes_loses_none(ours in text([section("one")], MARKUP), theirs in text([section("two")], MARKUP)) {
        let [ours, theirs] = [ours, theirs].map(|side| format!("{side}\n"));
        let shared = section("shared");
        match merge_manifest(format!("{shared}{}", conflict(&ours, &theirs)).as_bytes()) {
            Ok(merged) => {
                let sides = [ours, theirs].into_iter().filter(|side| !["<<<<", "||||", "====", ">>>>"].iter().any(|mark| side.contains(mark)));
                for (id, note) in sides.flat_map(|side| manifest(&format!("{shared}{side}")).notes) {
                    prop_assert_eq!(merged.notes.get(&id), Some(&note));
                }
            }
            Err(error) => assert_names_the_cause(&error, NOTES_FILE),
        }
    }

    #[test]
    fn a_glob(typed in text(["a/**", "**/b", "a/*/b", "{a,b/a}/b", "a?b", "a[b]", "*"], WILDCARDS)) {
        let Ok(globs) = Globs::new([&typed]) else { return Ok(()) };
        prop_assert_eq!(&Globs::new(globs.texts()), &Ok(globs.clone()));
        let pattern = &globs.patterns()[0];
        for path in ["a", "b", "ab", "a/b", "b/a", "a/a/b", "b/a/b", "a/b/a/b"].map(RepoPath::from) {
            // A walk starts at the root, and enters only the folders that the pattern reaches into.
            let mut below_the_root = path.ancestors().filter(|dir| !pattern.root().is_under(dir.as_bytes()));
            prop_assert!(!pattern.matches(&path) || below_the_root.all(|dir| pattern.reaches_into(&dir)), "{path}");
        }
    }

    #[test]
    fn a_glob_that_is_accepted_is_never_void(other in text(["{a,{b,{c}}}", "[a-é]*", "**/a"], WILDCARDS), depth in 0..300_usize) {
        let typed = format!("{{x,{}{other}{}}}", "{y,".repeat(depth), "}".repeat(depth));
        let closes_early = other.matches('}').count() != 3 * usize::from(other.contains("{a,{b,{c}}}"));
        if let Some(globs) = Globs::new([typed]).ok().filter(|_| !closes_early) {
            prop_assert!(globs.matches(&"x".into()));
        }
    }
}
