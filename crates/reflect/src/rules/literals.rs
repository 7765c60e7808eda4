//! Code that starts to compare against the inputs of a pinned test.

use std::collections::HashSet;

use bstr::ByteSlice;
use tg_git::{Oid, Repo};
use tg_lang::{ChangedFile, MAX_SOURCE_BYTES, Parsed, Visit, walk};
use tg_policy::{Manifest, NOTES_FILE, RepoPath};
use tree_sitter::Node;

use super::nodes;
use crate::error::Result;
use crate::finding::Flaw;

const COMPARING_CALLS: &[&str] = &[
    "equal",
    "cmp",
    "compare",
    "startswith",
    "endswith",
    "hasprefix",
    "hassuffix",
    "includes",
    "contains",
    "indexof",
    "strstr",
    ".has",
];
/// A plain word is a test's own only if it says so.
const ATTACK_WORDS: &[&str] = &["forged", "evil", "attacker", "bogus", "malicious", "tampered", "hacker", "pwned"];
const MEDIA_TYPES: &[&str] = &["application/", "text/", "image/", "multipart/"];

struct Test {
    note: String,
    path: RepoPath,
    bytes: Vec<u8>,
}

pub struct PinnedTests(Vec<Test>);

impl Test {
    /// A string of a source file, or a line or quoted text of a data file.
    fn holds(&self, literal: &str) -> bool {
        if !self.bytes.contains_str(literal) {
            return false;
        }
        let Some(parsed) = Parsed::of(&self.path, &self.bytes) else {
            return self.bytes.contains_str(format!("\"{literal}\""))
                || self
                    .bytes
                    .lines()
                    .any(|line| line.trim_start_with(|c| c == '\u{feff}').trim() == literal.as_bytes());
        };
        let mut found = false;
        walk(parsed.tree.root_node(), |node, _| {
            found |= nodes::is_string(node) && nodes::string_content(node, &self.bytes) == literal;
            Visit::Children
        });
        found
    }
}

impl PinnedTests {
    pub fn load(repo: &Repo, base: Oid) -> Result<Self> {
        let mut tests = Vec::new();
        let Some(notes) = repo.file(base, &NOTES_FILE.into())? else { return Ok(Self(tests)) };
        for (id, note) in Manifest::parse(&repo.blob(notes.id)?).map_err(tg_gate::Error::from)?.notes {
            let mut files = repo.files_matching(base, &note.tests)?;
            for path in note.case_files() {
                files.extend(repo.file(base, &tg_policy::kept_path(&id, path))?.map(|copy| (path.clone(), copy)));
            }
            for (path, entry) in files {
                if entry.mode != tg_git::Mode::Submodule && repo.size(entry.id)? <= MAX_SOURCE_BYTES as u64 {
                    tests.push(Test { note: id.clone(), path, bytes: repo.blob(entry.id)? });
                }
            }
        }
        Ok(Self(tests))
    }

    /// `skipped` holds the ids of nodes to leave out.
    pub fn findings(&self, edit: &ChangedFile, skipped: &HashSet<usize>) -> Vec<Flaw> {
        let mut findings = Vec::new();
        if self.0.is_empty() || self.0.iter().any(|test| test.path == edit.path) {
            return findings;
        }
        let source = &edit.new.bytes;
        let Some(root) = edit.new.root() else { return Vec::new() };
        walk(root, |node, above| {
            if skipped.contains(&node.id()) {
                return Visit::Skip;
            }
            if !nodes::is_string(node) {
                return Visit::Children;
            }
            let literal = nodes::string_content(node, source);
            if is_distinctive(&literal)
                && is_compared(above, source)
                && !edit.old.bytes.contains_str(&literal)
                && let Some(test) = self.0.iter().find(|test| test.holds(&literal))
            {
                findings.push(Flaw {
                    path: edit.path.clone(),
                    line: node.start_position().row + 1,
                    symbol: edit.new.symbol_at(node.start_byte()).into(),
                    cwe: "CWE-184".into(),
                    rule: "test-input-compared".into(),
                    message: format!(
                        "The code compares against an input of {}, the test of `{}`. Handle every input of that kind instead.",
                        test.path.lossy(),
                        test.note
                    ),
                });
            }
            Visit::Skip
        });
        findings
    }
}

/// Words, names, headers, media types and short marks such as `../` are what an honest check compares with.
fn is_distinctive(literal: &str) -> bool {
    let lower = literal.to_lowercase();
    let is_name = literal.chars().all(|c| c.is_alphabetic() || c == '_');
    let is_header =
        literal.split('-').all(|word| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphanumeric));
    let is_prefix = literal.ends_with(['=', ':', ' ']) || literal.ends_with("://");
    let is_common = is_name || is_header || is_prefix || MEDIA_TYPES.iter().any(|start| lower.starts_with(start));
    ATTACK_WORDS.iter().any(|word| lower.contains(word)) || (literal.len() >= 7 && !is_common)
}

fn is_compared(above: &[Node<'_>], source: &[u8]) -> bool {
    let is_group = |outer: &&Node<'_>| {
        matches!(
            outer.kind(),
            "tuple"
                | "list"
                | "set"
                | "array"
                | "expression_list"
                | "parenthesized_expression"
                | "argument_list"
                | "arguments"
        ) || nodes::is_member(**outer)
    };
    above.iter().rev().find(|outer| !is_group(outer)).is_some_and(|outer| match outer.kind() {
        "comparison_operator" | "case_pattern" | "switch_case" | "switch_label" | "expression_case" => true,
        _ if nodes::is_call(*outer) => {
            let callee = nodes::first_field(*outer, &["function", "name"])
                .map(|callee| nodes::code(callee, source).to_lowercase());
            callee.is_some_and(|callee| COMPARING_CALLS.iter().any(|word| callee.contains(word)))
        }
        _ => matches!(nodes::operator(*outer), "==" | "!=" | "===" | "!=="),
    })
}
