//! Before a tool: deny edits to what guards the invariants, and commands that switch the gate off.

use std::path::Path;

use tg_gate::Result;
use tg_git::Repo;
use tg_policy::Mode;

use crate::event::{Payload, Reply};
use crate::guarded::{Guarded, Touch};
use crate::message::{Guard, Message, Objection, Voice};
use crate::session::Session;
use crate::shell::Effect;
use crate::touched::Touched;
use crate::work_trees;

/// The invariants of whose tests the agent has heard that an edit needs a proposal.
const WARNED: &str = "warned";

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let touched = Touched::by(payload, repo);
    // What cannot be noted must not get a command past the objections.
    let _ = work_trees::enter(repo, payload, &touched);
    let effects = touched.effects();
    if effects.is_empty() {
        return Ok(Reply::Pass);
    }
    let Some(guarded) = Guarded::of(repo)? else { return Ok(Reply::Pass) };
    let objections = effects.iter().filter_map(|effect| match effect {
        Effect::Touch(path, touch) => guarded.objection(path, touch).or_else(|| {
            let is_elsewhere = payload.hides_folder && matches!(touch, Touch::Write | Touch::Remove) && !path.exists();
            guarded.namesake(path.strip_prefix(&payload.cwd).ok().filter(|_| is_elsewhere)?)
        }),
        Effect::SkipsHooks(_, dir) if is_foreign(dir) => None,
        Effect::SwitchesOff(how) | Effect::SkipsHooks(how, _) => Some(Objection::SwitchesOff(how)),
        Effect::Approves => Some(Objection::Approves),
    });
    for objection in objections {
        // Settings that cannot be read relax nothing.
        let settings = guarded.settings().unwrap_or_default();
        match &objection {
            _ if settings.mode == Mode::Report => return Ok(Reply::Tell(voice(&Message::WouldDeny(objection)))),
            // A proposal needs the edit, so only the first try is stopped.
            Objection::Touches(path, guard @ Guard::Test { id, .. }) if !settings.approvers().is_empty() => {
                if Session::new(repo, &payload.session).first_time(WARNED, &payload.for_reader(id)).unwrap_or(true) {
                    return Ok(Reply::Deny(voice(&Message::NeedsProposal(path, *guard))));
                }
            }
            _ => return Ok(Reply::Deny(voice(&Message::Denied(objection)))),
        }
    }
    Ok(Reply::Pass)
}

/// Whether the folder is known to be in a repository whose hooks are not ours to guard.
fn is_foreign(dir: &Path) -> bool {
    dir.is_dir() && Repo::find(dir).is_ok_and(|found| found.is_some_and(|repo| !crate::project::uses_us(&repo)))
}
