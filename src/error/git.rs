//! The exit code and the next step for each of git's errors.

use tg_git::Error as Cause;

use super::Error;

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        let (usage, unjudged) = (Self::usage(cause.to_string()), Self::inconclusive(cause.to_string()));
        match cause {
            Cause::System(_)
            | Cause::Failed { .. }
            | Cause::Unreadable(_)
            | Cause::NotAnId(_)
            | Cause::BadObject { .. }
            | Cause::CannotFetch(_)
            | Cause::WorkTreeMoved(_) => unjudged,
            Cause::NotInstalled(_) => unjudged.hint("install git and put it on PATH"),
            Cause::TooOld { .. } => unjudged.hint("upgrade git"),
            Cause::Shallow(_) => unjudged
                .hint("fetch the missing history: `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"),
            Cause::CannotMerge(_) => unjudged.hint("merging without a work tree needs git 2.38 or later"),
            Cause::Unmerged => unjudged.hint("resolve them and `git add` the files"),
            Cause::UnsafeName(_) => unjudged.hint("rename that file"),
            Cause::RepositoryInTheWay(_) => unjudged.hint("move it away, then run `tracer-guard restore`"),
            Cause::CannotOpen(_) => usage,
            Cause::NoRepository(_) => {
                usage.hint("change to your project's folder, or create a repository with `git init`")
            }
            Cause::NoCommit => usage.hint("make a first commit, then run this command again"),
            Cause::NoWorkTree => {
                usage.hint("run it in a clone; in a bare repository, use `tracer-guard install --server`")
            }
            Cause::Outside { root, .. } => usage.hint(format!("name a path below {}", root.display())),
            Cause::UnknownRevision(_) => usage.hint("check its spelling, or fetch it first"),
            Cause::InTheWay { obstacle, .. } => usage.hint(format!("move {obstacle} away")),
            Cause::BadPatch { crlf, .. } => usage.hint(format!(
                "give a unified diff against the work tree as it is now, with a/ and b/ paths from the repository's root; \
                 its line endings are {}, and must match the file's as git stores it",
                if crlf { "CRLF" } else { "LF" }
            )),
        }
    }
}
