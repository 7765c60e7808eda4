//! The exit code and the next step for each of the self-check's errors.

use tg_reflect::Error as Cause;

use super::Error;

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        let message = cause.to_string();
        match cause {
            Cause::System(cause) => cause.into(),
            Cause::Git(cause) => cause.into(),
            Cause::Gate(cause) => cause.into(),
            Cause::Review(cause) => cause.into(),
            Cause::BadRuleFile { .. } => {
                Self::usage(message).hint("correct the rule file; docs/reference/rules.md describes the format")
            }
            Cause::TooManyFindings { .. } => {
                Self::usage(message).hint("name some of the files: tracer-guard reflect run PATH")
            }
            Cause::NoAnswer(cause) => cause.into(),
        }
    }
}
