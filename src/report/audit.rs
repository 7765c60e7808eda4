//! What an audit says of each fix, in words. Every format is made from this.

pub mod page;
pub mod sarif;
pub mod text;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tg_base::text::{count, list};
use tg_gate::search::Search;
use tg_gate::{Error as Cause, FixFault};
use tg_git::{Oid, short};
use tg_history::audit::{Doubt, Loss, Standing};
use tg_history::find::{PastFix, Source};
use tg_policy::RepoPath;
use tg_run::Sandbox;

use super::search;
use crate::error::Error;

/// In the order in which they need someone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Reverted,
    Unguarded,
    Guarded,
    Undecided,
    Gone,
    Found,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Sure,
    Likely,
}

#[derive(Serialize)]
pub struct FixView {
    pub commit: String,
    pub commits: Vec<String>,
    pub advisories: Vec<String>,
    pub subject: String,
    /// What a changelog or an advisory says of it.
    pub summary: Option<String>,
    pub date: String,
    pub found_by: Vec<Source>,
    pub confidence: Confidence,
    /// The chance that it is a security fix, from 0 to 1.
    pub score: f64,
    /// What speaks for that.
    pub because: Vec<String>,
    pub status: Status,
    pub files: Vec<RepoPath>,
    pub cases: Vec<String>,
    pub undo: Option<String>,
    pub loose: Vec<String>,
    pub note: Option<String>,
    pub reverted_by: Option<String>,
    pub why: Option<String>,
    pub hint: Option<String>,
    /// What the runner printed, where that explains the status.
    pub output: String,
    /// The id as people read it.
    #[serde(skip)]
    pub short: String,
}

pub struct AuditView {
    pub head: Oid,
    pub fixes: Vec<FixView>,
    pub ran: Ran,
    pub warnings: Vec<String>,
    /// The test files that a reviewer wrote.
    pub written: Vec<RepoPath>,
}

#[derive(Clone, Copy)]
pub enum Ran {
    Nothing,
    Bare,
    In(Sandbox),
}

impl Status {
    pub const ALL: [Self; 6] =
        [Self::Reverted, Self::Unguarded, Self::Guarded, Self::Undecided, Self::Gone, Self::Found];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reverted => "reverted",
            Self::Unguarded => "unguarded",
            Self::Guarded => "guarded",
            Self::Undecided => "undecided",
            Self::Gone => "gone",
            Self::Found => "found",
        }
    }
}

impl Ran {
    /// Which safeguards hold, and which do not.
    pub fn words(self) -> Option<String> {
        let sandbox = match self {
            Self::Nothing => return None,
            Self::Bare => {
                return Some(
                    "Tests run with no sandbox: they have your home folder, your files and the network.".into(),
                );
            }
            Self::In(sandbox) => sandbox,
        };
        let memory =
            sandbox.memory_mib().map_or("no memory limit".into(), |mib| format!("{} GiB of memory", mib >> 10));
        let (network, open) = if sandbox.has_only_loopback() {
            (" no network but loopback,", "")
        } else {
            (
                "",
                " They can reach the network, as this system allows no user namespaces. On Ubuntu, an AppArmor profile for tracer-guard with the rule `userns,` allows them.",
            )
        };
        Some(format!(
            "Tests get a scratch HOME and TMPDIR, {memory},{network} and no writes outside their snapshot ({}).{open}",
            sandbox.name()
        ))
    }

    fn json(self) -> Value {
        let sandbox = match self {
            Self::Nothing => return Value::Null,
            Self::Bare => None,
            Self::In(sandbox) => Some(sandbox),
        };
        let (loopback_only, memory) =
            (sandbox.is_some_and(Sandbox::has_only_loopback), sandbox.and_then(Sandbox::memory_mib));
        json!({"scratch_home": sandbox.is_some(), "loopback_only": loopback_only, "writes_confined": sandbox.is_some(), "memory_mib": memory})
    }
}

fn since(by: Option<&(String, String)>) -> String {
    by.map_or("in changes that are not committed".into(), |(id, subject)| {
        format!("since {} ({subject})", id.get(..12).unwrap_or(id))
    })
}

fn unnoticed(search: &Search) -> String {
    let among = if search.is_whole_suite { String::new() } else { format!(" in {}", list(&search.test_files)) };
    let idle = if search.idle_files.is_empty() {
        String::new()
    } else {
        format!("; {} did not run here", list(&search.idle_files))
    };
    format!("no case{among} fails with the fix undone{idle}")
}

