//! Changes one note in the manifest's text and leaves every other byte alone.

use std::fmt::Write;

use tg_base::text;

use super::manifest::Manifest;
use super::{Note, Subject, sections, slots};

const NEW_MANIFEST: &str = include_str!("new_notes.md");
const SLOTS_EXPLAINED: &str = "<!-- New notes go between the marks below, so that two branches seldom conflict. -->";

/// A note's fenced TOML block, without a final newline.
pub fn block(note: &Note) -> String {
    let values = toml::Table::try_from(note).unwrap_or_default();
    let mut body = String::new();
    for (key, value) in Note::KEYS.iter().filter_map(|key| Some((key, values.get(*key)?))) {
        let _ = writeln!(body, "{key} = {}", written(value));
    }
    let fence = text::fence(&body);
    format!("{fence}toml\n{body}{fence}")
}

/// A text with a line that reads as a conflict marker is written on one line, as JSON and TOML both do it.
fn written(value: &toml::Value) -> String {
    match value.as_str().filter(|text| ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|m| text.contains(m))) {
        Some(text) => serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f"),
        None => value.to_string(),
    }
}

/// The manifest's text with this note: added in its slot, or put in place of its old values.
pub fn with_note(manifest: &Manifest, id: &str, note: &Note) -> String {
    let mut text = if manifest.text.trim().is_empty() { NEW_MANIFEST.to_owned() } else { manifest.text.clone() };
    if let Some(place) = manifest.places.get(&id.into()) {
        text.replace_range(place.block.clone(), &line_endings_of(&manifest.text, &block(note)));
        return text;
    }
    in_its_slot(&text, id, &format!("## {id}\n\n{}\n", block(note)))
}

/// A file without slots gets them at its end. One that has lost just this slot gets the section there.
fn in_its_slot(text: &str, id: &str, section: &str) -> String {
    let starts = |text: &str| -> Vec<usize> {
        let starts = sections::split(text).into_iter().map(|section| section.span.start);
        starts.filter(|start| text[*start..].lines().next().is_some_and(slots::is_mark)).collect()
    };
    let marks = (0..slots::COUNT).flat_map(|slot| [slots::mark(slot), "\n".into()]).collect::<String>();
    // In a file that ends inside a comment, the first mark would close that.
    let takes_marks = starts(text).is_empty() && !starts(&append(text, &slots::mark(0))).is_empty();
    let mut text = if takes_marks { append(text, &format!("{SLOTS_EXPLAINED}\n{marks}")) } else { text.into() };
    // A note stands before its mark, so that what a person appends to the file is in no slot.
    let Some(at) = starts(&text).into_iter().find(|at| text[*at..].starts_with(&slots::mark(slots::of(id)))) else {
        return append(&text, section);
    };
    let gap = if ["-->\n", "-->\r\n"].iter().any(|end| text[..at].ends_with(end)) { "\n" } else { "" };
    text.insert_str(at, &line_endings_of(&text, &format!("{gap}{section}\n")));
    text
}

/// The manifest's text without a note's section.
pub fn without(manifest: &Manifest, subject: &Subject) -> String {
    let mut text = manifest.text.clone();
    if let Some(place) = manifest.places.get(subject) {
        text.replace_range(place.section.clone(), "");
    }
    text
}

/// The manifest's text with one note, or the settings, as `source` has it.
pub fn with_section_of(manifest: &Manifest, source: &Manifest, subject: &Subject) -> String {
    let Some((place, section)) = source.places.get(subject).zip(source.source(subject)) else {
        return without(manifest, subject);
    };
    let mut text = manifest.text.clone();
    // The settings block ends at its fence; a section ends with a line.
    let ending = if *subject != Subject::Settings && section.ends_with('\n') { "" } else { "\n" };
    if let Some(old) = manifest.places.get(subject) {
        // The gap before the next heading belongs to this file.
        let length = manifest.text[old.section.clone()].trim_end().len();
        text.replace_range(
            old.section.start..old.section.start + length,
            &line_endings_of(&manifest.text, section.trim_end()),
        );
        return text;
    }
    let next_line = source.text[place.section.end..].lines().next().unwrap_or_default();
    if let Some(id) = subject.id().filter(|_| slots::is_mark(next_line) && text.contains(next_line)) {
        return in_its_slot(&text, id, &format!("{}\n", section.trim_end()));
    }
    let followers = source.places.iter().filter(|(_, other)| other.section.start > place.section.start);
    match followers.filter_map(|(other, _)| manifest.places.get(other)).map(|place| place.section.start).min() {
        Some(at) => {
            text.insert_str(at, &line_endings_of(&manifest.text, &format!("{section}{ending}{ending}")));
            text
        }
        None => append(&text, &format!("{section}{ending}")),
    }
}

fn append(text: &str, addition: &str) -> String {
    let newlines = text.bytes().rev().filter(|byte| *byte != b'\r').take_while(|byte| *byte == b'\n').count();
    let gap = "\n".repeat(2usize.saturating_sub(newlines));
    format!("{text}{}", line_endings_of(text, &format!("{gap}{addition}")))
}

/// `addition`, with the line endings that `file` uses.
pub fn line_endings_of(file: &str, addition: &str) -> String {
    let plain = addition.replace("\r\n", "\n");
    if file.contains("\r\n") { plain.replace('\n', "\r\n") } else { plain }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(invariant: &str) -> Note {
        let values = serde_json::json!({"invariant": invariant, "reason": "r", "protects": ["a"], "tests": ["t"], "run": "true"});
        serde_json::from_value(values).unwrap()
    }

    fn with(text: &str, id: &str, invariant: &str) -> Manifest {
        let text = with_note(&Manifest::parse(text.as_bytes()).unwrap(), id, &note(invariant));
        Manifest::parse(text.as_bytes()).unwrap()
    }

    #[test]
    fn text_cannot_break_out_of_its_block() {
        let hostile = "x\n```\n\n## other\n\n```toml\n'''\"\"\"\r\n\\";
        let manifest = with("", "one", hostile);
        assert_eq!(manifest.notes.len(), 1);
        assert_eq!(manifest.notes["one"].invariant, hostile);
    }

    #[test]
    fn a_restored_note_keeps_the_gap_before_a_newer_one() {
        let base = with("", "one", "1");
        let tampered = with(&with(&base.text, "two", "2").text, "one", "weaker");
        assert_eq!(with_section_of(&tampered, &base, &"one".into()), with(&base.text, "two", "2").text);
    }

    #[test]
    fn a_note_that_ended_its_file_without_a_line_break_gets_one() {
        let whole = with(&with("", "one", "1").text, "two", "2");
        let source = Manifest::parse(whole.text.trim_end().as_bytes()).unwrap();
        assert_eq!(with_section_of(&with("", "one", "1"), &source, &"two".into()), whole.text);
    }

    #[test]
    fn a_removed_note_returns_to_its_place() {
        let base = with(&with("# T\r\n", "one", "1").text, "two", "2");
        for id in &["one", "two"].map(Subject::from) {
            let cut = Manifest::parse(without(&base, id).as_bytes()).unwrap();
            assert_eq!(with_section_of(&cut, &base, id), base.text);
        }
    }
}
