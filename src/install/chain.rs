//! Runs the hooks that were there before ours, with the same arguments and input.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use bstr::ByteSlice;
use tg_base::{Context, env, files};
use tg_git::Repo;
use tg_policy::sha256;
use tg_run::{SH, search_path};

use super::hooks::{self, Route};
use super::{kept, redirect, shim};
use crate::error::Result;

/// Names the call whose other hooks are running. It never switches the gate off.
const RUNNING: &str = "TRACER_GUARD_CHAIN";

pub struct Call<'a> {
    pub hook: &'a str,
    pub route: Route,
    pub arguments: &'a [OsString],
    /// `None` leaves standard input to the hooks.
    pub input: Option<&'a [u8]>,
}

/// Whether a hook that we run has called us. The outer call then counts and restores.
pub fn is_nested() -> bool {
    env::var(RUNNING).is_some()
}

/// They run before the gate, so that it judges what a formatter leaves. Returns the exit code of the
/// first that fails.
pub fn run(repo: &Repo, call: &Call<'_>) -> Result<Option<u8>> {
    // A kept hook may be another tool's wrapper around a copy of our script.
    let this_call = sha256(format!("{:?}", (repo.git_dir.to_string_lossy(), call.hook, call.arguments, call.input)));
    if env::text(RUNNING).as_ref() == Some(&this_call) {
        return Ok(None);
    }
    let dir = call.route.dir(repo);
    let mut scripts = kept::list(&dir, call.hook);
    for script in &scripts {
        kept::link_neighbours(&dir, script);
    }
    if call.route != Route::Installed {
        scripts.push(redirect::their_dir(repo)?.join(call.hook));
    }
    scripts.retain(|script| files::is_executable(script));
    let start = |program: &OsStr, words: &[&OsStr]| {
        duct::cmd(program, words.iter().copied().chain(call.arguments.iter().map(OsString::as_os_str)))
    };
    // Through sh, which like git also runs a script that has no #! line.
    let through_sh =
        |script: &PathBuf| start(SH.as_ref(), &["-c".as_ref(), "exec \"$0\" \"$@\"".as_ref(), script.as_ref()]);
    let mut commands: Vec<_> = scripts.iter().map(through_sh).collect();
    if call.hook == "pre-push"
        && lfs_lacks_its_hook(repo, &scripts)
        && let Some(path) = search_path::completed(repo).or_else(|| env::var("PATH"))
        && let Some(lfs) = env::which_in(&path, "git-lfs")
    {
        commands.push(start(lfs.as_ref(), &["pre-push".as_ref()]).env("PATH", path));
    }
    for command in commands {
        let command = command.env(RUNNING, &this_call).unchecked();
        let command = call.input.map_or_else(|| command.clone(), |input| command.stdin_bytes(input));
        let status = command.run().cannot(&format!("run the existing {} hook", call.hook))?.status;
        hooks::reclaim(repo, call.route)?;
        if !status.success() {
            return Ok(Some(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)));
        }
    }
    Ok(None)
}

/// LFS adds its hook only to a free slot. If it came after us, a push would send pointers without files.
fn lfs_lacks_its_hook(repo: &Repo, scripts: &[PathBuf]) -> bool {
    repo.common_dir.join("lfs/objects").is_dir() && !scripts.iter().any(|script| shim::read(script).contains_str("lfs"))
}
