//! What a repair must pass before it is applied: the suite, every invariant, and the proof of its boundary tests.

use crate::error::{Error, Exit, Result};
use crate::gate::judge::{Base, Judge, Scope};
use crate::gate::trial::Trial;
use crate::gate::{Cause, Finding, Proved, Prover, Trust};
use crate::git::{Oid, Repo};
use crate::policy::lock::Proof;
use crate::policy::{Globs, Note, RepoPath, SETTINGS_ID, Settings};
use crate::review::script;
use crate::run::{Reuse, Runner, presets};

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

    fn refuse(&mut self, finding: &Finding, what: &str) {
        self.missing.push(format!("with the patch, {what}"));
        self.output.push_str(&(finding.failures.join("\n") + "\n"));
    }

    fn run_tests(&mut self, repo: &Repo, settings: &Settings, patched: Oid) -> Result<()> {
        let runner = Runner::new(repo, settings, Reuse::Cache);
        if let Some(suite) = Trial::of_suite(&runner, settings, patched)
            && let Some(complaint) = suite.complaint("", "the suite", &*suite.run()?)
        {
            self.refuse(&complaint, &complaint.message);
            return Ok(());
        }
        let base = Base::at(repo, repo.head())?;
        let report = Judge::new(repo, &base, patched, Trust::Local, Reuse::Cache)?.judge(&Scope::All)?;
        // Settings alone need no pin to serve a review.
        for finding in report
            .refusals()
            .into_iter()
            .filter(|finding| finding.id != SETTINGS_ID || finding.cause != Cause::Unpinned)
        {
            self.refuse(finding, &format!("{} is {}: {}", finding.id, finding.verdict.name(), finding.message));
        }
        Ok(())
    }

    /// The three arms, with the work tree as the broken one.
    fn prove(&mut self, repo: &Repo, settings: &Settings, note: &Note, [tree, patched]: [Oid; 2]) -> Result<()> {
        let (runner, broken) = (Runner::new(repo, settings, Reuse::Cache), tree.to_string());
        match (Prover { runner: &runner, settings, id: "the repair", note, tree: patched }).prove(Some(&broken)) {
            Ok(proved) => self.proved = Some(proved).filter(|proved| proved.proof != Proof::Unproven),
            Err(error) if error.exit == Exit::Inconclusive && error.output.is_empty() => return Err(error),
            Err(error) => {
                let problem = error
                    .message
                    .replace(&broken, "the code without the patch")
                    .replace("the work tree", "the code with the patch");
                self.missing.push(format!("the boundary test proves nothing: {problem}"));
                self.output = error.output;
            }
        }
        Ok(())
    }
}

/// A note that protects what the patch changes.
fn note(repo: &Repo, [tree, patched]: [Oid; 2], tests: &Globs, run: Option<&str>) -> Result<Note> {
    let found: Vec<RepoPath> = repo.files_matching(patched, tests)?.into_keys().collect();
    if let Some(idle) = tests.patterns().iter().find(|glob| !found.iter().any(|path| glob.matches(path))) {
        return Err(Error::usage(format!("`{}` in --test matches no file", idle.text()))
            .hint("write the test first, or add it in the patch"));
    }
    let files = repo.diff(tree, patched)?.into_iter().map(|change| change.path).filter(|path| !tests.matches(path));
    Ok(Note {
        invariant: String::new(),
        reason: String::new(),
        protects: Globs::new(files.map(|path| globset::escape(&path.lossy()))).map_err(Error::usage)?,
        watch: Globs::default(),
        tests: tests.clone(),
        run: run.map_or_else(|| presets::command(repo, patched, &found), |run| Ok(run.to_owned()))?,
        inputs: Globs::default(),
        timeout: None,
        cwe: None,
    })
}
