//! Which repository an event concerns.

use std::path::PathBuf;

use tg_base::env;
use tg_git::{Error, Repo};
use tg_policy::NOTES_FILE;

use crate::event::{Action, Payload};

/// The agent may stand outside its project, or in a repository within it. So this is the first that
/// uses tracer-guard of the edited file's repository, the agent's and the project's; or else the first at all.
pub fn concerned(payload: &Payload) -> Result<Option<Repo>, Error> {
    let edited = match &payload.action {
        Action::Edit(paths) | Action::Delete(paths) => paths.first().map(|path| payload.cwd.join(path)),
        _ => None,
    };
    let project = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"]
        .into_iter()
        .filter_map(env::var)
        .map(PathBuf::from)
        .chain(std::path::absolute("."));
    let mut first = None;
    for dir in edited.into_iter().chain([payload.cwd.clone()]).chain(project) {
        match Repo::find(&dir).transpose() {
            Some(Ok(repo)) if repo.bare => {}
            Some(Ok(repo)) if uses_us(&repo) => return Ok(Some(repo)),
            found => first = first.or(found),
        }
    }
    first.transpose()
}

pub fn uses_us(repo: &Repo) -> bool {
    repo.root.join(NOTES_FILE).exists() || repo.shared_state_dir().exists()
}
