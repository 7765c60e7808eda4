//! Which changes take away something that a module does as it loads. In a shared process, another note's cases may do the
//! same, and hide the loss.

use std::collections::{BTreeMap, BTreeSet};

use tg_lang::{SourceFile, Statement};
use tg_policy::RepoPath;
use tg_policy::harness::is_code;

use super::{Judge, Untested};
use crate::inspect::text::text_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Loss {
    /// An assignment.
    Value,
    /// A call, a decorator, or an import whose name nothing uses.
    Effect,
}

/// Less those that open or close a block, and strings.
fn outermost(all: &[Statement]) -> Vec<&Statement> {
    let mut depth = 0;
    let is_outermost = |statement: &&Statement| {
        depth += statement.nesting();
        depth == 0 && statement.nesting() == 0 && !statement.0[0].starts_with(b"\"")
    };
    all.iter().filter(is_outermost).collect()
}

fn loss(path: &RepoPath, old: &str, new: &str) -> Option<Loss> {
    let [old, new] = [old, new].map(|text| SourceFile::new(path, text.as_bytes()).statements());
    let kept = outermost(&new);
    let kind = |lost: &Statement| {
        let has = |word: &str| lost.0.iter().any(|token| token == word.as_bytes());
        // At the top of a compiled file, nothing runs but what gives a variable its value.
        if tg_lang::is_compiled(path) {
            let is_no_variable = ["const", "type", "#"].into_iter().any(has) && !has("static");
            return (has("=") && !is_no_variable).then_some(Loss::Value);
        }
        if !(has("import") || (has("require") && has("="))) {
            return Some(if has("=") && !lost.starts_with("@") { Loss::Value } else { Loss::Effect });
        }
        let name = if has("=") || lost.0.last()?.starts_with(b"\"") { lost.0.get(1) } else { lost.0.last() }?;
        let is_import = |statement: &Statement| statement.starts_with("import from");
        let is_used = old.iter().any(|other| other != lost && !is_import(other) && other.0.contains(name));
        (!is_used && !lost.starts_with("=")).then_some(Loss::Effect)
    };
    outermost(&old).into_iter().filter(|statement| !kept.contains(statement)).filter_map(kind).max()
}

impl Judge<'_> {
    /// Of the changed files that these notes depend on.
    pub(super) fn losses(&self, notes: &[Untested<'_>]) -> BTreeMap<&RepoPath, Loss> {
        let text = |entry| text_of(self.repo, entry).unwrap_or_default();
        let paths: BTreeSet<&RepoPath> = notes.iter().flat_map(|note| self.depended_on(note)).collect();
        let changes =
            paths.into_iter().filter(|path| notes.len() > 1 && is_code(path)).filter_map(|it| self.changes.get(it));
        changes
            .filter_map(|change| Some((&change.path, loss(&change.path, &text(change.old?), &text(change.new?))?)))
            .collect()
    }

    fn depended_on(&self, Untested { id, note, .. }: &Untested<'_>) -> impl Iterator<Item = &RepoPath> {
        self.changes.covered_by(note).into_iter().chain(self.reach.used_among(id, &self.changes))
    }

    pub(super) fn may_be_masked(&self, untested: &Untested<'_>, losses: &BTreeMap<&RepoPath, Loss>) -> bool {
        let masks =
            |path| losses.get(path).is_some_and(|loss| *loss == Loss::Effect || untested.note.is_protected(path));
        self.depended_on(untested).any(masks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_module_did_as_it_loaded_is_a_loss() {
        let python = "'doc'\nimport os\nfrom app import checks\nA = 1\nregister(A)\ndef f():\n    g(os.sep)\n";
        let script = "const os = require('os')\nrequire('./checks')\nimport './more'\nimport b from 'b'\nfunction f() { g(os, b) }\n";
        let go = "package a\nimport \"os\"\nvar count uint64\nvar limit = 3\n";
        let rust = "#![doc(root = 1)]\nconst MOST: u8 = 2;\nstatic LIMIT: Cell = new(3);\n";
        for (path, source, old, lost) in [
            ("a.rs", rust, "1", None),
            ("a.rs", rust, "2", None),
            ("a.rs", rust, "3", Some(Loss::Value)),
            ("a.py", python, "'doc'", None),
            ("a.py", python, "import os", None),
            ("a.py", python, "g(os.sep)", None),
            ("a.py", python, "A = 1", Some(Loss::Value)),
            ("a.py", python, "register(A)", Some(Loss::Effect)),
            ("a.py", python, "from app import checks", Some(Loss::Effect)),
            ("a.go", go, "var count uint64", None),
            ("a.go", go, "import \"os\"", None),
            ("a.go", go, "var limit = 3", Some(Loss::Value)),
            ("a.js", script, "const os = require('os')", None),
            ("a.js", script, "import b from 'b'", None),
            ("a.js", script, "require('./checks')", Some(Loss::Effect)),
            ("a.js", script, "import './more'", Some(Loss::Effect)),
        ] {
            assert_eq!(loss(&path.into(), source, &source.replace(old, "other")), lost, "{old}");
        }
    }
}
