//! The hooks that were there before ours.
//!
//! Each moves to a folder beside the hooks folder, `hooks.kept-1` and up, that has links to its old
//! neighbours. So its name, its depth and the helpers next to it are as they were, and a script that
//! looks at `$0` keeps working.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tg_base::{Context, Result, files};
use tg_gate::hooks::is_gate_hook;

use super::shim;

fn folders(hooks: &Path) -> impl Iterator<Item = PathBuf> {
    (1..).map(move |number: u32| hooks.with_extension(format!("kept-{number}")))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The kept versions of one hook, oldest first.
pub fn list(hooks: &Path, name: &str) -> Vec<PathBuf> {
    let kept = folders(hooks).take_while(|dir| dir.is_dir()).map(|dir| dir.join(name));
    kept.filter(|path| exists(path) && !is_neighbour_link(hooks, path)).collect()
}

fn is_neighbour_link(hooks: &Path, path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| fs::read_link(path).is_ok_and(|target| target == neighbour(hooks, name.as_ref())))
}

fn neighbour(hooks: &Path, name: &Path) -> PathBuf {
    Path::new("..").join(hooks.file_name().unwrap_or_default()).join(name)
}

/// Keeps the hook at `slot`, where it goes on running until ours replaces it. It replaces a kept copy
/// of itself, so that nothing runs twice.
pub fn keep(hooks: &Path, name: &str, slot: &Path) -> Result<()> {
    let script = shim::read(slot);
    let is_lefthook = |script: &[u8]| script.contains_str("call_lefthook");
    let same = |kept: &PathBuf| {
        let is_copy = matches!((fs::read(kept), fs::read(slot)), (Ok(kept), Ok(hook)) if kept == hook);
        is_copy || (is_lefthook(&shim::read(kept)) && is_lefthook(&script))
    };
    let free = || folders(hooks).map(|dir| dir.join(name)).find(|path| !exists(path) || is_neighbour_link(hooks, path));
    let Some(target) = list(hooks, name).into_iter().find(same).or_else(free) else { return Ok(()) };
    files::create_dir(target.parent().unwrap_or(hooks))?;
    files::remove(&target)?;
    match fs::hard_link(slot, &target) {
        // Not every file system has hard links.
        Err(error) if error.kind() != ErrorKind::StorageFull => fs::rename(slot, &target),
        linked => linked,
    }
    .cannot_at("move", slot)
}

/// Links the hooks folder's helpers into the folder of a kept hook. Some may have come since the install.
pub fn link_neighbours(hooks: &Path, kept: &Path) {
    for entry in fs::read_dir(hooks).into_iter().flatten().flatten() {
        let name = PathBuf::from(entry.file_name());
        let link = kept.with_file_name(&name);
        let is_helper =
            !is_gate_hook(&name.to_string_lossy()) && name.extension().is_none_or(|extension| extension != "sample");
        if is_helper && !exists(&link) && !shim::is_ours(&entry.path()) {
            // A hook that needs the link will say so itself.
            let _ = files::symlink(neighbour(hooks, &name), link);
        }
    }
}

/// Moves the newest kept hook back into a free `slot`. Returns those that stay kept.
pub fn put_back(hooks: &Path, name: &str, slot: &Path) -> Result<Vec<PathBuf>> {
    let mut kept = list(hooks, name);
    if let Some(newest) = kept.pop_if(|_| !exists(slot)) {
        fs::rename(&newest, slot).cannot_at("move", &newest)?;
    }
    Ok(kept)
}

/// Removes the kept folders that hold only our links.
pub fn tidy(hooks: &Path) -> Result<()> {
    for dir in folders(hooks).take_while(|dir| dir.is_dir()).collect::<Vec<_>>().into_iter().rev() {
        if !fs::read_dir(&dir).cannot_at("list", &dir)?.flatten().all(|entry| is_neighbour_link(hooks, &entry.path())) {
            break;
        }
        files::remove(&dir)?;
    }
    Ok(())
}
