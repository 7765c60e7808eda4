//! The exit code and the next step for each of the gate's errors.

use tg_base::text::list;
use tg_gate::{Catch, Error as Cause, FixFault, Gap, NearMiss, Unread};
use tg_policy::{LOCK_FILE, NOTES_FILE};

use super::Error;
use super::run::{WAIVE, cure_of};
use crate::report::search;

pub const NAME_A_TREE: &str = "name a commit that has the flaw with --broken-at REV";
pub const UNSHALLOW: &str = "fetch the whole history: `git fetch --unshallow`, or `fetch-depth: 0` in CI";

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        let text = cause.to_string();
        let (usage, refused, unjudged) = (Self::usage(&text), Self::refused(&text), Self::inconclusive(text));
        match cause {
            Cause::System(cause) => cause.into(),
            Cause::Policy(cause) => cause.into(),
            Cause::Git(cause) => cause.into(),
            Cause::Run(cause) => cause.into(),
            Cause::BadValue(_) | Cause::BadPushLine(_) => usage,

            Cause::Misnamed { found, name } => usage.hint(format!("rename it: git mv {found} {name}")),
            Cause::NotAFile(_) => usage.hint("make it a regular file; a link could be pointed at other rules"),
            Cause::UnknownInvariant { near: Some(near), .. } | Cause::NoMatch { instead: NearMiss::Similar(near), .. } => {
                usage.hint(format!("did you mean `{near}`?"))
            }
            Cause::UnknownInvariant { .. } => usage.hint("`tracer-guard status` lists the invariants"),
            Cause::NotInHistory(_) => usage.hint("check out a branch that has it, or name the commit that brought the fix to this one"),
            Cause::ShallowParent(_) => unjudged.hint(UNSHALLOW),

            Cause::BadId(_) | Cause::IdTwin { .. } => usage.hint("choose another id"),
            Cause::BadGlob(_) => usage.hint("quote a glob, and write it with `/`"),
            Cause::EmptyPath => usage.hint("name a file, a folder or a glob"),
            Cause::EmptyText(_) => usage.hint("whoever is refused will read it; say it in a sentence"),
            Cause::NoMatch { instead: NearMiss::Untrackable, .. } => usage.hint(
                "it is there, but git ignores it or it lies in a submodule; only files that can be committed here count",
            ),
            Cause::NoMatch { .. } => usage.hint("check the path; `*` stays within one folder, and `**` crosses folders"),
            Cause::ProtectsNoCode { .. } => {
                usage.hint("name the files that hold the fix in `protects`, and only the boundary tests in `tests`")
            }
            Cause::AlreadyPinned(_) => {
                refused.hint("a change to it needs a person's approval; for another invariant, choose a new id")
            }
            Cause::NoNotes => usage.hint("write a note there, or run `tracer-guard protect`"),
            Cause::NotesUnclosed => usage.hint("close it"),
            Cause::LeftOut(_) => usage.hint(format!("run `git sparse-checkout add /{NOTES_FILE} /{LOCK_FILE}`")),
            Cause::Unread(_, why) => unjudged.hint(match why {
                Unread::Denied => "make it readable; if it is no part of the project, list it in .gitignore",
                Unread::TooLarge => "split the file, or have a person narrow the note's `protects` or retire the note",
                Unread::Elsewhere => "commit the file itself in that place, or have a person narrow the note's `protects` or retire the note",
                Unread::NotFetched => "run `git lfs pull`",
            }),
            Cause::PolicyMoved => unjudged.hint("run the command again"),
            Cause::Ignored(_) => usage.hint(format!(
                "end .gitignore with the lines `!/{NOTES_FILE}`, `!/{LOCK_FILE}`, `!/.tracer-guard/` and `!/.tracer-guard/**`"
            )),
            Cause::Filtered(_) => usage.hint("end .gitattributes with the line `/SECURITY_NOTES.* -filter`"),

            Cause::OnTheFix { lacks, output, .. } if !lacks.is_empty() => {
                let (need, cure) = cure_of(&lacks).unwrap_or_default();
                Self { notes: vec![need], ..refused }.hint(cure).output(output)
            }
            Cause::OnTheFix { fault, output, .. } => match fault {
                FixFault::TimedOut(_) => unjudged.hint("make it faster, or raise `timeout`"),
                FixFault::NotStarted => unjudged
                    .hint("install its runner; a tool in an ignored folder needs that folder in the `link` setting"),
                FixFault::Fails => {
                    refused.hint("it must pass with the fix in place; it runs in a copy without ignored files")
                }
                FixFault::NoCase => refused.hint("see that its cases are found and not skipped"),
            }
            .output(output),
            Cause::NotProven { gap, output } => usage.hint(cure(&gap)).output(output),
            Cause::NoUndo { search, .. } => Self { notes: search::tried(&search), ..refused }.hint(NAME_A_TREE).output(search.output),
            Cause::BadGuard(..) => usage.hint("upgrade tracer-guard, or have a person run `tracer-guard approve ID` to write it again"),
            Cause::NoFunction { near, .. } => usage.hint(match near {
                Some(near) => format!("did you mean `{near}`?"),
                None => "name a function that this file defines, as FILE::FUNCTION or FILE::Class.method".into(),
            }),
            Cause::NoTripwire(_) => refused.hint(format!(
                "for a new note, {}. If it is pinned already and the fix is withdrawn, remove its note and approve that",
                search::BY_HAND
            )),
            Cause::Unrepeatable { output, .. } => {
                refused.hint("a flaky case cannot guard a fix; name a steady one with --tests FILE::CASE").output(output)
            }
            Cause::NoSuchCase { near: Some(near), name } => usage.hint(format!("did you mean `{}::{near}`?", name.file)),
            Cause::BadCase(tg_policy::BadValue::Function(_)) => usage.hint("write FILE::FUNCTION, or for a sink also a decorator such as @app.route"),
            Cause::NoSuchCase { .. } | Cause::BadCase(_) => usage.hint("write FILE::CASE, with the name or the title that the case has in that file"),
            Cause::FixWithoutCode(_) => refused.hint("name the commit that changed the code, name the files that hold the fix with --files, or give the undo to `tracer-guard protect ID --fix COMMIT` with --broken-patch FILE"),
            Cause::FixGone(_) => refused.hint(search::BY_HAND),
            Cause::NoTestNearby(_) => refused.hint("write a case that sends the input which the fix stops, and name it with --tests FILE::CASE"),
            Cause::PatchOutside(_) => usage.hint("leave tests and their set-up out of the patch, and name each file of code in --files"),
            Cause::NotLinked(_) => unjudged
                .hint("commit it, or have a person name it in the `link` setting, beside `node_modules` and `.venv`"),
            Cause::NeedsRights { output, .. } => unjudged.output(output).hint(format!(
                "have it write only in its own folder, HOME or TMPDIR, and have the `services` setting start the servers that it calls. If its note is pinned, a person must then run `tracer-guard approve --refresh`. {WAIVE}"
            )),
            Cause::Blind(_) => usage.hint(OPEN_ITS_EYES),

            Cause::AgentApproves(_) => refused.hint(
                "an agent: report to your user what needs approval, and why. A person: use a terminal outside the agent",
            ),
            Cause::NoPerson => refused.hint("run this command yourself, in a terminal"),
            Cause::Declined => refused,
            Cause::NoApprovers { has_owners: true } => refused.hint("tell an owner what needs to change, and why"),
            Cause::NoApprovers { .. } => refused.hint(
                "tell a maintainer what needs to change, and why. They can approve it at a terminal, or list forge logins \
                 as `approvers` in the settings",
            ),
            Cause::NoReason => usage.hint("say why the policy changes; it is kept with the approval"),
            Cause::NoKey => refused.hint("add --key with an owner's SSH key"),
            Cause::NotAnOwner(_) => refused.hint("only the keys under `owners` in the committed settings count"),
            Cause::NoSshKeygen(_) => unjudged.hint("install OpenSSH 8.2 or later"),
            Cause::CannotSign { .. } => {
                usage.hint("give --key a private SSH key, or the .pub file of a key that your ssh-agent holds")
            }

            Cause::NothingToRestore(_) => usage.hint("name a commit that has the note with --from"),
            Cause::UnknownRescue(_) => usage.hint("`tracer-guard rescue list` shows them"),
            Cause::NoRescueNumber => unjudged,
            Cause::Unfinished { rescue, cause } => Self::from(*cause)
                .hint(format!("your files are safe in rescue {rescue}; mend this, then run `tracer-guard restore`")),
        }
    }
}

const OPEN_ITS_EYES: &str = "it passes even with the protected files destroyed, so it never loads the copy under test. \
    An editable install imports your work tree instead: put the copy first, as in PYTHONPATH=\"$PWD:$PWD/src\", \
    or check that the right files are protected";

/// How to close a gap in a proof.
pub fn cure(gap: &Gap) -> String {
    match gap {
        Gap::Blind { .. } => OPEN_ITS_EYES.into(),
        Gap::OnBroken { catch: Catch::Unloadable, .. } => {
            format!(
                "an import or compile error proves nothing: use only what exists before the fix too, or {NAME_A_TREE}. \
                 For an older fix, `protect ID --fix COMMIT` undoes it on today's code"
            )
        }
        Gap::OnBroken { catch: Catch::TimedOut, .. } => {
            "a time-out proves nothing: give the test a time limit of its own, and have it fail on that".into()
        }
        Gap::OnBroken { .. } => format!("have it send the input that the fix stops, or {NAME_A_TREE}"),
        Gap::OnReverted { others, .. } => {
            format!("protect every file that holds part of the fix; these differ too: {}", list(others))
        }
    }
}
