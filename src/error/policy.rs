//! The next step for each way in which the notes or the lock cannot be read.

use tg_base::text::closest;
use tg_policy::{Error as Cause, LOCK_FILE, Mistake};

use super::Error;

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        let hint = match &cause {
            Cause::TooLarge { .. } => "move long text to another file, or protect fewer files per note",
            Cause::NotText(_) => "save it with the UTF-8 encoding",
            Cause::Conflicted { file: LOCK_FILE, .. } => "run `tracer-guard pin` to rebuild it",
            Cause::Conflicted { .. } => "run `tracer-guard pin`; it keeps the notes that each side added",
            Cause::BothSidesChanged | Cause::TooManyConflicts(_) => {
                "resolve them in an editor, then run this command again"
            }
            Cause::Notes { mistake, .. } => &correction(mistake),
            Cause::LockTooNew { .. } => "upgrade tracer-guard",
            Cause::LockDamaged { .. } => {
                &format!("the lock is not edited by hand; get it back with `git checkout HEAD -- {LOCK_FILE}`")
            }
        };
        Self::usage(cause.to_string()).hint(hint)
    }
}

fn correction(mistake: &Mistake) -> String {
    match mistake {
        Mistake::SecondSettings => "merge the two",
        Mistake::OutsideANote => "put a `## <id>` heading above a note; start the settings with the line `[settings]`",
        Mistake::SecondBlock(_) => "give each note its own `## <id>` heading, and mark an example as ```text",
        Mistake::Heading(_) => "a `##` heading above a toml block is a note's id; mark an example in prose as ```text",
        Mistake::DuplicateId(_) => "rename one of the two notes",
        Mistake::Unmarked => "open it with ```toml, or with ```text if it is only an example",
        Mistake::Indented => "remove the indentation, and put them between ```toml and ```; mark an example as ```text",
        Mistake::Unfenced => "put a blank line and ```toml above them, and ``` below",
        Mistake::UnknownKey { key, known } => {
            return match closest(key, known.iter().copied()) {
                Some(near) if near == key => format!("move `{key}` below the line `[settings]`"),
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the keys are {}", known.join(", ")),
            };
        }
        Mistake::MissingKey(_) | Mistake::NoTest => "a note needs invariant, reason, protects, tests or cases, and run",
        Mistake::BadTripwire => "name the commit under `fix`; or, for a note with a test, remove `tripwire`",
        Mistake::SinksWithoutGuards => "name a function under `guards`, or remove `sinks`",
        Mistake::NotAList => "put it in brackets, as in [\"src/auth.py\"]",
        Mistake::Syntax(_) => "write each line as key = \"text\" or key = [\"glob\"], with straight quotes",
        Mistake::Value(_) => "correct the value on that line",
    }
    .to_owned()
}
