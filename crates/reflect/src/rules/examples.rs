//! Runs a rule on its own examples.

use std::collections::HashSet;

use tg_lang::{Language, SourceFile};
use tg_policy::RepoPath;

use super::flow::Flow;
use super::hits;
use super::rule::Rule;
use super::vocabulary::Vocabulary;

fn flags(rules: &[&Rule], vocabulary: &Vocabulary, language: Language, example: &str) -> bool {
    let source = format!("{example}\n").into_bytes();
    SourceFile::parsed_as(language, &RepoPath::default(), source).is_some_and(|side| {
        !hits::find(&side, &Flow::of(language, &side, vocabulary, &HashSet::new()), rules).is_empty()
    })
}

/// An example is flagged if it is so in any of the rule's languages.
pub fn failures(rule: &Rule, vocabulary: &Vocabulary) -> Vec<String> {
    let is_flagged =
        |example: &&String| rule.languages.iter().any(|named| flags(&[rule], vocabulary, named.0, example));
    let missed = rule.unsafe_examples.iter().filter(|example| !is_flagged(example));
    let missed = missed.map(|example| format!("rule `{}` misses its unsafe example: {example}", rule.id));
    let wrong = rule.safe_examples.iter().filter(is_flagged);
    missed.chain(wrong.map(|example| format!("rule `{}` flags its safe example: {example}", rule.id))).collect()
}

#[cfg(test)]
mod tests {
    use super::super::{BUILT_IN, VOCABULARY, rule};
    use super::*;

    #[test]
    fn each_built_in_rule_flags_its_unsafe_examples_and_no_rule_flags_a_safe_one() {
        let vocabulary: Vocabulary = toml::from_str(VOCABULARY).unwrap();
        let shared = rule::parse(BUILT_IN[0].1).unwrap();
        let mut wrong = Vec::new();
        for (family, text) in BUILT_IN {
            let rules = rule::parse(text).unwrap();
            let all: Vec<&Rule> = shared.iter().chain(&rules).collect();
            for rule in &rules {
                for language in rule.languages.iter().map(|named| named.0) {
                    assert!(family.is_none_or(|family| family == language.family()));
                    // The examples for all languages are statements.
                    let whole = |example: &str| match (family, language) {
                        (None, Language::C) => format!("void f() {{ {example} }}"),
                        _ => example.to_owned(),
                    };
                    let missed = rule
                        .unsafe_examples
                        .iter()
                        .filter(|example| !flags(&[rule], &vocabulary, language, &whole(example)));
                    wrong.extend(missed.map(|example| format!("{language:?} {} misses: {example}", rule.id)));
                    let flagged =
                        rule.safe_examples.iter().filter(|example| flags(&all, &vocabulary, language, &whole(example)));
                    wrong.extend(flagged.map(|example| format!("{language:?} {} flags: {example}", rule.id)));
                }
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
