//! Two sessions and a person edit, commit, stop, pull and are killed, in a seeded order. After each step, every line
//! that was written and not replaced is on disk, in a commit or in a rescue, and no weakened tree has passed.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::agent::claude;
use crate::support::Repo;
use crate::support::tiny::{self, CODE, FIXED, WEAKENED};

const SESSIONS: [&str; 2] = ["one", "two"];
const HELPER: &str = "app/helper.sh";
const FILES: [&str; 3] = [CODE, HELPER, "README.md"];
const SOUND_HELPER: &str = ": sound\n";

#[derive(Clone, Debug)]
enum Step {
    /// By a session, or with `None` by the person.
    Edit {
        by: Option<usize>,
        file: usize,
        weakens: bool,
    },
    Mend {
        by: Option<usize>,
    },
    Stage,
    Commit {
        all: bool,
        killed_at: Option<u8>,
    },
    Stop {
        session: usize,
        killed_at: Option<u8>,
    },
    Pull,
}

fn step() -> impl Strategy<Value = Step> {
    let (by, killed_at) = (|| prop::option::weighted(0.7, 0..2_usize), || prop::option::weighted(0.25, 1..30_u8));
    prop_oneof![
        6 => (by(), 0..3_usize, prop::bool::weighted(0.4)).prop_map(|(by, file, weakens)| Step::Edit { by, file, weakens }),
        1 => by().prop_map(|by| Step::Mend { by }),
        1 => Just(Step::Stage),
        3 => (any::<bool>(), killed_at()).prop_map(|(all, killed_at)| Step::Commit { all, killed_at }),
        6 => (0..2_usize, killed_at()).prop_map(|(session, killed_at)| Step::Stop { session, killed_at }),
        1 => Just(Step::Pull),
    ]
}

struct World {
    repo: Repo,
    teammate: Repo,
    lines: BTreeSet<String>,
    /// The session whose edit weakened the tree, while it stays so.
    culprit: Option<usize>,
    stops: u64,
}

fn is_weak(code: &str, helper: &str) -> bool {
    code.contains(WEAKENED) || helper.contains(WEAKENED)
}

impl World {
    fn new() -> Self {
        let repo = tiny::protected();
        repo.write(HELPER, SOUND_HELPER);
        repo.write(CODE, format!("# theirs\n\n\n{FIXED}. ./{HELPER}\n"));
        repo.commit().ok();
        repo.publish();
        // Kills whoever has called git as often as the file `fuse` says.
        let git = format!(
            "#!/bin/sh\nif read -r left 2>/dev/null <\"$WORLD/fuse\"; then\n  echo $((left - 1)) >\"$WORLD/fuse\"\n  \
             [ \"$left\" != 1 ] || {{ kill -9 $PPID; exit 1; }}\nfi\nexec {} \"$@\"\n",
            repo.sh("command -v git")
        );
        repo.sibling("deadly").write("git", git);
        repo.sh("chmod +x ../deadly/git");
        for session in SESSIONS {
            claude(&repo, "start", &json!({"session_id": session}));
        }
        Self { teammate: repo.teammate("teammate", ""), repo, lines: BTreeSet::new(), culprit: None, stops: 0 }
    }

    fn is_weak(&self) -> bool {
        is_weak(&self.repo.read(CODE), &self.repo.read(HELPER))
    }

    fn write(&mut self, by: Option<usize>, path: &str, text: &str) {
        let was_weak = self.is_weak();
        self.repo.write(path, text);
        if let Some(session) = by {
            let input = json!({"file_path": self.repo.path(path)});
            claude(
                &self.repo,
                "after",
                &json!({"session_id": SESSIONS[session], "tool_name": "Edit", "tool_input": input}),
            );
        }
        self.culprit = if was_weak { self.culprit.filter(|_| self.is_weak()) } else { by.filter(|_| self.is_weak()) };
    }

    fn killed(&self, at: u8, script: &str) {
        let _ = self.repo.run(&format!("echo {at} >../fuse; PATH=\"$WORLD/deadly:$PATH\"; {script}"));
        self.repo.sh("rm ../fuse");
    }

    fn play(&mut self, step: &Step) {
        match *step {
            Step::Edit { by, file, weakens } => {
                let line = format!("# line {}.\n", self.lines.len());
                let text = self.repo.read(FILES[file]) + &line;
                let weak = if file == 0 { text.replace(FIXED, WEAKENED) } else { text.replace(SOUND_HELPER, WEAKENED) };
                self.write(by, FILES[file], if weakens { &weak } else { &text });
                self.lines.insert(line);
            }
            Step::Mend { by } => {
                for (path, sound) in [(CODE, FIXED), (HELPER, SOUND_HELPER)] {
                    self.write(by, path, &self.repo.read(path).replace(WEAKENED, sound));
                }
            }
            Step::Stage => drop(self.repo.sh("git add -A")),
            Step::Commit { killed_at: Some(at), .. } => self.killed(at, "tracer-guard hook pre-commit"),
            Step::Commit { all, .. } => {
                drop(self.repo.run(if all { "git commit -am work" } else { "git commit -m work" }));
            }
            Step::Stop { session, killed_at } => self.stop(session, killed_at),
            Step::Pull => {
                self.teammate.replace(CODE, "# theirs", "# theirs, again");
                self.teammate.sh("git commit -qam theirs && git push -q");
                self.repo.sh("git pull -q --rebase --autostash origin main");
            }
        }
        self.culprit = self.culprit.filter(|_| self.is_weak());
    }

    fn stop(&mut self, session: usize, killed_at: Option<u8>) {
        self.stops += 1;
        let call = json!({"session_id": SESSIONS[session], "cwd": self.repo.dir, "stop_hook_active": self.stops.is_multiple_of(2)});
        if let Some(at) = killed_at {
            return self.killed(at, &format!("echo '{call}' | tracer-guard hook agent claude stop"));
        }
        let is_guilty = self.culprit == Some(session);
        assert!(
            claude(&self.repo, "stop", &call) != Value::Null || !is_guilty,
            "a session's own weakening passed its stop"
        );
    }

    fn check(&self) {
        let committed = |path: &str| self.repo.sh(&format!("git show HEAD:{path}")) + "\n";
        assert!(!is_weak(&committed(CODE), &committed(HELPER)), "a weakened tree was committed");
        let everywhere = self.repo.sh(&format!("cat {}; git log --all -p --format=", FILES.join(" "))) + "\n";
        let lost: Vec<_> = self.lines.iter().filter(|line| !everywhere.contains(*line)).collect();
        assert!(lost.is_empty(), "lost {lost:?}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(11), failure_persistence: None, max_shrink_iters: 40, ..Config::with_cases(cases()) })]

    #[test]
    fn nothing_is_lost_and_no_weakening_passes(steps in prop::collection::vec(step(), 30)) {
        let mut world = World::new();
        for step in &steps {
            world.play(step);
            world.check();
        }
        world.repo.sh("git fsck --strict --no-dangling");
    }
}

/// `PROPTEST_CASES` asks for more.
fn cases() -> u32 {
    if Config::default().cases == 256 { 8 } else { Config::default().cases }
}
