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
        (Ending::Exit(_), Ending::Exit(_)) if new.is_empty() && !after.is_empty() => {
            (ClaimStatus::Supported, "the suite fails on the base too, and the patch adds no failed case".into())
        }
        (Ending::Exit(_), Ending::Exit(_)) if !before.is_empty() && !new.is_empty() => (
            ClaimStatus::Contradicted,
            format!("the suite fails on the base too, but these fail only with the patch: {}", list(new)),
        ),
        _ => {
            (ClaimStatus::Unverified, "the suite fails on the base, but its failures cannot be compared by name".into())
        }
    }
}

/// By its report, or else by the lines with which common runners name a failure.
fn failures(run: &Run) -> BTreeSet<&str> {
    if let Some(cases) = &run.cases {
        return cases
            .0
            .iter()
            .filter(|(_, case)| case.status >= Status::Unloadable)
            .map(|(name, _)| name.as_str())
            .collect();
    }
    run.output.lines().filter_map(failed_name).collect()
}

fn failed_name(line: &str) -> Option<&str> {
    const MARKS: [&str; 9] = ["FAILED ", "ERROR ", "FAIL: ", "ERROR: ", "--- FAIL: ", "FAIL ", "not ok ", "● ", "✖ "];
    let line = line.trim();
    let rest = MARKS.iter().find_map(|mark| line.strip_prefix(mark)).or_else(|| line.strip_suffix(" ... FAILED"))?;
    // A number in front, a message behind and a time differ from run to run.
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || " -".contains(c));
    let name = if line.starts_with("not ok") { rest } else { rest.split(" - ").next()? };
    let timed = name.rsplit_once(" (").filter(|(_, time)| time.starts_with(|c: char| c.is_ascii_digit()));
    Some(timed.map_or(name, |(name, _)| name)).filter(|name| !name.is_empty() && !name.starts_with('('))
}

#[cfg(test)]
mod tests {
    use super::failed_name;

    #[test]
    fn a_failure_is_named_the_same_in_each_run() {
        for (line, name) in [
            ("FAILED tests/test_a.py::test_b - assert 1 == 2", Some("tests/test_a.py::test_b")),
            ("ERROR tests/test_a.py", Some("tests/test_a.py")),
            ("FAIL: test_f (tests.B.test_f)", Some("test_f (tests.B.test_f)")),
            ("    --- FAIL: TestA/b (0.01s)", Some("TestA/b")),
            ("not ok 2 - adds - twice", Some("adds - twice")),
            ("test a::b ... FAILED", Some("test a::b")),
            ("  ● sum › adds", Some("sum › adds")),
            ("FAILED (failures=1)", None),
        ] {
            assert_eq!(failed_name(line), name, "{line}");
        }
    }
}
