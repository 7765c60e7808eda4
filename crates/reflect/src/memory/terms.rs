//! Splits prose and code into search terms, and ranks documents by BM25.

use std::collections::BTreeMap;

const K1: f32 = 1.2;
const B: f32 = 0.75;
const FILLER: &[&str] = &[
    "an", "and", "are", "as", "at", "be", "by", "cwe", "in", "is", "it", "of", "on", "or", "that", "the", "this", "to",
    "with",
];

/// A term's hash, and then how often a text has it. The index on disk holds these as they are.
pub type Term = [u8; 5];

fn key([hash @ .., _]: Term) -> u32 {
    u32::from_le_bytes(hash)
}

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

/// In the order of their hashes.
pub fn of(text: &str) -> Vec<Term> {
    let mut counts: BTreeMap<u32, u8> = BTreeMap::new();
    for word in text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()) {
        for term in parts(word).filter(|part| part.len() < word.len()).chain([word]).map(str::to_lowercase) {
            if term.len() > 1 && !FILLER.contains(&term.as_str()) {
                let singular = term.strip_suffix('s').filter(|stem| stem.len() > 3 && !stem.ends_with('s'));
                let count = counts.entry(hash(singular.unwrap_or(&term))).or_default();
                *count = count.saturating_add(1);
            }
        }
    }
    counts
        .into_iter()
        .map(|(hash, count)| (hash.to_le_bytes(), count))
        .map(|([a, b, c, d], count)| [a, b, c, d, count])
        .collect()
}

/// Each document's score for the query; 0 if they share no term.
#[allow(clippy::cast_precision_loss)]
pub fn scores(query: &[Term], documents: &[&[Term]]) -> Vec<f32> {
    // For each value of a hash's high half, the first of the query's terms that has it. Most have none.
    let mut firsts = vec![u32::MAX; 1 << 16];
    for (term, at) in query.iter().zip(0..) {
        let first = &mut firsts[(key(*term) >> 16) as usize];
        *first = at.min(*first);
    }
    let position = |term: Term| {
        let first = firsts[(key(term) >> 16) as usize] as usize;
        let mut near = query.get(first..)?.iter().take_while(|asked| key(**asked) <= key(term));
        near.position(|asked| key(*asked) == key(term)).map(|at| first + at)
    };
    let mut holders = vec![0.0_f32; query.len()];
    let mut lengths = vec![0.0_f32; documents.len()];
    for (terms, length) in documents.iter().zip(&mut lengths) {
        for term in *terms {
            *length += f32::from(term[4]);
            if let Some(at) = position(*term) {
                holders[at] += 1.0;
            }
        }
    }
    let total = documents.len() as f32;
    let average = lengths.iter().sum::<f32>() / total;
    let saturated = |term: &Term, damping: f32| f32::from(term[4]) * (K1 + 1.0) / (f32::from(term[4]) + K1 * damping);
    let weight = |(held, asked): (&f32, &Term)| ((total - held + 0.5) / (held + 0.5)).ln_1p() * saturated(asked, 1.0);
    let weights: Vec<f32> = holders.iter().zip(query).map(weight).collect();
    let score = |(terms, length): (&&[Term], f32)| {
        let damping = 1.0 - B + B * length / average;
        let parts = terms.iter().filter_map(|term| Some(weights[position(*term)?] * saturated(term, damping)));
        parts.fold(0.0, |sum, part| sum + part)
    };
    documents.iter().zip(lengths).map(score).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identifier_is_found_by_its_parts_and_a_rare_term_counts_most() {
        let documents = ["readUserFile(path)", "read_socket()", "write(path)", "nothing"].map(of);
        let found = scores(&of("read the user's files"), &documents.each_ref().map(Vec::as_slice));
        assert!(found[0] > found[1] && found[1] > 0.0);
        assert!(found[2..].iter().all(|score| *score < f32::EPSILON));
    }
}
