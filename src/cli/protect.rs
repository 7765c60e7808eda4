use std::ffi::OsString;
use std::path::PathBuf;

use serde_json::json;
use tg_base::text::{list, one_line};
use tg_gate::hooks::LOCAL_HOOKS;
use tg_notes::protect::{NewNote, protect};

use super::output::{self, Format};
use crate::error::{Error, Exit, Result};
use crate::install::hooks;
use crate::report::{pinning, proof, search};

/// Write a note for a security fix, prove that its test catches the flaw, and pin both
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("code").args(["fix", "guards"]).multiple(true)))]
pub struct Args {
    /// A name for the invariant, such as webhook-signature
    id: String,
    /// The commits that made the fix. All that is left out below is found from them
    #[arg(long, num_args = 1.., value_name = "COMMIT")]
    fix: Vec<String>,
    /// A patch that undoes the fix in today's code
    #[arg(long, value_name = "FILE")]
    broken_patch: Option<PathBuf>,
    /// For a fix with no test: run nothing, and only compare its code with each change
    #[arg(long, requires = "code", conflicts_with_all = ["tests", "run", "timeout"])]
    tripwire: bool,
    /// Functions that uphold the invariant, each as `FILE::FUNCTION`. With no value, only the cases judge a change
    #[arg(long, num_args = 0.., value_name = "FUNCTION")]
    guards: Option<Vec<String>>,
    /// What may be used only after a guard: `FILE::FUNCTION`, or a decorator such as `@app.route`
    #[arg(long, requires = "code", num_args = 1.., value_name = "SINK")]
    sinks: Vec<String>,
    /// The files that hold the fix
    #[arg(long, required_unless_present_any = ["fix", "broken_patch", "guards"], num_args = 1.., value_name = "GLOB")]
    files: Vec<OsString>,
    /// Cases to keep a copy of, as `FILE::CASE`; or globs of test files and helpers to pin whole
    #[arg(long, required_unless_present_any = ["fix", "broken_patch", "guards"], num_args = 1.., value_name = "TEST")]
    tests: Vec<OsString>,
    /// What must stay true
    #[arg(long, required_unless_present = "fix", value_name = "TEXT", allow_hyphen_values = true)]
    invariant: Option<String>,
    /// Why: what an attacker could do otherwise
    #[arg(long, required_unless_present = "fix", value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// The sh command that runs the tests; it gets the files of kept cases as "$@" [default: written for the runner that is found]
    #[arg(long, value_name = "CMD")]
    run: Option<String>,
    /// More files whose edit runs the test [default: the protected files' folders]
    #[arg(long, num_args = 1.., value_name = "GLOB")]
    watch: Vec<OsString>,
    /// A commit or tree that has the flaw [default: the version before the fix]
    #[arg(long, value_name = "REV", conflicts_with_all = ["fix", "broken_patch"])]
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
        let Self {
            id,
            fix,
            broken_patch,
            tripwire,
            guards,
            sinks,
            files,
            tests,
            invariant,
            reason,
            run,
            watch,
            broken_at,
            timeout,
            cwe,
        } = self;
        if guards.as_ref().is_some_and(Vec::is_empty) {
            let has_cases = !fix.is_empty() || broken_patch.is_some() || !(tests.is_empty() || files.is_empty());
            if tripwire || !sinks.is_empty() || !has_cases {
                let hint =
                    "name a function after --guards; or give --files and --tests, and neither --tripwire nor --sinks";
                return Err(Error::usage("with no guards, only cases can judge a change").hint(hint));
            }
        }
        let read = |path: PathBuf| {
            let unreadable = |cause| Error::usage(format!("cannot read {}: {cause}", path.display()));
            std::fs::read(&path)
                .map_err(|cause| unreadable(cause).hint("name a file that holds a patch, as `git diff` writes one"))
        };
        let broken_patch = broken_patch.map(read).transpose()?;
        let request = NewNote {
            id,
            files,
            tests,
            watch,
            invariant,
            reason,
            run,
            fix,
            broken_patch,
            broken_at,
            timeout,
            cwe,
            tripwire,
            guards,
            sinks,
        };
        let repo = super::work_tree()?;
        let (note, mut pinned) = protect(&repo, &request).map_err(|error| match &error {
            tg_gate::Error::NoUndo { search, saved, .. } => {
                let hint =
                    search::next_step(search, saved.as_deref(), &std::env::args_os().skip(1).collect::<Vec<_>>());
                Error::from(error).hint(hint)
            }
            _ => error.into(),
        })?;
        let mut warnings = super::remember(&repo, &mut pinned);
        if hooks::health(&repo, LOCAL_HOOKS)?.iter().any(|hook| !hook.installed) {
            warnings.push("the git hooks are not in place; run `tracer-guard install`".into());
        }
        let mut lines: Vec<String> = pinned.proofs.iter().flat_map(proof::lines).collect();
        lines.extend((request.invariant.is_none()).then(|| format!("  invariant: {}", one_line(&note.invariant))));
        lines.push(format!("  protects: {}", list(note.protects.texts())));
        lines.extend((!note.watch.is_empty()).then(|| format!("  watch:    {}", list(note.watch.texts()))));
        lines.extend(note.cases.iter().map(|case| format!("  case:     {}", one_line(&case.to_string()))));
        lines.extend((!note.tripwire).then(|| format!("  run:      {}", one_line(&note.run))));
        lines.extend(output::warnings(&warnings));
        if !pinned.written.is_empty() {
            lines.push(format!(
                "Commit these{}:\n  {}",
                if note.fix.is_empty() && !note.tripwire { " together with the fix and its test" } else { "" },
                pinning::stage_command(&repo, &pinned.written)
            ));
        }
        let first = pinned.proofs.first().map(|proved| proved.proof);
        let body = json!({"id": request.id, "proof": first, "note": note, "invariants": pinned.proofs.iter().map(proof::json).collect::<Vec<_>>(), "written": pinned.written, "warnings": warnings});
        format.print(body, &lines)?;
        Ok(Exit::Ok)
    }
}
