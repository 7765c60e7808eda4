//! Test input made by changing sound samples: by line and by token, or by JSON value.
//!
//! Every run draws the same cases. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` draw more, and others.
#![allow(clippy::unwrap_used)]

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

/// What upsets a reader of any format.
const AWKWARD: &[&str] = &[
    "\n",
    "\r\n",
    "\r",
    "\t",
    " ",
    "\0",
    "\u{feff}",
    "é",
    "İ",
    "\u{2028}",
    "\u{10fffd}",
    "\u{1b}[",
    "\"",
    "'",
    "\\",
    "/",
    "..",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    ",",
    "=",
    "0",
    "-1",
    "4294967295",
    "18446744073709551616",
];

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

#[derive(Clone, Debug)]
enum Change {
    Remove,
    Insert(&'static str),
    Replace(&'static str),
    Repeat(usize),
    SwapWith(Index),
    /// Puts in a piece of any of the samples.
    Graft(Index),
    CutOff,
}

/// Lines, or else words and single signs.
fn pieces(text: &str, by_line: bool) -> Vec<&str> {
    if by_line {
        return text.split_inclusive('\n').collect();
    }
    let is_sign = |c: char| !c.is_alphanumeric() && c != '_';
    let split = text.split_inclusive(is_sign).flat_map(|piece| {
        let word = piece.trim_end_matches(is_sign);
        [word, &piece[word.len()..]]
    });
    split.filter(|piece| !piece.is_empty()).collect()
}

fn changed(text: &str, donor: &str, (by_line, at, change): &(bool, Index, Change)) -> String {
    let mut parts = pieces(text, *by_line);
    parts.push("");
    let (at, repeated) = (at.index(parts.len()), |part: &str, times| part.repeat(times).chars().take(4000).collect());
    let many: String;
    match change {
        Change::Remove => parts[at] = "",
        Change::Insert(word) => parts.insert(at, word),
        Change::Replace(word) => parts[at] = word,
        Change::Repeat(times) => {
            many = repeated(parts[at], *times);
            parts[at] = &many;
        }
        Change::SwapWith(other) => {
            let other = other.index(parts.len());
            parts.swap(at, other);
        }
        Change::Graft(piece) => parts.insert(at, piece.get::<&str>(&pieces(donor, *by_line))),
        Change::CutOff => parts.truncate(at),
    }
    parts.concat()
}

/// One of `samples` after up to four changes. `words` are those that mean something in their format.
pub fn text<S: Into<String>>(
    samples: impl IntoIterator<Item = S>,
    words: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let samples: Vec<String> = samples.into_iter().map(Into::into).collect();
    let (donor, word) = (samples.join("\n"), prop_oneof![select(words), select(AWKWARD)]);
    let change = prop_oneof![
        3 => Just(Change::Remove),
        4 => word.clone().prop_map(Change::Insert),
        3 => word.prop_map(Change::Replace),
        2 => select(&[2, 3, 70, 300][..]).prop_map(Change::Repeat),
        2 => any::<Index>().prop_map(Change::SwapWith),
        3 => any::<Index>().prop_map(Change::Graft),
        1 => Just(Change::CutOff),
    ];
    (select(samples), vec((prop::bool::weighted(0.3), any::<Index>(), change), 0..=4))
        .prop_map(move |(sample, changes)| changes.iter().fold(sample, |text, change| changed(&text, &donor, change)))
}

/// The pointer to each value in a document.
fn pointers(value: &Value) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let fields = fields.map(|(key, field)| (key.replace('~', "~0").replace('/', "~1"), field));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(at, item)| (at.to_string(), item));
    let below = |(key, child): (String, &Value)| pointers(child).into_iter().map(move |rest| format!("/{key}{rest}"));
    fields.chain(items).flat_map(below).chain([String::new()]).collect()
}

/// One of `samples` in which up to three values have another type, an extreme size, or another's content.
pub fn json(samples: Vec<Value>) -> impl Strategy<Value = Value> {
    let all = Value::from(samples.clone());
    let parts: Vec<Value> = pointers(&all).iter().filter_map(|at| all.pointer(at).cloned()).collect();
    let strings: Vec<String> = parts.iter().filter_map(Value::as_str).chain(["x"]).map(str::to_owned).collect();
    let odd = json!([null, true, 0, -1, 0.5, u32::MAX, i64::MAX, u64::MAX, "", [], {}, [[]], "9999-12-30T00:00:00Z"]);
    let value = prop_oneof![
        select(odd.as_array().unwrap().clone()),
        select(parts.clone()),
        select(parts).prop_map(|part| part.to_string().into()),
        text(strings, AWKWARD).prop_map(Value::from),
    ];
    (select(samples), vec((any::<Index>(), value), 0..=3)).prop_map(|(mut sample, changes)| {
        for (at, value) in changes {
            let at = at.get(&pointers(&sample)).clone();
            *sample.pointer_mut(&at).unwrap() = value;
        }
        sample
    })
}
