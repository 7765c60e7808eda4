//! What every other crate needs of the system: files, the environment, threads, and text that stays text.
//!
//! It knows nothing of git or of the notes.

pub mod env;
mod error;
pub mod files;
#[cfg(feature = "testing")]
pub mod fuzz;
pub mod parallel;
#[cfg(feature = "testing")]
pub mod scratch;
pub mod text;

pub use self::error::{Context, Error, Result};
