//! Fixes as they are in a repository's past: undoes them on today's code, and carves out the cases that notice.
//!
//! It runs tests through the gate's snapshots, and writes nothing but git objects that no ref points to.

mod as_written;
pub mod audit;
mod candidates;
mod code;
mod examine;
pub mod find;
mod fix;
mod inquiry;
mod keep;
mod lab;
mod locate;
mod other_work;
mod study;
mod suite;
mod sweep;
mod symptom;
mod tries;
mod undo;
mod words;
pub mod written;

pub use self::code::terms;
pub use self::fix::Step;
pub use self::inquiry::{Evidence, Inquiry, Origin};
pub use self::study::{study, undos};
pub use self::words::{Words, of as words_of};
