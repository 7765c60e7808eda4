//! Regular expressions: one spelling for each, and which of several can match the same text.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Input, MatchKind};
use tg_lang::Language;

/// A search that visits more states gives no answer.
const MAX_STATES: usize = 4000;

/// How a language reads a pattern.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// `\w` and `\d` take in more than ASCII.
    pub is_unicode: bool,
    /// `$` also matches before a final line break.
    pub has_loose_end: bool,
}

impl Dialect {
    pub fn of(language: Language) -> Self {
        Self { is_unicode: language.row().has_unicode_patterns, has_loose_end: language.row().has_loose_pattern_end }
    }
}

/// The pattern in this library's syntax, spelled in one way. `None` if it uses more than a finite automaton can do.
pub fn normal(pattern: &str, flags: &str, dialect: Dialect) -> Option<String> {
    let (mut plain, mut chars, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(next) = chars.next() {
        match next {
            '\\' => match chars.next()? {
                'Z' if dialect.has_loose_end => plain.push_str("\\z"),
                escaped @ ('<' | '>') => plain.push(escaped),
                escaped => plain.extend(['\\', escaped]),
            },
            // This library alone nests classes, and has operators in them.
            '[' | '&' | '~' if in_class => plain.extend(['\\', next]),
            '$' if !in_class && dialect.has_loose_end && !flags.contains('m') => plain.push_str("(?:\\n?\\z)"),
            _ => {
                in_class = next == '[' || (in_class && next != ']');
                plain.push(next);
            }
        }
    }
    let mut parser = regex_syntax::ParserBuilder::new();
    parser.utf8(false).unicode(dialect.is_unicode && !flags.contains('a')).ignore_whitespace(flags.contains('x'));
    parser
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .dot_matches_new_line(flags.contains('s'));
    Some(parser.build().parse(&plain).ok()?.to_string())
}

/// Each combination of matches and misses that some text gives. `None` if that cannot be worked out.
pub fn outcomes(patterns: &[String]) -> Option<BTreeSet<Vec<bool>>> {
    Some(examples(patterns)?.into_keys().collect())
}

/// The same combinations, each with one of the shortest texts that give it.
pub fn examples(patterns: &[String]) -> Option<BTreeMap<Vec<bool>, Vec<u8>>> {
    let mut builder = DFA::builder();
    builder.syntax(syntax::Config::new().utf8(false)).thompson(thompson::Config::new().utf8(false));
    // To clear the cache would renumber the states.
    builder.configure(DFA::config().match_kind(MatchKind::All).minimum_cache_clear_count(Some(0)));
    let automata: Vec<DFA> = patterns.iter().map(|pattern| builder.build(pattern).ok()).collect::<Option<_>>()?;
    let mut caches: Vec<_> = automata.iter().map(DFA::create_cache).collect();
    let start = |(dfa, cache): (&DFA, _)| dfa.start_state_forward(cache, &Input::new("")).ok().map(Some);
    // An automaton that has matched has no state any more.
    let first: Vec<_> = automata.iter().zip(&mut caches).map(start).collect::<Option<_>>()?;
    let (mut seen, mut found) = (HashSet::from([first.clone()]), BTreeMap::new());
    let mut open = VecDeque::from([(first, Vec::new())]);
    while let Some((states, text)) = open.pop_front() {
        // Letters and signs come first, so that an example is easy to read.
        for byte in (0..=u8::MAX).map(|byte| Some(byte.wrapping_add(b'!'))).chain([None]) {
            let mut next = states.clone();
            for ((dfa, cache), state) in automata.iter().zip(&mut caches).zip(&mut next) {
                let Some(now) = *state else { continue };
                let after = if let Some(byte) = byte {
                    dfa.next_state(cache, now, byte)
                } else {
                    dfa.next_eoi_state(cache, now)
                };
                *state = Some(after.ok()?).filter(|after| !after.is_match());
            }
            if byte.is_none() {
                found.entry(next.iter().map(Option::is_none).collect()).or_insert_with(|| text.clone());
            } else if seen.insert(next.clone()) {
                open.push_back((next, text.iter().copied().chain(byte).collect()));
            }
        }
        if seen.len() > MAX_STATES {
            return None;
        }
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: Dialect = Dialect { is_unicode: true, has_loose_end: true };

    fn can_match_only_the_first(one: &str, other: &str) -> bool {
        outcomes(&[one, other].map(|it| normal(it, "", PYTHON).unwrap())).unwrap().contains(&vec![true, false])
    }

    #[test]
    fn one_pattern_takes_in_another() {
        assert!(!can_match_only_the_first(r"\r\n", r"[\n\r]") && can_match_only_the_first(r"[\n\r]", r"\r\n"));
        assert!(can_match_only_the_first(r"^[a-z]+$", r"^[a-z]+\Z") && can_match_only_the_first(r"^\d\Z", r"^[0-9]\Z"));
    }

    #[test]
    fn a_class_has_one_spelling_and_a_look_ahead_has_none() {
        assert_eq!(normal(r"[^\[\]a.]", "", PYTHON), normal(r"[^a.[\]]", "", PYTHON));
        assert_eq!(normal("a(?!b)", "", PYTHON), None);
    }
}
