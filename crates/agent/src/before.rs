//! Before a tool: deny edits to what guards the invariants, and commands that switch the gate off.

use std::path::Path;

use tg_gate::Result;
use tg_git::Repo;

use crate::event::{Payload, Reply};
use crate::guarded::Guarded;
use crate::message::{Message, Objection, Voice};
use crate::shell::Effect;
use crate::touched::Touched;
use crate::work_trees;

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let touched = Touched::by(payload, repo);
    // What cannot be noted must not get a command past the objections.
    let _ = work_trees::enter(repo, payload, &touched);
    let effects = touched.effects();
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
