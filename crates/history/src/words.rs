//! The words of a note, from the messages of a fix's commits and from what it wrote in a changelog.

use std::collections::BTreeSet;

use crate::inquiry::Words;
use bstr::ByteSlice;
use regex::Regex;
use tg_base::Context;
use tg_base::text::{clip, one_line};
use tg_gate::Result;
use tg_git::{Oid, Repo};
use tg_lang::is_prose;

use crate::find::advisories;
use crate::fix::{Step, read};

const MAX_CHARS: usize = 300;
const MAX_ADVISORIES: usize = 4;

pub fn of(repo: &Repo, commits: &[Oid]) -> Result<Words> {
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
    for Step { before, after, .. } in Step::of_commits(repo, commits)? {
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
    from_texts(&messages, &changelog, &commits.first().copied().map(tg_git::short).unwrap_or_default())
}

fn from_texts(messages: &[String], changelog: &[String], commit: &str) -> Result<Words> {
    let all = [messages, changelog].concat().join("\n");
    let advisory: Vec<String> = advisories(&all).into_iter().take(MAX_ADVISORIES).collect();
    let cwe = Regex::new(r"\bCWE-\d{1,5}\b")
        .cannot("look for a CWE id")?
        .find(&all)
        .and_then(|id| tg_policy::cwe_id(id.as_str()).ok());
    let mut told = messages.iter().map(|message| paragraphs(message)).filter(|paragraphs| !paragraphs.is_empty());
    let paragraphs = told.next().unwrap_or_default();
    let news: Vec<&str> = changelog
        .iter()
        .map(|line| line.trim().trim_start_matches(['-', '*', '#', '>', ' ']))
        .filter(|line| line.split_whitespace().count() > 3)
        .collect();
    let subject = paragraphs.first().cloned().unwrap_or_else(|| format!("what commit {commit} changed"));
    let named = if advisory.is_empty() { String::new() } else { format!(" ({})", advisory.join(", ")) };
    // A squash lists the subjects of its commits.
    let body = paragraphs.iter().skip(1).find(|text| !text.starts_with("* ") && !text.starts_with("---"));
    let reason = body.cloned().or_else(|| (!news.is_empty()).then(|| one_line(&news.join(" "))));
    let reason = reason.unwrap_or_else(|| format!("Undoing commit {commit} reopens the flaw that it closed{named}."));
    Ok(Words { invariant: invariant(&subject)?, reason: shortened(&reason), advisory, cwe })
}

/// A long text ends with its last whole sentence that fits.
pub fn shortened(text: &str) -> String {
    let clipped = clip(text, MAX_CHARS);
    match clipped.rsplit_once(". ").filter(|_| clipped != text) {
        Some((whole, _)) => format!("{whole}."),
        None => clipped.into_owned(),
    }
}

pub fn invariant(subject: &str) -> Result<String> {
    let subject = Regex::new(r"(?i)^((fix|security)(\(.*?\))?!?:|\[(fix|security)\]) *")
        .cannot("read a subject")?
        .replace(subject, "");
    Ok(format!("This fix stays in force: {}.", clip(subject.strip_suffix('.').unwrap_or(&subject), MAX_CHARS)))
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
        from_texts(&messages, &changelog, "abc").unwrap()
    }

    #[test]
    fn the_subject_is_the_invariant_and_the_body_the_reason() {
        let found = words(
            &[
                "Merge commit from fork",
                "http-parser: refuse dots.\n\nIt led\nout. See cve-2024-1, CWE-22.\n\nSigned-off-by: A <a@b>",
            ],
            &[],
        );
        assert_eq!(found.invariant, "This fix stays in force: http-parser: refuse dots.");
        assert_eq!(invariant("[security] Trim it").unwrap(), "This fix stays in force: Trim it.");
        assert_eq!(found.reason, "It led out. See cve-2024-1, CWE-22.");
        assert_eq!((found.advisory, found.cwe), (vec!["CVE-2024-1".into()], Some("CWE-22".into())));
    }

    #[test]
    fn a_long_reason_ends_with_a_whole_sentence() {
        assert_eq!(shortened(&format!("It leaks. See below. {}", "more ".repeat(80))), "It leaks. See below.");
        assert_eq!(shortened("It leaks. See below"), "It leaks. See below");
    }

    #[test]
    fn without_a_body_the_changelog_gives_the_reason_or_else_the_commit() {
        let found = words(
            &["Limit parts\n\n* add a test\n\n---------\n\nCo-authored-by: A <a@b>"],
            &["Version 2", "-   Many parts no longer hang. :ghsa:`XG9F-g7g7-2323`"],
        );
        assert!(found.reason.starts_with("Many parts no longer hang."));
        assert_eq!(found.advisory, ["GHSA-xg9f-g7g7-2323"]);
        assert_eq!(
            words(&["Limit"], &["> Many parts make it", "> hang for a while."]).reason,
            "Many parts make it hang for a while."
        );
        assert_eq!(words(&["Limit parts"], &[]).reason, "Undoing commit abc reopens the flaw that it closed.");
    }
}
