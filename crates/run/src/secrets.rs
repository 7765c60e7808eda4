//! Takes the values of the secrets that a test was given out of all that it prints, before anything is shown or stored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tg_base::env;

use crate::cases::{Case, Cases, family};

const MASK: &str = "[MASKED]";
/// In upper case, the parts of a variable's name that say that it holds a secret.
const NAMES: [&str; 9] =
    ["CREDENTIALS", "KEY", "PASS", "PASSPHRASE", "PASSWD", "PASSWORD", "SECRET", "TOKEN", "APIKEY"];
/// A shorter value is found in any text, and is no secret worth the name.
const LEAST_CHARS: usize = 6;
/// A shorter value of letters only may be a word, such as `password`, which the names of cases have too.
const LEAST_LETTERS: usize = 12;

/// Longest first, so that no part of a longer one is left.
pub struct Secrets(Vec<String>);

/// The whole value, or the password in an address.
fn secret_in<'v>(name: &str, value: &'v str) -> Option<&'v str> {
    let is_named = name.to_uppercase().split('_').any(|part| NAMES.contains(&part));
    let in_address = || Some(value.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?.1);
    let secret = in_address().or((is_named && !value.starts_with('/')).then_some(value))?;
    let least = if secret.chars().all(char::is_alphabetic) { LEAST_LETTERS } else { LEAST_CHARS };
    (secret.chars().count() >= least).then_some(secret)
}

impl Secrets {
    /// Those of this process, of the `env` setting, and of each `.env` among the ignored files that a snapshot has.
    pub fn of<'p>(given: &BTreeMap<String, String>, ignored: impl Iterator<Item = &'p Path>) -> Self {
        let is_env_file = |path: &&Path| path.file_name().is_some_and(|it| it.to_string_lossy().contains(".env"));
        let files = ignored.filter(is_env_file).filter_map(|path| std::fs::read_to_string(path).ok());
        let read = |text: String| {
            dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes()).flatten().collect::<Vec<_>>()
        };
        let variables = env::all().chain(given.clone()).chain(files.flat_map(read));
        let values: BTreeSet<String> =
            variables.filter_map(|(name, value)| Some(secret_in(&name, &value)?.into())).collect();
        let mut values = Vec::from_iter(values);
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        Self(values)
    }

    pub fn hidden_in(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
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
            ("DB_PASSWORD", "password", None),
            ("KEYBOARD", "us-international", None),
            ("TLS_KEY", "/etc/tls/key.pem", None),
        ] {
            assert_eq!(secret_in(name, value), expected, "{name}");
        }
    }
}
