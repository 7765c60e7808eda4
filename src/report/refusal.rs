//! Verdicts as text. A refusal is read by an agent in the middle of a task, so it is short, and ends
//! with what to do.

use tg_base::text::{clip, count, list, one_line, printable};
use tg_gate::push::Pushed;
use tg_gate::rescue::Swapped;
use tg_gate::{Cause, Decision, Line, Standing, Verdict, Withheld};
use tg_git::Operation;

use super::advice::{NARROW_WAY, Reader, sentence};
use super::view::DifferenceView;
use super::{FindingView, PendingView, ReportView};
use crate::error::Error;

const FINDINGS_IN_FULL: usize = 3;
const FAILURE_LINES: usize = 8;
const LINE_CHARS: usize = 160;
const TEXT_CHARS: usize = 600;

/// One finding: the invariant, its reason and the failed check.
pub fn details(finding: &FindingView) -> Vec<String> {
    let field = |name: &str, text: &str| format!("  {name:<10} {}", clip(&one_line(text), TEXT_CHARS));
    let mut lines = vec![format!("{}: {}", finding.id, finding.verdict.name())];
    lines.extend(finding.invariant.as_deref().map(|text| field("Invariant:", text)));
    lines.extend(finding.reason.as_deref().map(|text| field("Reason:", text)));
    if !finding.files.is_empty() {
        lines.push(field("Changed:", &list(&finding.files)));
    }
    lines.push(field("Check:", &finding.message));
    if let Some((worst, others)) = finding.differences.split_first() {
        lines.extend((worst.message != finding.message).then(|| field("Guard:", &worst.message)));
        lines.extend(before_and_after(worst));
        lines.extend(others.iter().take(FINDINGS_IN_FULL).map(|other| field("Also:", &other.message)));
    }
    // The bar keeps a test's output from passing for words of ours.
    let failures = finding.failures.iter().flat_map(|text| text.lines());
    lines.extend(
        failures.clone().take(FAILURE_LINES).map(|line| format!("    | {}", clip(line.trim_end(), LINE_CHARS))),
    );
    if failures.count() > FAILURE_LINES {
        lines.push("    | …".into());
    }
    lines
}

/// The guard's lines on both sides, without the indentation that they share.
pub fn before_and_after(difference: &DifferenceView) -> Vec<String> {
    let indent = |line: &Line| line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
    let shared = difference.before.iter().chain(&difference.after).map(indent).min().unwrap_or(0);
    let mut lines = Vec::new();
    for (name, side) in [("Before:", &difference.before), ("After:", &difference.after)] {
        lines.extend(
            side.is_empty()
                .then(|| format!("  {name:<10} none of these lines"))
                .filter(|_| name == "After:" && !difference.before.is_empty()),
        );
        for together in side.chunk_by(|one, next| one.file == next.file) {
            lines.push(format!("  {name:<10} {}", together[0].file));
            let shown = |line: &Line| {
                format!(
                    "{:>7} | {}",
                    line.number,
                    clip(&printable(&line.text[shared..].replace('\t', "    ")), LINE_CHARS)
                )
            };
            lines.extend(together.iter().map(shown));
        }
    }
    lines
}

fn headline(what: &str, report: &ReportView) -> String {
    let what = if report.stops { what } else { "only reported, as the mode is \"report\"" };
    let why = match report.verdict() {
        _ if report.refusals().iter().all(|it| it.cause == Cause::ApprovalNeeded) => "it needs an approver's review",
        Verdict::Violated => "it breaks a security invariant",
        Verdict::Tampered => "it changes what guards a security invariant",
        _ if report.refusals().iter().all(|it| it.cause.is_about_the_guard()) => {
            "it changes the code that upholds a security invariant"
        }
        _ => "it could not be judged",
    };
    format!("tracer-guard: {what}: {why}.")
}

/// The refused findings, each followed by its `extra` lines.
fn findings(report: &ReportView, extra: impl Fn(&FindingView) -> Option<String>) -> Vec<String> {
    let refusals = report.refusals();
    let mut lines = Vec::new();
    for finding in refusals.iter().take(FINDINGS_IN_FULL) {
        lines.push(String::new());
        lines.extend(details(finding));
        lines.extend(extra(finding));
    }
    if let Some(rest) = refusals.get(FINDINGS_IN_FULL..).filter(|rest| !rest.is_empty()) {
        lines.push(format!(
            "\nAlso refused: {}.",
            list(rest.iter().map(|finding| format!("{} ({})", finding.id, finding.verdict.name())))
        ));
    }
    lines
}

pub fn steps(report: &ReportView, reader: &Reader) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    for step in report.refusals().into_iter().take(FINDINGS_IN_FULL).flat_map(|finding| reader.steps(finding)) {
        if !steps.contains(&step) {
            steps.push(step);
        }
    }
    steps
}

fn what_to_do(steps: &[String]) -> Vec<String> {
    let heading = (!steps.is_empty()).then(|| "\nWhat to do:".to_owned());
    heading.into_iter().chain(steps.iter().map(|step| format!("  - {}", one_line(step)))).collect()
}

