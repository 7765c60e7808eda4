//! Reruns the arms of pinned invariants on the work tree, and changes no pin.

use tg_git::{Oid, Repo};
use tg_policy::{Proof, Subject};
use tg_run::{Reuse, Runner};

use crate::conclude::fact::{Fact, Shortfall, Verdict};
use crate::conclude::gap::Catch;
use crate::conclude::verdict::Caution;
use crate::error::Result;
use crate::execute::proof::{Arm, Proved, Prover, Remark};
use crate::execute::trial;
use crate::inspect::pins;
use crate::inspect::rules::{Rules, require_known};
use crate::inspect::trust::Trust;
use crate::judge::{Base, Judge, Scope};
use crate::state;

pub fn prove_again(repo: &Repo, ids: &[String]) -> Result<Vec<(Verdict, Proved)>> {
    let tree = repo.work_tree()?;
    let rules = Rules::of_change(repo, repo.head(), tree)?;
    require_known(ids.iter().map(String::as_str), rules.ids().iter().copied())?;
    let runner = Runner::new(repo, rules.settings(), Reuse::Cache);
    let wanted = rules.ids().into_iter().filter(|id| ids.is_empty() || ids.iter().any(|wanted| wanted == id));
    wanted.map(|id| prove_one(&runner, &rules, tree, id)).collect()
}

fn prove_one(runner: &Runner<'_>, rules: &Rules, tree: Oid, id: &str) -> Result<(Verdict, Proved)> {
    let (repo, table, mut proved) = (runner.repo, rules.lock.invariants.get(id), Proved::new(id));
    if let Some(table) = table.cloned() {
        proved.expected = (&table).into();
        (proved.proof, proved.broken_at, proved.controls) = (table.proof, table.broken_at, table.controls);
    }
    let mismatch = pins::mismatch(repo, tree, rules, &Subject::Invariant(id.to_owned()))?;
    let (Some((note, table)), None) = (rules.pinned(id), &mismatch) else {
        proved.remarks.extend(mismatch.map(Remark::PinMismatch));
        proved.remarks.extend(table.is_none().then_some(Remark::NotPinned));
        return Ok((Verdict::Tampered, proved));
    };
    if table.is_from_history() || !table.kept.is_empty() {
        return as_judged(repo, tree, id, table.has_canary(), proved);
    }
    let prover = Prover { runner, settings: rules.settings(), id, note, tree };
    let trial = prover.trial(tree, "the fix", &proved)?.furnished_for_the_sandbox(id)?;
    proved.needs.clone_from(&trial.job.needs);
    if let Some(shortfall) = trial.shortfall(&*trial.run()?) {
        let ending = if matches!(shortfall, Shortfall::TimedOut(_)) { Catch::TimedOut } else { Catch::Caught };
        proved.arms.insert(Arm::Fixed, Some(ending));
        proved.remarks.push(Remark::OnTheFix(shortfall.clone()));
        return Ok((Fact::NewTest(shortfall).cause().verdict(), proved));
    }
    proved.arms.insert(Arm::Fixed, Some(Catch::Survived));
    if !table.has_canary() {
        proved.remarks.push(Remark::NoCanary);
        return Ok((Verdict::Held, proved));
    }
    let reverted = repo.edit_tree(tree, &trial::canary_edits(repo, tree, id, table)?)?;
    let (catch, _) = prover.failing_arm(&mut proved, Arm::Reverted, reverted)?;
    // The stored files carry the proof; the old commit may be gone after a squash or in a shallow clone.
    proved.arms.insert(Arm::Broken, None);
    if let Some(broken) = table.broken_at.as_deref().map(|rev| repo.find_tree(rev)).transpose()?.flatten() {
        prover.failing_arm(&mut proved, Arm::Broken, prover.with_tests(broken)?)?;
    }
    state::record_canary(repo, table, catch == Catch::Unloadable);
    proved.proof = state::proof(repo, table);
    let (verdict, remark) = match catch {
        Catch::Caught => (Verdict::Held, None),
        Catch::Unloadable => (Verdict::Held, Some(Remark::CanaryStale)),
        Catch::Survived if has_second_defence(repo, tree, id)? => (Verdict::Held, Some(Remark::SecondDefence)),
        Catch::Survived => (Verdict::Tampered, Some(Remark::CanarySurvived)),
        Catch::TimedOut => (Verdict::Inconclusive, Some(Remark::CanaryTimedOut)),
    };
    proved.remarks.extend(remark);
    Ok((verdict, proved))
}

/// What judges a note from history, and how its fix is undone, is worked out while judging.
fn as_judged(repo: &Repo, tree: Oid, id: &str, has_canary: bool, mut proved: Proved) -> Result<(Verdict, Proved)> {
    let base = Base::at(repo, repo.head())?;
    let report = Judge::new(repo, &base, tree, Trust::LOCAL, Reuse::Nothing)?.judge(&Scope::Only(id.into()))?;
    for finding in &report.findings {
        let has_two = finding.cautions.iter().any(|it| matches!(it, Caution::SecondDefence(_)));
        proved.proof = finding.proof.unwrap_or(proved.proof);
        let (catch, remark) = match &finding.fact {
            Fact::GuardKept => continue,
            Fact::Passed if !has_canary => (None, Some(Remark::NoCanary)),
            Fact::Passed if has_two => (Some(Catch::Survived), Some(Remark::SecondDefence)),
            Fact::Passed if proved.proof == Proof::Stale => (Some(Catch::Unloadable), Some(Remark::CanaryStale)),
            Fact::Passed => (Some(Catch::Caught), None),
            Fact::CanarySurvived(_) => (Some(Catch::Survived), Some(Remark::CanarySurvived)),
            fact => {
                proved.remarks.push(Remark::Judged(Box::new(fact.clone())));
                continue;
            }
        };
        proved.arms.insert(Arm::Fixed, Some(Catch::Survived));
        proved.arms.extend(catch.map(|catch| (Arm::Reverted, Some(catch))));
        proved.remarks.extend(remark);
    }
    Ok((report.verdict(), proved))
}

fn has_second_defence(repo: &Repo, tree: Oid, id: &str) -> Result<bool> {
    let base = Base::at(repo, repo.head())?;
    let report = Judge::new(repo, &base, tree, Trust::LOCAL, Reuse::Cache)?.judge(&Scope::Only(id.into()))?;
    Ok(report.findings.iter().flat_map(|finding| &finding.cautions).any(|it| matches!(it, Caution::SecondDefence(_))))
}
