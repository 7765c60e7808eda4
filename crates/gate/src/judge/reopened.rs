//! Notices a change that reopens a flaw before its exploit has run with the user's rights.
//!
//! A pass in the sandbox may come from a denied write, so it never stands for the ordinary run. To spare most commits a
//! second run, only a change that does not keep the guard is tried there first.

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

    /// Confines all later runs, if some fix `is_undone`, or the change reopens the flaw of one of these notes.
    pub(super) fn confine_if_reopened<'u>(&self, is_undone: bool, mut notes: impl Iterator<Item = &'u Untested<'u>>) {
        let reopens =
            |note: &Untested<'_>| -> Result<bool> { Ok(self.edits_the_fix(note) && self.fails_confined(note)?) };
        // What cannot be tried here is judged by the ordinary run.
        if Waiver::granted().is_none()
            && ((is_undone && Sandbox::available().is_some()) || notes.any(|note| reopens(note).unwrap_or_default()))
        {
            let _ = self.rights.set(Rights::Confined);
        }
    }

    fn edits_the_fix(&self, Untested { id, pins, .. }: &Untested<'_>) -> bool {
        pins.has_canary() && self.base.rules.lock.invariants.get(*id) == Some(pins) && self.edits_the_guard(id)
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
