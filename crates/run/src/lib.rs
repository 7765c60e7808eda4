//! Runs a command on an exact tree, away from the user's work tree, and reads which test cases ran.
//!
//! It writes to the cache folder and starts processes. What a result means is for the gate to say.

mod cache;
mod cases;
mod copies;
mod cores;
mod error;
mod forks;
mod home;
mod injected;
mod installed;
mod job;
mod lacks;
mod launch;
mod launchers;
mod leftovers;
mod links;
mod mirror;
mod needs;
mod outside;
pub mod presets;
mod process;
mod prune;
mod runner;
mod sandbox;
mod scripts;
pub mod search_path;
mod secrets;
mod services;
mod snapshot;
mod supply;
mod sync;
mod trace;

pub use self::cases::{Case, Cases, Status, family};
pub use self::error::{Error, NoPreset};
pub use self::job::{Job, Needs, Reuse, Run, Used};
pub use self::lacks::Lacks;
pub use self::process::{Ending, SH, Shell};
pub use self::runner::Runner;
pub use self::sandbox::{Rights, Sandbox, Waiver, enter_if_asked, toolchains};
pub use self::supply::Setup;
pub use self::trace::{Trace, Use};
