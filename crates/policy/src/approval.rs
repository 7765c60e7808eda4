//! A person's consent to one change of one table in the lock.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Subject, sha256};

/// The digest of a table that does not exist. An approval that leads to it retires the invariant.
pub const ABSENT: &str = "retired";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    #[serde(rename = "id")]
    pub subject: Subject,
    /// The table's digest in each parent commit.
    pub from: Vec<String>,
    pub to: String,
    pub who: String,
    pub reason: String,
    pub at: String,
    /// Anyone may have written it. It counts once an approver has reviewed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub proposed: bool,
    /// Made by `ssh-keygen -Y sign` over [`Approval::statement`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

impl Approval {
    /// Every field but the signature, in a form that cannot be read two ways.
    pub fn statement(&self) -> String {
        let Self { subject, from, to, who, reason, at, proposed, .. } = self;
        let kind = if *proposed { "tracer-guard proposal 1" } else { "tracer-guard approval 1" };
        serde_json::json!([kind, subject, from, to, who, reason, at]).to_string()
    }

    /// Leaves the signature out: the same one can be spelled in many ways, and a replay must not
    /// look new for that.
    pub fn identity(&self) -> String {
        sha256(self.statement())
    }
}

/// Whether some of `approvals` lead from one digest of the table of `subject` to another.
/// `counts` is asked only about those on the way.
pub fn leads<'a, E>(
    approvals: &[&'a Approval],
    subject: &Subject,
    (from, to): (&str, &str),
    mut counts: impl FnMut(&'a Approval) -> Result<bool, E>,
) -> Result<bool, E> {
    let mut by_start: BTreeMap<&str, Vec<&'a Approval>> = BTreeMap::new();
    for approval in approvals.iter().filter(|approval| approval.subject == *subject) {
        for start in approval.from.iter().collect::<BTreeSet<_>>() {
            by_start.entry(start).or_default().push(approval);
        }
    }
    let mut reached = BTreeSet::from([from]);
    let mut open = vec![from];
    while let Some(digest) = open.pop() {
        if digest == to {
            return Ok(true);
        }
        for approval in by_start.get(digest).into_iter().flatten() {
            let next = approval.to.as_str();
            if !reached.contains(next) && counts(approval)? {
                reached.insert(next);
                open.push(next);
            }
        }
    }
    Ok(false)
}

/// As [`leads`], taking every approval at its word.
pub fn claims_to_lead(approvals: &[&Approval], subject: &Subject, way: (&str, &str)) -> bool {
    leads(approvals, subject, way, |_| Ok::<_, ()>(true)) == Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn approval(id: &str, from: &[&str], to: &str) -> Approval {
        let from = from.iter().map(ToString::to_string).collect();
        let blank = String::new;
        Approval {
            subject: id.into(),
            from,
            to: to.into(),
            who: blank(),
            reason: blank(),
            at: blank(),
            proposed: false,
            signature: None,
        }
    }

    #[test]
    fn a_chain_needs_every_link() {
        let all = [
            approval("x", &["b", "z"], "c"),
            approval("x", &["a"], "b"),
            approval("y", &["c"], "d"),
            approval("x", &["c"], "a"),
        ];
        let all: Vec<&Approval> = all.iter().collect();
        assert!(claims_to_lead(&all, &"x".into(), ("a", "c")));
        assert!(claims_to_lead(&all, &"x".into(), ("z", "b")));
        assert!(!claims_to_lead(&all, &"x".into(), ("a", "d")));
        assert_eq!(leads(&all, &"x".into(), ("a", "c"), |link| Ok::<_, ()>(link.to != "b")), Ok(false));
    }
}
