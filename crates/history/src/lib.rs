//! Fixes as they are in a repository's past: undoes them on today's code, and carves out the cases that notice.
//!
//! It runs tests through the gate's snapshots, and writes nothing but git objects that no ref points to.

pub mod audit;
mod candidates;
pub mod carve;
mod code;
mod examine;
pub mod find;
mod fix;
mod keep;
mod lab;
mod locate;
mod study;
mod suite;
mod tries;
mod undo;
mod words;
pub mod written;

use tg_gate::Result;
use tg_gate::historian::{Evidence, Historian, Inquiry, Words};
use tg_git::{Edit, Oid, Repo};

pub struct History;

impl Historian for History {
    fn study(&self, inquiry: &Inquiry<'_>) -> Result<Evidence> {
        study::study(inquiry)
    }

    fn undos(&self, inquiry: &Inquiry<'_>) -> Result<Vec<Vec<Edit>>> {
        study::undos(inquiry)
    }

    fn words(&self, repo: &Repo, fix: &[Oid]) -> Result<Words> {
        words::of(repo, fix)
    }
}
