use serde_json::json;
use tg_base::text::one_line;
use tg_git::{Repo, parse_oid};
use tg_review::Reviewer;
use tg_review::hunt::{Hunt, HuntFinding, ReplayOutcome, record};

use crate::cli::output::Format;
use crate::cli::steps::{Asking, read_record};
use crate::error::{Exit, Result, feedback};
use crate::report::review::ran;

/// Read one suspected regression on standard input, replay it on both trees, and log the outcome
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    asking: Asking,
}

impl Args {
    pub fn run(self, repo: &Repo, format: Format) -> Result<Exit> {
        let (hunt, scripts) = (Hunt::current(repo)?, self.asking.limits.scripts(repo)?);
        let base = parse_oid(hunt.plan.base.as_bytes())?;
        let reviewer = Reviewer::find(repo, self.asking.reviewer.as_deref(), &scripts, base, feedback)?;
        let finding = record(repo, &hunt, &scripts, reviewer.as_ref(), read_record("candidate")?)?;
        format.print(json!(finding), &lines(&finding))?;
        Ok(Exit::Ok)
    }
}

pub fn lines(finding: &HuntFinding) -> Vec<String> {
    let mut lines = vec![
        one_line(&format!("{}: {}: {}", finding.id, finding.outcome.name(), finding.candidate.claim)),
        format!("  {}", one_line(&finding.why)),
    ];
    let telling = finding.runs.iter().find(|run| !run.ran.passed() || (run.what == "script" && !run.ran.reached));
    if let Some(run) = telling.filter(|_| finding.outcome != ReplayOutcome::NotReproduced) {
        lines.extend(ran(&format!("the {} on the {}", run.what, run.on), &run.ran));
    }
    lines.extend(finding.candidate.open_questions.iter().map(|question| format!("  open: {}", one_line(question))));
    lines.extend(
        finding
            .note
            .iter()
            .map(|command| format!("  Once it is mended, save the script in a file and keep it so:\n    {command}")),
    );
    lines
}
