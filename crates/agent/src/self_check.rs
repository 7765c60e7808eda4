//! After an edit: tells the agent what the self-check finds in the files that it wrote, each thing once.

use tg_gate::Result;
use tg_git::Repo;
use tg_reflect::{Flaw, SelfCheck, check_files};

use crate::guarded::{Touch, inside};
use crate::message::{Message, Voice};
use crate::session::Session;
use crate::touched::Touched;

const TOLD: &str = "told";
const FINDINGS_AT_ONCE: usize = 5;

pub fn after(repo: &Repo, session: &Session, touched: &Touched<'_>, voice: Voice) -> Result<Option<String>> {
    let edited = inside(repo, &touched.changed(&[Touch::Write]));
    if edited.is_empty() {
        return Ok(None);
    }
    match repo.tree_of(repo.head()).map_err(Into::into).and_then(|base| check_files(repo, base, &edited)) {
        Ok(checked) => tell(session, &checked, voice),
        // Advice that cannot be given must not hide a note, nor be repeated at every edit.
        Err(error) => {
            let text = voice(&Message::NoSelfCheck(&error));
            Ok(session.first_time(TOLD, &text)?.then_some(text))
        }
    }
}

fn tell(session: &Session, checked: &SelfCheck, voice: Voice) -> Result<Option<String>> {
    // Not by its line, which moves with each edit above it.
    let key = |flaw: &Flaw| format!("{} {} {} {}", flaw.path, flaw.symbol, flaw.rule, flaw.message);
    let flaws = untold(session, &checked.findings, key)?;
    let fixes = untold(session, &checked.past_fixes, |fix| format!("{} {}", fix.path, fix.commit))?;
    let mut parts = Vec::from_iter((!flaws.is_empty()).then(|| voice(&Message::Flaws(&flaws))));
    parts.extend((!fixes.is_empty()).then(|| voice(&Message::PastFixes(&fixes))));
    Ok((!parts.is_empty()).then(|| parts.join("\n\n")))
}

fn untold<'a, T>(session: &Session, all: &'a [T], key: impl Fn(&T) -> String) -> Result<Vec<&'a T>> {
    let mut new = Vec::new();
    for one in all {
        if new.len() < FINDINGS_AT_ONCE && session.first_time(TOLD, &key(one))? {
            new.push(one);
        }
    }
    Ok(new)
}
