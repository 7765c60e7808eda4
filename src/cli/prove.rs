use serde_json::json;
use tg_gate::{Verdict, prove_again};

use super::output::Format;
use crate::error::{Exit, Result};
use crate::report::proof;

/// Show again that each test passes with its fix and fails without it. Changes nothing
#[derive(clap::Args)]
pub struct Args {
    /// The invariants [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let repo = super::work_tree()?;
        repo.require_head()?;
        let results = prove_again(&repo, &self.ids)?;
        let verdict = results.iter().map(|(verdict, _)| *verdict).max().unwrap_or(Verdict::Held);
        let (mut lines, mut invariants) = (Vec::new(), Vec::new());
        for (verdict, proved) in &results {
            let mut text = proof::lines(proved);
            if *verdict != Verdict::Held {
                text[0] = format!("{}: {}", proved.id, verdict.name());
            }
            lines.extend(text);
            let mut entry = proof::json(proved);
            entry["verdict"] = json!(verdict);
            invariants.push(entry);
        }
        if results.is_empty() {
            lines.push("there are no invariants to prove".into());
        }
        format.print(json!({"verdict": verdict, "invariants": invariants}), &lines)?;
        Ok(verdict.into())
    }
}
