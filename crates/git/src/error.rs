//! Why git could not answer.

use std::path::PathBuf;

use tg_policy::RepoPath;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    System(#[from] tg_base::Error),
    #[error("cannot start git: {0}")]
    NotInstalled(String),
    #[error("this needs git {}.{} or later, and PATH has {}", .oldest[0], .oldest[1], .found)]
    TooOld { oldest: [u32; 2], found: String },
    #[error("`git {command}` failed: {said}")]
    Failed { command: String, said: String },
    #[error("cannot read `{0}` from git")]
    Unreadable(String),
    #[error("`{0}` is not an object id")]
    NotAnId(String),
    #[error("{kind} {id} {fault}")]
    BadObject { kind: &'static str, id: gix::ObjectId, fault: String },
    #[error("{} is not in a git repository", .0.display())]
    NoRepository(PathBuf),
    #[error("git cannot open the repository: {0}")]
    CannotOpen(String),
    #[error("this repository has no commit yet")]
    NoCommit,
    #[error("this command needs a work tree, and there is none here")]
    NoWorkTree,
    #[error("`{}` is outside the repository", typed.display())]
    Outside { typed: PathBuf, root: PathBuf },
    #[error("`{0}` is not a revision of this repository")]
    UnknownRevision(String),
    #[error("`{0}` is not in this shallow clone")]
    Shallow(String),
    #[error("cannot fetch the files that this partial clone lacks: {0}")]
    CannotFetch(Box<Self>),
    #[error("cannot merge: {0}")]
    CannotMerge(String),
    #[error("the index has unresolved merge conflicts")]
    Unmerged,
    #[error("git refuses the name {0}")]
    UnsafeName(String),
    #[error("another repository stands in the place of {0}")]
    RepositoryInTheWay(RepoPath),
    #[error("cannot write {path}: {obstacle} is in the way")]
    InTheWay { path: RepoPath, obstacle: RepoPath },
    #[error("the patch does not apply: {problem}")]
    BadPatch { problem: String, crlf: bool },
    #[error("the patch does not apply to the work tree: {0}")]
    WorkTreeMoved(String),
}
