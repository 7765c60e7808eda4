//! No fault loses a user's byte, the next run recovers by itself, and no input is read without a limit.

mod damage;
mod inject;
mod interrupted;
mod limits;
mod runaway;
mod state;

use crate::support::{Outcome, Repo};

/// Runs a script with 256 MiB of memory for each process. The limit on processor time ends what would never end.
fn capped(repo: &Repo, script: &str) -> Outcome {
    repo.run(&format!("ulimit -d 262144; ulimit -t 30; {script}"))
}
