//! Takes the values of the secrets that a test was given out of all that it prints, before anything is shown or stored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tg_base::env;

use crate::cases::{Case, Cases, family};

const MASK: &str = "[MASKED]";
/// In upper case, the parts of a variable's name that say that it holds a secret.
const NAMES: [&str; 3] = ["KEY", "PASS", "PWD"];
/// These also count at the end of a part, as in `PGPASSWORD`.
const ENDINGS: [&str; 7] = ["APIKEY", "CREDENTIALS", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];
/// Runners put one of these in place of the middle of a long value.
const ELLIPSES: [&str; 2] = ["...", "…"];
/// A shorter value is found in any text, and is no secret worth the name.
const LEAST_CHARS: usize = 6;
/// A shorter value of letters only may be a word, such as `password`, which the names of cases have too.
const LEAST_LETTERS: usize = 12;

/// Longest first, so that no part of a longer one is left.
pub struct Secrets(Vec<String>);

/// The whole value, or the password in an address.
fn secret_in<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let tells = |part: &str| NAMES.contains(&part) || ENDINGS.iter().any(|end| part.ends_with(end));
    let is_named = name.to_uppercase().split([' ', '_']).any(tells);
    let in_address = || Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1);
    let secret = in_address().or((is_named && !value.starts_with('/')).then_some(value))?;
    let least = if secret.chars().all(char::is_alphabetic) { LEAST_LETTERS } else { LEAST_CHARS };
    (secret.chars().count() >= least).then_some(secret)
}

/// Programs differ on `$`, `\`, spaces and quotes in a `.env`, so each line also counts as it is written.
fn readings(text: &str) -> Vec<(String, String)> {
    let text = text.trim_start_matches('\u{feff}');
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let as_written = pairs.map(|(name, value)| (name.to_owned(), value.trim().trim_matches(['"', '\'']).to_owned()));
    dotenvy::from_read_iter(text.as_bytes()).flatten().chain(as_written).collect()
}

/// Also hides the start and the end of the secret where a runner has left out its middle.
fn without(text: &str, secret: &str) -> String {
    let mut text = text.replace(secret, MASK);
    for dots in ELLIPSES {
        let mut pieces: Vec<String> = text.split(dots).map(str::to_owned).collect();
        let cuts = || secret.char_indices().map(|(at, _)| secret.split_at(at));
        for at in 1..pieces.len() {
            let mut starts = cuts().rev().map(|it| it.0).filter(|start| start.len() >= LEAST_CHARS);
            if let Some(before) = starts.find_map(|start| pieces[at - 1].strip_suffix(start)) {
                pieces[at - 1] = format!("{before}{MASK}");
            }
            let mut ends = cuts().map(|it| it.1).filter(|end| end.len() >= LEAST_CHARS);
            if let Some(after) = ends.find_map(|end| pieces[at].strip_prefix(end)) {
                pieces[at] = format!("{MASK}{after}");
            }
        }
        text = pieces.join(dots);
    }
    text
}

impl Secrets {
    /// Those of this process, of the `env` setting, and of each `.env` among the ignored files that a snapshot has.
    pub fn of<'p>(given: &BTreeMap<String, String>, ignored: impl Iterator<Item = &'p Path>) -> Self {
        let is_env_file = |path: &&Path| path.file_name().is_some_and(|it| it.to_string_lossy().contains(".env"));
        let files = ignored.filter(is_env_file).filter_map(|path| std::fs::read_to_string(path).ok());
        let variables = env::all().chain(given.clone()).chain(files.flat_map(|text| readings(&text)));
        let values: BTreeSet<String> =
            variables.filter_map(|(name, value)| Some(secret_in(&name, &value)?.into())).collect();
        let mut values = Vec::from_iter(values);
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub fn hidden_in(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| without(&text, secret))
    }

    /// Of a name, only the parameters change, so that a case is the same on a machine with other secrets.
    pub fn hidden_in_cases(&self, cases: Cases) -> Cases {
        let hide = |(name, case): (String, Case)| {
            let (own, parameters) = name.split_at(family(&name).len());
            (format!("{own}{}", self.hidden_in(parameters)), Case { detail: self.hidden_in(&case.detail), ..case })
        };
        if self.0.is_empty() { cases } else { Cases(cases.0.into_iter().map(hide).collect()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_place_in_an_address() {
        for (name, value, expected) in [
            ("STRIPE_KEY", "sk-12345", Some("sk-12345")),
            ("db_password", "correcthorsebattery", Some("correcthorsebattery")),
            ("DATABASE_URL", "postgres://app:p@ss-12@db/app", Some("p@ss-12")),
            ("PGPASSWORD", "pg-12345", Some("pg-12345")),
            ("MYSQL_PWD", "my-12345", Some("my-12345")),
            ("PWD", "/home/a1", None),
            ("DB_PASSWORD", "password", None),
            ("KEYBOARD", "us-international", None),
            ("TLS_KEY", "/etc/tls/key.pem", None),
        ] {
            assert_eq!(secret_in(name, value), expected, "{name}");
        }
    }

    #[test]
    fn a_value_is_hidden_however_a_program_reads_its_line() {
        let values = ["Xy7$kq92LmZ", "correct horse 9", r"ab\cd12345", "it's-9-secret", "after-0123"];
        let found = readings(&values.map(|value| format!("export A_SECRET = {value}\r\n")).concat());
        for value in values {
            assert!(found.iter().any(|(name, read)| secret_in(name, read) == Some(value)), "{value}");
        }
    }

    #[test]
    fn both_ends_of_a_shortened_secret_are_hidden() {
        let shown = without("assert 'sk_test_AB...EF00001111' == 'x'... sk", "sk_test_ABCDEF00001111");
        assert_eq!(shown, "assert '[MASKED]...[MASKED]' == 'x'... sk");
    }
}
