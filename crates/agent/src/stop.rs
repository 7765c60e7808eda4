//! At a stop: judge what changed since the work last held. One retry, then restore; never a loop.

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

use crate::baseline::{Baseline, Moment, Record, Role};
use crate::event::{Payload, Reply};
use crate::message::{Message, Voice};
use crate::session::{NOTICE, Session, subagent_start};
use crate::{edits, work_trees};

/// The uncounted failures that the agent has been sent back for.
const SENT_BACK: &str = "sent-back";
const SUBAGENTS_SENT_BACK: &str = "subagents-sent-back";
/// How often in a row the agent has been sent back.
const ROUNDS: &str = "rounds.json";
/// An agent that mends one invariant by breaking another earns a new retry each time, so there is a cap.
/// It is below that of most hosts that have one, so that the person is still told. Cursor's is lifted in its settings.
const MAX_ROUNDS: u32 = 7;
const LAST: &str = "last-stop.json";
/// A host that runs two hook files calls us twice within this time.
const DOUBLED_WITHIN: SignedDuration = SignedDuration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Last {
    tree: String,
    round: Option<u64>,
    at: Timestamp,
    reply: Reply,
}

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    // Work that goes on is half done, and a restore would pull it away. Another stop follows when it ends.
    if payload.interrupted || (payload.others_at_work && payload.subagent.is_none()) {
        return Ok(Reply::Pass);
    }
    let mut reply = in_work_tree(repo, payload, voice)?;
    for root in work_trees::to_judge(repo, &payload.session) {
        let there = Repo::at(&root).map_err(Error::from).and_then(|other| in_work_tree(&other, payload, voice));
        let there = there.unwrap_or_else(|error| Reply::Tell(voice(&Message::Unjudged(&error))));
        let goes_on = matches!(reply, Reply::GoOn(_)) || matches!(there, Reply::GoOn(_));
        if let Reply::GoOn(text) | Reply::Tell(text) = there {
            let mut text = voice(&Message::Elsewhere(&root, &text));
            if let Reply::GoOn(before) | Reply::Tell(before) = reply {
                text = format!("{before}\n\n{text}");
            }
            reply = if goes_on { Reply::GoOn(text) } else { Reply::Tell(text) };
        }
    }
    Ok(reply)
}

fn in_work_tree(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let has_notes =
        repo.root.join(NOTES_FILE).exists() || repo.file(repo.tree_of(repo.head())?, &NOTES_FILE.into())?.is_some();
    if !has_notes {
        return Ok(Reply::Pass);
    }
    let session = Session::new(repo, &payload.session);
    let _lock = attempts::lock(repo)?;
    session.prune_others();
    if let Some(id) = &payload.subagent {
        return of_subagent(repo, &session, id, voice);
    }
    if rounds(&session) == 0
        && !Attempts::any_failing(repo)?
        && Record::load(&session).is_some_and(|it| it.still_holds(repo))
    {
        return Ok(Reply::Pass);
    }
    let read_at = Moment::now(&session);
    let tree = match repo.work_tree() {
        Ok(tree) => tree,
        Err(error) => return unjudged(&session, &error.into(), voice),
    };
    let is_doubled = |last: &Last| {
        payload.round.is_some()
            && last.tree == tree
            && last.round == payload.round
            && Timestamp::now().duration_since(last.at) < DOUBLED_WITHIN
    };
    if let Some(last) = session.load(LAST).filter(is_doubled) {
        // Only once: a third such call is a new stop.
        session.forget(LAST)?;
        return Ok(last.reply);
    }
    let replied = |judged| match judged {
        Judged::Decided(decision) => reply(&session, &decision, voice),
        Judged::NoPolicy(error) => Ok(Reply::Tell(voice(&Message::UnreadableAtStart(&error)))),
    };
    let judged = judge(repo, &session, (tree, read_at), Powers::Restore);
    let reply = judged.and_then(replied).or_else(|error| unjudged(&session, &error, voice))?;
    let sent_back = if matches!(reply, Reply::GoOn(_)) { rounds(&session) + 1 } else { 0 };
    session.store(ROUNDS, &sent_back)?;
    session.store(
        LAST,
        &Last { tree: tree.to_string(), round: payload.round, at: Timestamp::now(), reply: reply.clone() },
    )?;
    Ok(reply)
}

