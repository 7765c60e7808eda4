//! Notices a change that reopens a flaw before its exploit has run with the user's rights.
//!
//! A pass in the sandbox may come from a denied write, so it never stands for the ordinary run. To spare most commits a
//! second run, only a change to the fix's own code is tried there first.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_git::Entry;
use tg_lang::{Definition, SymbolKind};
use tg_policy::RepoPath;
use tg_run::{Rights, Sandbox, Waiver};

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
            if loosens(&path, [&text(change.old)?, &text(change.new)?, &text(undone)?]) {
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

/// Whether `changed` alters a line that the undo alters, or adds a way out of a function that the undo alters.
fn loosens(path: &RepoPath, [base, changed, undone]: [&[u8]; 3]) -> bool {
    let [before, now, flawed] =
        [base, changed, undone].map(|text| text.lines().map(<[u8]>::trim).collect::<BTreeSet<_>>());
    let returns = |text: &[u8]| text.find_iter("return").count();
    let is_altered_by_both = |function: Definition| {
        matches!(function.kind, SymbolKind::Function | SymbolKind::Method)
            && [changed, undone].iter().all(|text| !text.contains_str(&base[function.bytes.clone()]))
    };
    before.iter().any(|line| !line.is_empty() && !now.contains(line) && !flawed.contains(line))
        || (returns(changed) > returns(base)
            && tg_lang::definitions(path, base).into_iter().flatten().any(is_altered_by_both))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_edit_to_a_line_of_the_fix_or_a_return_beside_it_counts() {
        let base = "class A:\n    def f(x):\n        check(x)\n        use(x)\n\n    def g():\n        pass\n";
        let undone = base.replace("        check(x)\n", "");
        let counts = |old, new| loosens(&"a.py".into(), [base, &base.replace(old, new), &undone].map(str::as_bytes));
        assert!(counts("check(x)", "check(1)") && counts("f(x):", "f(x):\n        if x: return"));
        assert!(!counts("pass", "return") && !counts("use(x)", "log(x)"));
    }
}