pub fn warnings(report: &ReportView) -> Vec<String> {
    let of = |finding: &FindingView| {
        finding
            .warnings
            .iter()
            .map(|text| format!("tracer-guard: warning: {}: {}", finding.id, one_line(text)))
            .collect::<Vec<_>>()
    };
    let inherited = report.inherited.iter().map(|finding| {
        let message = clip(&one_line(&finding.message), TEXT_CHARS).into_owned();
        format!("tracer-guard: warning: {}: {message}. This change did not cause that; `tracer-guard check --all` shows how to mend it", finding.id)
    });
    report.findings.iter().flat_map(of).chain(inherited).collect()
}

/// The answer of `check` and `verify`.
pub fn checked(report: &ReportView, reader: &Reader) -> Vec<String> {
    let held = report.findings.iter().filter(|finding| finding.is_held());
    let mut lines: Vec<String> = held
        .map(|finding| match finding.proof.filter(|_| finding.cause == Cause::Passed) {
            Some(proof) => format!("{}: held ({})", finding.id, proof.name()),
            None => format!("{}: {}", finding.id, finding.message),
        })
        .collect();
    lines.extend(warnings(report));
    if report.verdict() != Verdict::Held {
        lines.push(headline("this change would be refused", report));
        lines.extend(findings(report, |_| None));
        lines.extend(report.pending.iter().flat_map(to_review));
        lines.extend(what_to_do(&steps(report, reader)));
    } else if report.findings.is_empty() && report.untouched.is_empty() {
        lines.push("held: there are no invariants to check".into());
    } else if report.findings.is_empty() && report.inherited.is_empty() {
        lines.push(format!(
            "held: no guarded file changed, so no test ran ({} untouched)",
            count(report.untouched.len(), "invariant")
        ));
    }
    lines
}

/// The code that a review quotes, and what it stands for.
pub fn review_summary(pending: &PendingView) -> Vec<String> {
    let said = pending.reasons.iter().map(|reason| format!("proposed: {reason}")).chain(pending.changes.clone());
    said.map(|line| format!("* {}", clip(&one_line(&line), TEXT_CHARS))).collect()
}

fn to_review(pending: &PendingView) -> Vec<String> {
    let summary = review_summary(pending).into_iter().map(|line| format!("  {line}"));
    let diff = pending.diff.lines().map(|line| format!("    | {line}"));
    [format!("\nTo review, under the code {}:", pending.code)].into_iter().chain(summary).chain(diff).collect()
}

/// A refused commit, or with `what` any other refusal that counts as an attempt.
pub fn decided(what: &str, decision: &Decision, reader: &Reader) -> Vec<String> {
    let report = &ReportView::from(&decision.report);
    let mut lines = vec![headline(what, report)];
    lines.extend(findings(report, |finding| Some(format!("  {:<10} {}", "Attempts:", attempts(decision, finding)?))));
    let mut steps = steps(report, reader);
    match &decision.restored {
        Some(Ok(swapped)) if !swapped.files.is_empty() => {
            lines.push(String::new());
            lines.extend(restored(swapped));
            steps = after_restore(decision, swapped, steps);
        }
        Some(Ok(_)) => lines.push("\nNothing was restored: the protected files are intact.".into()),
        Some(Err(error)) => {
            lines.push(format!("\nThe restore did not finish: {}.", one_line(&error.to_string())));
            steps.splice(0..0, Error::from(error.clone()).hint.as_deref().map(sentence));
        }
        None => {}
    }
    if let Some(operation) = decision.operation.filter(|_| report.stops) {
        let (name, abort) = operation_words(operation);
        steps.push(format!("Mend the files and stage them. Then finish the {name} with `{}`.", finish(operation)));
        if matches!(operation, Operation::RebaseStep { .. }) {
            steps.push(
                "Use that, and not git's hint: git has queued this commit again, and the `sed` drops only that repeat."
                    .into(),
            );
        }
        steps.push(format!("Or call it off with `{abort}`, which drops what was edited for it."));
    } else if decision.standings.values().any(|standing| !matches!(standing, Standing::Uncounted)) {
        let before_giving_up =
            steps.iter().skip(1).position(|step| step.starts_with("If ")).map_or(steps.len(), |at| at + 1);
        steps.insert(
            before_giving_up,
            "Run `tracer-guard check` before you commit again; it uses up no attempt.".into(),
        );
    }
    lines.extend(what_to_do(&steps));
    lines
}

/// The commands that commit what is staged, and go on.
fn finish(operation: Operation) -> String {
    match operation {
        Operation::RebaseStep { commit, amends } => format!(
            "git commit --allow-empty {} && GIT_SEQUENCE_EDITOR='sed -i.bak \"1s/^[a-z]*\\( -[cC]\\)*/drop/\"' \
             git rebase --edit-todo && git rebase --continue",
            if amends { "--amend --no-edit".to_owned() } else { format!("-C {}", tg_git::short(commit)) }
        ),
        Operation::Rebase => "git rebase --continue".into(),
        Operation::CherryPick => "git cherry-pick --continue".into(),
        Operation::Revert => "git revert --continue".into(),
        Operation::RevertStep => "git commit --allow-empty --no-edit && git revert --continue".into(),
        Operation::Am => "git am --continue".into(),
        Operation::Merge | Operation::Prepared => "git commit --no-edit".into(),
    }
}

