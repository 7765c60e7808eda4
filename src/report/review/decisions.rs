//! The page of a review: each claim beside its verdict and its evidence.

use tg_base::text::{clip, count};
use tg_lang::is_test_file;
use tg_review::{
    Caller, Claim, ClaimStatus, DecisionStanding, HypothesisVerdict, Probe, Repair, ReviewDecision, ReviewSummary,
    Symbol, TestClaim, key,
};

use super::ending;
use crate::report::page::Tone::{Bad, Doubt, Good, Plain};
use crate::report::page::{
    Card, Item, Page, Row, Section, Status, code, entry, fields, output, prose, ruling, says, trees,
};

const OPEN: Status = Status { tone: Bad, name: "refuted, open" };
const REPAIRED: Status = Status { tone: Good, name: "refuted, repaired" };
const INSUFFICIENT: Status = Status { tone: Doubt, name: "insufficient" };
const OUTDATED: Status = Status { tone: Doubt, name: "confirmed, out of date" };
const UNDECIDED: Status = Status { tone: Doubt, name: "undecided" };
const CONFIRMED: Status = Status { tone: Good, name: "confirmed" };
const DISMISSED: Status = Status { tone: Plain, name: "dismissed" };
const ORDER: [Status; 7] = [OPEN, REPAIRED, INSUFFICIENT, OUTDATED, UNDECIDED, CONFIRMED, DISMISSED];

/// The plan has the rest. Its claims come best first.
const SHOWN_CLAIMS: usize = 3;
const SHOWN_CALLERS: usize = 12;
const TASK_CHARS: usize = 400;

pub fn page(summary: &ReviewSummary) -> Page {
    let plan = &summary.plan;
    let mut decisions: Vec<&DecisionStanding> = summary.decisions.iter().collect();
    decisions.sort_by_key(|standing| ORDER.iter().position(|known| *known == status(standing)));
    let decisions: Vec<Card> = decisions.into_iter().map(|standing| decision(summary, standing)).collect();
    let undecided: Vec<Card> =
        plan.symbols.iter().filter(|symbol| summary.undecided.contains(&symbol.key())).map(undecided).collect();
    let found: Vec<Status> = decisions.iter().chain(&undecided).filter_map(|card| card.status).collect();
    let with = |tone| found.iter().filter(|status| status.tone == tone).count();
    let repaired = found.iter().filter(|status| **status == REPAIRED).count();
    let untrue = plan.test_claims.iter().filter(|claim| claim.status == ClaimStatus::Contradicted).count();
    let (tone, headline) = match (with(Bad), with(Doubt)) {
        (0, _) if untrue > 0 => (Bad, format!("{} about tests contradicted", count(untrue, "claim"))),
        (0, 0) if found.is_empty() => (Plain, "No code changed".into()),
        (0, 0) if repaired > 0 => (Good, format!("{} found and repaired", count(repaired, "flaw"))),
        (0, 0) if with(Good) == 0 => (Doubt, "Every decision was dismissed".into()),
        (0, 0) => (Good, "No open flaw".into()),
        (0, doubts) if repaired > 0 => {
            (Doubt, format!("{} repaired, {} unsettled", count(repaired, "flaw"), count(doubts, "check")))
        }
        (0, doubts) => (Doubt, format!("No open flaw shown, but {} unsettled", count(doubts, "check"))),
        (open, _) => (Bad, count(open, "open flaw")),
    };
    let is_cited = |probe: &&Probe| summary.decisions.iter().any(|one| one.record.decision.probes.contains(&probe.id));
    let probes = summary.probes.iter().filter(|probe| !is_cited(probe));
    let probes = probes.map(|probe| Card { id: probe.id.clone(), rows: vec![trials(probe)], ..Card::default() });
    let logs = plan.logs.iter().map(|log| {
        entry(
            Plain,
            "log",
            format!("{} ({}, {} skipped)", file_name(&log.source), log.format, count(log.skipped, "record")),
        )
    });
    let task = plan.task.as_deref().map(|task| clip(task, TASK_CHARS).into_owned());
    Page {
        title: "tracer-guard review",
        headline,
        tone,
        counts: Page::tally(&ORDER, &found),
        intro: fields([("The agent's task", prose(&task)), ("Open questions", prose(&plan.open_questions))]),
        timeline: Vec::new(),
        sections: Section::filled([
            ("Claims about tests", plan.test_claims.iter().map(test_claim).collect()),
            ("Decisions", decisions),
            ("Changed, but not decided", undecided),
            ("Repair gate", summary.repairs.iter().map(repair).collect()),
            ("Probes that no decision cites", probes.collect()),
        ]),
        sources: fields([("Trees", trees(&plan.base, &plan.tree)), ("Claims from", logs.collect())]),
    }
}

