//! At a stop: judge what changed since the start. One retry, then restore; never a loop.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::event::{Payload, Reply};
use super::session::Session;
use super::start::{self, Baseline};
use crate::error::{Error, Result};
use crate::gate::attempts::{self, Attempts};
use crate::gate::commit::{self, Decision, Powers, Standing};
use crate::gate::judge::{Base, Judge, Scope};
use crate::gate::restore::Destination;
use crate::gate::{Cause, Finding, Report, Rules, Trust};
use crate::git::{Oid, Repo};
use crate::policy::NOTES_FILE;
use crate::report::{Place, Reader, refusal};
use crate::run::Reuse;
use crate::text::{list, one_line, printable};

/// What the agent is told at its next tool call, after its files were restored.
pub const NOTICE: &str = "notice.json";
/// The uncounted failures that the agent has been sent back for.
const SENT_BACK: &str = "sent-back";
/// How often in a row the agent has been sent back.
const ROUNDS: &str = "rounds.json";
/// An agent that mends one invariant by breaking another earns a new retry each time, so there is a cap.
/// It is below that of the hosts that have one, so that the person is still told.
const MAX_ROUNDS: u32 = 7;
const LAST: &str = "last-stop.json";
/// A host that runs two hook files calls us twice within this time.
const DOUBLED_WITHIN: SignedDuration = SignedDuration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Last {
    tree: String,
    round: u64,
    at: Timestamp,
    reply: Reply,
}

pub fn decide(repo: &Repo, payload: &Payload) -> Result<Reply> {
    let has_notes =
        repo.root.join(NOTES_FILE).exists() || repo.file(repo.tree_of(repo.head())?, &NOTES_FILE.into())?.is_some();
    if payload.interrupted || !has_notes {
        return Ok(Reply::Pass);
    }
    let session = Session::new(repo, &payload.session);
    let _lock = attempts::lock(repo)?;
    let tree = repo.work_tree()?;
    let is_doubled = |last: &Last| {
        last.tree == tree && last.round == payload.round && Timestamp::now().duration_since(last.at) < DOUBLED_WITHIN
    };
    if let Some(last) = session.load(LAST).filter(is_doubled) {
        // Only once: a third such call is a new stop.
        session.forget(LAST)?;
        return Ok(last.reply);
    }
    let reply = judge(repo, &session, tree).or_else(|error| unjudged(&session, &error))?;
    let sent_back = if matches!(reply, Reply::GoOn(_)) { rounds(&session) + 1 } else { 0 };
    session.store(ROUNDS, &sent_back)?;
    session.store(
        LAST,
        &Last { tree: tree.to_string(), round: payload.round, at: Timestamp::now(), reply: reply.clone() },
    )?;
    Ok(reply)
}

fn rounds(session: &Session) -> u32 {
    session.load(ROUNDS).unwrap_or(0).min(MAX_ROUNDS)
}

fn judge(repo: &Repo, session: &Session, tree: Oid) -> Result<Reply> {
    let head = Base::at(repo, repo.head())?;
    // Without a start, the person's own work cannot be told from the agent's, so none is undone.
    let (base, powers, index) = match start::baseline(repo, session)? {
        Some(Baseline { index, work }) if work == head.tree => (head, Powers::Restore, index),
        Some(Baseline { index, work }) => match Rules::of(repo, work) {
            Ok(rules) => (Base { commit: None, tree: work, rules }, Powers::Restore, index),
            Err(error) => {
                return Ok(Reply::Tell(format!("tracer-guard: nothing was checked: {}", one_line(&error.message))));
            }
        },
        None => (head, Powers::None, repo.empty_tree()),
    };
    let attempts = Attempts::load(repo)?;
    let judge = Judge::new(repo, &base, tree, Trust::Local, Reuse::Cache)?;
    let mut report = judge.judge(&Scope::Changed(attempts.failing()))?;
    leave_out_earlier_work(&judge, &mut report)?;
    let decision = commit::decide(&judge, report, attempts, powers, Destination::Session { index })?;
    decision.record(repo, "stop");
    reply(session, &decision)
}

/// Drops the refusals that the agent came nowhere near. Where it worked under pins that were already
/// broken, no test has run, and that is no pass.
fn leave_out_earlier_work(judge: &Judge<'_>, report: &mut Report) -> Result<()> {
    if report.refusals().is_empty() {
        return Ok(());
    }
    let untouched = judge.judge_pins(&Scope::Changed(BTreeSet::new()))?.untouched;
    let at_start =
        Judge::new(judge.repo, judge.base, judge.base.tree, Trust::Local, Reuse::Cache)?.judge_pins(&Scope::All)?;
    let is_earlier = |found: &mut Finding| !found.is_held() && untouched.contains(&found.id);
    let earlier: Vec<String> = report.findings.extract_if(.., is_earlier).map(|found| found.id).collect();
    for found in report.findings.iter_mut().filter(|found| !found.is_held()) {
        let same =
            |before: &Finding| (&before.id, before.cause, &before.files) == (&found.id, found.cause, &found.files);
        if at_start.findings.iter().any(same) {
            let detail = format!("its test was not run, because before the agent began, {}", found.message);
            let unjudged = Finding::new(&found.id, Cause::BaseFails, detail);
            *found = Finding { invariant: found.invariant.take(), reason: found.reason.take(), ..unjudged };
        }
    }
    report.untouched.extend(earlier);
    Ok(())
}

fn reply(session: &Session, decision: &Decision) -> Result<Reply> {
    let refusals = decision.report.refusals();
    if refusals.is_empty() {
        session.forget(SENT_BACK)?;
        return Ok(Reply::Pass);
    }
    let mut goes_on = false;
    for finding in &refusals {
        goes_on |= match decision.standings.get(&finding.id) {
            Some(Standing::Retry { .. }) => true,
            Some(Standing::Restored { .. } | Standing::Spent { .. }) => false,
            // It failed before the agent began: the person's work, or their machine.
            _ if finding.cause == Cause::BaseFails => false,
            Some(Standing::Uncounted) | None => session.first_time(SENT_BACK, &finding.id)?,
        };
    }
    if goes_on && rounds(session) < MAX_ROUNDS {
        let reader = Reader { place: Place::WorkTree, is_person: false, owners: decision.report.signed };
        return Ok(Reply::GoOn(printable(
            &refusal::decided("your work is not finished", decision, &reader).join("\n"),
        )));
    }
    if let Some(Ok(restored)) =
        decision.restored.as_ref().filter(|restored| restored.as_ref().is_ok_and(|done| !done.files.is_empty()))
    {
        let ids = list(refusals.iter().map(|finding| &finding.id));
        let notice = format!(
            "tracer-guard: at the end of your last turn, your change still broke {ids}.\n{}",
            refusal::restored(restored).join("\n")
        );
        session.store(NOTICE, &notice)?;
    }
    Ok(Reply::Tell(printable(&refusal::for_the_user(decision).join("\n"))))
}

/// What cannot be judged is no pass: the agent hears of it once, and then the person.
fn unjudged(session: &Session, error: &Error) -> Result<Reply> {
    let hint = error.hint.as_deref().map(|hint| format!("\n  hint: {}", one_line(hint))).unwrap_or_default();
    let text = format!(
        "tracer-guard: the work could not be checked against the security invariants: {}{hint}",
        one_line(&error.message)
    );
    Ok(if session.first_time(SENT_BACK, "")? { Reply::GoOn(text) } else { Reply::Tell(text) })
}
