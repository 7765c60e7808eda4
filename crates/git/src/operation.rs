//! The operation that git is in the middle of.

use super::{Oid, Repo, parse_oid};

/// A git command that brings in someone else's work and has not finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Merge,
    /// A rebase that commits what is staged when it is continued.
    Rebase,
    /// A step of a rebase that git schedules again if a hook refuses it. A `fixup` amends the last commit.
    RebaseStep {
        commit: Oid,
        amends: bool,
    },
    CherryPick,
    Revert,
    /// One of several reverts, which left only its message behind.
    RevertStep,
    Am,
    /// A squash merge, or a revert or cherry-pick that left only its message behind.
    Prepared,
}

impl Repo {
    pub fn operation(&self) -> Option<Operation> {
        let signs = [
            ("rebase-apply/applying", Operation::Am),
            ("rebase-apply", Operation::Rebase),
            ("rebase-merge", Operation::Rebase),
            ("MERGE_HEAD", Operation::Merge),
            ("CHERRY_PICK_HEAD", Operation::CherryPick),
            ("REVERT_HEAD", Operation::Revert),
            ("MERGE_MSG", Operation::Prepared),
            ("SQUASH_MSG", Operation::Prepared),
        ];
        // These two are refs, so a reftable holds them in place of a file.
        let in_reftable = |name: &str| {
            matches!(name, "CHERRY_PICK_HEAD" | "REVERT_HEAD")
                && self.common_dir.join("reftable").is_dir()
                && self.find_commit(name).is_ok_and(|found| found.is_some())
        };
        let is_there = |name: &str| self.git_dir.join(name).exists() || in_reftable(name);
        Some(match signs.into_iter().find(|(name, _)| is_there(name))?.1 {
            Operation::Rebase => self.rebase_step().unwrap_or(Operation::Rebase),
            Operation::Prepared if self.steps("sequencer/todo").starts_with("revert ") => Operation::RevertStep,
            operation => operation,
        })
    }

    fn steps(&self, file: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.git_dir.join(file)).unwrap_or_default()).into_owned()
    }

    fn rebase_step(&self) -> Option<Operation> {
        let (done, todo) = (self.steps("rebase-merge/done"), self.steps("rebase-merge/git-rebase-todo"));
        let step = done.lines().next_back()?;
        let has = |name: &str| self.git_dir.join(name).exists();
        let is_running = !has("rebase-merge/stopped-sha") && !has("rebase-merge/amend");
        let mut words = step.split(' ').filter(|word| !word.starts_with('-'));
        let amends = match words.next()? {
            "pick" | "p" | "edit" | "e" | "reword" | "r" => false,
            "fixup" | "f" => true,
            _ => return None,
        };
        let commit = parse_oid(words.next()?.as_bytes()).ok()?;
        (is_running || todo.lines().next() == Some(step)).then_some(Operation::RebaseStep { commit, amends })
    }
}
