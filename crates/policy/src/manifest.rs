//! Reads `SECURITY_NOTES.md`.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::sections::{self, Block, Section};
use super::source::{decode, line_at};
use super::subject::SETTINGS;
use super::{Globs, NOTES_FILE, Note, Settings, Subject, validate_id};
use crate::error::{Error, Mistake, Result};

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub text: String,
    pub settings: Settings,
    pub notes: BTreeMap<String, Note>,
    /// Where each note, and the settings, stand in `text`.
    pub(crate) places: BTreeMap<Subject, Place>,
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
        for note in manifest.notes.values_mut().filter(|note| !note.is_tripwire()) {
            note.followed.services = manifest.settings.services.clone().unwrap_or_default();
        }
        Ok(manifest)
    }

    /// The line of a note's heading, or of the settings block.
    pub fn line(&self, subject: &Subject) -> Option<usize> {
        self.places.get(subject).map(|place| line_at(&self.text, place.section.start))
    }

    /// The text of a note's section, or of the settings block.
    pub(crate) fn source(&self, subject: &Subject) -> Option<&str> {
        self.places.get(subject).map(|place| &self.text[place.section.clone()])
    }

    /// A note's section without its heading and its block.
    pub fn prose(&self, id: &str) -> String {
        let Some(Place { section, block }) = self.places.get(&id.into()) else { return String::new() };
        let before = self.text[section.start..block.start].split_once('\n').map_or("", |(_, rest)| rest);
        format!("{}\n\n{}", before.trim(), self.text[block.end..section.end].trim()).trim().replace("\r\n", "\n")
    }

    fn read_block(&mut self, section: &Section, block: &Block, seen: &mut HashSet<String>) -> Result<()> {
        if block.language != "toml" {
            return self.reject_unmarked(block);
        }
        let table: toml::Table = self.read_toml(block, &[])?;
        if table.keys().any(|key| key.eq_ignore_ascii_case(SETTINGS)) {
            if self.places.contains_key(&Subject::Settings) {
                return Err(self.error(block.span.start, Mistake::SecondSettings));
            }
            let known = [Settings::KEYS, &[SETTINGS]].concat();
            self.settings = self.read_toml::<SettingsBlock>(block, &known)?.settings.without_defaults();
            self.places.insert(Subject::Settings, Place { section: block.span.clone(), block: block.span.clone() });
            return Ok(());
        }
        let id = section.heading.as_ref().ok_or_else(|| self.error(block.span.start, Mistake::OutsideANote))?;
        let subject = Subject::Invariant(id.clone());
        if self.places.get(&subject).is_some_and(|place| place.section == section.span) {
            return Err(self.error(block.span.start, Mistake::SecondBlock(id.clone())));
        }
        validate_id(id).map_err(|problem| self.error(section.span.start, Mistake::Heading(problem)))?;
        if !seen.insert(id.to_lowercase()) {
            return Err(self.error(section.span.start, Mistake::DuplicateId(id.clone())));
        }
        let mut note: Note = self.read_toml(block, Note::KEYS)?;
        if note.protects.is_empty() {
            note.protects =
                Globs::new(note.named_guards().iter().map(|guard| guard.file.as_glob())).unwrap_or_default();
        }
        let has_test = !(note.tests.is_empty() && note.cases.is_empty());
        let mistake = if note.protects.is_empty() {
            Some(Mistake::MissingKey("protects".into()))
        } else if note.is_judged_by_cases_only() && !note.sinks.is_empty() {
            Some(Mistake::SinksWithoutGuards)
        } else if note.is_tripwire() {
            let has_guard = !note.named_guards().is_empty() || (note.guards.is_none() && !note.fix.is_empty());
            (has_test || !note.run.is_empty() || !has_guard).then_some(Mistake::BadTripwire)
        } else if note.run.is_empty() {
            Some(Mistake::MissingKey("run".into()))
        } else {
            (!has_test).then_some(Mistake::NoTest)
        };
        if let Some(mistake) = mistake {
            return Err(self.error(block.span.start, mistake));
        }
        self.notes.insert(id.clone(), note);
        self.places.insert(subject, Place { section: section.span.clone(), block: block.span.clone() });
        Ok(())
    }

    /// A note in a block without a language, or with a mistyped one, would guard nothing, in silence.
    fn reject_unmarked(&self, block: &Block) -> Result<()> {
        let has_settings = || block.content.lines().any(|line| line.trim() == "[settings]");
        let is_policy = match block.language.as_str() {
            "" => sets(&block.content, "invariant") || has_settings(),
            "text" | "markdown" | "md" => false,
            _ => sets(&block.content, "invariant") && sets(&block.content, "protects"),
        };
        let mistake = if block.is_indented { Mistake::Indented } else { Mistake::Unmarked };
        if is_policy { Err(self.error(block.span.start, mistake)) } else { Ok(()) }
    }

    /// So would one that lost its fence, or that follows an HTML tag without a blank line.
    fn reject_unfenced(&self, prose: &Range<usize>) -> Result<()> {
        let text = &self.text[prose.clone()];
        if sets(text, "invariant") && sets(text, "protects") {
            return Err(self.error(prose.start, Mistake::Unfenced));
        }
        Ok(())
    }

    fn read_toml<T: DeserializeOwned>(&self, block: &Block, known: &[&'static str]) -> Result<T> {
        toml::from_str(&block.content).map_err(|error| {
            let within = error.span().map_or(0, |span| line_at(&block.content, span.start));
            let line = line_at(&self.text, block.span.start) + within;
            Error::Notes { line, mistake: mistake_in(error.message(), known) }
        })
    }

    fn error(&self, offset: usize, mistake: Mistake) -> Error {
        Error::Notes { line: line_at(&self.text, offset), mistake }
    }
}

