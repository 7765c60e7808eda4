//! At a stop: judge what changed since the start. One retry, then restore; never a loop.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tg_gate::attempts::{self, Attempts};
use tg_gate::restore::Destination;
use tg_gate::{
    Base, Cause, Decision, Error, Fact, Finding, Judge, Powers, Report, Result, Rules, Scope, Standing, Trust,
};
use tg_git::{Oid, Repo};
use tg_policy::NOTES_FILE;
use tg_run::Reuse;

use crate::event::{Payload, Reply};
use crate::message::{Message, Voice};
use crate::session::{NOTICE, Session};
use crate::start::{self, Baseline};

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

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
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
    let reply = judge(repo, &session, tree, voice).or_else(|error| unjudged(&session, &error, voice))?;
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

fn judge(repo: &Repo, session: &Session, tree: Oid, voice: Voice) -> Result<Reply> {
    let head = Base::at(repo, repo.head())?;
    // Without a start, the person's own work cannot be told from the agent's, so none is undone.
    let (base, powers, index) = match start::baseline(repo, session)? {
        Some(Baseline { index, work }) if work == head.tree => (head, Powers::Restore, index),
        Some(Baseline { index, work }) => match Rules::of(repo, work) {
            Ok(rules) => (Base { commit: None, tree: work, rules }, Powers::Restore, index),
            Err(error) => return Ok(Reply::Tell(voice(&Message::UnreadableAtStart(&error)))),
        },
        None => (head, Powers::None, repo.empty_tree()),
    };
    let attempts = Attempts::load(repo)?;
    let judge = Judge::new(repo, &base, tree, Trust::Local, Reuse::Cache)?;
    let mut report = judge.judge(&Scope::Changed(attempts.failing()))?;
    leave_out_earlier_work(&judge, &mut report)?;
    let decision = tg_gate::decide(&judge, report, attempts, powers, Destination::Session { index })?;
    decision.record(repo, "stop");
    reply(session, &decision, voice)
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
    let is_earlier = |found: &mut Finding| !found.is_held() && untouched.contains(&found.subject);
    let earlier: Vec<_> = report.findings.extract_if(.., is_earlier).map(|found| found.subject).collect();
    for found in report.findings.iter_mut().filter(|found| !found.is_held()) {
        let same = |before: &Finding| {
            (&before.subject, before.cause(), &before.files) == (&found.subject, found.cause(), &found.files)
        };
        if at_start.findings.iter().any(same) {
            let fact = Fact::BrokenAtStart(Box::new(found.fact.clone()));
            let unjudged = Finding::new(found.subject.clone(), fact, Vec::new());
            *found = Finding { invariant: found.invariant.take(), reason: found.reason.take(), ..unjudged };
        }
    }
    report.untouched.extend(earlier);
    Ok(())
}

fn reply(session: &Session, decision: &Decision, voice: Voice) -> Result<Reply> {
    let refusals = decision.report.refusals();
    if refusals.is_empty() {
        session.forget(SENT_BACK)?;
        return Ok(Reply::Pass);
    }
    let mut goes_on = false;
    for finding in &refusals {
        goes_on |= match decision.standings.get(&finding.subject) {
            Some(Standing::Retry { .. }) => true,
            Some(Standing::Restored { .. } | Standing::Spent { .. }) => false,
            // It failed before the agent began: the person's work, or their machine.
            _ if finding.cause() == Cause::BaseFails => false,
            Some(Standing::Uncounted) | None => session.first_time(SENT_BACK, finding.subject.name())?,
        };
    }
    if goes_on && rounds(session) < MAX_ROUNDS {
        return Ok(Reply::GoOn(voice(&Message::Unfinished(decision))));
    }
    if let Some(restored) = decision.swapped() {
        session.store(NOTICE, &voice(&Message::Restored(decision, restored)))?;
    }
    Ok(Reply::Tell(voice(&Message::NotAccepted(decision))))
}

/// What cannot be judged is no pass: the agent hears of it once, and then the person.
fn unjudged(session: &Session, error: &Error, voice: Voice) -> Result<Reply> {
    let text = voice(&Message::Unjudged(error));
    Ok(if session.first_time(SENT_BACK, "")? { Reply::GoOn(text) } else { Reply::Tell(text) })
}
