//! What a guard is: which guards a change added, what has become of one, and how it can be switched off.
//!
//! Pure: nothing here reads a file or a git object, or starts a process.

mod branch;
mod code;
mod compare;
mod control_flow;
mod direction;
mod follow;
mod hunk_states;
pub mod inputs;
mod locate;
mod model;
mod sites;
mod stored;
mod switch_off;
#[cfg(test)]
mod tests;

pub use self::branch::{Branch, Ending};
pub use self::code::module::{imported_as, is_product};
pub use self::code::project::{Change, Side, Tree};
pub use self::code::words::name_words;
pub use self::compare::{Difference, GuardState, Line, Watch, digest};
pub use self::control_flow::{Conditional, ControlFlow, Form};
pub use self::direction::only_refuses_more;
pub use self::hunk_states::{FixHunk, HunkState};
pub use self::model::vocabulary::{
    asks_for_a_danger, names_a_danger, names_a_defence, names_a_log, speaks_of_a_defence, tells_of_a_crash,
    tells_of_slowness, tells_of_timing,
};
pub use self::sites::{Site, SiteKind, sites};
pub use self::stored::{Guard, Hunk};
pub use self::switch_off::{failing_at_once, switched_off, unbuildable_at};
