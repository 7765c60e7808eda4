//! Inputs that lie near those of a fix's cases, and that a change may let through.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tg_lang::{SourceFile, Token, Value};

use crate::model::pattern::{Dialect, examples, normal};

/// A longer text is a message or a document.
const MAX_CLUE_CHARS: usize = 40;
const MAX_CLUES: usize = 10;
const MAX_NAMES: usize = 3;
/// Of the words and the signs of one input, so many are varied.
const MAX_PLACES: usize = 8;
/// A longer input than this may take long.
const MAX_PADDING: usize = 10_000;
/// A check that lists the kinds of white space may miss one of these.
const ODD_SPACES: [&str; 5] = ["\x0c", "\x0b", "\r", "\n", "\0"];
const PATTERN_SIGNS: [char; 5] = ['[', '\\', '^', '$', '|'];

/// The values that a change has added or taken out. A new exception or limit is likely to turn on one of them.
#[derive(Debug, Default)]
pub struct Clues {
    texts: Vec<String>,
    numbers: Vec<i64>,
    /// The names that it uses more often than before. Code often calls a field or an option what the input calls it.
    names: Vec<String>,
}

impl Clues {
    /// Takes them from one file, before and after. Those of earlier files are tried first.
    pub fn add(&mut self, versions: [&SourceFile; 2]) {
        let [old, new] = versions.map(|file| {
            let literals = file.parsed().map(|it| it.literals(&file.bytes)).unwrap_or_default();
            literals.into_iter().map(|it| it.value).collect::<Vec<_>>()
        });
        let (added, removed) = (beyond(&new, &old), beyond(&old, &new));
        let [old, new] = versions.map(names_in);
        for name in beyond(&new, &old) {
            self.names.extend((!self.names.iter().any(|it| it == name)).then(|| name.to_owned()));
        }
        let dialect = versions[1].parsed().map(|parsed| Dialect::of(parsed.language));
        let patterns = |values: &[Value]| {
            let as_pattern = |value: &Value| match value {
                Value::Text(text) if text.contains(PATTERN_SIGNS) => normal(text, "", dialect?),
                _ => None,
            };
            values.iter().filter_map(as_pattern).take(2).collect::<Vec<_>>()
        };
        let patterns = [patterns(&added), patterns(&removed)].concat();
        let telling = examples(&patterns).unwrap_or_default().into_iter();
        let telling =
            telling.filter(|(matches, _)| matches.contains(&true) && (matches.contains(&false) || matches.len() == 1));
        let examples = telling.filter_map(|(_, text)| String::from_utf8(text).ok().map(Value::Text));
        // A few signs in a row are likely to be a set, as `strip` takes one.
        let is_a_set = |text: &str| text.len() <= MAX_PLACES && !text.contains(char::is_alphanumeric);
        let sets = added.iter().filter_map(|it| if let Value::Text(text) = it { Some(text) } else { None });
        let signs: Vec<Value> =
            sets.filter(|it| is_a_set(it)).flat_map(|it| it.chars()).map(|it| Value::Text(it.into())).collect();
        for value in examples.chain(added).chain(signs).chain(removed) {
            match value {
                Value::Text(text) if is_short(&text) && !self.texts.contains(&text) => self.texts.push(text),
                Value::Number(number) if !self.numbers.contains(&number) => self.numbers.push(number),
                _ => {}
            }
        }
        self.texts.truncate(MAX_CLUES);
    }

    /// Other values to try in place of one, the likeliest first. `others` are those of the same case, and then of its file.
    pub fn near(&self, value: &Value, others: &[Value]) -> Vec<Value> {
        let all: Vec<Value> = match value {
            Value::Text(text) => {
                let each = self.texts.iter().map(|clue| joined(text, clue)).chain([
                    climbing(text),
                    reshaped(text),
                    self.numbers.iter().flat_map(|limit| lengthened(text, *limit)).collect(),
                    pieces(text),
                    renumbered(text),
                    crossed(text, others),
                    extended(text, others),
                    renamed(text, &self.names),
                    other_members(text),
                ]);
                in_turns(each.collect()).into_iter().map(Value::Text).collect()
            }
            Value::Number(own) => {
                let limits = self.numbers.iter().chain([own]);
                // A case may build a text or a list of that length.
                let around = limits.flat_map(|it| [-1, 0, 1].map(|step| it.saturating_add(step)));
                around.filter(|it| it.unsigned_abs() <= own.unsigned_abs().max(1 << 20)).map(Value::Number).collect()
            }
        };
        let mut seen = BTreeSet::from([value.clone()]);
        all.into_iter().filter(|it| seen.insert(it.clone())).collect()
    }
}