fn sets(text: &str, key: &str) -> bool {
    text.lines().filter_map(|line| line.split_once('=')).any(|(name, _)| name.trim() == key)
}

/// What a TOML error means for someone who typed the block by hand.
fn mistake_in(message: &str, known: &[&'static str]) -> Mistake {
    let key = message.split('`').nth(1).unwrap_or_default().to_owned();
    if message.starts_with("unknown field") {
        Mistake::UnknownKey { key, known: known.to_vec() }
    } else if message.starts_with("missing field") {
        Mistake::MissingKey(key)
    } else if message.contains("expected a sequence") {
        Mistake::NotAList
    } else if known.is_empty() {
        Mistake::Syntax(message.to_owned())
    } else {
        Mistake::Value(message.to_owned())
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
    fn a_mistake_is_named_with_its_line() {
        for (text, message) in [
            (NOTE.replace("protects", "protect"), ":9: unknown key `protect`"),
            (NOTE.replace("reason", "Reason"), ":8: unknown key `Reason`"),
            (NOTE.replace("run = \"true\"\n", ""), "the key `run` is missing"),
            (NOTE.replace("[\"t.py\"]", "\"t.py\""), ":10: this value must be a list"),
            (NOTE.replace("t.py", "../t.py"), ":10: `../t.py` is outside the repository"),
            (NOTE.replace("\"r\"", "“r”"), ":8: invalid TOML"),
            (format!("{NOTE}{}", NOTE.replace("sig", "SIG")), ":13: duplicate id `SIG`"),
            (format!("{NOTE}{}", NOTE.replace("## sig", "### two")), ":17: `sig` has a second"),
            (NOTE.replace("## sig", "# sig"), ":5: this toml block is outside any note"),
            (NOTE.replace("## sig", "## My note"), ":1: `My note` is not a valid id"),
            (NOTE.replace("```toml", "```"), ":5: this block reads like a note"),
            (NOTE.replace('\n', "\n    "), ":3: these lines read like a note, but are indented"),
            (format!("\t{}", NOTE.replace('\n', "\n\t")), ":1: these lines read like a note, but are indented"),
            (
                "    ```toml\n    [settings]\n    jobs = 2\n    ```".into(),
                ":1: these lines read like a note, but are indented",
            ),
            ("```toml\njobs = 2\n[settings]\n```".into(), ":2: unknown key `jobs`"),
            ("```toml\n[settings]\nsuit = \"x\"\n```".into(), ":3: unknown key `suit`"),
        ] {
            let error = Manifest::parse(text.as_bytes()).unwrap_err();
            assert!(error.to_string().contains(message), "{error} lacks {message}");
        }
    }
}