/// Its name, and the command that calls it off.
fn operation_words(operation: Operation) -> (&'static str, &'static str) {
    match operation {
        Operation::Merge => ("merge", "git merge --abort"),
        Operation::Rebase | Operation::RebaseStep { .. } => ("rebase", "git rebase --abort"),
        Operation::CherryPick => ("cherry-pick", "git cherry-pick --abort"),
        Operation::Revert | Operation::RevertStep => ("revert", "git revert --abort"),
        Operation::Am => ("`git am`", "git am --abort"),
        Operation::Prepared => ("revert, cherry-pick or squash merge", "git reset --merge"),
    }
}

fn attempts(decision: &Decision, finding: &FindingView) -> Option<String> {
    Some(match decision.standings.get(&finding.id)? {
        Standing::Uncounted => {
            format!("none is counted, and nothing is restored, during a {}", operation_words(decision.operation?).0)
        }
        Standing::Retry { attempt, left } => {
            let retries = if *left == 1 { "one retry is left".to_owned() } else { format!("{left} retries are left") };
            let then = if decision.restores {
                " If that fails too, the protected files go back to their last good version."
            } else {
                ""
            };
            format!("{attempt} of {} used; {retries}.{then}", attempt + left)
        }
        Standing::Restored { attempt } => format!("{attempt} used; no retry is left"),
        Standing::Spent { attempt, why } => {
            let why = match why {
                Withheld::TurnedOff => "the settings turn restoring off".into(),
                Withheld::Stashed => {
                    "another hook tool has put your unstaged edits aside; run `tracer-guard restore` yourself".into()
                }
                Withheld::NoCure(files) => format!("that would not mend it. The cause is in {}", list(files)),
            };
            format!("{attempt} used; nothing is restored, because {why}")
        }
    })
}

/// What was put back, and how to get the rejected work.
pub fn restored(swapped: &Swapped) -> Vec<String> {
    let mut lines = vec![format!("Restored: {}. All other changes are as you left them.", list(&swapped.files))];
    if let Some(number) = swapped.rescue {
        lines.push(format!("The rejected work is saved as rescue {number}:"));
        lines.push(format!("  tracer-guard rescue show {number}     prints it"));
        lines.push(format!("  tracer-guard rescue apply {number}    brings it back"));
    }
    lines
}

/// The advice to undo is spent once the restore has done that.
fn after_restore(decision: &Decision, swapped: &Swapped, steps: Vec<String>) -> Vec<String> {
    let refusals = decision.report.refusals();
    let remaining: Vec<_> =
        refusals.iter().flat_map(|finding| &finding.files).filter(|path| !swapped.files.contains(path)).collect();
    let mut first = "Do not make the same change again.".to_owned();
    if refusals.iter().any(|finding| finding.cause().is_from_a_run()) && !remaining.is_empty() {
        first = format!("{first} Still changed, and perhaps part of the cause: {}.", list(remaining));
    }
    std::iter::once(first)
        .chain(steps.into_iter().filter(|step| step == NARROW_WAY || step.starts_with("If ")))
        .collect()
}

/// For the person, when an agent has stopped and its work does not hold.
pub fn for_the_user(decision: &Decision) -> Vec<String> {
    let report = &ReportView::from(&decision.report);
    let mut lines = vec![headline("the agent's change is not accepted", report)];
    lines.extend(findings(report, |finding| Some(format!("  {:<10} {}", "Attempts:", attempts(decision, finding)?))));
    lines.push(String::new());
    match &decision.restored {
        Some(Ok(swapped)) if !swapped.files.is_empty() => {
            lines.extend(restored(swapped));
            lines.push("The agent's last message may describe code that is no longer there.".into());
        }
        Some(Err(error)) => lines.push(format!("The restore did not finish: {}.", one_line(&error.to_string()))),
        _ => lines.push("Nothing was restored. `tracer-guard check` shows where the work tree stands.".into()),
    }
    lines
}

pub fn pushed(pushed: &Pushed, reader: &Reader) -> Vec<String> {
    let report = &ReportView::from(&pushed.report);
    let mut lines = vec![headline(&format!("push to {} refused", one_line(&pushed.name)), report)];
    lines.extend(findings(report, |finding| {
        Some(format!("  First bad commit: {}", clip(&one_line(pushed.first_bad.get(&finding.id)?), LINE_CHARS)))
    }));
    let mut steps = steps(report, reader);
    let needs_repair = report.stops && report.refusals().iter().any(|it| it.cause != Cause::ApprovalNeeded);
    steps.extend(needs_repair.then(|| "Nothing was pushed or rewritten. Commit the repair, then push again.".into()));
    lines.extend(what_to_do(&steps));
    lines
}
