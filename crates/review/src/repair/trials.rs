//! What a repair must pass before it is applied: the suite, every invariant, and the proof of its boundary tests.

use tg_gate::{Base, Cause, Error as Gate, FixFault, Judge, Printed, Proved, Prover, Scope, Trial, Trust};
use tg_git::{Oid, Repo};
use tg_policy::{Globs, Note, Proof, RepoPath, Settings, Subject};
use tg_run::{Reuse, Runner, presets};

use crate::error::{Error, Result};
use crate::script;

#[derive(Default)]
pub struct Trials {
    /// What the repair failed; empty if it passed all.
    pub missing: Vec<String>,
    /// What a failed test printed.
    pub output: String,
    /// With boundary tests, if all three arms held.
    pub proved: Option<Proved>,
}

impl Trials {
    /// `trees` are the work tree without the patch and with it.
    pub fn run(repo: &Repo, trees: [Oid; 2], tests: &Globs, run: Option<&str>) -> Result<Self> {
        let (settings, mut trials) = (script::settings(repo)?, Self::default());
        trials.run_tests(repo, &settings, trees[1])?;
        if trials.missing.is_empty() && !tests.is_empty() {
            trials.prove(repo, &settings, &note(repo, trees, tests, run)?, trees)?;
        }
        Ok(trials)
    }

    fn refuse(&mut self, printed: &Printed, what: &str) {
        self.missing.push(format!("with the patch, {what}"));
        self.output.push_str(&(printed.failures.join("\n") + "\n"));
    }

    fn run_tests(&mut self, repo: &Repo, settings: &Settings, patched: Oid) -> Result<()> {
        let runner = Runner::new(repo, settings, Reuse::Cache);
        if let Some(suite) = Trial::of_suite(&runner, settings, patched)
            && let run = suite.run()?
            && let Some(shortfall) = suite.shortfall(&run)
        {
            self.refuse(&tg_gate::printed(&run), &format!("the suite {shortfall}"));
            return Ok(());
        }
        let base = Base::at(repo, repo.head())?;
        let report = Judge::new(repo, &base, patched, Trust::LOCAL, Reuse::Cache)?.judge(&Scope::All)?;
        // Settings alone need no pin to serve a review.
        for finding in report
            .refusals()
            .into_iter()
            .filter(|finding| finding.subject != Subject::Settings || finding.cause() != Cause::Unpinned)
        {
            self.refuse(
                &finding.printed,
                &format!("{} is {}: {}", finding.subject, finding.verdict().name(), finding.fact),
            );
        }
        Ok(())
    }

    /// The three arms, with the work tree as the broken one.
    fn prove(&mut self, repo: &Repo, settings: &Settings, note: &Note, [tree, patched]: [Oid; 2]) -> Result<()> {
        let (runner, broken) = (Runner::new(repo, settings, Reuse::Cache), tree.to_string());
        let prover = Prover { runner: &runner, settings, id: "the repair", note, tree: patched };
        let error = match prover.prove(Some(&broken)) {
            Ok(proved) => {
                self.proved = Some(proved).filter(|proved| proved.proof != Proof::Unproven);
                return Ok(());
            }
            Err(error) => error,
        };
        let problem = match error {
            Gate::OnTheFix { fault: FixFault::TimedOut(_) | FixFault::NotStarted, ref output, .. }
                if output.is_empty() =>
            {
                return Err(error.into());
            }
            Gate::OnTheFix { id, fault, output, .. } => {
                self.output = output;
                match fault {
                    FixFault::Fails => format!("the test of {id} does not pass on the code with the patch"),
                    _ => format!("the test of {id} {fault}"),
                }
            }
            Gate::NotProven { gap, .. } => gap.calling_the_tree("the code without the patch").to_string(),
            Gate::Blind(_) => error.to_string(),
            _ => return Err(error.into()),
        };
        self.missing.push(format!("the boundary test proves nothing: {problem}"));
        Ok(())
    }
}

/// A note that protects what the patch changes.
fn note(repo: &Repo, [tree, patched]: [Oid; 2], tests: &Globs, run: Option<&str>) -> Result<Note> {
    let found: Vec<RepoPath> = repo.files_matching(patched, tests)?.into_keys().collect();
    if let Some(idle) = tests.patterns().iter().find(|glob| !found.iter().any(|path| glob.matches(path))) {
        return Err(Error::NoTestFile(idle.text().to_owned()));
    }
    let files = repo.diff(tree, patched)?.into_iter().map(|change| change.path).filter(|path| !tests.matches(path));
    Ok(Note {
        protects: Globs::new(files.map(|path| globset::escape(&path.lossy()))).map_err(Error::BadValue)?,
        tests: tests.clone(),
        run: run.map_or_else(|| presets::command(repo, patched, &found), |run| Ok(run.to_owned()))?,
        ..Note::default()
    })
}
