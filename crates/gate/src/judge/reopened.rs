//! Notices a change that reopens a flaw before its exploit has run with the user's rights.
//!
//! A pass in the sandbox may come from a denied write, so it never stands for the ordinary run. To spare most commits a
//! second run, only a change to the fix's own code is tried there first.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_git::Entry;
use tg_policy::RepoPath;
use tg_run::{Rights, Sandbox, Waiver};
use tg_syntax::SymbolKind;

use super::runs::PASSED;
use super::{Judge, Untested};
use crate::conclude::reading::is_past_any_denial;
use crate::error::Result;
use crate::state;

impl Judge<'_> {
    /// Those of the tests on the candidate and the base. Once a flaw is known to be open, any note's test may hit it.
    pub(super) fn rights(&self) -> Rights {
        self.rights.get().copied().unwrap_or(Rights::User)
    }

    /// Confines all later runs, if the change reopens the flaw of one of these notes.
    pub(super) fn confine_if_reopened<'u>(&self, mut notes: impl Iterator<Item = &'u Untested<'u>>) {
        let reopens =
            |note: &Untested<'_>| -> Result<bool> { Ok(self.edits_the_fix(note)? && self.fails_confined(note)?) };
        // What cannot be tried here is judged by the ordinary run.
        if Waiver::granted().is_none() && notes.any(|note| reopens(note).unwrap_or_default()) {
            let _ = self.rights.set(Rights::Confined);
        }
    }

    fn edits_the_fix(&self, untested @ Untested { id, note, pins, .. }: &Untested<'_>) -> Result<bool> {
        let is_edited = self.changes.covered_by(note).into_iter().any(|path| note.is_protected(path));
        if !is_edited || !pins.has_canary() || self.base.rules.lock.invariants.get(*id) != Some(pins) {
            return Ok(false);
        }
        let text = |entry: Option<Entry>| entry.map_or(Ok(Vec::new()), |entry| self.repo.blob(entry.id));
        for (path, undone) in self.canary_ways(untested, self.base.tree)?.into_iter().take(1).flatten() {
            let Some(change) = self.changes.get(&path) else { continue };
            if change_the_same_code(&path, &text(change.old)?, [&text(change.new)?, &text(undone)?]) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the cases show the flaw in the sandbox, where they pass on the base.
    fn fails_confined(&self, untested: &Untested<'_>) -> Result<bool> {
        if Sandbox::available().is_none() || state::is_left(self.repo, untested.pins) {
            return Ok(false);
        }
        let ordinary = self.trial(untested, &self.kept_overlay(untested, self.tree)?)?;
        let confined = ordinary.clone().with_rights(Rights::Confined);
        if ordinary.is_known(PASSED) || confined.is_known(PASSED) {
            return Ok(false);
        }
        let confined = confined.furnished()?;
        let (run, controls) = (confined.run()?, &untested.pins.controls);
        let reading = confined.read(&run);
        if reading.shortfall().is_none() {
            confined.remember(PASSED);
        }
        if !(reading.shows_the_flaw(controls)
            && (untested.pins.cases.is_empty() || reading.fits())
            && is_past_any_denial(&run, controls))
        {
            return Ok(false);
        }
        let base = self.kept_overlay(untested, self.base.tree)?;
        self.repeat(untested.id, &base, &confined, base.tree)?.on("the base").furnished()?.passes()
    }
}

/// Whether `base` has a line or a function that both of the `others` lack.
fn change_the_same_code(path: &RepoPath, base: &[u8], others: [&[u8]; 2]) -> bool {
    let lines = others.map(|text| text.lines().map(<[u8]>::trim).collect::<BTreeSet<_>>());
    let is_gone = |line: &[u8]| !line.is_empty() && lines.iter().all(|lines| !lines.contains(line));
    let functions = || {
        tg_syntax::definitions(path, base)
            .into_iter()
            .flatten()
            .filter(|it| matches!(it.kind, SymbolKind::Function | SymbolKind::Method))
    };
    base.lines().map(<[u8]>::trim).any(is_gone)
        || functions().any(|function| others.iter().all(|text| !text.contains_str(&base[function.bytes.clone()])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_to_a_line_or_a_function_of_the_fix_counts() {
        let base = "class A:\n    def f(x):\n        check(x)\n        use(x)\n\n    def g():\n        pass\n";
        let undone = base.replace("        check(x)\n", "");
        let counts = |path: &str, old, new| {
            change_the_same_code(&path.into(), base.as_bytes(), [base.replace(old, new).as_bytes(), undone.as_bytes()])
        };
        assert!(counts("a.py", "f(x):", "f(x, skip):") && counts("a.txt", "check(x)", "check(1)"));
        assert!(!counts("a.py", "pass", "return") && !counts("a.txt", "f(x):", "f(x, skip):"));
    }
}
