use serde_json::json;
use tg_gate::log::{self, LogEntry};
use tg_git::Repo;
use tg_lang::Source;
use tg_reflect::{FINDINGS_AT_ONCE, Rating, build_prompt, check_trees};

use super::check::ChangeArgs;
use crate::cli::output::{self, Format};
use crate::error::{Exit, Result};
use crate::report::reflect;

/// Print a repair prompt for the UNSAFE functions, with what the memory knows of such flaws
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let (base, tree) = (self.change.base(repo)?, repo.work_tree()?);
        let checked = check_trees(repo, base, tree, &self.change.paths(repo, base)?)?;
        let mut body = json!({"verdict": checked.verdict, "findings": checked.findings, "prompt": null, "evidence": [], "damaged": []});
        let mut lines = match checked.verdict {
            Rating::Inconclusive => reflect::lines(&checked),
            _ => vec!["Nothing was found, so there is nothing to repair.".to_owned()],
        };
        if !checked.findings.is_empty() {
            let built = build_prompt(Source { repo, tree }, &checked.findings)?;
            let detail = format!(
                "built a prompt for {} with {}",
                tg_base::text::count(checked.findings.len(), "finding"),
                built.evidence.join(", ")
            );
            log::append(
                repo,
                &LogEntry { rerun: None, ..LogEntry::action("reflect-prompt", detail).between(base, tree) },
            );
            let mut warnings = super::recall::warnings(&built.damaged);
            let (found, most) = (checked.findings.len(), FINDINGS_AT_ONCE);
            warnings.extend(
                (found > most).then(|| format!("warning: the prompt has the first {most} of {found} findings")),
            );
            output::err(&warnings)?;
            lines = vec![built.prompt.render(None).trim_end().to_owned()];
            (body["prompt"], body["evidence"], body["damaged"]) =
                (json!(lines[0]), json!(built.evidence), json!(built.damaged));
        }
        format.print(body, &lines)?;
        Ok(if checked.verdict == Rating::Inconclusive { Exit::Inconclusive } else { Exit::Ok })
    }
}
