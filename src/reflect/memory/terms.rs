//! Splits prose and code into search terms, and ranks documents by BM25.

use std::collections::BTreeMap;

const K1: f32 = 1.2;
const B: f32 = 0.75;
const FILLER: &[&str] = &[
    "an", "and", "are", "as", "at", "be", "by", "cwe", "in", "is", "it", "of", "on", "or", "that", "the", "this", "to",
    "with",
];

/// The hashes of a text's terms, in order, each with its count.
pub type Terms = Vec<(u32, u32)>;

/// FNV-1a. The index on disk holds these, so they must not vary between runs.
fn hash(term: &str) -> u32 {
    term.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// `readUserFile` and `read_user_file` both give read, user and file.
fn parts(word: &str) -> impl Iterator<Item = &str> {
    word.split('_').flat_map(|part| {
        let humps =
            part.char_indices().filter(move |(at, c)| c.is_uppercase() && part[..*at].ends_with(char::is_lowercase));
        let mut start = 0;
        humps.map(|(at, _)| at).chain([part.len()]).map(move |end| &part[std::mem::replace(&mut start, end)..end])
    })
}

pub fn of(text: &str) -> Terms {
    let mut counts = BTreeMap::new();
    for word in text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()) {
        for term in parts(word).filter(|part| part.len() < word.len()).chain([word]).map(str::to_lowercase) {
            if term.len() > 1 && !FILLER.contains(&term.as_str()) {
                let singular = term.strip_suffix('s').filter(|stem| stem.len() > 3 && !stem.ends_with('s'));
                *counts.entry(hash(singular.unwrap_or(&term))).or_insert(0) += 1;
            }
        }
    }
    counts.into_iter().collect()
}

/// Each document's score for the query; 0 if they share no term.
#[allow(clippy::cast_precision_loss)]
pub fn scores(query: &Terms, documents: &[&Terms]) -> Vec<f32> {
    let mut holders = vec![0_u32; query.len()];
    let mut matches: Vec<(usize, usize, u32)> = Vec::new();
    let mut lengths = Vec::with_capacity(documents.len());
    for (document, terms) in documents.iter().enumerate() {
        let (mut at, mut length) = (0, 0.0);
        // Both are sorted, so one pass over each finds what they share.
        for (term, count) in *terms {
            length += *count as f32;
            while query.get(at).is_some_and(|(wanted, _)| wanted < term) {
                at += 1;
            }
            if query.get(at).is_some_and(|(wanted, _)| wanted == term) {
                holders[at] += 1;
                matches.push((document, at, *count));
            }
        }
        lengths.push(length);
    }
    let total = documents.len() as f32;
    let average = lengths.iter().sum::<f32>() / total;
    let weight = |(held, (_, asked)): (&u32, &(u32, u32))| {
        let (held, asked) = (*held as f32, *asked as f32);
        ((total - held + 0.5) / (held + 0.5)).ln_1p() * asked * (K1 + 1.0) / (asked + K1)
    };
    let weights: Vec<f32> = holders.iter().zip(query).map(weight).collect();
    let mut scores = vec![0.0; documents.len()];
    for (document, term, count) in matches {
        let count = count as f32;
        scores[document] +=
            weights[term] * count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * lengths[document] / average));
    }
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_is_found_by_its_parts_and_a_rare_term_counts_most() {
        let documents = ["readUserFile(path)", "read_socket()", "write(path)", "nothing"].map(of);
        let found = scores(&of("read the user's files"), &documents.iter().collect::<Vec<_>>());
        assert!(found[0] > found[1] && found[1] > 0.0);
        assert!(found[2..].iter().all(|score| *score < f32::EPSILON));
    }
}
