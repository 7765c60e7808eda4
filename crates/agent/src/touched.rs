//! The files that a tool call is about.

use std::path::PathBuf;

use tg_git::Repo;

use crate::event::{Action, Payload};
use crate::guarded::Touch;
use crate::shell::{self, Command, Effect};

pub struct Touched<'a> {
    payload: &'a Payload,
    pub commands: Vec<Command>,
}

impl<'a> Touched<'a> {
    pub fn by(payload: &'a Payload, repo: &Repo) -> Self {
        let commands = match &payload.action {
            Action::Shell(script, dir) => {
                shell::parse(script, &payload.cwd.join(dir.clone().unwrap_or_default()), repo)
            }
            _ => Vec::new(),
        };
        Self { payload, commands }
    }

    pub fn effects(&self) -> Vec<Effect> {
        let touching = |paths: &[PathBuf], touch: Touch| {
            paths.iter().map(|path| Effect::Touch(self.payload.cwd.join(path), touch.clone())).collect()
        };
        match &self.payload.action {
            Action::Edit(paths) => touching(paths, Touch::Write),
            Action::Delete(paths) => touching(paths, Touch::Remove),
            _ => self.commands.iter().flat_map(shell::effects).collect(),
        }
    }

    /// Those that it is known to change, in one of these ways.
    pub fn changed(&self, ways: &[Touch]) -> Vec<PathBuf> {
        let path = |effect| match effect {
            Effect::Touch(path, touch) if ways.contains(&touch) => Some(path),
            _ => None,
        };
        self.effects().into_iter().filter_map(path).collect()
    }

    /// Every path that it names, whether or not there is such a file.
    pub fn named(&self) -> Vec<PathBuf> {
        match &self.payload.action {
            Action::Read(paths) | Action::Edit(paths) | Action::Delete(paths) => {
                paths.iter().map(|path| self.payload.cwd.join(path)).collect()
            }
            _ => self.commands.iter().flat_map(Command::named_paths).collect(),
        }
    }

    /// The places where it may change something.
    pub fn places(&self) -> Vec<PathBuf> {
        if matches!(self.payload.action, Action::Read(_)) {
            return Vec::new();
        }
        self.named().into_iter().chain(self.commands.iter().map(|command| command.cwd.clone())).collect()
    }
}
