//! What people wrote of a fix: in the messages of its commits, in a changelog, and in an advisory.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;
use tg_base::text::{clip, one_line};
use tg_gate::Result;
use tg_git::{Oid, Repo};
use tg_lang::is_prose;

use crate::find::{advisories, own_advisories, tells_of_a_flaw};
use crate::fix::read;

const MAX_CHARS: usize = 300;
const MAX_ADVISORIES: usize = 4;
/// A text of fewer words tells nothing of a flaw.
const LEAST_WORDS: usize = 3;
/// Each with what takes its place: emoji, links, addresses, numbers of requests, thanks, and the labels before a subject.
const NOISE: [(&str, &str); 8] = [
    (r"[\p{Extended_Pictographic}\x{FE0F}\x{200D}]|^\s*(:\w+: *)+|^\W*[\w/-]+:\*\*|\*\*", ""),
    (r"\[([^\]]*)\]\([^)]*\)", "$1"),
    (r"(?i)\b(thanks|credits?|kudos|(reported|found|discovered|contributed|patch|submitted) by)\b([^.)]|\.\w)*\.?", ""),
    (
        r"(?i)((\b(see|fixes|closes?d?|refs?|resolves|pr):? )?(<?https?://(www\.)?git(hub|lab)\.com\S+|#\d+|:\w+:`[^`]*`)|\bby @\S+( in\b)?)",
        "",
    ),
    (r"(\p{Lu}[\w.'-]* ){0,3}<[^<> ]+@[^<> ]+>|[\w.+-]+@[\w-]+\.[\w.]*\w", ""),
    (r"(?i)merge (pull request|commit) from( fork)?|\[?\b(CVE-\d+-\d+|GHSA(-\w{4}){3})\b\]?:?|[(\[][ ,;]*[)\]]", ""),
    (r"\([ ,;]*([0-9a-f]{7,40})?\)", ""),
    (
        r"(?i)^[\s*:-]*((fix|security|bugfix|bug|perf|feat|chore|refactor)(\(.*?\))?!?:|\[(fix|security|minor|patch)\])? *",
        "",
    ),
];

static PATTERNS: LazyLock<Vec<(Regex, &str)>> =
    LazyLock::new(|| NOISE.iter().filter_map(|(it, instead)| Some((Regex::new(it).ok()?, *instead))).collect());

#[derive(Clone, Debug, Default)]
pub struct Words {
    /// Empty where a commit has none that says anything, as the merge of a private fix has not.
    pub subject: String,
    /// What an advisory or a changelog says, or else the message's body. It may be empty.
    pub summary: String,
    /// All of it, as it was written.
    pub all: String,
    pub advisory: Vec<String>,
    pub cwe: Option<String>,
}

/// `told` is what an advisory or a later changelog says.
pub fn of(repo: &Repo, commits: &[Oid], told: Option<&str>) -> Result<Words> {
    let (mut messages, mut changelog) = (Vec::new(), Vec::new());
    for commit in commits {
        let parent = repo.first_parent(*commit)?;
        // The last is the commit itself. If that is a merge, it says less than those that it brought in.
        let brought = parent.map(|parent| repo.messages(parent, *commit)).transpose()?.unwrap_or_default();
        messages.extend(if brought.is_empty() {
            vec![repo.message(*commit)?]
        } else {
            brought.into_iter().map(|(_, text)| text).collect()
        });
    }
    for commit in commits {
        let [before, after] = [repo.tree_of(repo.first_parent(*commit)?)?, repo.tree_of(Some(*commit))?];
        for change in repo
            .diff(before, after)?
            .into_iter()
            .filter(|change| is_prose(&change.path) && change.path.parent().is_root())
        {
            let (old, new) = (read(repo, change.old)?, read(repo, change.new)?);
            let old: BTreeSet<&[u8]> = old.lines().collect();
            changelog
                .extend(new.lines().filter(|line| !old.contains(line)).map(|line| line.to_str_lossy().into_owned()));
        }
    }
    Ok(from_texts(&messages, &changelog, told))
}

fn from_texts(messages: &[String], changelog: &[String], told: Option<&str>) -> Words {
    let all = [&[told.unwrap_or_default().to_owned()], messages, changelog].concat().join("\n");
    let cwe = all.split(|it: char| !it.is_alphanumeric() && it != '-').find(|word| word.starts_with("CWE-"));
    let paragraphs = messages.iter().map(|message| paragraphs(message)).find(|all| !all.is_empty()).unwrap_or_default();
    let lines = changelog.iter().map(|line| line.trim().trim_start_matches(['-', '*', '#', '>', ' ']));
    let news = lines.filter(|line| line.split_whitespace().count() > LEAST_WORDS).collect::<Vec<_>>().join(" ");
    // A squash lists the subjects of its commits, of which one may be the fix's.
    let (lists, bodies): (Vec<_>, Vec<_>) = paragraphs.iter().skip(1).partition(|it| it.starts_with(['*', '-']));
    let item = lists.iter().flat_map(|list| list.split("* ")).find(|item| tells_of_a_flaw(item));
    let first = paragraphs.first().map(String::as_str);
    let mut subjects = first.filter(|it| tells_of_a_flaw(it)).into_iter().chain(item).chain(first);
    let subject = subjects.find_map(sentence).unwrap_or_default();
    let summaries = told.into_iter().chain(bodies.into_iter().map(String::as_str)).chain([news.as_str()]);
    // Release notes often open with the subject.
    let beyond_the_subject = |text: String| match text.split_at_checked(subject.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(&subject) => sentence(rest),
        _ => Some(text),
    };
    Words {
        summary: summaries.filter_map(sentence).find_map(beyond_the_subject).unwrap_or_default(),
        subject,
        advisory: own_advisories(&all).into_iter().take(MAX_ADVISORIES).collect(),
        cwe: cwe.and_then(|id| tg_policy::cwe_id(id).ok()),
        all,
    }
}

