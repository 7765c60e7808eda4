//! What a guard is: which guards a change added, what has become of one, and how it can be switched off.
//!
//! Pure: nothing here reads a file or a git object, or starts a process.

mod branch;
mod control_flow;
mod sites;
mod switch_off;

pub use self::branch::{Branch, Ending};
pub use self::control_flow::{Conditional, ControlFlow, Form};
pub use self::sites::{Site, SiteKind, sites};
pub use self::switch_off::{Splice, failing_at_once, spliced, switched_off};
