//! A guard leaves.

use super::edit::Edit;
use super::finding::Finding;

/// `others` are the other files of the same change, to which a guard may have moved.
pub fn findings(_edit: &Edit, _others: &[Edit]) -> Vec<Finding> {
    Vec::new()
}
