//! The page of a hunt: each claim and its outcome, over the runs on the base and on the candidate.

use tg_base::text::count;
use tg_review::hunt::{HuntFinding, HuntSummary, RegressionKind, Replay, ReplayOutcome};

use super::ending;
use crate::report::page::Tone::{Bad, Doubt, Good, Plain};
use crate::report::page::{
    Card, Item, Page, Row, Section, Status, code, entry, fields, output, prose, ruling, says, trees,
};

const REGRESSION: Status = Status { tone: Bad, name: "regression" };
const INCONCLUSIVE: Status = Status { tone: Doubt, name: "inconclusive" };
const PRE_EXISTING: Status = Status { tone: Plain, name: "pre-existing" };
const NOT_REPRODUCED: Status = Status { tone: Good, name: "not reproduced" };
const DISMISSED: Status = Status { tone: Plain, name: "dismissed" };
const ORDER: [Status; 5] = [REGRESSION, INCONCLUSIVE, PRE_EXISTING, NOT_REPRODUCED, DISMISSED];

pub fn page(summary: &HuntSummary) -> Page {
    let plan = &summary.plan;
    let mut findings: Vec<&HuntFinding> = summary.findings.iter().collect();
    findings.sort_by_key(|finding| ORDER.iter().position(|known| *known == status(finding)));
    let found: Vec<Status> = findings.iter().map(|finding| status(finding)).collect();
    let with = |tone| found.iter().filter(|status| status.tone == tone).count();
    let (tone, headline) = match (with(Bad), with(Doubt)) {
        (0, 0) if found.is_empty() => (Doubt, "Nothing has been tried yet".into()),
        (0, 0) => (Good, format!("No open regression among {}", count(found.len(), "claim"))),
        (0, doubts) => (Doubt, format!("No open regression shown, but {} unsettled", count(doubts, "claim"))),
        (regressions, _) => (Bad, count(regressions, "regression")),
    };
    let changed = plan.symbols.iter().map(|symbol| entry(Plain, "changed", symbol.key()));
    let entries = (plan.entry_points.iter())
        .map(|point| entry(Plain, if point.guess { "may call" } else { "calls" }, point.chain.join(" → ")));
    let reach = Row::of([fields([("Symbols", changed.collect())]), fields([("Entry points", entries.collect())])]);
    let reach = (!reach.columns.is_empty()).then(|| {
        let title = [count(plan.symbols.len(), "changed symbol"), count(plan.entry_points.len(), "entry point")];
        Card { rows: vec![reach.folded(title.join(", "))], ..Card::default() }
    });
    Page {
        title: "tracer-guard hunt",
        headline,
        tone,
        counts: Page::tally(&ORDER, &found),
        intro: fields([("Open questions", prose(&plan.open_questions))]),
        timeline: Vec::new(),
        sections: Section::filled([
            ("Findings", findings.into_iter().map(card).collect()),
            ("What the patch reaches", reach.into_iter().collect()),
        ]),
        sources: fields([("Trees", trees(&plan.base, &plan.tree))]),
    }
}

fn status(finding: &HuntFinding) -> Status {
    match finding.outcome {
        _ if finding.person.as_ref().is_some_and(|ruling| !ruling.accepted) => DISMISSED,
        ReplayOutcome::Regression => REGRESSION,
        ReplayOutcome::Inconclusive => INCONCLUSIVE,
        ReplayOutcome::PreExisting => PRE_EXISTING,
        ReplayOutcome::NotReproduced => NOT_REPRODUCED,
    }
}

fn card(finding: &HuntFinding) -> Card {
    let (candidate, status) = (&finding.candidate, status(finding));
    let words = match (finding.outcome, finding.opinion.is_some()) {
        (ReplayOutcome::Regression, _) => "Regression: it worked before the patch, and fails with it.",
        (ReplayOutcome::Inconclusive, _) => "Inconclusive: the runs do not settle it.",
        (ReplayOutcome::PreExisting, false) => "Pre-existing: it failed before the patch too.",
        (ReplayOutcome::PreExisting, true) => {
            "Pre-existing: the runs differ, but a second reviewer holds the fault older."
        }
        (ReplayOutcome::NotReproduced, false) => "Not reproduced: it works with the patch.",
        (ReplayOutcome::NotReproduced, true) => {
            "Not reproduced: the runs differ, but a second reviewer holds that intended."
        }
    };
    // The reason for a lowered outcome already quotes the opinion.
    let agrees = finding.opinion.iter().filter(|_| finding.outcome == ReplayOutcome::Regression);
    let account = Row::of([
        fields([("Claim", prose([&candidate.claim])), ("Open questions", prose(&candidate.open_questions))]),
        fields([
            ("Outcome", std::iter::once(says(status.tone, words)).chain(prose([&finding.why])).collect()),
            ("A second reviewer agrees", prose(agrees.map(|opinion| &opinion.why))),
            ("A person's ruling", ruling(finding.person.as_ref())),
        ]),
    ]);
    let replayed = |label, what, text| {
        Row::of([
            fields([(label, code(text))]),
            fields([("On the base", runs(finding, what, "base"))]),
            fields([("On the candidate", runs(finding, what, "candidate"))]),
        ])
    };
    let mut rows = vec![
        account,
        replayed("Script", "script", &candidate.script),
        replayed("Control", "control", &candidate.control).folded("The control, on ordinary input"),
    ];
    let note = finding.note.iter().filter(|_| status == REGRESSION);
    rows.extend(
        note.map(|note| Row::of([fields([("Command", code(note))])]).folded("Once mended, keep it with a note")),
    );
    Card { id: finding.id.clone(), status: Some(status), subject: kind(candidate.kind).into(), rows }
}

pub(super) fn kind(kind: RegressionKind) -> &'static str {
    match kind {
        RegressionKind::Security => "security",
        RegressionKind::Functional => "functional",
        RegressionKind::Performance => "performance",
        RegressionKind::Build => "build",
    }
}

/// The runs on one tree. Those that ended alike are told once, with the output of the first.
fn runs(finding: &HuntFinding, what: &str, on: &str) -> Vec<Item> {
    let end = |run: &Replay| (run.ran.exit, run.ran.timed_out, run.ran.reached);
    let mut runs: Vec<&Replay> = finding.runs.iter().filter(|run| run.what == what && run.on == on).collect();
    runs.sort_by_key(|run| end(run));
    let mut items = Vec::new();
    for alike in runs.chunk_by(|a, b| end(a) == end(b)) {
        let ran = &alike[0].ran;
        let (tone, word) = if ran.passed() { (Good, "Passed") } else { (Bad, "Failed") };
        let mean = alike.iter().map(|run| run.milliseconds).sum::<u64>() / alike.len() as u64;
        let share = format!("{} of {}", alike.len(), count(runs.len(), "run"));
        items.push(says(tone, format!("{word} {share} ({}, mean {mean} ms)", ending(ran))));
        items.extend((what == "script" && !ran.reached).then(|| says(Doubt, "It did not print REACHED.")));
        items.extend(output(&ran.output));
    }
    items.extend(runs.is_empty().then(|| says(Plain, "Not run.")));
    items
}