impl FixView {
    /// `undo` is the patch of the standing's undo.
    pub fn new(fix: &PastFix, standing: &Standing, undo: Option<String>, note: Option<&str>) -> Self {
        let evidence = standing.evidence();
        let mut view = Self {
            commit: fix.commit.to_string(),
            commits: fix.commits.iter().map(Oid::to_string).collect(),
            advisories: fix.advisories.clone(),
            subject: fix.subject.clone(),
            summary: fix.told.clone(),
            date: fix.day.clone(),
            found_by: fix.found_by.iter().copied().collect(),
            confidence: if fix.confidence.is_sure { Confidence::Sure } else { Confidence::Likely },
            score: (f64::from(fix.confidence.chance) * 100.0).round() / 100.0,
            because: fix.confidence.reasons.clone(),
            status: Status::Undecided,
            files: evidence.map(|it| &it.files).filter(|files| !files.is_empty()).unwrap_or(&fix.files).clone(),
            cases: evidence.iter().flat_map(|evidence| &evidence.cases).map(ToString::to_string).collect(),
            undo,
            loose: Vec::new(),
            note: note.map(str::to_owned),
            reverted_by: None,
            why: None,
            hint: None,
            output: String::new(),
            short: short(fix.commit),
        };
        (view.status, view.why) = match standing {
            Standing::Found => (Status::Found, None),
            Standing::Guarded { evidence } => {
                view.loose =
                    evidence.undefended.iter().map(|it| format!("{}:{}: {}", it.file, it.number, it.text)).collect();
                view.output.clone_from(&evidence.search.output);
                (Status::Guarded, None)
            }
            Standing::Unguarded { evidence, .. } => (Status::Unguarded, Some(unnoticed(&evidence.search))),
            Standing::Reverted { files, by } => {
                (view.files, view.reverted_by) = (files.clone(), by.as_ref().map(|(id, _)| id.clone()));
                (Status::Reverted, Some(format!("the flawed code is back in {}, {}", list(files), since(by.as_ref()))))
            }
            Standing::Gone(loss) => (Status::Gone, Some(lost(loss))),
            Standing::Undecided(doubt) => (Status::Undecided, Some(view.doubt(doubt))),
        };
        view
    }

    /// How sure it is that this is a security fix, and why.
    pub fn sureness(&self) -> String {
        let word = if self.confidence == Confidence::Sure { "sure" } else { "likely" };
        if self.because.is_empty() { word.into() } else { format!("{word}: {}", self.because.join("; ")) }
    }

    fn doubt(&mut self, doubt: &Doubt) -> String {
        match doubt {
            Doubt::NoUndo(search) => {
                self.output.clone_from(&search.output);
                search::tried(search).join("; ")
            }
            Doubt::Idle(files) => {
                format!("no case noticed the undo, but those in {} fail, hang or are skipped here", list(files))
            }
            Doubt::PartlyBack(by) => format!(
                "a part of the old code is back, {}, and no case shows whether that matters",
                since(by.as_ref())
            ),
            Doubt::NotBuilt(files) => {
                format!(
                    "no case noticed the undo, but its lines in {} are not compiled into the tests here",
                    list(files)
                )
            }
            Doubt::Error(cause) => {
                let Error { message, hint, output, .. } = obstacle(cause);
                (self.hint, self.output) = (hint, output);
                message
            }
        }
    }
}

/// Why tests could not be run, in the words of an audit.
pub fn obstacle(cause: &Cause) -> Error {
    const OWN_COMMAND: &str =
        "install what the project's tests need, or give the command that runs the test files \"$@\" with --run CMD";
    let error = Error::from(cause.clone());
    let (message, hint) = match cause {
        Cause::OnTheFix { lacks, .. } if !lacks.is_empty() => (error.notes.concat(), error.hint.clone()),
        Cause::OnTheFix { fault: FixFault::TimedOut(seconds), .. } => {
            (format!("its tests did not finish in {seconds} s"), Some("allow more with --timeout SECONDS".into()))
        }
        Cause::OnTheFix { fault: FixFault::NotStarted, .. } => {
            ("the test runner could not be started".into(), Some(OWN_COMMAND.into()))
        }
        Cause::OnTheFix { output, .. } => {
            let is_denied =
                ["Read-only file system", "Permission denied", "EROFS", "EACCES"].iter().any(|it| output.contains(it));
            let cure = if is_denied {
                "have them write only in the project, HOME or TMPDIR. Or read them, and add --no-sandbox"
            } else {
                OWN_COMMAND
            };
            ("no test near it passes on today's code".into(), Some(cure.into()))
        }
        Cause::NoTestNearby(_) => (
            "the project has no tests in its language".into(),
            Some("`tracer-guard adopt` also guards fixes that have no test".into()),
        ),
        Cause::Blind(_) => ("the tests load another copy of the code".into(), error.hint.clone()),
        _ => return error,
    };
    Error { message, hint, notes: Vec::new(), ..error }
}

