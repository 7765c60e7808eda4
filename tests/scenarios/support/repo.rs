//! A folder to run commands in, with its own HOME, git config and cache, and nothing else of ours.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use tempfile::TempDir;
use tg_base::files::Real;

use super::{Outcome, tools};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tracer-guard");

const GIT_CONFIG: &str = "[user]\nname = tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n\
    [gc]\nauto = 0\n[maintenance]\nauto = false\n[advice]\ndetachedHead = false\n[protocol \"file\"]\nallow = always\n";

/// In the world, and first on PATH.
const GIT_FOLDER: &str = "chosen-git";

/// Runs a command on a pseudo-terminal, and types the first argument at it.
const ON_A_TERMINAL: &str = "import os, pty, sys
pid, fd = pty.fork()
if pid == 0:
    os.execvp('sh', ['sh', '-c', sys.argv[2]])
os.write(fd, sys.argv[1].encode())
try:
    while data := os.read(fd, 4096):
        sys.stdout.buffer.write(data.replace(b'\\r\\n', b'\\n'))
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";

#[derive(Clone)]
pub struct Repo {
    pub dir: PathBuf,
    /// Holds `dir`, HOME and any siblings. Commands know it as `$WORLD`.
    pub world: PathBuf,
    _keep: Arc<TempDir>,
}

impl Repo {
    /// A folder that is no repository.
    pub fn bare_folder() -> Self {
        let keep = TempDir::new().unwrap();
        let world = keep.path().real().unwrap();
        for dir in ["home", "repo", "tmp"] {
            fs::create_dir(world.join(dir)).unwrap();
        }
        fs::write(world.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let repo = Self { dir: world.join("repo"), world, _keep: Arc::new(keep) };
        if let Some(git) = tools::chosen_git() {
            repo.use_git(&git);
        }
        repo
    }

    /// Has every command of this world run this git. A link stands for it, because its own folder may
    /// hold a `python3` or a `node` that would hide the installed tools.
    pub fn use_git(&self, program: &Path) {
        assert!(program.is_absolute() && program.is_file(), "{} is not the full path of a git", program.display());
        let dir = self.world.join(GIT_FOLDER);
        let _ = fs::remove_dir_all(&dir);
        fs::create_dir(&dir).unwrap();
        std::os::unix::fs::symlink(program, dir.join("git")).unwrap();
    }

    /// A repository without a commit.
    pub fn new() -> Self {
        let repo = Self::bare_folder();
        repo.sh("git init -q");
        repo
    }

    /// Another folder of the same world, such as a clone. It need not exist yet.
    pub fn sibling(&self, name: &str) -> Self {
        Self { dir: self.world.join(name), ..self.clone() }
    }

    /// `sh -e` with this script, in a sealed environment.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-ec", script]).current_dir(&self.dir).stdin(Stdio::null()).env_clear();
        command.env("PATH", format!("{}:{}", self.world.join(GIT_FOLDER).display(), tools::path()));
        command.env("HOME", self.world.join("home")).env("TMPDIR", self.world.join("tmp"));
        command.env("WORLD", &self.world).env("TOOLS", tools::tools()).env("LC_ALL", "C.UTF-8");
        command.env("TRACER_GUARD_SYSTEM_ROOT", self.world.join("system"));
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_EDITOR", "true").env("GIT_CEILING_DIRECTORIES", &self.world);
        // Nothing here has to outlast a power cut, and git would wait for the disk several times in each command.
        command.env("GIT_TEST_FSYNC", "0");
        command
    }

    /// Runs a script. Progress lines are left out of its output, because the machine's load decides whether they appear.
    pub fn run(&self, script: &str) -> Outcome {
        let output = self.command(script).output().unwrap();
        let is_progress = |line: &str| line.starts_with("tracer-guard: running ") && line.trim_end().ends_with('…');
        let text = |bytes: &[u8]| -> String {
            String::from_utf8_lossy(bytes).split_inclusive('\n').filter(|line| !is_progress(line)).collect()
        };
        Outcome {
            command: script.into(),
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs a script that must succeed, and returns its standard output without the final newline.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).ok().stdout.trim_end().to_owned()
    }

    /// Runs a command that permissions bind. Root ignores them unless it gives up that right.
    pub fn bound_by_permissions(&self, command: &str) -> Outcome {
        let unprivileged = "[ \"$(id -u)\" != 0 ] || echo setpriv --bounding-set=-dac_override,-dac_read_search";
        self.run(&format!("$({unprivileged}) env {command}"))
    }

    /// Runs a script as a person at a terminal, who types `typed`. All output is in `stdout`.
    pub fn at_terminal(&self, script: &str, typed: &str) -> Outcome {
        let words = shlex::try_join(["python3", "-c", ON_A_TERMINAL, typed, script]).unwrap();
        Outcome { command: script.into(), ..self.run(&words) }
    }

    /// `git add -A`, then `git commit`, with the hooks on.
    pub fn commit(&self) -> Outcome {
        self.run("git add -A && git commit -q -m change")
    }

    /// Commits everything with every hook off. Since git 2.54, prek's hooks stand in the config, not in a folder.
    #[track_caller]
    pub fn commit_unchecked(&self) {
        self.sh("git add -A && git -c core.hooksPath=/dev/null commit -q --no-verify -m unchecked");
    }

    pub fn head(&self) -> String {
        self.sh("git rev-parse HEAD")
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// The index's version of a file.
    #[track_caller]
    pub fn staged(&self, path: &str) -> String {
        self.run(&format!("git show :{}", shlex::try_quote(path).unwrap())).ok().stdout.clone()
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }

    /// Replaces text that must be there.
    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no `{old}` in {path}:\n{text}");
        self.write(path, text.replace(old, new));
    }

    /// The index, the refs, and every file outside `.git`; for showing that a command changed nothing.
    pub fn state(&self) -> String {
        self.sh("git ls-files --stage 2>/dev/null || true; git for-each-ref 2>/dev/null || true
                 find . -name .git -prune -o -type f -exec cksum {} + | sort")
    }
}
