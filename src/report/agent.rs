//! What the agent's hooks say.

use std::path::Path;

use tg_agent::{Guard, Message, Objection};
use tg_base::text::{clip, count, list, one_line, printable};
use tg_gate::notes::Covering;
use tg_policy::{NOTES_FILE, RepoPath};

use super::advice::NARROW_WAY;
use super::{Place, Reader, note, refusal};
use crate::error::Error;

const LISTED: usize = 12;
const LINE_CHARS: usize = 200;
const NOTE_CHARS: usize = 2000;
const DENIAL_CHARS: usize = 2000;

pub fn voice(message: &Message<'_>) -> String {
    printable(&match *message {
        Message::Invariants(notes) => invariants(notes),
        Message::Protected(notes) => protected(notes),
        Message::GuardsChanged(changed) => {
            let each = changed.iter().map(|(id, note, difference)| {
                let [invariant, what] =
                    [&note.invariant, &difference.to_string()].map(|it| clip(&one_line(it), NOTE_CHARS).into_owned());
                let heading = format!(
                    "tracer-guard: this edit changes the code that upholds {id}: {what}.\n  Invariant: {invariant}"
                );
                [vec![heading], refusal::before_and_after(&difference.into())].concat().join("\n")
            });
            format!(
                "{}\n\nAs it is, it cannot be committed without a person's approval. {NARROW_WAY}",
                each.collect::<Vec<_>>().join("\n\n")
            )
        }
        Message::Denied(ref why) => format!("tracer-guard: denied: {}", clip(&one_line(&denial(why)), DENIAL_CHARS)),
        Message::WouldDeny(ref why) => {
            format!(
                "tracer-guard: only reported, as the mode is \"report\": {}",
                clip(&one_line(&denial(why)), DENIAL_CHARS)
            )
        }
        Message::NeedsProposal(path, guard) => {
            format!("tracer-guard: denied: {}", clip(&one_line(&guarded(path, guard, true)), DENIAL_CHARS))
        }
        Message::Unfinished(decision) => {
            let reader = Reader { place: Place::WorkTree, is_person: false, terms: decision.report.terms.clone() };
            refusal::decided("your work is not finished", decision, &reader).join("\n")
        }
        Message::NotAccepted(decision) => refusal::for_the_user(decision).join("\n"),
        Message::Restored(decision, swapped) => format!(
            "tracer-guard: at the end of your last turn, your change still broke {}.\n{}",
            list(decision.report.refusals().iter().map(|finding| &finding.subject)),
            refusal::restored(swapped).join("\n")
        ),
        Message::UnreadableAtStart(error) => {
            format!("tracer-guard: nothing was checked: {}", one_line(&error.to_string()))
        }
        Message::Elsewhere(root, text) => format!("In the work tree {}:\n{text}", one_line(&root.to_string_lossy())),
        Message::Unjudged(error) => {
            let Error { message, hint, .. } = error.clone().into();
            format!(
                "tracer-guard: the work could not be checked against the security invariants: {}{}",
                one_line(&message),
                hint.map(|hint| format!("\n  hint: {}", one_line(&hint))).unwrap_or_default()
            )
        }
        Message::Flaws(flaws) => {
            let lines: Vec<String> = flaws.iter().map(|flaw| format!("- {}", super::reflect::line(flaw))).collect();
            let heading = "tracer-guard: the self-check rates this change UNSAFE:";
            format!("{heading}\n{}\n{}", lines.join("\n"), super::reflect::advice())
        }
        Message::PastFixes(fixes) => {
            format!("tracer-guard: {}", super::reflect::past_fixes(fixes.iter().copied()).join("\n"))
        }
        Message::NoSelfCheck(error) => {
            format!("tracer-guard: the self-check did not run: {}", one_line(&error.to_string()))
        }
    })
}

fn invariants(notes: &[Covering]) -> String {
    let mut lines = vec![format!(
        "tracer-guard: this repository has {}, in {NOTES_FILE}:",
        count(notes.len(), "security invariant")
    )];
    for found in notes.iter().take(LISTED) {
        let (invariant, files) = (one_line(&found.note.invariant), one_line(&list(found.note.protects.texts())));
        lines.push(format!("- {}: {} ({})", found.id, clip(&invariant, LINE_CHARS), clip(&files, LINE_CHARS)));
    }
    lines.extend((notes.len() > LISTED).then(|| format!("- and {} more", notes.len() - LISTED)));
    lines.push(format!(
        "Before you edit one of these files, read its note: `tracer-guard notes PATH`. Afterwards run `tracer-guard check`. \
         {NARROW_WAY} Only if none passes the check, say so, and leave the invariant and its test as they are."
    ));
    lines.join("\n")
}

fn protected(notes: &[(&RepoPath, Covering)]) -> String {
    let shown = notes.iter().map(|(path, found)| {
        let text = note::lines(found).join("\n");
        format!("tracer-guard: {path} upholds a security invariant.\n{}\n\n", clip(&text, NOTE_CHARS))
    });
    shown.collect::<Vec<_>>().concat()
        + "You may edit the file: the note forbids the flaw, not the feature. Keep the invariant true, and run `tracer-guard check` afterwards."
}

fn denial(objection: &Objection<'_>) -> String {
    match objection {
        Objection::Touches(path, guard) => guarded(path, *guard, false),
        Objection::MayTouch(path, guard) => {
            format!("{} If you mean another file of that name, give its full path.", guarded(path, *guard, false))
        }
        Objection::SwitchesOff(how) => format!(
            "`{how}` would switch off the hooks that guard this repository's security invariants. Do the same without it. \
             If a hook refuses, mend what it reports, or tell the person you work for."
        ),
        Objection::Approves => {
            "only a person can give an approval. Tell the person you work for what needs to change, and why.".into()
        }
    }
}

fn guarded(path: &Path, guard: Guard<'_>, may_propose: bool) -> String {
    let path = path.display();
    match guard {
        Guard::Test { id, note } => {
            let note =
                note.map(|note| format!(" Invariant: {} Reason: {}", note.invariant, note.reason)).unwrap_or_default();
            let last_resort = if may_propose {
                &format!(
                    "repeat this edit, then run `tracer-guard propose {id} --reason WHY` on a branch: an approver decides"
                )
            } else {
                "stop and tell the person you work for"
            };
            format!(
                "{path} belongs to the pinned boundary tests of {id}, which only a person can change.{note} \
                 Make your code pass the test as it is, and put new tests in another file. {NARROW_WAY} \
                 If no such way passes `tracer-guard check`, {last_resort}."
            )
        }
        Guard::Pins => format!(
            "{path} records what guards the security invariants, and only tracer-guard writes it. To add an invariant, run \
             `tracer-guard protect`; after a merge conflict, `tracer-guard pin`. Any other change needs a person's approval."
        ),
        Guard::Notes => {
            format!("{path} lists this repository's security invariants, and removing one needs a person's approval.")
        }
        Guard::Memory => format!(
            "{path} is in the memory of verified repairs, which only tracer-guard writes. A repair gets there through \
             `tracer-guard review gate` or `tracer-guard protect`."
        ),
        Guard::Hooks => format!(
            "{path} sets up the hooks that guard this repository's security invariants. If it needs a change, ask the person you work for to make it."
        ),
    }
}