/// The text without its noise, and with a full stop. `None` if nothing of a flaw is left.
pub fn sentence(text: &str) -> Option<String> {
    let plain =
        PATTERNS.iter().fold(one_line(text), |text, (noise, instead)| noise.replace_all(&text, *instead).into());
    let plain = shortened(one_line(&plain).replace(" .", ".").trim_end_matches([' ', '.', ',', ':', ';']));
    let is_telling =
        |word: &&str| word.contains(char::is_alphabetic) && !["fix", "for"].contains(&&*word.to_lowercase());
    let words = plain.split_whitespace().filter(is_telling).count();
    let says_enough = words >= LEAST_WORDS || (words > 0 && advisories(text).is_empty() && !text.contains('@'));
    says_enough.then(|| if plain.ends_with(['.', '…', '!', '?']) { plain } else { format!("{plain}.") })
}

/// A long text ends with its last whole sentence that fits.
fn shortened(text: &str) -> String {
    let clipped = clip(text, MAX_CHARS);
    match clipped.rsplit_once(". ").filter(|_| clipped != text) {
        Some((whole, _)) => format!("{whole}."),
        None => clipped.into_owned(),
    }
}

/// Less trailers, and the first line of a merge.
fn paragraphs(message: &str) -> Vec<String> {
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| key.contains('-') && !key.contains(' '));
    let says_nothing =
        |text: &&str| text.starts_with("Merge ") || text.starts_with("(cherry picked") || text.lines().all(is_trailer);
    let message = message.replace("\r\n", "\n");
    message
        .split("\n\n")
        .map(str::trim)
        .enumerate()
        .filter(|(at, text)| !says_nothing(text) || (*at == 0 && text.lines().all(is_trailer) && !text.is_empty()))
        .map(|(_, text)| one_line(text))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(messages: &[&str], changelog: &[&str]) -> Words {
        let [messages, changelog] =
            [messages, changelog].map(|texts| texts.iter().map(|text| (*text).to_owned()).collect::<Vec<_>>());
        from_texts(&messages, &changelog, None)
    }

    #[test]
    fn the_subject_and_the_body_are_taken_from_the_first_message_that_has_any() {
        let message =
            "http-parser: refuse dots.\n\nIt led\nout, as CWE-22 does.\n\ncve-2024-1\n\nSigned-off-by: A <a@b>";
        let found = words(&["Merge commit from fork", message], &[]);
        assert_eq!([found.subject, found.summary], ["http-parser: refuse dots.", "It led out, as CWE-22 does."]);
        assert_eq!((found.advisory, found.cwe), (vec!["CVE-2024-1".into()], Some("CWE-22".into())));
    }

    #[test]
    fn no_person_address_or_bare_id_is_kept() {
        assert_eq!(PATTERNS.len(), NOISE.len());
        for (text, expected) in [
            ("[security] Trim it (#12)", Some("Trim it.")),
            ("Many parts hang. :ghsa:`xg9f-g7g7-2323` Reported by a user.", Some("Many parts hang.")),
            ("Limit [the parts](https://example.com/a) by @a in #3", Some("Limit the parts.")),
            (
                "🔒️ Hide the token. PR [#7](https://example.com/7) by [@a](https://example.com/a).",
                Some("Hide the token."),
            ),
            (":lock: Hide the token", Some("Hide the token.")),
            ("First Last <first@example.com>", None),
            ("Fix for CVE-2024-1", None),
            (&format!("It leaks. See below. {}", "more ".repeat(80)), Some("It leaks. See below.")),
        ] {
            assert_eq!(sentence(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn the_lines_of_a_changelog_are_joined_and_a_short_text_stays_whole() {
        let found = words(&["Limit"], &["> Many parts make it", "> hang for a while."]);
        assert_eq!(found.summary, "Many parts make it hang for a while.");
        assert_eq!(shortened("It leaks. See below"), "It leaks. See below");
    }

    #[test]
    fn the_subject_is_said_once() {
        let found = words(&["perf(log): hide it"], &["**log:** Hide it (459a1c6). It was in the log. PR #7."]);
        assert_eq!([found.subject, found.summary], ["hide it.", "It was in the log."]);
    }

    #[test]
    fn a_squash_is_known_by_its_fix_and_a_changelog_stands_in_for_the_body() {
        let found = words(
            &["Sprint 9\n\n* Raise the price\n\n* Fix XSS in titles\n\n---------\n\nCo-authored-by: A <a@b>"],
            &["Version 2", "-   A title no longer runs scripts. :ghsa:`XG9F-g7g7-2323`"],
        );
        assert_eq!([found.subject, found.summary], ["Fix XSS in titles.", "A title no longer runs scripts."]);
        assert_eq!(found.advisory, ["GHSA-xg9f-g7g7-2323"]);
    }
}