/// A subagent is sent back once. Nothing is counted or restored: others may be at work, and the session's stop follows.
fn of_subagent(repo: &Repo, session: &Session, id: &str, voice: Voice) -> Result<Reply> {
    let (read_at, tree) = (Moment::now(session), repo.work_tree()?);
    if session.load::<String>(&subagent_start(id)).is_some_and(|found| tree == found) {
        return Ok(Reply::Pass);
    }
    Ok(match judge(repo, session, (tree, read_at), Powers::None)? {
        Judged::Decided(decision)
            if decision.report.stops()
                && decision.report.verdict().is_failure()
                && session.first_time(SUBAGENTS_SENT_BACK, id)? =>
        {
            Reply::GoOn(voice(&Message::Unfinished(&decision)))
        }
        _ => Reply::Pass,
    })
}

enum Judged {
    Decided(Box<Decision>),
    /// The policy could not be read as it was when the agent began.
    NoPolicy(Error),
}

fn rounds(session: &Session) -> u32 {
    session.load(ROUNDS).unwrap_or(0).min(MAX_ROUNDS)
}

fn judge(repo: &Repo, session: &Session, (tree, read_at): (Oid, Moment), powers: Powers) -> Result<Judged> {
    let (head, baseline) = (Base::at(repo, repo.head())?, Baseline::of(repo, session, tree)?);
    let base = match baseline.as_ref().map(|baseline| baseline.work).filter(|work| *work != head.tree) {
        None => head,
        Some(work) => match Rules::of(repo, work) {
            Ok(rules) => Base { commit: None, tree: work, rules },
            Err(error) => return Ok(Judged::NoPolicy(error)),
        },
    };
    // Where the person's own work cannot be told from the agent's, none is undone.
    let own = baseline.as_ref().filter(|baseline| baseline.role == Role::Home || edits::any(session));
    let (powers, index) = own.map_or((Powers::None, repo.empty_tree()), |baseline| (powers, baseline.index));
    let attempts = Attempts::load(repo)?;
    let judge = Judge::new(repo, &base, tree, Trust::LOCAL, Reuse::Cache)?;
    let mut report = judge.judge(&Scope::Changed(attempts.failing()))?;
    mark_earlier_damage(&judge, &mut report)?;
    let decision = tg_gate::decide(&judge, report, attempts, powers, Destination::Session { index })?;
    decision.record(repo, "stop");
    if let Some(baseline) = baseline {
        baseline.advance(session, &judge, &decision.report, read_at)?;
        let restored = decision.swapped().map(|swapped| swapped.files.as_slice());
        edits::report(repo, session, restored.unwrap_or_default(), baseline.since)?;
    }
    Ok(Judged::Decided(Box::new(decision)))
}

/// Where the agent worked under pins that were already broken, no test has run, and that is no pass.
fn mark_earlier_damage(judge: &Judge<'_>, report: &mut Report) -> Result<()> {
    if report.refusals().is_empty() {
        return Ok(());
    }

    let at_start =
        Judge::new(judge.repo, judge.base, judge.base.tree, Trust::LOCAL, Reuse::Cache)?.judge_pins(&Scope::All)?;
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

    Ok(())
}

fn reply(session: &Session, decision: &Decision, voice: Voice) -> Result<Reply> {
    let refusals = decision.report.refusals();
    if refusals.is_empty() {
        session.forget(SENT_BACK)?;
        return Ok(Reply::Pass);
    }
    let mut goes_on = false;
    for finding in refusals.iter().filter(|_| decision.report.stops()) {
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
