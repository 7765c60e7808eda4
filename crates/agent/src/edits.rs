//! The edits that each session has reported. A session answers for every edit but those of another.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_gate::Result;
use tg_git::{Entry, Mode, Repo, parse_oid};
use tg_policy::{RepoPath, sha256};

use crate::session::Session;

const EDITS: &str = "edits";
/// The versions that have passed a stop of the session.
const HELD: &str = "held";

#[derive(Serialize, Deserialize)]
pub struct Reported {
    path: RepoPath,
    /// The file as the edit left it, and as HEAD had it then.
    left: Option<String>,
    head: Option<String>,
    /// The session's first edit of the file since its last good stop, and its latest.
    first: Timestamp,
    at: Timestamp,
}

fn spelled(entry: Entry) -> String {
    format!("{} {}", entry.mode.octal(), entry.id)
}

fn entry(spelled: Option<&String>) -> Option<Entry> {
    let (mode, id) = spelled?.split_once(' ')?;
    Some(Entry { mode: Mode::from_octal(mode.as_bytes())?, id: parse_oid(id.as_bytes()).ok()? })
}

impl Reported {
    pub fn left(&self) -> Option<Entry> {
        entry(self.left.as_ref())
    }

    pub fn head(&self) -> Option<Entry> {
        entry(self.head.as_ref())
    }
}

/// Notes how the session has left these files. `since` is the time of its baseline.
pub fn report(repo: &Repo, session: &Session, paths: &[RepoPath], since: Timestamp) -> Result<()> {
    for path in paths.iter().filter(|path| !path.is_root() && !path.is_under(b".git")) {
        if let Ok(left) = on_disk(repo, path) {
            store(repo, session, EDITS, (path, left), since)?;
        }
    }
    Ok(())
}

/// Notes that this version has passed. No session's restore goes back past it.
pub fn report_held(repo: &Repo, session: &Session, path: &RepoPath, version: Option<Entry>) -> Result<()> {
    store(repo, session, HELD, (path, version), Timestamp::MAX)
}

/// Whether the file is as another session has left it.
pub fn is_anothers(repo: &Repo, session: &Session, path: &RepoPath) -> bool {
    let mut theirs = session.others().filter_map(|other| other.load::<Reported>(&name(EDITS, path)));
    theirs.any(|edit| on_disk(repo, path).is_ok_and(|found| found == edit.left()))
}

fn on_disk(repo: &Repo, path: &RepoPath) -> Result<Option<Entry>> {
    repo.write_aside()?;
    let Some(content) = repo.read_work(path)? else { return Ok(None) };
    let is_link = content.mode == Mode::Symlink;
    let id = if is_link { repo.write_blob(&content.bytes) } else { repo.write_blob_as(path, &content.bytes) }?;
    Ok(Some(Entry { mode: content.mode, id }))
}

fn name(kind: &str, path: &RepoPath) -> String {
    format!("{kind}/{}", &sha256(path.as_bytes())[..32])
}

fn store(
    repo: &Repo,
    session: &Session,
    kind: &str,
    (path, left): (&RepoPath, Option<Entry>),
    since: Timestamp,
) -> Result<()> {
    let (name, at) = (name(kind, path), Timestamp::now());
    let first = session.load::<Reported>(&name).filter(|old| old.at > since).map_or(at, |old| old.first);
    let head = repo.file(repo.tree_of(repo.head())?, path)?.map(spelled);
    Ok(session.store(&name, &Reported { path: path.clone(), left: left.map(spelled), head, first, at })?)
}

pub fn any(session: &Session) -> bool {
    !session.load_all::<Reported>(EDITS).is_empty()
}

/// For each file, the latest version after `since` that has passed another session's stop, or that another session
/// wrote before this one edited the file.
pub fn of_others(session: &Session, since: Timestamp) -> BTreeMap<RepoPath, Reported> {
    let recent =
        |session: &Session, kind| session.load_all::<Reported>(kind).into_iter().filter(|edit| edit.at > since);
    let own: BTreeMap<RepoPath, Timestamp> = recent(session, EDITS).map(|edit| (edit.path, edit.first)).collect();
    let mut others: Vec<Reported> = session.others().flat_map(|other| recent(&other, EDITS)).collect();
    others.retain(|edit| own.get(&edit.path).is_none_or(|first| edit.at < *first));
    others.extend(session.others().flat_map(|other| recent(&other, HELD)));
    others.sort_by_key(|edit| edit.at);
    others.into_iter().map(|edit| (edit.path.clone(), edit)).collect()
}
