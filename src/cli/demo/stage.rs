//! The demo's repository, sealed off from the user's git settings.

use std::path::{Path, PathBuf};

use serde::Serialize;
use tg_base::text::quote;
use tg_base::{Context, env, files};
use tg_git::REPOSITORY_VARIABLES;

use crate::cli::output;
use crate::error::{Error, Result};

const GIT_CONFIG: &str = "[init]\ndefaultBranch = main\n";

#[derive(Serialize)]
pub struct Step {
    command: String,
    exit: Option<i32>,
    output: String,
}

pub struct Stage {
    dir: PathBuf,
    scratch: PathBuf,
    narrates: bool,
    scenes: usize,
    pub steps: Vec<Step>,
}

impl Stage {
    pub fn new(dir: &Path, scratch: &Path, narrates: bool) -> Result<Self> {
        files::create_dir(dir)?;
        files::write(&scratch.join("gitconfig"), GIT_CONFIG.as_bytes())?;
        Ok(Self { dir: dir.to_owned(), scratch: scratch.to_owned(), narrates, scenes: 0, steps: Vec::new() })
    }

    pub fn say(&self, text: &str) -> Result<()> {
        if self.narrates { output::out(&[text.to_owned()]) } else { Ok(()) }
    }

    pub fn scene(&mut self, title: &str) -> Result<()> {
        self.scenes += 1;
        self.say(&format!("\n== {}. {title}\n", self.scenes))
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        Ok(files::write(&self.dir.join(path), text.as_bytes())?)
    }

    /// Fails the demo unless the file is as the story says.
    pub fn expect_file(&self, path: &str, text: &str) -> Result<()> {
        if files::read(&self.dir.join(path))?.as_deref() == Some(text.as_bytes()) {
            return Ok(());
        }
        Err(Error::inconclusive(format!("the demo went wrong: {path} is not as it should be")))
    }

    /// Runs a command off stage.
    pub fn prepare(&self, words: &[&str]) -> Result<()> {
        self.execute(words, "", true).map(drop)
    }

    /// Runs a command in view. The demo fails unless it ends as the story says.
    pub fn run(&mut self, words: &[&str], succeeds: bool) -> Result<()> {
        let step = self.execute(words, "", succeeds)?;
        self.show(step)
    }

    pub fn run_with_input(&mut self, words: &[&str], input: &str) -> Result<()> {
        let step = self.execute(words, input, true)?;
        self.show(step)
    }

    /// Writes a file outside the repository, and returns its path.
    pub fn aside(&self, name: &str, text: &str) -> Result<String> {
        files::write(&self.scratch.join(name), text.as_bytes())?;
        Ok(self.scratch.join(name).to_string_lossy().into_owned())
    }

    fn show(&mut self, step: Step) -> Result<()> {
        self.say(&format!("$ {}", step.command))?;
        for line in step.output.lines() {
            self.say(format!("  {line}").trim_end())?;
        }
        self.steps.push(step);
        Ok(())
    }

    fn execute(&self, words: &[&str], input: &str, succeeds: bool) -> Result<Step> {
        let program = if words[0] == "tracer-guard" { env::own_binary()?.into_os_string() } else { words[0].into() };
        let mut command = duct::cmd(program, &words[1..])
            .dir(&self.dir)
            .env("GIT_CONFIG_GLOBAL", self.scratch.join("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("TRACER_GUARD_CACHE", self.scratch.join("cache"));
        // With these, a commit has the same id for everyone.
        for who in ["AUTHOR", "COMMITTER"] {
            command = command
                .env(format!("GIT_{who}_NAME"), "demo")
                .env(format!("GIT_{who}_EMAIL"), "demo@example.invalid")
                .env(format!("GIT_{who}_DATE"), "2026-01-05T12:00:00Z");
        }
        for name in REPOSITORY_VARIABLES.iter().chain(&["GIT_TEMPLATE_DIR"]) {
            command = command.env_remove(name);
        }
        // The story's test harms nothing, so on a machine with no sandbox it runs as in a CI job.
        if tg_run::Sandbox::available().is_none() {
            command =
                env::AGENT_MARKERS.iter().fold(command.env("CI", "true"), |command, name| command.env_remove(name));
        }
        let ran = command
            .stdin_bytes(input)
            .stderr_to_stdout()
            .stdout_capture()
            .unchecked()
            .run()
            .cannot(&format!("run {}", words[0]))?;
        let command = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        let output = String::from_utf8_lossy(&ran.stdout).into_owned();
        if ran.status.success() != succeeds {
            return Err(Error::inconclusive(format!("the demo went wrong: `{command}` ended with {}", ran.status))
                .output(output));
        }
        Ok(Step { command, exit: ran.status.code(), output })
    }
}
