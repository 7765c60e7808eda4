//! The work trees of a clone that one session edits in.

use std::path::{Path, PathBuf};

use tg_base::files::Real;
use tg_gate::Result;
use tg_git::Repo;
use tg_policy::NOTES_FILE;

use crate::baseline::{Record, Role};
use crate::event::Payload;
use crate::guarded::{Touch, inside};
use crate::session::Session;
use crate::touched::Touched;
use crate::{edits, side_effects};

/// Of more other work trees than this, the state is noted only when the agent goes there.
const MAX_NOTED_AT_START: usize = 8;

/// Notes the state of the other work trees, for a host that tells of an edit only after it is made.
pub fn note_others(repo: &Repo, id: &str) {
    for (root, git_dir) in repo.other_work_trees().into_iter().take(MAX_NOTED_AT_START) {
        let session = Session::in_git_dir(&git_dir, id);
        if Record::load(&session).is_some() {
            continue;
        }
        // One that cannot be read now is read when the agent goes there.
        let _ = Repo::at(&root)
            .map_err(Into::into)
            .and_then(|other| Record::of_now(&other, &session, Role::Away)?.store(&session));
    }
}

/// Calls `act` for each work tree that one of `places` is in.
fn each_with(repo: &Repo, places: &[PathBuf], mut act: impl FnMut(&Repo) -> Result<()>) -> Result<()> {
    let others = repo.other_work_trees();
    let roots = || others.iter().map(|(root, _)| root).chain([&repo.root]);
    let owner = |place: &Path| {
        let real = place.ancestors().find_map(|dir| dir.real().ok())?;
        roots().filter(|root| real.starts_with(root)).max_by_key(|root| root.as_os_str().len())
    };
    let owners: Vec<&PathBuf> = places.iter().filter_map(|place| owner(place)).collect();
    for root in roots().filter(|root| owners.contains(root) && root.join(NOTES_FILE).exists()) {
        if *root == repo.root { act(repo) } else { act(&Repo::at(root)?) }?;
    }
    Ok(())
}

fn started_elsewhere(repo: &Repo, id: &str) -> bool {
    let record = |(_, git_dir): &(_, PathBuf)| Record::load(&Session::in_git_dir(git_dir, id));
    repo.other_work_trees().iter().filter_map(record).any(|record| record.role == Role::Home)
}

/// Before a tool: what is in a work tree when the agent first goes there is not the agent's.
pub fn enter(repo: &Repo, payload: &Payload, touched: &Touched<'_>) -> Result<()> {
    let (session, is_only_tree) = (Session::new(repo, &payload.session), repo.other_work_trees().is_empty());
    // Alone, a session answers for every edit anyway.
    if !touched.commands.is_empty() && (!is_only_tree || session.others().next().is_some()) {
        side_effects::watch(&session)?;
    }
    if is_only_tree {
        return Ok(());
    }
    each_with(repo, &touched.places(repo), |tree| {
        let session = Session::new(tree, &payload.session);
        let is_new = Record::load(&session).is_none_or(|record| record.role == Role::Away);
        if is_new && started_elsewhere(tree, &payload.session) {
            Record::of_now(tree, &session, Role::Visited)?.store(&session)
        } else {
            Ok(())
        }
    })
}

/// After a tool: notes where the agent has been, and what it has edited there.
pub fn report(repo: &Repo, payload: &Payload, touched: &Touched<'_>) -> Result<()> {
    let changed = touched.changed(&[Touch::Write, Touch::Remove]);
    let began =
        if touched.commands.is_empty() { None } else { side_effects::began(&Session::new(repo, &payload.session))? };
    each_with(repo, &touched.places(repo), |tree| {
        let session = Session::new(tree, &payload.session);
        let mut paths = inside(tree, &changed);
        paths.extend(began.and_then(|began| side_effects::written(tree, &session, began).ok()).unwrap_or_default());
        let mut record = Record::load(&session);
        if record.as_ref().is_none_or(|record| record.role == Role::Away) && started_elsewhere(tree, &payload.session) {
            let known = record.take().map_or_else(|| Record::of_fresh_checkout(tree), Ok)?;
            let visited = record.insert(known);
            visited.role = Role::Visited;
            visited.store(&session)?;
        }
        edits::report(tree, &session, &paths, record.map(|record| record.at).unwrap_or_default())
    })
}

/// The other work trees that the session has been in, and those made since it began that are no other session's.
pub fn to_judge(repo: &Repo, id: &str) -> Vec<PathBuf> {
    let has_started = Record::load(&Session::new(repo, id)).is_some();
    let others = repo.other_work_trees();
    let all_were_noted = has_started && others.len() <= MAX_NOTED_AT_START;
    let is_ours = |(_, git_dir): &(PathBuf, PathBuf)| {
        let session = Session::in_git_dir(git_dir, id);
        let is_anothers = || session.others().filter_map(|other| Record::load(&other)).any(|it| it.role != Role::Away);
        Record::load(&session).map_or_else(|| all_were_noted && !is_anothers(), |record| record.role != Role::Away)
    };
    others.into_iter().filter(is_ours).map(|(root, _)| root).collect()
}
