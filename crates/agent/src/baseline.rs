//! What the index and the work tree would be if the agent had done nothing since its work last held.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_base::files;
use tg_gate::{Judge, Report, Result};
use tg_git::{Edit, Entry, Mode, Oid, Repo, parse_oid};
use tg_policy::{RepoPath, is_policy_file};

use crate::session::Session;
use crate::{edits, unhooked, watched};

const RECORD: &str = "start.json";
const CLOCK: &str = "clock";

/// What a session has to do with a work tree.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It started here.
    #[default]
    Home,
    /// It started in another one, and has not been here.
    Away,
    Visited,
}

/// When the work tree is about to be read.
#[derive(Clone, Copy)]
pub struct Moment {
    at: Timestamp,
    /// On the scale of [`files::changed_at`].
    on_disk: Option<i128>,
}

impl Moment {
    pub fn now(session: &Session) -> Self {
        Self { at: Timestamp::now(), on_disk: session.store(CLOCK, &()).ok().and_then(|()| session.stored_at(CLOCK)) }
    }
}

/// A state of the work tree, as tree ids.
#[derive(Serialize, Deserialize)]
pub struct Record {
    head: String,
    index: String,
    work: String,
    #[serde(default)]
    pub at: Timestamp,
    #[serde(default)]
    pub role: Role,
    /// When the work tree was read, by the file system's clock. `None` if something in it was refused.
    #[serde(default)]
    held_at: Option<i128>,
    /// Only the watched region of `work` was read. The rest is as in the index.
    #[serde(default)]
    is_partial: bool,
    /// HEAD's commit, then those of the branches. No commit that they hold is the session's work.
    #[serde(default)]
    tips: Vec<String>,
}

impl Record {
    pub fn load(session: &Session) -> Option<Self> {
        session.load(RECORD)
    }

    pub fn store(&self, session: &Session) -> Result<()> {
        Ok(session.store(RECORD, self)?)
    }

    pub fn of_now(repo: &Repo, session: &Session, role: Role) -> Result<Self> {
        let (Moment { at, on_disk }, head) = (Moment::now(session), repo.tree_of(repo.head())?);
        let part =
            watched::region(repo).and_then(|region| repo.work_tree_within(&region).ok()).filter(|_| on_disk.is_some());
        let work = part.map_or_else(|| repo.work_tree(), Ok)?;
        let record = Self::of([head, repo.staged_tree().unwrap_or(head), work], at, role);
        Ok(Self { held_at: on_disk, is_partial: part.is_some(), tips: unhooked::tips(repo)?, ..record })
    }

    /// Whether nothing near a note has changed since. `false` where it costs little to read the whole work tree.
    pub fn still_holds(&self, repo: &Repo) -> bool {
        let is_same = |tree: Result<Oid, _>, recorded: &str| tree.is_ok_and(|tree| tree == *recorded);
        let (Some(time), Some(region), Ok(work)) =
            (self.held_at, watched::region(repo), parse_oid(self.work.as_bytes()))
        else {
            return false;
        };
        is_same(repo.tree_of(repo.head()), &self.head)
            && !repo.has_changed_since(&region, work, time)
            && is_same(repo.staged_tree(), &self.index)
    }

    /// `work`, with each file outside the region as `now` has it, if it has not been written since.
    fn completed(&self, repo: &Repo, work: Oid, now: Oid) -> Result<Oid> {
        let (Some(time), true) = (self.held_at, self.is_partial) else { return Ok(work) };
        let region = watched::region(repo);
        let is_as_it_was = |path: &RepoPath| {
            // A removal stamps the folder.
            let stamp = path.under(&repo.root).ancestors().find_map(|it| it.symlink_metadata().ok());
            !region.as_ref().is_some_and(|it| it.has(path)) && stamp.is_some_and(|it| files::changed_at(&it) < time)
        };
        let earlier = repo.diff(work, now)?.into_iter().filter(|change| is_as_it_was(&change.path));
        Ok(repo.edit_tree(work, &earlier.map(|change| (change.path, change.new)).collect::<Vec<_>>())?)
    }

    /// For a work tree that was made after the session began.
    pub fn of_fresh_checkout(repo: &Repo) -> Result<Self> {
        Ok(Self::of([repo.tree_of(repo.head())?; 3], Timestamp::UNIX_EPOCH, Role::Visited))
    }

    fn of(trees: [Oid; 3], at: Timestamp, role: Role) -> Self {
        let [head, index, work] = trees.map(|tree| tree.to_string());
        Self { head, index, work, at, role, held_at: None, is_partial: false, tips: Vec::new() }
    }
}

pub struct Baseline {
    pub index: Oid,
    pub work: Oid,
    pub since: Timestamp,
    pub role: Role,
}

