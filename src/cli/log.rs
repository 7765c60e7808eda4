use serde_json::json;
use tg_base::text::{count, list, one_line};
use tg_gate::log::{self, LogEntry, MAX_READ_BYTES, Tail};
use tg_git::Repo;

use super::output::Format;
use crate::error::{Exit, Result};

/// List this clone's decisions, oldest first, each with the command that reruns it
#[derive(clap::Args)]
pub struct Args {
    /// Show only the last N
    #[arg(long, value_name = "N", default_value_t = 1000)]
    limit: usize,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let Tail { entries, damaged, is_cut } = log::read(&Repo::discover()?, self.limit)?;
        let mut lines: Vec<String> = entries.iter().flat_map(entry_lines).collect();
        if entries.is_empty() {
            lines.push("nothing has been decided yet".into());
        }
        lines.extend((damaged > 0).then(|| format!("warning: skipped {}", count(damaged, "damaged line"))));
        lines.extend(is_cut.then(|| format!("warning: only the last {} MiB were read", MAX_READ_BYTES >> 20)));
        format.print(json!({"entries": entries, "damaged": damaged, "cut": is_cut}), &lines)?;
        Ok(Exit::Ok)
    }
}

fn entry_lines(entry: &LogEntry) -> Vec<String> {
    let mut judged: Vec<_> = entry.invariants.iter().collect();
    judged.sort_by_key(|judged| std::cmp::Reverse(judged.verdict));
    let judged = list(judged.iter().map(|judged| format!("{} ({})", judged.id, judged.cause)));
    let verdict = entry.verdict.map(|verdict| format!("{}: {judged}", verdict.name())).unwrap_or_default();
    let rescue = entry.rescue.map(|number| format!("saved rescue {number}"));
    let details = [entry.detail.clone(), rescue, entry.rerun.clone()]
        .into_iter()
        .flatten()
        .map(|line| format!("    {}", one_line(&line)));
    std::iter::once(one_line(&format!("{} {} {verdict}", entry.time, entry.event))).chain(details).collect()
}
