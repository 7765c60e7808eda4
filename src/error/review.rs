//! The exit code and the next step for each of a review's errors.

use tg_agent::logs;
use tg_base::text::list;
use tg_review::{Error as Cause, Instead, NoAnswer, SarifFault};

use super::{Error, Exit};

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        let message = cause.to_string();
        let hint: String = match cause {
            Cause::System(cause) => return cause.into(),
            Cause::Git(cause) => return cause.into(),
            Cause::Run(cause) => return cause.into(),
            Cause::Gate(cause) => return cause.into(),
            Cause::RepairRefused { output, .. } => return Self::refused(message).hint(output),
            Cause::WorkTreeChanged => return Self::inconclusive(message).hint("run the command again"),
            Cause::BadValue(_)
            | Cause::BadCase(_)
            | Cause::BadWords(_)
            | Cause::BadSarif { fault: SarifFault::Unreadable(_), .. }
            | Cause::WrongFunction(_)
            | Cause::BadScript { .. }
            | Cause::TooManyCandidates(_) => return Self::usage(message),
            Cause::NoPlan(command) | Cause::DamagedPlan(command) => {
                format!("start one with `tracer-guard {command} plan`")
            }
            Cause::BadSarif { fault: SarifFault::TooLarge { .. }, .. } => "scan only the changed files".into(),
            Cause::BadSarif { fault: SarifFault::Malformed(_), .. } => {
                "have the scanner write SARIF 2.1.0, in UTF-8".into()
            }
            Cause::NoHypothesis => "state what the code assumes, in one sentence".into(),
            Cause::NoEvidence(_) => "quote the lines that show it, or give the verdict `insufficient`".into(),
            Cause::UnknownClaim(_) => "use a claim's id, such as c1, or leave `claim` out".into(),
            Cause::UnknownProbe(_) => "`tracer-guard review probe` prints each probe's id".into(),
            Cause::UnknownSymbol { near: Some(near), .. } => format!("did you mean `{near}`?"),
            Cause::UnknownSymbol { near: None, .. } => {
                "write it as path::name, with the path from the repository's root and a method as Class.method".into()
            }
            Cause::NotSource(_) => {
                "give the path from the repository's root; ignored files, such as installed libraries, cannot be quoted"
                    .into()
            }
            Cause::ShortQuote { .. } => "quote the whole line".into(),
            Cause::Misquote { instead: Instead::StartsOn(lines), .. } => format!("it starts on line {}", list(lines)),
            Cause::Misquote { instead: Instead::LineIs(line), .. } => format!("that line is: {line}"),
            Cause::Misquote { instead: Instead::EndsAt(lines), .. } => format!("the file has {lines} lines"),
            Cause::TooManyInputs(_) => "loop over more inside the script".into(),
            Cause::NoClaim => "say what worked before the patch and does not now".into(),
            Cause::NoReviewer { presets } => {
                format!("give --reviewer, or set `reviewer`: a command, or one of {}", presets.join(", "))
            }
            Cause::ReviewerSettingChanged | Cause::ReviewerScriptChanged(_) => {
                "if you trust that command, give it with --reviewer".into()
            }
            Cause::NoTestFile(_) => "write the test first, or add it in the patch".into(),
        };
        Self::usage(message).hint(hint)
    }
}

impl From<NoAnswer> for Error {
    fn from(cause: NoAnswer) -> Self {
        Self::inconclusive(cause.to_string()).hint("run the command again, or name another one with --reviewer")
    }
}

impl From<logs::Error> for Error {
    fn from(cause: logs::Error) -> Self {
        let error = Self::usage(cause.to_string());
        match cause {
            logs::Error::Unreadable(..) => error.hint("give --log the path of a session's file, or leave it out"),
            logs::Error::Compressed(_) => error.hint("unpack it first"),
            logs::Error::Binary(_) => {
                error.hint("give the session as JSON or text in UTF-8; for OpenCode, use `opencode export`")
            }
        }
    }
}

/// A reviewer whose answer is turned down reads what a person would. What left the answer unjudged is not its to mend.
pub fn feedback(cause: &Cause) -> Option<String> {
    let Error { exit, message, hint, .. } = cause.clone().into();
    (exit != Exit::Inconclusive).then(|| [Some(message), hint].into_iter().flatten().collect::<Vec<_>>().join("; "))
}
