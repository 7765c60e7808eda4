//! A proof, as text and as JSON.

use serde_json::{Value, json};
use tg_base::text::{count, one_line};
use tg_gate::{Arm, Catch, Proved, Remark};

use crate::error::{Error, NAME_A_TREE, cure};

pub fn lines(proved: &Proved) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", proved.id, proved.proof.name())];
    for (arm, result, as_required) in arms(proved) {
        let tree = match arm {
            Arm::Broken => "before the fix",
            Arm::Fixed => "with the fix",
            Arm::Reverted => "with the fix reverted",
        };
        lines.push(format!("  {tree:<22} {result}{}", if as_required { ", as it must" } else { "" }));
    }
    if !proved.expected.cases.is_empty() {
        lines.push(format!(
            "  {} pinned, {} among them",
            count(proved.expected.cases.len(), "case"),
            count(proved.controls.len(), "control")
        ));
    }
    let searches =
        proved.remarks.iter().filter_map(|remark| if let Remark::Searched(it) = remark { Some(it) } else { None });
    lines.extend(searches.flat_map(super::search::tried).map(|line| format!("  {}", one_line(&line))));
    lines.extend(hints(proved).map(|hint| format!("  hint: {}", one_line(&hint))));
    lines
}

pub fn json(proved: &Proved) -> Value {
    let arms =
        arms(proved).map(|(arm, result, required)| json!({"name": arm, "result": result, "as_required": required}));
    json!({
        "id": proved.id,
        "proof": proved.proof,
        "broken_at": proved.broken_at,
        "arms": arms.collect::<Value>(),
        "cases": proved.expected.cases,
        "controls": proved.controls,
        "hints": hints(proved).collect::<Value>(),
    })
}

/// Each arm, how the test did on it, and whether that is as it must be.
fn arms(proved: &Proved) -> impl Iterator<Item = (Arm, &'static str, bool)> {
    proved.arms.iter().map(|(&arm, &catch)| {
        let result = match catch {
            Some(Catch::Caught) => "failed",
            Some(Catch::Survived) => "passed",
            Some(Catch::Unloadable) => "did not load",
            Some(Catch::TimedOut) => "timed out",
            None => "not available",
        };
        (arm, result, catch == Some(if arm == Arm::Fixed { Catch::Survived } else { Catch::Caught }))
    })
}

fn hints(proved: &Proved) -> impl Iterator<Item = String> {
    proved.remarks.iter().map(|remark| match remark {
        Remark::NoHistory { shallow } => format!(
            "there is no earlier version of the protected files to fail on; {}",
            if *shallow { "this clone is shallow: run `git fetch --unshallow` first" } else { NAME_A_TREE }
        ),
        Remark::Gap(gap) => format!("{gap}; {}", cure(gap)),
        Remark::Searched(_) => {
            format!("no undo makes these cases fail; {NAME_A_TREE}, or give one with --broken-patch FILE")
        }
        Remark::Judged(fact) => format!("{fact}; `tracer-guard check --all` shows how to mend it"),
        Remark::NotConfined(cause) => {
            format!("{cause}; {}", Error::from((**cause).clone()).hint.unwrap_or_default())
        }
        Remark::ExitCodesOnly => "only exit codes were seen; have the command write a JUnit report to \
            \"$TRACER_GUARD_JUNIT\" so that a skipped case is noticed"
            .into(),
        Remark::NoControl => "no case passes on the broken code too; add a control with ordinary input, so that \
            refusing everything cannot pass"
            .into(),
        Remark::Borrows(files) => super::view::borrowed(files),
        Remark::SecondDefence => "the canary survived, and the outcomes are real: the flaw has a second defence".into(),
        Remark::PinMismatch(mismatch) => mismatch.to_string(),
        Remark::NotPinned => format!("prove and pin a new note with `tracer-guard pin {}`", proved.id),
        Remark::OnTheFix(shortfall) => {
            format!("the boundary test {shortfall}; `tracer-guard check --all` tells whether your change is the cause")
        }
        Remark::NoCanary => "no broken code is stored, so the test has never been seen to fail".into(),
        Remark::CanaryStale => "the stored broken files no longer load, so a disarmed test would go unnoticed".into(),
        Remark::CanarySurvived => "the canary survived: something disarms the test, or the protection has moved".into(),
        Remark::CanaryTimedOut => "the canary timed out".into(),
    })
}
