//! A remote with clones, and the steps that people take in them.

use super::{Outcome, Repo, shared, tiny};

pub const NOTES: &str = "SECURITY_NOTES.md";
pub const LOCK: &str = "SECURITY_NOTES.lock";
/// In front of a git command, this turns every hook of the clone off.
pub const UNHOOKED: &str = "git -c core.hooksPath=/dev/null";

/// Whether each stretch of `old` between blank lines and the marks of slots still stands in `new`, but for the lock's version.
pub fn keeps_all_of(new: &str, old: &str) -> bool {
    let mut parts = old.split("\n\n").flat_map(|part| part.split("# slot ")).flat_map(|part| part.split("<!-- slot "));
    parts.all(|part| part.contains("version = ") || new.contains(part))
}

impl Repo {
    /// Creates the bare repository `remote`, as `origin`, and pushes `main` to it.
    pub fn publish(&self) -> Repo {
        self.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q -u origin main");
        self.sibling("remote")
    }

    /// A clone of `remote` with the hooks installed.
    pub fn teammate(&self, name: &str, options: &str) -> Repo {
        self.sh(&format!(
            "git clone -q {options} \"file://$WORLD/remote\" ../{name}; cd ../{name}; tracer-guard install"
        ));
        self.sibling(name)
    }

    /// `verify` with these arguments, in a fresh clone of this repository that has no hooks.
    pub fn verify_in_clone(&self, arguments: &str) -> Outcome {
        self.run(&format!("ci=$(mktemp -d); git clone -q . \"$ci\"; cd \"$ci\"; tracer-guard verify {arguments}"))
    }

    /// `approve` at a terminal, by a person who agrees.
    pub fn approve(&self, arguments: &str) -> Outcome {
        self.at_terminal(&format!("tracer-guard approve --reason meant {arguments}"), "approve\n")
    }

    /// Makes the key `$WORLD/NAME`, and returns its public half.
    pub fn new_key(&self, name: &str) -> String {
        self.sh(&format!("ssh-keygen -q -t ed25519 -N '' -C {name} -f \"$WORLD/{name}\"; cat \"$WORLD/{name}.pub\""))
    }

    /// Adds a line to the test of `tiny`, approves that with these arguments, and commits.
    #[track_caller]
    pub fn commit_approved(&self, line: &str, arguments: &str) {
        self.append(tiny::TEST, &format!("# {line}\n"));
        self.approve(arguments).ok().says("Approved: auth");
        self.commit().ok();
    }

    /// Protects one more fix, in the folder `id`, and commits it.
    #[track_caller]
    pub fn add_invariant(&self, id: &str) {
        self.write(format!("{id}/door"), "open\n");
        self.commit().ok();
        self.write(format!("{id}/door"), "shut\n");
        self.write(format!("security/{id}.sh"), format!("grep -q shut {id}/door\n"));
        self.sh(&format!(
            "tracer-guard protect {id} --files {id}/door --tests security/{id}.sh \
             --invariant 'The door is shut.' --reason 'It is cold.' --run 'sh security/{id}.sh'"
        ));
        self.commit().ok();
    }

    /// Takes the last approval out of the work tree's lock, and returns its text.
    pub fn cut_last_approval(&self) -> String {
        let lock = self.read(LOCK);
        let (rest, last) = lock.split_at(lock.rfind("\n[[approvals]]").unwrap());
        let (last, slots) = last.split_at(last.find("\n# slot").unwrap());
        self.write(LOCK, rest.to_owned() + slots);
        last.to_owned()
    }
}

/// The protected `tiny`, whose one owner has the key `$WORLD/owner`.
pub fn owned() -> Repo {
    shared(|| {
        let repo = tiny::fixed();
        let key = repo.new_key("owner");
        repo.write(NOTES, format!("# Security notes\n\n```toml\n[settings]\nowners = [\"{key}\"]\n```\n"));
        repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
        repo.commit().ok();
        repo
    })
}

impl Outcome {
    /// The first command in backticks that starts like this.
    #[track_caller]
    pub fn step(&self, start: &str) -> String {
        let text = self.says(&format!("`{start}")).text();
        let from = text.find(&format!("`{start}")).unwrap() + 1;
        text[from..].split('`').next().unwrap().replace("FILE", "\"$WORLD/owner\"")
    }
}