impl Baseline {
    /// The recorded state, with the moves of HEAD and the other sessions' edits since. `now` is the work tree.
    /// `None` if the start was not seen, or its trees were pruned.
    pub fn of(repo: &Repo, session: &Session, now: Oid) -> Result<Option<Self>> {
        let Some(record) = Record::load(session) else { return Ok(None) };
        let [Some(old_head), Some(index), Some(work)] =
            [repo.find_tree(&record.head)?, repo.find_tree(&record.index)?, repo.find_tree(&record.work)?]
        else {
            return Ok(None);
        };
        let (head, work) = (repo.tree_of(repo.head())?, record.completed(repo, work, now)?);
        let (mut index_edits, mut work_edits): (Vec<Edit>, Vec<Edit>) = Default::default();
        let judged = unhooked::judged_head(repo, old_head, &record.tips, record.at)?;
        for moved in repo.diff(old_head, judged)? {
            let is_as_committed = repo.file(now, &moved.path)? == moved.new;
            let draft = if is_as_committed { moved.old } else { repo.file(work, &moved.path)? };
            work_edits.push((moved.path.clone(), carry(repo, draft, moved.old, moved.new)?));
            index_edits.push((moved.path, moved.new));
        }
        let work = repo.edit_tree(work, &std::mem::take(&mut work_edits))?;
        for (path, edit) in edits::of_others(session, record.at) {
            let found = repo.file(now, &path)?;
            if found != repo.file(work, &path)? {
                let left = edit
                    .left()
                    .map(|left| Entry { mode: found.filter(|it| it.id == left.id).unwrap_or(left).mode, ..left });
                work_edits.push((path.clone(), carry(repo, left, edit.head(), repo.file(head, &path)?)?));
                index_edits.push((path.clone(), repo.file(repo.staged_tree().unwrap_or(head), &path)?));
            }
        }
        let (index, work) = (repo.edit_tree(index, &index_edits)?, repo.edit_tree(work, &work_edits)?);
        Ok(Some(Self { index, work, since: record.at, role: record.role }))
    }

    /// Moves on to what has held in the judged tree, and when that was `read`. A later restore goes back no further.
    pub fn advance(&self, session: &Session, judge: &Judge<'_>, report: &Report, read: Moment) -> Result<()> {
        let (repo, refusals) = (judge.repo, report.refusals());
        let held = || report.findings.iter().filter(|found| found.is_held());
        let has_held = |path: &RepoPath| {
            refusals.is_empty()
                || (held().any(|found| found.files.contains(path))
                    && !refusals.iter().any(|found| found.files.contains(path)))
        };
        // Until they are committed, new pins may be made again, and a new approval superseded.
        let notes = || judge.rules.manifest.notes.values().chain(judge.base.rules.manifest.notes.values());
        let is_pinned = |path: &RepoPath| is_policy_file(path) || notes().any(|note| note.is_test(path));
        let advanced = |old: Oid, new: Oid| -> Result<Oid> {
            let changes =
                repo.diff(old, new)?.into_iter().filter(|change| has_held(&change.path) && !is_pinned(&change.path));
            Ok(repo.edit_tree(old, &changes.map(|change| (change.path, change.new)).collect::<Vec<_>>())?)
        };
        let work = advanced(self.work, judge.tree)?;
        let tested = |path: &&RepoPath| has_held(path) && !is_pinned(path);
        for path in held().flat_map(|found| &found.files).filter(tested) {
            edits::report_held(repo, session, path, repo.file(judge.tree, path)?)?;
        }
        // What is staged has held only where it is what the work tree has.
        let staged = repo.diff(self.index, repo.staged_tree().unwrap_or(self.index))?.into_iter();
        let staged = staged.filter(|change| repo.file(work, &change.path).is_ok_and(|held| held == change.new));
        let index = repo.edit_tree(self.index, &staged.map(|change| (change.path, change.new)).collect::<Vec<_>>())?;
        let (at, held_at) = if refusals.is_empty() { (read.at, read.on_disk) } else { (self.since, None) };
        let tips = unhooked::tips(repo)?;
        Record { held_at, tips, ..Record::of([repo.tree_of(repo.head())?, index, work], at, self.role) }.store(session)
    }
}

/// A draft on top of `old`, carried over to `new` as an autostash would. Where they conflict, it is `new`.
fn carry(repo: &Repo, draft: Option<Entry>, old: Option<Entry>, new: Option<Entry>) -> Result<Option<Entry>> {
    let is_file = |entry: &Entry| matches!(entry.mode, Mode::File | Mode::Executable);
    Ok(match [draft, old, new].map(|entry| entry.filter(is_file)) {
        _ if old == new => draft,
        [Some(draft), Some(old), Some(new)] if draft != old => {
            Some(Entry { id: repo.merge_blobs(old.id, draft.id, new.id)?.unwrap_or(new.id), ..new })
        }
        _ => new,
    })
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    /// The file `x` in the baseline of the session "own".
    fn baseline() -> String {
        let repo = Repo::discover().unwrap();
        let found = Baseline::of(&repo, &Session::new(&repo, "own"), repo.work_tree().unwrap()).unwrap().unwrap();
        String::from_utf8(repo.blob(repo.file(found.work, &"x".into()).unwrap().unwrap().id).unwrap()).unwrap()
    }

    fn start() {
        let repo = Repo::discover().unwrap();
        let session = Session::new(&repo, "own");
        Record::of_now(&repo, &session, Role::Home).unwrap().store(&session).unwrap();
    }

    #[test]
    fn a_draft_from_before_the_session_follows_head() {
        in_a_repository(|| {
            commit(&[("x", "1\n2\n3\n")]);
            sh("echo draft >>x");
            start();
            commit(&[("x", "pulled\n2\n3\n")]);
            sh("git update-ref refs/remotes/origin/main HEAD; echo agent >x");
            assert_eq!(baseline(), "pulled\n2\n3\ndraft\n");
        });
    }

    #[test]
    fn another_session_s_edit_belongs_to_it_unless_this_one_edited_first() {
        in_a_repository(|| {
            commit(&[("x", "old\n")]);
            start();
            let repo = Repo::discover().unwrap();
            let edit = |session: &str, text: &str| {
                sh(&format!("echo {text} >x"));
                edits::report(&repo, &Session::new(&repo, session), &["x".into()], Timestamp::UNIX_EPOCH).unwrap();
                baseline()
            };
            assert_eq!([edit("other", "first"), edit("own", "second")], ["first\n"; 2]);
            assert_ne!(edit("other", "third"), "third\n");
        });
    }
}
