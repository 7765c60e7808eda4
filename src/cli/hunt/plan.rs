use serde_json::json;
use tg_base::text::{count, one_line};
use tg_git::Repo;
use tg_review::hunt::{Hunt, plan};

use crate::cli::output::Format;
use crate::error::{Exit, Result};

const SHOWN: usize = 40;

/// List the changed symbols, and the entry points that reach them
#[derive(clap::Args)]
pub struct Args {
    /// The code before the patch
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    pub base: String,
    /// The code with it [default: the work tree]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
}

impl Args {
    pub fn begin(&self, repo: &Repo) -> Result<Hunt> {
        Ok(plan(repo, &self.base, self.head.as_deref())?)
    }

    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let plan = self.begin(repo)?.plan;
        let symbols: Vec<String> = plan
            .symbols
            .iter()
            .map(|symbol| format!("{} ({})", symbol.key(), format!("{:?}", symbol.change).to_lowercase()))
            .collect();
        let chains = plan
            .entry_points
            .iter()
            .map(|point| format!("{}{}", point.chain.join(" -> "), if point.guess { " (a guess)" } else { "" }));
        let mut lines = vec![format!("Hunt {}", plan.hunt)];
        for (noun, items) in [("changed symbol", symbols), ("entry point", chains.collect())] {
            lines.push(format!("{}:", count(items.len(), noun)));
            lines.extend(items.iter().take(SHOWN).map(|item| format!("  {}", one_line(item))));
            lines.extend((items.len() > SHOWN).then(|| "  the rest are in --format json".to_owned()));
        }
        lines.extend(plan.open_questions.iter().map(|question| format!("Note: {question}.")));
        format.print(json!(plan), &lines)?;
        Ok(Exit::Ok)
    }
}
