//! Before a tool: deny edits to what guards the invariants, and commands that switch the gate off.

use std::path::{Path, PathBuf};

use super::event::{Action, Payload, Reply};
use super::guarded::{Guarded, Touch};
use super::shell::{self, Effect};
use crate::error::Result;
use crate::git::Repo;
use crate::text::{clip, one_line};

const MESSAGE_CHARS: usize = 1500;

pub fn decide(repo: &Repo, payload: &Payload) -> Result<Reply> {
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
        Effect::SwitchesOff(how) | Effect::SkipsHooks(how, _) => Some(format!(
            "`{how}` would switch off the hooks that guard this repository's security invariants. Do the same without it. \
             If a hook refuses, mend what it reports, or tell the person you work for."
        )),
        Effect::Approves => Some("only a person can give an approval. Tell the person you work for what needs to change, and why.".into()),
    });
    Ok(objection.map_or(Reply::Pass, |why| {
        Reply::Deny(format!("tracer-guard: denied: {}", clip(&one_line(&why), MESSAGE_CHARS)))
    }))
}

/// Whether the folder is known to be in a repository whose hooks are not ours to guard.
fn is_foreign(dir: &Path) -> bool {
    dir.is_dir() && Repo::find(dir).is_ok_and(|found| found.is_some_and(|repo| !super::uses_us(&repo)))
}
