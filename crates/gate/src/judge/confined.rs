//! What becomes of a canary that cannot run in the sandbox.

use tg_run::{Reuse, Rights, Waiver};

use super::Judge;
use crate::error::Result;

impl Judge<'_> {
    /// Does `work` in the sandbox. Where that cannot be, a hook leaves it to `verify`, and gets `None`. `verify` does it
    /// with the user's rights on a CI machine, and fails on any other.
    pub(super) fn confined<T>(&self, work: impl Fn(Rights) -> Result<T>) -> Result<Option<T>> {
        match work(Rights::Confined) {
            Err(error) if error.is_for_lack_of_a_sandbox() && self.reuse == Reuse::Cache => Ok(None),
            Err(error) if error.is_for_lack_of_a_sandbox() && Waiver::granted().is_some() => {
                work(Rights::User).map(Some)
            }
            done => done.map(Some),
        }
    }
}