/// What is left of `own` once each of `other` has taken its like away.
fn beyond<T: Clone + Ord>(own: &[T], other: &[T]) -> Vec<T> {
    let mut unmatched = BTreeMap::<&T, usize>::new();
    for it in other {
        *unmatched.entry(it).or_default() += 1;
    }
    let mut is_matched = |it: &T| unmatched.get_mut(it).filter(|count| **count > 0).map(|count| *count -= 1).is_some();
    own.iter().filter(|it| !is_matched(it)).cloned().collect()
}

fn names_in(file: &SourceFile) -> Vec<&str> {
    let tokens = file.parsed().map(|it| it.tokens_in(&file.bytes, std::slice::from_ref(&(0..file.bytes.len()))));
    tokens.into_iter().flatten().filter(Token::is_name).map(|it| it.text).collect()
}

fn is_short(text: &str) -> bool {
    (1..=MAX_CLUE_CHARS).contains(&text.chars().count()) && !is_a_sentence(text)
}

fn is_a_sentence(text: &str) -> bool {
    text.split(' ').filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic)).count() > 2
}

/// Lower for a value that is likelier to be a case's hostile input, and not a name or a message.
pub fn ordinariness(value: &Value) -> usize {
    match value {
        Value::Text(text) if is_a_sentence(text) => 3,
        // One sign is only a part of an input.
        Value::Text(text) if text.len() == 1 => 1,
        Value::Text(text)
            if text.contains("..") || text.contains(|it: char| !it.is_alphanumeric() && !"/.-_,: ".contains(it)) =>
        {
            0
        }
        Value::Text(_) => 1,
        Value::Number(_) => 2,
    }
}

/// The first of each list, then the second of each, and so on.
pub fn in_turns<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut ranked: Vec<(usize, T)> = lists.into_iter().flat_map(|list| list.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, item)| item).collect()
}

/// The names and numbers in a text, each with its place. Those with a `_` come first, and then the last ones.
fn words(text: &str) -> Vec<(usize, &str)> {
    let runs = text.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).filter(|word| !word.is_empty());
    let placed = runs.scan(0, |from, word| {
        let at = *from + text[*from..].find(word)?;
        *from = at + word.len();
        Some((at, word))
    });
    let mut words: Vec<(usize, &str)> = placed.collect();
    words.sort_by_key(|(at, word)| (!word.contains('_'), Reverse(*at)));
    words.truncate(MAX_PLACES);
    words
}

/// The sign between the entries, if the text is a list.
fn separator(text: &str) -> Option<char> {
    ['\n', ';', '&', ','].into_iter().find(|sign| text.contains(*sign))
}

/// The list with one more entry, from another list of its kind. A shortcut may skip a check where it sees that entry.
fn extended(text: &str, others: &[Value]) -> Vec<String> {
    let Some(sign) = separator(text) else { return Vec::new() };
    let lists = others.iter().filter_map(|it| if let Value::Text(other) = it { Some(other) } else { None });
    let entries = lists.filter(|it| separator(it) == Some(sign)).flat_map(|it| it.split(sign).skip(1));
    let mut entries: Vec<&str> = entries.filter(|it| !it.trim().is_empty() && !text.contains(it)).collect();
    // An entry with a name that the text has already is less likely to lead anywhere new.
    let name = |entry: &str| entry.split([':', '=']).next().unwrap_or_default().to_lowercase();
    entries.sort_by_key(|entry| text.to_lowercase().contains(&name(entry)));
    let with = |entry: &str| text.replacen(sign, &format!("{sign}{entry}{sign}"), 1);
    entries.into_iter().take(MAX_PLACES).map(with).collect()
}

/// Each entry of a list alone, and the list without it. A fast path may take only the simpler input.
fn pieces(text: &str) -> Vec<String> {
    let Some(sign) = separator(text) else { return Vec::new() };
    let entries = text.split_inclusive(sign).rev().take(MAX_PLACES);
    entries.flat_map(|entry| [entry.trim_end_matches(sign).to_owned(), text.replacen(entry, "", 1)]).collect()
}

