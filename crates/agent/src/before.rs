//! Before a tool: deny edits to what guards the invariants, and commands that switch the gate off.

use std::path::{Path, PathBuf};

use tg_gate::Result;
use tg_git::Repo;

use crate::event::{Action, Payload, Reply};
use crate::guarded::{Guarded, Touch};
use crate::message::{Message, Objection, Voice};
use crate::shell::{self, Effect};

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let touching = |paths: &[PathBuf], touch: Touch| {
        paths.iter().map(|path| Effect::Touch(payload.cwd.join(path), touch.clone())).collect()
    };
    let effects: Vec<Effect> = match &payload.action {
        Action::Edit(paths) => touching(paths, Touch::Write),
        Action::Delete(paths) => touching(paths, Touch::Remove),
        Action::Shell(script, dir) => shell::parse(script, &payload.cwd.join(dir.clone().unwrap_or_default()), repo)
            .iter()
            .flat_map(shell::effects)
            .collect(),
        Action::Read(_) | Action::Other => Vec::new(),
    };
    if effects.is_empty() {
        return Ok(Reply::Pass);
    }
    let Some(guarded) = Guarded::of(repo)? else { return Ok(Reply::Pass) };
    let objection = effects.iter().find_map(|effect| match effect {
        Effect::Touch(path, touch) => guarded.objection(path, touch),
        Effect::SkipsHooks(_, dir) if is_foreign(dir) => None,
        Effect::SwitchesOff(how) | Effect::SkipsHooks(how, _) => Some(Objection::SwitchesOff(how)),
        Effect::Approves => Some(Objection::Approves),
    });
    Ok(objection.map_or(Reply::Pass, |why| Reply::Deny(voice(&Message::Denied(why)))))
}

/// Whether the folder is known to be in a repository whose hooks are not ours to guard.
fn is_foreign(dir: &Path) -> bool {
    dir.is_dir() && Repo::find(dir).is_ok_and(|found| found.is_some_and(|repo| !crate::project::uses_us(&repo)))
}
