//! Settles the claim that a failure was there before the patch, by running the suite on both trees.

use std::collections::BTreeSet;

use tg_base::text::list;
use tg_gate::Trial;
use tg_git::{Oid, Repo};
use tg_run::{Ending, Reuse, Run, Runner, Status};

use crate::error::Result;
use crate::model::{ClaimStatus, TestClaim, TestClaimKind};
use crate::script;

/// `trees` are the base and the work tree. Without a suite, or such a claim, nothing runs.
pub fn settle(repo: &Repo, trees: [Oid; 2], claims: &mut [TestClaim]) -> Result<()> {
    if claims.iter().all(|claim| claim.kind != TestClaimKind::PreExisting) {
        return Ok(());
    }
    let settings = script::settings(repo)?;
    let runner = Runner::new(repo, &settings, Reuse::Nothing);
    let [Some(base), Some(patched)] = trees.map(|tree| Trial::of_suite(&runner, &settings, tree)) else {
        return Ok(());
    };
    let (status, reason) = compare(&*base.run()?, &*patched.run()?);
    for claim in claims.iter_mut().filter(|claim| claim.kind == TestClaimKind::PreExisting) {
        if status != ClaimStatus::Unverified || claim.status == ClaimStatus::Unverified {
            (claim.status, claim.reason) = (status, reason.clone());
        }
    }
    Ok(())
}

fn compare(base: &Run, patched: &Run) -> (ClaimStatus, String) {
    let (before, after) = (failures(base), failures(patched));
    let new: Vec<&str> = after.difference(&before).copied().collect();
    match (&base.ending, &patched.ending) {
        (Ending::Exit(0), Ending::Exit(0)) => (
            ClaimStatus::Unverified,
            "the suite passes on the base and with the patch, so it does not show that failure".into(),
        ),
        (Ending::Exit(0), _) => {
            (ClaimStatus::Contradicted, "the suite passes on the base, and not with the patch".into())
        }
        (Ending::Exit(..=125), Ending::Exit(_))
            if new.is_empty() && (!before.is_empty() || patched.cases.is_none()) =>
        {
            (ClaimStatus::Supported, "the suite fails on the base too, and the patch adds no failed case".into())
        }
        (Ending::Exit(_), Ending::Exit(_)) if !before.is_empty() => (
            ClaimStatus::Contradicted,
            format!("the suite fails on the base too, but these fail only with the patch: {}", list(new)),
        ),
        _ => (ClaimStatus::Unverified, "the suite gave no result on the base that can be compared".into()),
    }
}

/// By its report, or else by the name that follows `FAILED` or the like in its output.
fn failures(run: &Run) -> BTreeSet<&str> {
    if let Some(cases) = &run.cases {
        return cases
            .0
            .iter()
            .filter(|(_, case)| case.status >= Status::Unloadable)
            .map(|(name, _)| name.as_str())
            .collect();
    }
    let marks = ["FAILED ", "FAIL: ", "ERROR: ", "--- FAIL: "];
    let named =
        run.output.lines().filter_map(|line| marks.iter().find_map(|mark| line.trim_start().strip_prefix(mark)));
    named.filter_map(|rest| rest.split_whitespace().next()).filter(|name| !name.starts_with('(')).collect()
}
