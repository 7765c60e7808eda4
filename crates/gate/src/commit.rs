//! The gate at a commit: judges the index, unless the commit comes near no invariant.

use tg_base::files;
use tg_git::{Oid, Repo};
use tg_policy::{LOCK_FILE, NOTES_FILE, RepoPath, is_policy_file};
use tg_run::Reuse;

use crate::enforce::attempts::{self, Attempts};
use crate::enforce::decision::{Decision, Powers, decide};
use crate::enforce::log::{self, LogEntry};
use crate::enforce::restore::Destination;
use crate::error::Result;
use crate::inspect::guards::Guards;
use crate::inspect::trust::Trust;
use crate::inspect::{pins, trees};
use crate::judge::{Base, Judge, Scope};
use crate::plan::changes::Changes;
use crate::plan::reach::Reach;
use crate::state;

pub enum Commit {
    /// The commit comes near no invariant, or was just judged.
    Untouched,
    /// A person let this tree through with `approve --once`.
    LetThrough,
    Judged(Box<Decision>),
}

/// After a pass of `pre-commit`, the next hook's script finds `word` in the stamp.
pub fn judge(repo: &Repo, event: &str, powers: Powers, word: &str) -> Result<Commit> {
    let stamp = Stamp::of(repo);
    if stamp.redeem() && event == "prepare-commit-msg" {
        return Ok(Commit::Untouched);
    }
    let outcome = judge_index(repo, event, powers)?;
    if event == "pre-commit" && !matches!(&outcome, Commit::Judged(decision) if decision.report.stops()) {
        stamp.issue(word);
    }
    Ok(outcome)
}

fn judge_index(repo: &Repo, event: &str, powers: Powers) -> Result<Commit> {
    let base = Base::at(repo, repo.head())?;
    let tree = repo.staged_tree()?;
    if !Attempts::any_failing(repo)? && !comes_near(repo, &base, tree)? {
        return Ok(Commit::Untouched);
    }
    if state::may_commit(repo, base.tree, tree) {
        log::append(
            repo,
            &LogEntry::action(event, "let through by a person, unjudged".into())
                .between(base.commit.unwrap_or(base.tree), tree),
        );
        return Ok(Commit::LetThrough);
    }
    let _lock = attempts::lock(repo)?;
    let attempts = Attempts::load(repo)?;
    let judge = Judge::new(repo, &base, tree, Trust::LOCAL, Reuse::Cache)?;
    let report = judge.judge(&Scope::Changed(attempts.failing()))?;
    let decision = decide(&judge, report, attempts, powers, Destination::IndexAndWorkTree)?;
    decision.record(repo, event);
    Ok(Commit::Judged(Box::new(decision)))
}

/// Most commits end here, and have not started git.
fn comes_near(repo: &Repo, base: &Base, tree: Oid) -> Result<bool> {
    let changes = Changes::from(repo.diff(base.tree, tree)?);
    let staged = || changes.iter().map(|change| &change.path);
    let is_policy = |path: &RepoPath| {
        is_policy_file(path)
            || [NOTES_FILE, LOCK_FILE].iter().any(|name| path.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
    };
    let notes = &base.rules.manifest.notes;
    let is_reached = |reach: Reach<'_>| notes.keys().any(|id| reach.is_reached(id, &changes));
    let is_near_a_guard = || {
        let guards = Guards::of(repo, &base.rules, base.commit, base.tree, Reuse::Cache);
        let is_near = |change: &tg_guard::Change<'_>, id: &str| {
            guards.watch(id).map_or(true, |it| it.is_some_and(|it| it.may_be_affected(change)))
        };
        let has_code = !notes.is_empty() && staged().any(tg_guard::is_product);
        if has_code {
            trees::between(repo, [base.tree, tree], |change| notes.keys().any(|id| is_near(change, id)))
        } else {
            Ok(false)
        }
    };
    Ok(staged().any(is_policy)
        || notes.values().any(|note| !changes.covered_by(note).is_empty())
        || is_reached(Reach::load(repo, &base.rules, base.tree))
        || is_near_a_guard()?
        || (!notes.is_empty() && !pins::case_twins(repo, base.tree, staged())?.is_empty()))
}

/// Tells `prepare-commit-msg` that `pre-commit` has just passed this very index on this HEAD.
struct Stamp {
    path: std::path::PathBuf,
    text: Option<String>,
}

impl Stamp {
    fn of(repo: &Repo) -> Self {
        let index = repo.index();
        let describe = |meta: std::fs::Metadata| {
            format!(
                "{:?} {} {} {:?} {}",
                repo.head(),
                index.path().display(),
                meta.len(),
                meta.modified().ok(),
                files::changed_at(&meta)
            )
        };
        Self { path: repo.state_dir().join("passed"), text: index.path().metadata().ok().map(describe) }
    }

    /// Without the stamp, the second hook merely judges again.
    fn issue(&self, word: &str) {
        if let Some(text) = &self.text {
            let _ = files::write(&self.path, format!("{word}\n{text}").as_bytes());
        }
    }

    /// Takes any stamp away, and says whether it was for this index and HEAD.
    fn redeem(&self) -> bool {
        let Ok(found) = std::fs::read_to_string(&self.path) else { return false };
        std::fs::remove_file(&self.path).is_ok() && self.text.as_ref().is_some_and(|text| found.ends_with(text))
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;
    use crate::samples::{protected, repo, tree};

    #[test]
    fn a_commit_comes_near_through_a_note_s_files_the_policy_or_a_twin() {
        in_a_repository(|| {
            let is_near = |path: &str| {
                let base = Base::at(&repo(), repo().head()).unwrap();
                let near = comes_near(&repo(), &base, tree(&commit(&[(path, "new")]))).unwrap();
                sh("git reset -q --hard HEAD~");
                near
            };
            commit(&[("x", "")]);
            assert_eq!(["X", "security_notes.md"].map(is_near), [false, true]);
            protected(&["a"]);
            assert_eq!(
                ["README.md", "a/helper", "Tests/a.sh", ".tracer-guard/canaries/x"].map(is_near),
                [false, true, true, true]
            );
        });
    }

    #[test]
    fn a_stamp_serves_once_and_only_for_its_index() {
        in_a_repository(|| {
            commit(&[("x", "")]);
            Stamp::of(&repo()).issue("word");
            assert!(Stamp::of(&repo()).redeem() && !Stamp::of(&repo()).redeem());
            Stamp::of(&repo()).issue("word");
            sh("echo >y; git add y");
            assert!(!Stamp::of(&repo()).redeem());
        });
    }

    #[test]
    fn only_a_pass_of_pre_commit_spares_the_next_hook() {
        in_a_repository(|| {
            protected(&["a"]);
            let is_judged = |event| matches!(judge(&repo(), event, Powers::None, "").unwrap(), Commit::Judged(_));
            sh("echo still shut >a/code; git add a");
            let hooks = ["pre-commit", "pre-commit", "prepare-commit-msg", "prepare-commit-msg", "prepare-commit-msg"];
            assert_eq!(hooks.map(is_judged), [true, true, false, true, true]);
            sh("echo open >a/code; git add a");
            assert_eq!(hooks.map(is_judged), [true; 5]);
        });
    }
}
