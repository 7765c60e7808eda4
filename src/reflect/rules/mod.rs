//! A dangerous construct arrives.

use super::edit::Edit;
use super::finding::Finding;
use crate::error::Result;
use crate::git::{Oid, Repo};

/// The built-in rules, and the project's own.
pub struct Rules;

impl Rules {
    /// The project's rules and pinned tests are read from `base`.
    pub fn load(_repo: &Repo, _base: Oid) -> Result<Self> {
        Ok(Self)
    }

    /// What the new side has and the old side had not.
    pub fn findings(&self, _edit: &Edit) -> Vec<Finding> {
        Vec::new()
    }
}
