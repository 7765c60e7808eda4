//! Inside the agent: host hooks over one decision core, their wiring, and the MCP server.

mod after;
mod before;
mod event;
mod guarded;
pub mod hosts;
#[cfg(feature = "review")]
pub mod logs;
pub mod mcp;
mod session;
mod shell;
mod start;
mod stop;
pub mod wiring;

use std::path::PathBuf;

use self::event::Payload;
pub use self::event::{Event, Reply};
use crate::env;
use crate::error::Result;
use crate::git::Repo;

/// The decision core. Outside a work tree there is nothing to guard.
pub fn decide(event: Event, payload: &Payload) -> Result<Reply> {
    // The agent may have changed to a folder outside its project.
    let project = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"]
        .into_iter()
        .filter_map(env::var)
        .map(PathBuf::from);
    let found = std::iter::once(payload.cwd.clone()).chain(project).find_map(|dir| Repo::find(&dir).transpose());
    let Some(repo) = found.transpose()?.filter(|repo| !repo.bare) else { return Ok(Reply::Pass) };
    match event {
        Event::Start => start::decide(&repo, payload),
        Event::Before => before::decide(&repo, payload),
        Event::After => after::decide(&repo, payload),
        Event::Stop => stop::decide(&repo, payload),
    }
}
