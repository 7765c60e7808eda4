//! What a run on broken code shows, and how a proof can fall short.

use tg_policy::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Catch {
    #[error("fails")]
    Caught,
    #[error("passes")]
    Survived,
    /// The test did not get as far as the flaw, which proves nothing.
    #[error("does not load")]
    Unloadable,
    #[error("times out")]
    TimedOut,
}

/// An arm that must fail, and did not. `tree` names the broken tree as the user would.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Gap {
    #[error("the test {catch} on {tree}, where it should fail")]
    OnBroken { tree: String, catch: Catch },
    /// It passes with the protected files destroyed too.
    #[error("the test passes on {tree}, where it should fail")]
    Blind { tree: String },
    /// `others` are the unprotected files in which the broken tree differs.
    #[error("the test fails on {tree}, but {catch} with only the protected files reverted")]
    OnReverted { tree: String, catch: Catch, others: Vec<RepoPath> },
}

impl Gap {
    #[must_use]
    pub fn calling_the_tree(mut self, name: &str) -> Self {
        let (Self::OnBroken { tree, .. } | Self::Blind { tree } | Self::OnReverted { tree, .. }) = &mut self;
        name.clone_into(tree);
        self
    }
}
