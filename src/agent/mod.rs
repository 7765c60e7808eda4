//! Inside the agent: host hooks over one decision core, their wiring, and the MCP server.

mod after;
mod before;
mod event;
#[cfg(test)]
mod fuzz;
mod guarded;
pub mod hosts;
pub mod json;
#[cfg(feature = "review")]
pub mod logs;
pub mod mcp;
#[cfg(feature = "review")]
mod self_check;
mod session;
mod shell;
mod start;
mod stop;
pub mod wiring;

use std::path::PathBuf;

use self::event::{Action, Payload};
pub use self::event::{Event, Reply};
use crate::env;
use crate::error::Result;
use crate::git::Repo;
use crate::policy::NOTES_FILE;

/// The decision core. Outside a work tree there is nothing to guard.
pub fn decide(event: Event, payload: &Payload) -> Result<Reply> {
    if crate::env::var(crate::env::REVIEWER_MARKER).is_some() {
        return Ok(Reply::Pass);
    }
    let Some(repo) = concerned(payload)? else { return Ok(Reply::Pass) };
    match event {
        Event::Start => start::decide(&repo, payload),
        Event::Before => before::decide(&repo, payload),
        Event::After => after::decide(&repo, payload),
        Event::Stop => stop::decide(&repo, payload),
    }
}

/// The agent may stand outside its project, or in a repository within it. So this is the first that
/// uses tracer-guard of the edited file's repository, the agent's and the project's; or else the first at all.
fn concerned(payload: &Payload) -> Result<Option<Repo>> {
    let edited = match &payload.action {
        Action::Edit(paths) | Action::Delete(paths) => paths.first().map(|path| payload.cwd.join(path)),
        _ => None,
    };
    let project = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"]
        .into_iter()
        .filter_map(env::var)
        .map(PathBuf::from)
        .chain(std::path::absolute("."));
    let mut first = None;
    for dir in edited.into_iter().chain([payload.cwd.clone()]).chain(project) {
        match Repo::find(&dir).transpose() {
            Some(Ok(repo)) if repo.bare => {}
            Some(Ok(repo)) if uses_us(&repo) => return Ok(Some(repo)),
            found => first = first.or(found),
        }
    }
    first.transpose()
}

fn uses_us(repo: &Repo) -> bool {
    repo.root.join(NOTES_FILE).exists() || repo.shared_state_dir().exists()
}