fn lost(loss: &Loss) -> String {
    match loss {
        Loss::Files(files) => format!("{} no longer exists", list(files)),
        Loss::Lines(files) => format!("none of its lines or functions is left in {}", list(files)),
        Loss::Elsewhere => "its lines are gone, but its cases still pass: the protection lies elsewhere now".into(),
    }
}

impl AuditView {
    pub fn count(&self, status: Status) -> usize {
        self.fixes.iter().filter(|fix| fix.status == status).count()
    }

    pub fn headline(&self) -> String {
        let fixes = if self.fixes.len() == 1 {
            "1 past security fix".into()
        } else {
            format!("{} past security fixes", self.fixes.len())
        };
        let counts = Status::ALL.into_iter().filter(|status| *status != Status::Found && self.count(*status) > 0);
        let counts: Vec<String> = counts.map(|status| format!("{} {}", self.count(status), status.name())).collect();
        let likely = self.fixes.iter().filter(|fix| fix.confidence == Confidence::Likely).count();
        match self.ran {
            _ if self.fixes.is_empty() => "No past security fix was found".into(),
            Ran::Nothing if likely > 0 => format!("{fixes} found: {} sure, {likely} likely", self.fixes.len() - likely),
            Ran::Nothing => format!("{fixes} found"),
            _ if likely > 0 => format!("{fixes} ({likely} only likely): {}", counts.join(", ")),
            _ => format!("{fixes}: {}", counts.join(", ")),
        }
    }

    /// What to do next. `selection` are the arguments that chose these fixes, each with a space in front.
    pub fn advice(&self, selection: &str) -> Vec<String> {
        let unnoted = || self.fixes.iter().filter(|fix| fix.note.is_none());
        let without_note =
            |status| unnoted().filter(|it| it.status == status && it.confidence == Confidence::Sure).count();
        let mut steps = Vec::new();
        if self.fixes.is_empty() {
            steps.push("If you know of one, name it: `tracer-guard audit COMMIT`. Or give OSV advisory files with --advisories PATH.".into());
        } else if matches!(self.ran, Ran::Nothing) {
            steps.push(format!("`tracer-guard audit{selection}` undoes each, and shows whether a test notices."));
        }
        if self.count(Status::Reverted) > 0 {
            steps.push(
                "Read the commit that undid each reverted fix. Unless it did so on purpose, the flaw is open again."
                    .into(),
            );
        }
        if let guarded @ 1.. = without_note(Status::Guarded) {
            steps.push(format!(
                "`tracer-guard adopt{selection}` pins the guarded ones, with {}.",
                count(guarded, "new note")
            ));
        }
        if without_note(Status::Unguarded) > 0 {
            steps.push(format!(
                "`tracer-guard audit{selection} --write-tests --reviewer CMD` asks a model for the missing tests. Until then, \
                 `adopt` guards the code of those fixes."
            ));
        }
        if let Some(likely) = unnoted().find(|fix| fix.confidence == Confidence::Likely && fix.status != Status::Gone) {
            steps.push(format!(
                "A likely fix gets a note only if you pick it at the terminal, or name it: `tracer-guard adopt {}`.",
                likely.short
            ));
        }
        if !self.fixes.is_empty() && selection.is_empty() {
            steps.push("The search misses some fixes. Name any that you know of: `tracer-guard audit COMMIT`.".into());
        }
        for hint in self.fixes.iter().filter_map(|fix| fix.hint.as_deref()).map(super::advice::sentence) {
            steps.extend((!steps.contains(&hint)).then_some(hint));
        }
        steps
    }

    pub fn json(&self, selection: &str) -> Value {
        let totals: Map<String, Value> =
            Status::ALL.into_iter().map(|status| (status.name().into(), self.count(status).into())).collect();
        json!({
            "fixes": self.fixes,
            "totals": totals,
            "sandbox": self.ran.json(),
            "written": self.written,
            "warnings": self.warnings,
            "advice": self.advice(selection),
        })
    }
}
