//! After an edit: tells the agent what the self-check finds in the files that it wrote, each thing once.

use tg_gate::Result;
use tg_git::Repo;
use tg_reflect::{Flaw, check_files};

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
        Ok(checked) => tell(session, &checked.findings, voice),
        // Advice that cannot be given must not hide a note, nor be repeated at every edit.
        Err(error) => {
            let text = voice(&Message::NoSelfCheck(&error));
            Ok(session.first_time(TOLD, &text)?.then_some(text))
        }
    }
}

fn tell(session: &Session, findings: &[Flaw], voice: Voice) -> Result<Option<String>> {
    let mut new = Vec::new();
    for finding in findings {
        // Not by its line, which moves with each edit above it.
        let key = format!("{} {} {} {}", finding.path, finding.symbol, finding.rule, finding.message);
        if new.len() < FINDINGS_AT_ONCE && session.first_time(TOLD, &key)? {
            new.push(finding);
        }
    }
    Ok((!new.is_empty()).then(|| voice(&Message::Flaws(&new))))
}
