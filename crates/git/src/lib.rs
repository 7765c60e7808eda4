//! The only door to git. The `git` program is the authority; gix only reads and hashes objects.
//!
//! It starts no other program, and knows nothing of the notes beyond their paths and globs.

mod cache_tree;
mod checkout;
mod command;
mod config;
mod draft;
mod error;
mod history;
mod id;
mod index;
mod intent;
mod objects;
mod patches;
mod repo;
mod tree;
mod worktree;

pub use self::command::{Git, REPOSITORY_VARIABLES, require_version};
pub use self::error::Error;
pub use self::history::Operation;
pub use self::id::{Oid, parse_oid, short};
pub use self::objects::{Entry, Mode};
pub use self::repo::Repo;
pub use self::tree::{Edit, EntryChange, Files};
pub use self::worktree::Content;
