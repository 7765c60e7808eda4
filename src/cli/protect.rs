use std::ffi::OsString;

use serde_json::json;
use tg_base::text::{list, one_line};
use tg_gate::hooks::LOCAL_HOOKS;
use tg_gate::protect::{NewNote, protect};

use super::output::{self, Format};
use crate::error::{Exit, Result};
use crate::install::hooks;
use crate::report::{pinning, proof};

/// Write a note for a security fix, prove that its test catches the flaw, and pin both
#[derive(clap::Args)]
pub struct Args {
    /// A name for the invariant, such as webhook-signature
    id: String,
    /// The files that hold the fix
    #[arg(long, required = true, num_args = 1.., value_name = "GLOB")]
    files: Vec<OsString>,
    /// The boundary tests and their helpers
    #[arg(long, required = true, num_args = 1.., value_name = "GLOB")]
    tests: Vec<OsString>,
    /// What must stay true
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    invariant: String,
    /// Why: what an attacker could do otherwise
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: String,
    /// The sh command that runs the tests [default: written for the runner that is found]
    #[arg(long, value_name = "CMD")]
    run: Option<String>,
    /// More files whose edit runs the test [default: the protected files' folders]
    #[arg(long, num_args = 1.., value_name = "GLOB")]
    watch: Vec<OsString>,
    /// A commit or tree that has the flaw [default: the version before the fix]
    #[arg(long, value_name = "REV")]
    broken_at: Option<String>,
    /// The test's time limit [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The kind of weakness, such as CWE-347
    #[arg(long, value_name = "ID")]
    cwe: Option<String>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let Self { id, files, tests, invariant, reason, run, watch, broken_at, timeout, cwe } = self;
        let request = NewNote { id, files, tests, watch, invariant, reason, run, broken_at, timeout, cwe };
        let repo = super::work_tree()?;
        let (note, mut pinned) = protect(&repo, &request)?;
        let mut warnings = super::remember(&repo, &mut pinned);
        if hooks::health(&repo, LOCAL_HOOKS)?.iter().any(|hook| !hook.installed) {
            warnings.push("the git hooks are not in place; run `tracer-guard install`".into());
        }
        let mut lines: Vec<String> = pinned.proofs.iter().flat_map(proof::lines).collect();
        lines.push(format!("  protects: {}", list(note.protects.texts())));
        lines.extend((!note.watch.is_empty()).then(|| format!("  watch:    {}", list(note.watch.texts()))));
        lines.push(format!("  run:      {}", one_line(&note.run)));
        lines.extend(output::warnings(&warnings));
        if !pinned.written.is_empty() {
            lines.push(format!(
                "Commit these together with the fix and its test:\n  {}",
                pinning::stage_command(&repo, &pinned.written)
            ));
        }
        let first = pinned.proofs.first().map(|proved| proved.proof);
        let body = json!({"id": request.id, "proof": first, "note": note, "invariants": pinned.proofs.iter().map(proof::json).collect::<Vec<_>>(), "written": pinned.written, "warnings": warnings});
        format.print(body, &lines)?;
        Ok(Exit::Ok)
    }
}