fn status(standing: &DecisionStanding) -> Status {
    match standing.record.decision.verdict {
        _ if standing.is_open_flaw() => OPEN,
        _ if standing.repaired => REPAIRED,
        _ if standing.record.person.as_ref().is_some_and(|ruling| !ruling.accepted) => DISMISSED,
        HypothesisVerdict::Confirmed if standing.current => CONFIRMED,
        HypothesisVerdict::Confirmed => OUTDATED,
        _ => INSUFFICIENT,
    }
}

fn decision(summary: &ReviewSummary, standing: &DecisionStanding) -> Card {
    let decision = &standing.record.decision;
    let symbol = summary.plan.symbols.iter().find(|symbol| symbol.key() == decision.function);
    let mut planned = summary.plan.symbols.iter().flat_map(|symbol| &symbol.claims);
    let said = match planned.find(|claim| decision.claim.as_ref() == Some(&claim.id)) {
        Some(claim) => ("The agent said", claims(std::slice::from_ref(claim))),
        None => ("The agent said of this code", claims(symbol.map_or(&[], |symbol| &symbol.claims))),
    };
    let mut evidence: Vec<Item> = (decision.evidence.iter())
        .map(|found| Item::Code { caption: format!("{}:{}", found.path, found.line), text: found.quote.clone() })
        .collect();
    evidence.extend(evidence.is_empty().then(|| says(Plain, "None was given.")));
    let flaw = if decision.verdict == HypothesisVerdict::Refuted { "The flaw" } else { "The flaw, if it were false" };
    let mut rows = vec![Row::of([
        fields([
            said,
            ("Hypothesis", prose([&decision.hypothesis])),
            ("Untrusted input", prose([&decision.input_boundary])),
        ]),
        fields([
            ("Verdict", verdict(standing)),
            ("A person's ruling", ruling(standing.record.person.as_ref())),
            (flaw, prose(std::iter::once(&decision.suspected_flaw).chain(&decision.cwe))),
        ]),
        fields([
            ("Evidence", evidence),
            ("Callers", callers(decision, symbol.map_or(&[], |symbol| &symbol.callers))),
            ("Scanner warnings", symbol.map(warnings).unwrap_or_default()),
            ("Open questions", prose(&decision.open_questions)),
        ]),
    ])];
    let probes = summary.probes.iter().filter(|probe| decision.probes.contains(&probe.id));
    rows.extend(probes.map(|probe| trials(probe).folded(format!("Probe on {}", count(probe.runs.len(), "input")))));
    Card { id: standing.record.id.clone(), status: Some(status(standing)), subject: decision.function.clone(), rows }
}

fn verdict(standing: &DecisionStanding) -> Vec<Item> {
    let (tone, words) = match standing.record.decision.verdict {
        HypothesisVerdict::Refuted if standing.repaired => {
            (Bad, "Refuted: the hypothesis was false, so the flaw was real.")
        }
        HypothesisVerdict::Refuted => (Bad, "Refuted: the hypothesis is false, so the flaw is real."),
        HypothesisVerdict::Confirmed => (Good, "Confirmed: the hypothesis holds."),
        HypothesisVerdict::Insufficient => {
            (Doubt, "Insufficient: the evidence shows neither that it holds nor that it fails.")
        }
    };
    let since = match (standing.repaired, standing.current) {
        (true, _) => Some(says(Good, "Repaired: the gate accepted a patch. The evidence shows the code before it.")),
        (false, false) => Some(says(Doubt, "The evidence is out of date: a quote is no longer in the source.")),
        (false, true) => None,
    };
    let is_dismissed = status(standing) == DISMISSED;
    std::iter::once(says(if is_dismissed { Plain } else { tone }, words)).chain(since).collect()
}

/// A report is shared, and the folder of a log is on one person's machine.
fn file_name(source: &str) -> &str {
    source.rsplit_once(std::path::is_separator).map_or(source, |(_, name)| name)
}

fn claims(claims: &[Claim]) -> Vec<Item> {
    let quote = |claim: &Claim| Item::Quote { text: claim.quote.clone(), source: file_name(&claim.source).into() };
    let none = claims.is_empty().then(|| says(Plain, "No claim was found."));
    first(claims.iter().map(quote).chain(none).collect(), SHOWN_CLAIMS)
}

