//! The only door to git. The `git` program is the authority; gix only reads and hashes objects.
//!
//! It starts no other program, and knows nothing of the notes beyond their paths and globs.

mod aside;
mod cache_tree;
mod checkout;
mod command;
mod config;
mod default_branch;
mod displace;
mod draft;
mod error;
mod history;
mod id;
mod index;
mod intent;
mod links;
mod log;
mod objects;
mod operation;
mod patches;
mod region;
mod renames;
mod repo;
mod stand_in;
mod tree;
mod work_trees;
mod worktree;

pub use self::aside::{HOME_MARKER, HOME_OBJECTS, home_name};
pub use self::command::{Git, REPOSITORY_VARIABLES, require_version};
pub use self::displace::Displaced;
pub use self::error::Error;
pub use self::id::{Oid, parse_oid, short};
pub use self::links::Resolved;
pub use self::log::LogEntry;
pub use self::objects::{Entry, Mode};
pub use self::operation::Operation;
pub use self::region::Region;
pub use self::repo::Repo;
pub use self::tree::{Edit, EntryChange, Files};
pub use self::worktree::Content;