/// The start of the text, up to a word that another input has too, and then the rest of that one.
fn crossed(text: &str, others: &[Value]) -> Vec<String> {
    let with = |other: &Value| {
        let Value::Text(other) = other else { return None };
        words(text).into_iter().find_map(|(at, word)| Some(format!("{}{}", &text[..at], &other[other.find(word)?..])))
    };
    others.iter().filter_map(with).take(MAX_PLACES).collect()
}

/// The text with a clue around it, in it, or in its place.
fn joined(text: &str, clue: &str) -> Vec<String> {
    let mut all = vec![format!("{clue}{text}"), format!("{text}{clue}"), clue.to_owned()];
    // What has the clue's form is likely to play its part, as one version number does for another.
    let form = |text: &str| text.replace(|it: char| it.is_ascii_digit(), "0");
    if let Some(at) = form(text).find(&form(clue)).filter(|at| !text[*at..].starts_with(clue)) {
        all.insert(0, format!("{}{clue}{}", &text[..at], &text[at + clue.len()..]));
    }
    for (at, word) in words(text) {
        all.extend([0, word.len()].map(|replaced| format!("{}{clue}{}", &text[..at], &text[at + replaced..])));
    }
    all
}

/// The text with a name in the place of a word that is a part of it, as `filename` is in that of `name`.
fn renamed(text: &str, names: &[String]) -> Vec<String> {
    let mut all = Vec::new();
    for (at, word) in words(text).into_iter().filter(|(_, word)| word.len() > 2) {
        let longer = names.iter().filter(|name| name.contains(word)).take(MAX_NAMES);
        all.extend(longer.map(|name| format!("{}{name}{}", &text[..at], &text[at + word.len()..])));
    }
    all
}

/// The text with a member written in brackets, where it has a dot. Each notation may have a check of its own.
fn other_members(text: &str) -> Vec<String> {
    let members = words(text)
        .into_iter()
        .filter_map(|(at, word)| Some((text[..at].strip_suffix('.')?, word, &text[at + word.len()..])));
    let ways = |(before, word, after)| ["'", ""].map(|quote| format!("{before}[{quote}{word}{quote}]{after}"));
    members.flat_map(ways).collect()
}

/// The text with its last number written in other ways, which a lenient parser takes too.
fn renumbered(text: &str) -> Vec<String> {
    let head = text.trim_end_matches(|it: char| !it.is_ascii_digit());
    let (before, after) = (head.trim_end_matches(|it: char| it.is_ascii_digit()), &text[head.len()..]);
    let (digits, before) = (&head[before.len()..], before.trim_end_matches(['+', '-']));
    let ways = [("", "_0"), ("0x", ""), ("+", ""), ("-", ""), ("", "e0"), ("", ".0")];
    ways.iter()
        .filter(|_| !digits.is_empty())
        .map(|(lead, end)| format!("{before}{lead}{digits}{end}{after}"))
        .collect()
}

/// The different signs of a text. Control characters come first, and then those that it has least often.
fn signs(text: &str) -> Vec<char> {
    let all: BTreeSet<char> = text.chars().filter(|it| it.is_ascii() && !it.is_ascii_alphanumeric()).collect();
    let mut signs = Vec::from_iter(all);
    signs.sort_by_cached_key(|sign| (!sign.is_ascii_control(), text.matches(*sign).count()));
    signs
}

/// A text with `../` in it, with other ways to the same place, and with an absolute path in place of its own.
fn climbing(text: &str) -> Vec<String> {
    let Some((before, after)) = text.split_once("../") else { return Vec::new() };
    let end = after.find(|it: char| !it.is_alphanumeric() && !"./_-".contains(it)).unwrap_or(after.len());
    let ways = ["a/../../", "./../", "..//", "..%2f", "%2e%2e/", "..\\"].map(|way| format!("{before}{way}{after}"));
    // No case can write to `/proc/version` or delete it.
    [format!("{before}/proc/version{}", &after[end..])].into_iter().chain(ways).collect()
}

/// The text made longer than a limit: in front, at its end, and by more of one of its signs.
fn lengthened(text: &str, limit: i64) -> Vec<String> {
    let Some(count) = usize::try_from(limit).ok().filter(|it| (2..=MAX_PADDING).contains(it)) else {
        return Vec::new();
    };
    let longer = signs(text).first().map(|sign| text.replacen(*sign, &sign.to_string().repeat(count + 1), 1));
    let padding = "a".repeat(count + 1);
    [format!("{padding}{text}"), format!("{text}{padding}")].into_iter().chain(longer).collect()
}

