//! Reads `SECURITY_NOTES.md`.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::sections::{self, Block, Section};
use super::{NOTES_FILE, Note, SETTINGS_ID, Settings, conflict, decode, line_at, short, validate_id};
use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub text: String,
    pub settings: Settings,
    pub notes: BTreeMap<String, Note>,
    /// Where each note, and the settings, stand in `text`.
    pub places: BTreeMap<String, Place>,
}

#[derive(Clone, Debug)]
pub struct Place {
    /// A note's heading, prose and block. For the settings, the block alone.
    pub section: Range<usize>,
    pub block: Range<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsBlock {
    settings: Settings,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = decode(NOTES_FILE, bytes)?;
        if let Some(line) = conflict::first_marker(text) {
            return Err(Error::usage(format!("{NOTES_FILE}:{line}: the file has merge conflicts"))
                .hint("run `tracer-guard pin`; it keeps the notes that each side added"));
        }
        let mut manifest = Self { text: text.to_owned(), ..Self::default() };
        let mut seen = HashSet::new();
        for section in sections::split(text) {
            for block in &section.blocks {
                manifest.read_block(&section, block, &mut seen)?;
            }
            for prose in &section.prose {
                manifest.reject_unfenced(prose)?;
            }
        }
        Ok(manifest)
    }

    /// The line of a note's heading, or of the settings block.
    pub fn line(&self, id: &str) -> Option<usize> {
        self.places.get(id).map(|place| line_at(&self.text, place.section.start))
    }

    /// The text of a note's section, or of the settings block.
    pub fn source(&self, id: &str) -> Option<&str> {
        self.places.get(id).map(|place| &self.text[place.section.clone()])
    }

    /// A note's section without its heading and its block.
    pub fn prose(&self, id: &str) -> String {
        let Some(Place { section, block }) = self.places.get(id) else { return String::new() };
        let before = self.text[section.start..block.start].split_once('\n').map_or("", |(_, rest)| rest);
        format!("{}\n\n{}", before.trim(), self.text[block.end..section.end].trim()).trim().replace("\r\n", "\n")
    }

    fn read_block(&mut self, section: &Section, block: &Block, seen: &mut HashSet<String>) -> Result<()> {
        if block.language != "toml" {
            return self.reject_unmarked(block);
        }
        let table: toml::Table = self.read_toml(block, &[])?;
        if table.keys().any(|key| key.eq_ignore_ascii_case(SETTINGS_ID)) {
            if self.places.contains_key(SETTINGS_ID) {
                return Err(self.error(block.span.start, "a second [settings] block").hint("merge the two"));
            }
            let known = [Settings::KEYS, &[SETTINGS_ID]].concat();
            self.settings = self.read_toml::<SettingsBlock>(block, &known)?.settings.without_defaults();
            self.places.insert(SETTINGS_ID.into(), Place { section: block.span.clone(), block: block.span.clone() });
            return Ok(());
        }
        let Some(id) = &section.heading else {
            return Err(self
                .error(block.span.start, "this toml block is outside any note")
                .hint("put a `## <id>` heading above a note; start the settings with the line `[settings]`"));
        };
        if self.places.get(id).is_some_and(|place| place.section == section.span) {
            return Err(self
                .error(block.span.start, &format!("`{id}` has a second toml block"))
                .hint("give each note its own `## <id>` heading, and mark an example as ```text"));
        }
        validate_id(id).map_err(|problem| {
            self.error(section.span.start, &problem)
                .hint("a `##` heading above a toml block is a note's id; mark an example in prose as ```text")
        })?;
        if !seen.insert(id.to_lowercase()) {
            return Err(self
                .error(section.span.start, &format!("duplicate id `{id}`"))
                .hint("rename one of the two notes"));
        }
        let note = self.read_toml(block, Note::KEYS)?;
        self.notes.insert(id.clone(), note);
        self.places.insert(id.clone(), Place { section: section.span.clone(), block: block.span.clone() });
        Ok(())
    }

    /// A note in a block without a language, or with a mistyped one, would guard nothing, in silence.
    fn reject_unmarked(&self, block: &Block) -> Result<()> {
        let is_policy = |table: toml::Table| match block.language.as_str() {
            "" => table.contains_key("invariant") || table.contains_key(SETTINGS_ID),
            "text" => false,
            _ => table.contains_key("invariant") && table.contains_key("protects"),
        };
        if block.content.parse().is_ok_and(is_policy) {
            return Err(self
                .error(block.span.start, "this block reads like a note, but is not marked as toml")
                .hint("open it with ```toml, or with ```text if it is only an example"));
        }
        Ok(())
    }

    /// So would one that lost its fence, or that follows an HTML tag without a blank line.
    fn reject_unfenced(&self, prose: &Range<usize>) -> Result<()> {
        let lines = || self.text[prose.clone()].lines();
        let sets = |key: &str| lines().filter_map(|line| line.split_once('=')).any(|(name, _)| name.trim() == key);
        if sets("invariant") && sets("protects") {
            return Err(self
                .error(prose.start, "these lines read like a note, but are not in a code block")
                .hint("put a blank line and ```toml above them, and ``` below"));
        }
        Ok(())
    }

