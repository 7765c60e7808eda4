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
    pub fn places(&self, repo: &Repo) -> Vec<PathBuf> {
        let mut places = match &self.payload.action {
            Action::Read(_) => return Vec::new(),
            // A path may stand inside a script, as in `python -c`.
            Action::Shell(script, _) => {
                let is_spelled = |root: &PathBuf| {
                    root.file_name().is_some_and(|name| script.contains(&format!("/{}/", name.to_string_lossy())))
                };
                repo.other_work_trees().into_iter().map(|(root, _)| root).filter(is_spelled).collect()
            }
            _ => Vec::new(),
        };
        places.extend(self.named().into_iter().chain(self.commands.iter().map(|command| command.cwd.clone())));
        places
    }
}
