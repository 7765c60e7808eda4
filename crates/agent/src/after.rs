//! After a tool: show a note the first time that a file on its path is read or edited, and judge an edit at once.

use std::path::PathBuf;

use tg_base::text::printable;
use tg_gate::notes::Covering;
use tg_gate::{Base, Guards, Result, Rules};
use tg_git::Repo;
use tg_policy::RepoPath;
use tg_run::Reuse;

use crate::event::{Payload, Reply};
use crate::guarded::{Touch, current_rules, inside};
use crate::message::{Message, Voice};
use crate::session::{NOTICE, SHOWN, Session};
use crate::touched::Touched;
use crate::work_trees;

/// Codex cuts added context at about 2,500 tokens.
const NOTES_AT_ONCE: usize = 3;

pub fn decide(repo: &Repo, payload: &Payload, voice: Voice) -> Result<Reply> {
    let session = Session::new(repo, &payload.session);
    let mut parts = Vec::new();
    if let Some(notice) = session.load::<String>(NOTICE).filter(|_| payload.subagent.is_none()) {
        session.forget(NOTICE)?;
        parts.push(notice);
    }
    let touched = Touched::by(payload, repo);
    work_trees::report(repo, payload, &touched)?;
    let is_file = |path: &PathBuf| touched.commands.is_empty() || path.is_file();
    let paths = inside(repo, &touched.named().into_iter().filter(is_file).collect::<Vec<_>>());
    let notes = new_notes(repo, payload, &session, &paths)?;
    parts.extend((!notes.is_empty()).then(|| voice(&Message::Protected(&notes))));
    parts.extend(changed_guards(repo, &session, &touched, voice).unwrap_or_default());
    parts.extend(crate::self_check::after(repo, &session, &touched, voice)?);
    Ok(if parts.is_empty() { Reply::Pass } else { Reply::Context(printable(&parts.join("\n\n"))) })
}

/// Says once what an edit has made of a guard. The stop hook judges it again, and reports any error.
fn changed_guards(repo: &Repo, session: &Session, touched: &Touched<'_>, voice: Voice) -> Result<Option<String>> {
    let edited = inside(repo, &touched.changed(&[Touch::Write, Touch::Remove]));
    if edited.is_empty() {
        return Ok(None);
    }
    let (base, mut new) = (Base::at(repo, repo.head())?, Vec::new());
    for (id, difference) in
        Guards::of(repo, &base.rules, base.commit, base.tree, Reuse::Cache).changed_at_work(&edited)?
    {
        let is_renewed = Rules::as_written(repo)?.lock.invariants.get(id) != base.rules.lock.invariants.get(id);
        if !is_renewed && new.len() < NOTES_AT_ONCE && session.first_time(SHOWN, &format!("{id} {difference}"))? {
            new.extend(base.rules.note(id).map(|note| (id, note, difference)));
        }
    }
    Ok((!new.is_empty()).then(|| voice(&Message::GuardsChanged(&new))))
}

fn new_notes<'a>(
    repo: &Repo,
    payload: &Payload,
    session: &Session,
    paths: &'a [RepoPath],
) -> Result<Vec<(&'a RepoPath, Covering)>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let rules = current_rules(repo)?;
    let on_a_path =
        Guards::of(repo, &rules, repo.head(), repo.tree_of(repo.head())?, Reuse::Cache).with_a_path_in(paths);
    let mut notes = Vec::new();
    for (id, note) in &rules.manifest.notes {
        let Some(path) = paths.iter().find(|path| note.is_protected(path) || on_a_path.get(id.as_str()) == Some(path))
        else {
            continue;
        };
        if notes.len() < NOTES_AT_ONCE && session.first_time(SHOWN, &payload.for_reader(id))? {
            notes.push((path, Covering { id: id.clone(), note: note.clone(), prose: rules.manifest.prose(id) }));
        }
    }
    Ok(notes)
}