    fn read_toml<T: DeserializeOwned>(&self, block: &Block, known: &[&str]) -> Result<T> {
        toml::from_str(&block.content).map_err(|error| {
            let within = error.span().map_or(0, |span| line_at(&block.content, span.start));
            let line = line_at(&self.text, block.span.start) + within;
            let (problem, hint) = explain(&short(error.message()), known);
            Error::usage(format!("{NOTES_FILE}:{line}: {problem}")).hint(hint)
        })
    }

    fn error(&self, offset: usize, problem: &str) -> Error {
        Error::usage(format!("{NOTES_FILE}:{}: {}", line_at(&self.text, offset), short(problem)))
    }
}

/// Words a TOML error for someone who typed the block by hand.
fn explain(message: &str, known: &[&str]) -> (String, String) {
    let key = message.split('`').nth(1).unwrap_or_default();
    if message.starts_with("unknown field") {
        let hint = match text::closest(key, known.iter().copied()) {
            Some(near) if near == key => format!("move `{key}` below the line `[settings]`"),
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the keys are {}", known.join(", ")),
        };
        (format!("unknown key `{key}`"), hint)
    } else if message.starts_with("missing field") {
        (format!("the key `{key}` is missing"), "a note needs invariant, reason, protects, tests and run".into())
    } else if message.contains("expected a sequence") {
        ("this value must be a list".into(), "put it in brackets, as in [\"src/auth.py\"]".into())
    } else if known.is_empty() {
        (
            format!("invalid TOML: {message}"),
            "write each line as key = \"text\" or key = [\"glob\"], with straight quotes".into(),
        )
    } else {
        (message.to_owned(), "correct the value on that line".into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOTE: &str = "## sig\n\nProse.\n\n```toml\ninvariant = \"\"\"a\nb\"\"\"\nreason = \"r\"\nprotects = [\"a.py\", \"b.py\"]\ntests = [\"t.py\"]\nrun = \"true\"\n```\n";

    fn pin(text: &str) -> String {
        Manifest::parse(text.as_bytes()).unwrap().notes["sig"].pin()
    }

    #[test]
    fn the_way_a_file_is_saved_changes_no_pin() {
        for variant in [
            NOTE.replace('\n', "\r\n"),
            NOTE.replace('\n', "\r"),
            format!("\u{feff}{NOTE}"),
            format!("{NOTE}\n<!--\n{NOTE}-->\n"),
            format!("\n\n# Title\n\nIntro.\n\n## Other prose\n\n{NOTE}\n\n"),
            NOTE.replace("```toml", "```TOML"),
            NOTE.replace("```", "~~~~"),
            NOTE.replace("## sig", "## `sig` ##"),
            NOTE.replace("Prose.", "### Why\n\n```python\nx = 1\n```"),
            NOTE.replace("\"a.py\", \"b.py\"", "'./b.py',\n  'a.py',"),
            NOTE.trim_end().to_owned(),
        ] {
            assert_eq!(pin(&variant), pin(NOTE), "{variant:?}");
        }
        assert_ne!(pin(&NOTE.replace("true", "false")), pin(NOTE));
    }

    #[test]
    fn spelling_out_a_default_changes_no_pin() {
        let text = "```toml\n[settings]\nretries = 1\nrestore = true\njobs = 1\ntimeout = 120\n```\n";
        assert_eq!(Manifest::parse(text.as_bytes()).unwrap().settings, Settings::default());
    }

    #[test]
    fn mistakes_name_the_line_and_the_cure() {
        for (text, message, hint) in [
            (NOTE.replace("protects", "protect"), ":9: unknown key `protect`", "did you mean `protects`?"),
            (NOTE.replace("reason", "Reason"), ":8: unknown key `Reason`", "did you mean `reason`?"),
            (NOTE.replace("run = \"true\"\n", ""), "the key `run` is missing", "a note needs"),
            (NOTE.replace("[\"t.py\"]", "\"t.py\""), ":10: this value must be a list", "brackets"),
            (NOTE.replace("t.py", "../t.py"), ":10: `../t.py` is outside the repository", "correct"),
            (NOTE.replace("\"r\"", "“r”"), ":8: invalid TOML", "straight quotes"),
            (format!("{NOTE}{}", NOTE.replace("sig", "SIG")), ":13: duplicate id `SIG`", "rename"),
            (format!("{NOTE}{}", NOTE.replace("## sig", "### two")), ":17: `sig` has a second", "own"),
            (NOTE.replace("## sig", "# sig"), ":5: this toml block is outside any note", "heading"),
            (NOTE.replace("## sig", "## My note"), ":1: `My note` is not a valid id", "heading"),
            (NOTE.replace("```toml", "```"), ":5: this block reads like a note", "```toml"),
            ("```toml\njobs = 2\n[settings]\n```".into(), ":2: unknown key `jobs`", "move `jobs` below"),
            ("```toml\n[settings]\nsuit = \"x\"\n```".into(), ":3: unknown key `suit`", "`suite`"),
        ] {
            let error = Manifest::parse(text.as_bytes()).unwrap_err();
            assert!(error.message.contains(message), "{error:?} lacks {message}");
            assert!(error.hint.as_ref().unwrap().contains(hint), "{error:?} lacks {hint}");
        }
    }
}
