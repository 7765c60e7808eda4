//! Runs a command once for each step at which it changes a file, with a fault at that step.
//!
//! A first run lists the steps. strace brings the fault to the program's own system calls, and a
//! stand-in for `git` to the git commands that it starts.

use std::collections::{BTreeSet, HashMap};

use crate::support::processes::wait_for;
use crate::support::{Outcome, Repo};

const CHANGING_CALLS: &str = "/^(write|rename|link|symlink|unlink|mkdir|rmdir)(at|at2)?$";
const CHANGING_COMMANDS: &str = "--add --unset-all checkout-index update-index update-ref";
/// These need space, but until one of the others follows, a kill finds the same state after them as before.
const STORING_COMMANDS: &str = "add commit-tree hash-object mktree read-tree write-tree";

const GIT: &str = r#"#!/bin/sh
PATH=${PATH#*:}
echo " $*" | tr '\n' ' ' | xargs -0 echo >>"$WORLD/git-calls"
[ "$(wc -l <"$WORLD/git-calls")" = "$GIT_STEP" ] || exec git "$@"
: >"$WORLD/git-hit"
if [ "$FAULT" = NoSpace ]; then trap '' XFSZ; ulimit -f 0; exec git "$@"; fi
# git outlives the program, and does its work only when all that waited for the program is over.
cat >"$WORLD/git-input"
exec >/dev/null 2>&1
kill -s KILL $PPID
while [ -e "$WORLD/running" ]; do sleep 0.01; done
git "$@" <"$WORLD/git-input"
: >"$WORLD/git-done"
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Kill,
    NoSpace,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    /// The nth system call of this name in its thread.
    Call(String, usize),
    /// The nth git command.
    Git(usize),
}

pub struct Trial<'a> {
    pub repo: &'a Repo,
    /// `$FAULTY` stands before the program that is to suffer, here or in a hook.
    pub script: &'a str,
    /// Whether the steps are those in the cache, or those in the repository.
    pub in_cache: bool,
}

impl Trial<'_> {
    /// Each run starts from the present state. `check` sees what the fault has left.
    #[allow(clippy::print_stdout)]
    pub fn at_each_step(&self, fault: Fault, check: impl Fn(&Outcome)) {
        let repo = self.repo;
        repo.write("../bin/git", GIT);
        repo.sh("cd ..; chmod +x bin/git; mkdir saved; cp -a repo home saved");
        repo.run("strace -o /dev/null true").ok();
        let _ = self.run(&format!("-y -e 'trace={CHANGING_CALLS}'"), "");
        let steps = self.steps(fault);
        let mut hits = 0;
        for step in &steps {
            println!("{fault:?} at {step:?}");
            let outcome = match step {
                Step::Call(name, nth) => {
                    let effect = if fault == Fault::Kill { "signal=KILL" } else { "error=ENOSPC" };
                    self.run(&format!("-e trace={name} -e inject={name}:{effect}:when={nth}"), "")
                }
                Step::Git(nth) => self.run("-e trace=none", &format!("GIT_STEP={nth} FAULT={fault:?}")),
            };
            let git_hit = repo.world.join("git-hit").exists();
            if git_hit && fault == Fault::Kill {
                wait_for("the orphaned git", || repo.world.join("git-done").exists());
            }
            let trace = repo.read("../trace");
            hits += usize::from(git_hit || trace.contains("(INJECTED)") || trace.contains("killed by SIGKILL"));
            assert_eq!(repo.sh("find .git -name '*.lock' ! -path '.git/tracer-guard/*'"), "", "{outcome}");
            check(&outcome);
        }
        println!("{hits} faults in {} steps", steps.len());
        // A snapshot's steps depend a little on the clock.
        assert!(hits >= 5 && hits * 10 >= steps.len() * 8, "{hits} faults in {} steps", steps.len());
    }

    fn run(&self, options: &str, variables: &str) -> Outcome {
        let threads = if self.in_cache { "-f -b execve" } else { "" };
        let faulty = format!(
            "PATH=\"$WORLD/bin:$PATH\" {variables} exec strace -o \"$WORLD/trace\" {threads} {options} \"$@\"\n"
        );
        self.repo.write("../faulty", faulty);
        self.repo.sh("cd ..; rm -rf repo home git-*; cp -a saved/repo saved/home .; : >git-calls; : >running");
        let outcome = self.repo.run(&format!("export FAULTY=\"sh $WORLD/faulty\"; {}", self.script));
        std::fs::remove_file(self.repo.world.join("running")).unwrap();
        outcome
    }

    fn steps(&self, fault: Fault) -> BTreeSet<Step> {
        let place = self.repo.world.join(if self.in_cache { "home" } else { "repo" });
        let (trace, mut counts, mut steps) = (self.repo.read("../trace"), HashMap::new(), BTreeSet::new());
        for (call, arguments) in trace.lines().filter_map(|line| line.split_once('(')) {
            let nth = counts.entry(call).and_modify(|nth| *nth += 1).or_insert(1);
            let name = call.rsplit(' ').next().unwrap();
            let needs_space = !name.starts_with("unlink") && name != "rmdir";
            let here = arguments.contains(&format!("\"{}", place.display()))
                || (name == "write" && arguments.contains(&format!("<{}", place.display())));
            if here && !arguments.contains("= -1 ") && (needs_space || fault == Fault::Kill) {
                steps.insert(Step::Call(name.to_owned(), *nth));
            }
        }
        let is_in = |line: &str, list: &str| list.split(' ').any(|command| line.contains(&format!(" {command} ")));
        let changes =
            |line: &str| is_in(line, CHANGING_COMMANDS) || (fault == Fault::NoSpace && is_in(line, STORING_COMMANDS));
        let commands = self.repo.read("../git-calls");
        steps.extend(commands.lines().zip(1..).filter(|(line, _)| changes(line)).map(|(_, nth)| Step::Git(nth)));
        steps
    }
}
