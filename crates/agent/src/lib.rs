//! Inside the agent: the hosts' hooks over one decision core, the readers of their logs, and the MCP server.
//!
//! It keeps each session's state in the git folder, and changes the work tree only through the gate's restore. It
//! decides what there is to say, as a [`Message`]; the words come from the caller's [`Voice`].

mod after;
mod baseline;
mod before;
mod edits;
mod event;
#[cfg(test)]
mod fuzz;
mod guarded;
pub mod hosts;
pub mod json;
pub mod logs;
pub mod mcp;
mod message;
mod project;
mod self_check;
mod session;
mod shell;
mod side_effects;
mod start;
mod stop;
mod touched;
mod unhooked;
mod watched;
mod work_trees;

use tg_base::env;
use tg_gate::Result;

use self::event::Payload;
pub use self::event::{Event, Reply};
pub use self::message::{Guard, Message, Objection, Voice};

/// The decision core. Outside a work tree there is nothing to guard.
pub fn decide(host: &str, event: Event, payload: &Payload, voice: Voice) -> Result<Reply> {
    if env::var(env::REVIEWER_MARKER).is_some() {
        return Ok(Reply::Pass);
    }
    let Some(repo) = project::concerned(payload)? else { return Ok(Reply::Pass) };
    if project::uses_us(&repo) {
        tg_gate::hooks::note_run(&repo, host);
    }
    match event {
        Event::Start => start::decide(&repo, payload, voice),
        Event::Before => before::decide(&repo, payload, voice),
        Event::After => after::decide(&repo, payload, voice),
        Event::Stop => stop::decide(&repo, payload, voice),
    }
}
