//! What must happen in any repository: a good commit passes and is pushed, a bad one is refused, the second
//! refusal restores, the rescue brings the work back, and a bad commit that got past the hooks is not pushed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::{BString, ByteSlice};

use crate::support::team::UNHOOKED;
use crate::support::{Outcome, Repo, tiny};

/// Work in progress of every kind, which has nothing to do with the invariant.
const BYSTANDERS: &str = "echo staged >>partly; git add --sparse partly; echo unstaged >>partly
    git update-index --skip-worktree skipped; echo local >>skipped
    git update-index --assume-unchanged assumed; echo local >>assumed
    echo intended >intended; git add --sparse -N intended
    echo untracked >untracked";

/// Each field but the first is a script.
pub struct Story {
    pub repo: Repo,
    /// Edits what is protected, and keeps the invariant.
    pub improve: String,
    /// Leaves more work around that a restore must not touch.
    pub scatter: String,
    /// Breaks the invariant, and stages that.
    pub spoil: String,
    /// Stands for `git` in each commit and push.
    pub git: String,
    /// The arguments of the two commits that are refused.
    pub commits: [&'static str; 2],
}

impl Story {
    /// For a repository in which [`tiny`] is protected.
    pub fn of(repo: &Repo) -> Self {
        Self::about(repo, tiny::CODE)
    }

    /// `file` is a shell word for the protected file that holds the check.
    pub fn about(repo: &Repo, file: &str) -> Self {
        let weakened = word(tiny::WEAKENED.as_bytes());
        Self {
            repo: repo.clone(),
            improve: format!("echo '# better' >>./{file}"),
            scatter: String::new(),
            spoil: format!("printf %s {weakened} >./{file}; git add ./{file}; echo '# unstaged' >>./{file}"),
            git: "git".into(),
            commits: ["", "--all"],
        }
    }

    #[track_caller]
    pub fn tell(&self) {
        let repo = &self.repo;
        self.pass();
        repo.sh(&format!("{BYSTANDERS}\n{}", self.scatter));
        let (head, intact) = (repo.head(), State::of(repo));
        repo.sh(&self.spoil);
        let spoiled = State::of(repo);
        assert_ne!(spoiled.0, intact.0);

        self.commit(self.commits[0]).fails().says("auth: violated").says("one retry is left");
        spoiled.assert_holds(repo, "the first refusal");
        let refusal = self.commit(self.commits[1]);
        refusal.fails().says("Restored: ");
        intact.assert_holds(repo, "the restore");
        assert_eq!(repo.head(), head);

        let text = refusal.text();
        let (_, rest) = text.split_once("tracer-guard rescue apply ").expect(&text);
        repo.run(&format!("tracer-guard rescue apply {}", rest.split(' ').next().unwrap())).ok().lacks("saved as");
        spoiled.assert_holds(repo, "the rescue");

        repo.sh(&format!("{UNHOOKED} commit -q -m unchecked"));
        self.push().fails().says("auth: violated").says("unchecked");
        assert_eq!(self.remote_tip(), head);
    }

    #[track_caller]
    fn pass(&self) {
        let repo = &self.repo;
        repo.sh("git remote get-url origin || {
                   git init -q --bare --object-format=$(git rev-parse --show-object-format) \"$WORLD/remote\"
                   git remote add origin \"$WORLD/remote\"; }");
        repo.sh(&format!("for name in partly skipped assumed; do echo committed >$name; done\n{}", self.improve));
        repo.sh("git add --all --sparse");
        let runs = tiny::runs(repo);
        self.commit("").ok().lacks("warning: auth");
        assert!(tiny::runs(repo) > runs, "the good commit was not tested");
        self.push().ok();
        assert_eq!(self.remote_tip(), repo.head());
        let status = repo.run("tracer-guard status --format json").ok().json();
        assert_eq!(status["invariants"][0]["proof"], "proven", "{status}");
    }

    fn commit(&self, arguments: &str) -> Outcome {
        self.repo.run(&format!("{} commit -q -m change {arguments}", self.git))
    }

    fn push(&self) -> Outcome {
        self.repo.run(&format!("{} push -q origin HEAD", self.git))
    }

    fn remote_tip(&self) -> String {
        self.repo.sh("git ls-remote origin \"$(git symbolic-ref HEAD)\" | cut -f1")
    }
}

/// Each file's mode and bytes, and each index entry with its marks.
pub struct State(BTreeMap<BString, BString>);

impl State {
    pub fn of(repo: &Repo) -> Self {
        let mut state = Self(BTreeMap::new());
        state.add_files(&repo.dir);
        let listings = [
            ("index", "git ls-files --stage -v -z"),
            ("intent to add", "git diff-files --diff-filter=A --name-status -z | tr '\\0' '\\t'"),
        ];
        for (what, command) in listings {
            let listed = repo.command(command).output().unwrap();
            assert!(listed.status.success(), "{command}: {}", listed.stderr.as_bstr());
            for entry in listed.stdout.split_str("\0") {
                state.0.insert([what.as_bytes(), b": ", entry].concat().into(), "listed".into());
            }
        }
        state
    }

    fn add_files(&mut self, dir: &Path) {
        for entry in fs::read_dir(dir).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
            let (path, meta) = (entry.path(), entry.metadata().unwrap());
            if meta.is_dir() {
                self.add_files(&path);
                continue;
            }
            let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
            let content = [format!("{:o} ", meta.mode()).into(), target.or_else(|_| fs::read(&path)).unwrap()];
            self.0.insert(path.into_os_string().into_encoded_bytes().into(), content.concat().into());
        }
    }

    #[track_caller]
    pub fn assert_holds(&self, repo: &Repo, after: &str) {
        let now = Self::of(repo);
        let keys: BTreeSet<_> = self.0.keys().chain(now.0.keys()).collect();
        let pairs = keys.into_iter().map(|key| (key, self.0.get(key), now.0.get(key)));
        let wrong: Vec<_> = pairs.filter(|(_, wanted, found)| wanted != found).take(10).collect();
        assert!(wrong.is_empty(), "after {after}, as (what, wanted, found): {wrong:#?}");
    }
}

/// A word for `sh` with exactly these bytes.
pub fn word(bytes: &[u8]) -> String {
    let parts = bytes.utf8_chunks().flat_map(|chunk| {
        let invalid = chunk.invalid().iter().map(|byte| format!("\"$(printf '\\{byte:o}')\""));
        std::iter::once(format!("'{}'", chunk.valid().replace('\'', "'\\''"))).chain(invalid)
    });
    parts.collect()
}

/// [`tiny`], protected in a repository that this script has set up.
pub fn protected_after(set_up: &str) -> Repo {
    let repo = Repo::new();
    repo.sh(set_up);
    tiny::protect(&repo);
    repo
}

/// [`tiny`] with its fix in the work tree, protected by a command in which `old` has become `new`.
#[track_caller]
pub fn protect_with(repo: &Repo, old: &str, new: &str) {
    assert!(tiny::PROTECT.contains(old));
    repo.run(&format!("tracer-guard install && {}", tiny::PROTECT.replace(old, new))).ok().says("auth: proven");
    repo.commit().ok();
}

/// [`tiny`], with the whole folder `app` protected.
pub fn protected_folder() -> Repo {
    let repo = tiny::fixed();
    protect_with(&repo, tiny::CODE, "app");
    repo
}