/// The plan's callers against those that the decision checked, with the gaps first.
fn callers(decision: &ReviewDecision, planned: &[Caller]) -> Vec<Item> {
    let name = |caller: &Caller| key(&caller.path, &caller.name);
    let mut planned: Vec<&Caller> = planned.iter().collect();
    let is_checked = |caller: &Caller| decision.callers_checked.contains(&name(caller));
    planned.sort_by_cached_key(|caller| (is_test_file(&caller.path), is_checked(caller), name(caller), caller.guess));
    planned.dedup_by_key(|caller| name(caller));
    let marked = planned.iter().map(|caller| {
        let (tone, mark) = match (is_checked(caller), is_test_file(&caller.path)) {
            (true, _) => (Good, "checked"),
            (false, true) => (Plain, "a test, not checked"),
            (false, false) => (Doubt, "not checked"),
        };
        entry(tone, format!("{mark}{}", if caller.guess { ", a guess by name" } else { "" }), name(caller))
    });
    let others = decision.callers_checked.iter().filter(|checked| !planned.iter().any(|one| name(one) == **checked));
    first(marked.chain(others.map(|other| entry(Good, "also checked", other))).collect(), SHOWN_CALLERS)
}

fn first(mut items: Vec<Item>, shown: usize) -> Vec<Item> {
    if items.len() > shown {
        let more = items.split_off(shown).len();
        items.push(says(Plain, format!("And {more} more, in the JSON report.")));
    }
    items
}

fn warnings(symbol: &Symbol) -> Vec<Item> {
    let warnings = symbol.warnings.iter();
    warnings.map(|one| Item::Prose(format!("{} {}, line {}: {}", one.tool, one.rule, one.line, one.message))).collect()
}

fn undecided(symbol: &Symbol) -> Card {
    let said = if symbol.claims.is_empty() { Vec::new() } else { claims(&symbol.claims) };
    let row = Row::of([fields([("The agent said", said)]), fields([("Scanner warnings", warnings(symbol))])]);
    Card { status: Some(UNDECIDED), subject: symbol.key(), rows: vec![row], ..Card::default() }
}

fn test_claim(claim: &TestClaim) -> Card {
    let status = match claim.status {
        ClaimStatus::Contradicted => Status { tone: Bad, name: "contradicted" },
        ClaimStatus::Unverified => Status { tone: Doubt, name: "unverified" },
        ClaimStatus::Supported => Status { tone: Good, name: "supported" },
    };
    let cite = |text: &String, source: &str| vec![Item::Quote { text: text.clone(), source: file_name(source).into() }];
    let row = Row::of([
        fields([("The agent said", cite(&claim.quote, &claim.source))]),
        fields([
            ("Why", prose([&claim.reason])),
            ("The run", claim.run.iter().flat_map(|run| cite(&run.command, &run.source)).collect()),
            ("Edited since", claim.edit.iter().flat_map(|edit| cite(&edit.path, &edit.source)).collect()),
        ]),
    ]);
    Card { status: Some(status), rows: vec![row], ..Card::default() }
}

fn trials(probe: &Probe) -> Row {
    let runs = |kind: &str| {
        let runs = probe.runs.iter().filter(|trial| trial.kind == kind);
        runs.flat_map(|trial| {
            let input = entry(Plain, format!("{} on", ending(&trial.ran)), format!("{:?}", trial.input));
            std::iter::once(input).chain(output(&trial.ran.output))
        })
        .collect()
    };
    Row::of([
        fields([("Script", code(&probe.script))]),
        fields([("Ordinary input", runs("ordinary"))]),
        fields([("Boundary input", runs("boundary"))]),
    ])
}

fn repair(repair: &Repair) -> Card {
    let (status, words) = if repair.accepted {
        (Status { tone: Good, name: "applied" }, "The suite and all invariants passed with the patch.")
    } else {
        (Status { tone: Doubt, name: "refused" }, "The patch was not applied.")
    };
    let mut result = vec![says(status.tone, words)];
    result.extend(repair.proof.iter().map(|proof| entry(Plain, "boundary test", proof)));
    result.extend((!repair.decisions.is_empty()).then(|| entry(Plain, "covered by", repair.decisions.join(", "))));
    let changed = repair.changed.iter().map(|key| entry(Plain, "changes", key)).collect();
    let row = Row::of([
        fields([("Result", result), ("The patch", changed)]),
        fields([
            ("What was missing", prose(&repair.missing)),
            ("Test output", output(&repair.output)),
            ("The note that keeps it", repair.note.iter().flat_map(|note| code(&note.command)).collect()),
        ]),
    ]);
    Card { status: Some(status), subject: repair.time.clone(), rows: vec![row], ..Card::default() }
}