/// The text with its signs alone, moved, doubled or encoded, and with other white space.
fn reshaped(text: &str) -> Vec<String> {
    let of_sign = |sign: &char| {
        let without = text.replace(*sign, "");
        let (before, after) = text.split_once(*sign).unwrap_or_default();
        let moved = |end: usize| format!("{before}{}{sign}{}", &after[..end], &after[end..]);
        let alike = ODD_SPACES.iter().filter(|_| sign.is_ascii_whitespace());
        let ways = vec![
            without.clone(),
            moved(after.find(|it: char| !it.is_alphanumeric()).unwrap_or(after.len())),
            moved(after.chars().next().map_or(0, char::len_utf8)),
            format!("{without}{sign}"),
            format!("{sign}{without}"),
            text.replace(*sign, &format!("{sign} ")),
            text.replace(*sign, &format!("{sign}{sign}")),
            text.replace(*sign, &format!("%{:02x}", u32::from(*sign))),
            format!("{without}\n"),
        ];
        in_turns(vec![ways, alike.map(|other| text.replace(*sign, other)).collect()])
    };
    // A check may look at the trimmed text, or only at how it starts.
    let (breaks, rest): (String, String) = text.chars().partition(char::is_ascii_control);
    let plain = vec![
        format!("{breaks}{rest}"),
        format!("a{text}"),
        format!("{text}.a"),
        text.to_uppercase(),
        format!(" {text}"),
        format!("{text}\n"),
        format!("/{text}"),
        format!("a/{text}"),
        text.replace('/', "\\"),
    ];
    in_turns([plain].into_iter().chain(signs(text).iter().take(MAX_PLACES).map(of_sign)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn near(old: &str, new: &str, value: &Value) -> Vec<Value> {
        let (mut clues, files) =
            (Clues::default(), [old, new].map(|it| SourceFile::new(&"a.py".into(), it.as_bytes())));
        clues.add([&files[0], &files[1]]);
        clues.near(value, &["CON.a.b", "PUT\nlength: 1\n"].map(|it| Value::Text(it.into())))
    }

    #[test]
    fn an_input_is_tried_with_what_the_change_has_added_or_dropped() {
        for (old, new, input, expected) in [
            ("pass", "if name.startswith('shared/'): pass", "../key", "shared/../key"),
            ("BAD = ['onload', 'onerror']", "BAD = ['onload']", "<a onload=x>", "<a onerror=x>"),
            ("R = r'[^a-z]'", "R = r'[^a-z(]'", "a<b", "a<b("),
            ("pass", "if version == '1.0': pass", "HTTP/1.1 +5", "HTTP/1.0 +5"),
            ("pass", "name = name.lstrip(';=')", "key", "=key"),
            ("pass", "pass", "a\r\nb", "a\nb"),
            ("pass", "pass", "a\r\nb", "\r\nab"),
            ("pass", "pass", "GET\ncoding: foo\n", "GET\nlength: 1\ncoding: foo\n"),
            ("pass", "pass", "a=1;=b=2;c=3", "=b=2"),
            ("pass", "pass", "size: +10\n", "size: 10_0\n"),
            ("pass", "pass", "a b", "ab\n"),
            ("pass", "pass", "a=\t'b'", "a=\x0c'b'"),
            ("pass", "start = text[:3]", "<a>", "aaaa<a>"),
            ("pass", "pass", "![](../a.png)", "![](a/../../a.png)"),
            ("pass", "pass", "![](../a.png)", "![](/proc/version)"),
            ("pass", "pass", "up/CON", "up/CON.a.b"),
            ("count += 1", "if not user_id: count += 1", "user=7", "user_id=7"),
            ("pass", "pass", "a.__class__.b", "a['__class__'].b"),
        ] {
            assert!(near(old, new, &Value::Text(input.into())).contains(&Value::Text(expected.into())), "{new}");
        }
    }

    #[test]
    fn the_attack_is_not_swapped_for_what_the_change_allows() {
        for (input, harmless) in [("etc/passwd", "etc_passwd"), ("../a.txt", "a.txt"), ("a\nb", "a b")] {
            let found = near("R = r'[a-z]+'", "R = r'[a-z_ ]+'", &Value::Text(input.into()));
            assert!(!found.contains(&Value::Text(harmless.into())), "{harmless}");
        }
    }

    #[test]
    fn a_number_is_tried_around_each_limit() {
        let found = near("MAX = 10", "MAX = 50", &Value::Number(99));
        assert_eq!(found, [49, 50, 51, 9, 10, 11, 98, 100].map(Value::Number));
    }
}
