//! File operations that survive a kill, and the few that differ by platform.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{Context, Result};

pub trait Real {
    /// With links resolved. On Windows it lacks the prefix `\\?\`, which git does not print and `sh` does not take.
    fn real(&self) -> io::Result<PathBuf>;
}

impl Real for Path {
    fn real(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// Turns "no such file" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error),
    }
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(fs::read(path)).cannot_at("read", path)
}

/// Metadata of the path itself, not of what it links to.
pub fn stat(path: &Path) -> Result<Option<Metadata>> {
    optional(fs::symlink_metadata(path)).cannot_at("inspect", path)
}

/// How long ago a file was last written. A time in the future counts as unknown.
pub fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

pub fn create_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).cannot_at("create", path)
}

/// A folder that only its owner can enter. One that is there already is closed to others.
pub fn create_private_dir(path: &Path) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).and_then(|()| platform::close_to_others(path)).cannot_at("create", path)
}

/// A temporary folder that only its owner can enter.
pub fn private_temp_dir(prefix: &str) -> Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir().cannot("create a temporary folder")
}

/// Replaces a file in one step. It keeps its permissions; a link at `path` is replaced, not followed.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_via(path.parent().unwrap_or(Path::new(".")), path, bytes, None)
}

/// As [`write`], but it takes no permissions from the file that it replaces.
pub fn write_new_executable(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path.parent().unwrap_or(Path::new(".")), path, bytes, None, Some(true))
}

/// As [`write`], with the temporary file in `staging`, where a kill leaves no litter.
pub fn write_via(staging: &Path, path: &Path, bytes: &[u8], executable: Option<bool>) -> Result<()> {
    replace(staging, path, bytes, stat(path)?.filter(Metadata::is_file).as_ref(), executable)
}

/// Writes, at `path`, a file that is to take the place of `model`, and has its permissions.
pub fn write_like(model: &Path, path: &Path, bytes: &[u8], executable: bool) -> Result<()> {
    let old = stat(model)?.filter(Metadata::is_file);
    replace(path.parent().unwrap_or(Path::new(".")), path, bytes, old.as_ref(), Some(executable))
}

fn replace(staging: &Path, path: &Path, bytes: &[u8], old: Option<&Metadata>, executable: Option<bool>) -> Result<()> {
    let parent = path.parent().unwrap_or(Path::new("."));
    create_dir(parent)?;
    let attempt = |dir: &Path| -> io::Result<()> {
        let mut file = tempfile::Builder::new().prefix(".tracer-guard-").make_in(dir, |at| File::create_new(at))?;
        let mut permissions = match old {
            Some(old) => old.permissions(),
            None => file.as_file().metadata()?.permissions(),
        };
        if let Some(executable) = executable {
            platform::set_executable(&mut permissions, executable);
        }
        file.as_file().set_permissions(permissions)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    match attempt(staging) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => attempt(parent),
        result => result,
    }
    .cannot_at("write", path)
}

/// Adds one line to a file, in a single write.
pub fn append_line(path: &Path, line: &str) -> Result<()> {
    create_dir(path.parent().unwrap_or(Path::new(".")))?;
    let append = || {
        let mut file = File::options().create(true).read(true).append(true).open(path)?;
        // A kill may have left the last line unfinished.
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        file.write_all(format!("{}{line}\n", if last == [b'\n'] { "" } else { "\n" }).as_bytes())
    };
    append().cannot_at("write", path)
}

/// Removes a file, a link or a whole folder. Links are never followed.
pub fn remove(path: &Path) -> Result<()> {
    match stat(path)? {
        None => Ok(()),
        Some(meta) if meta.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        }),
        Some(_) => fs::remove_file(path),
    }
    .cannot_at("remove", path)
}

/// Go's module cache, and tests of permissions, leave folders that cannot be emptied.
fn make_writable(dir: &Path) {
    platform::allow_owner(dir);
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}

/// Removes the folders above `path` that are empty, up to but not including `root`.
pub fn remove_empty_parents(path: &Path, root: &Path) {
    for dir in path.ancestors().skip(1).take_while(|dir| *dir != root && dir.starts_with(root)) {
        if fs::remove_dir(dir).is_err() {
            break;
        }
    }
}

/// Waits for an exclusive lock. The system releases it when the file closes or the process dies.
pub fn lock(path: &Path) -> Result<File> {
    create_dir(path.parent().unwrap_or(Path::new(".")))?;
    let file = File::options().create(true).append(true).open(path).cannot_at("open", path)?;
    file.lock().cannot_at("lock", path)?;
    Ok(file)
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && (cfg!(not(unix)) || has_executable_bit(&meta)))
}

pub use platform::{changed_at, exchange, has_executable_bit, inode, symlink};

#[cfg(unix)]
mod platform {
    use std::fs::{Metadata, Permissions};
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::Path;

    pub fn has_executable_bit(meta: &Metadata) -> bool {
        meta.mode() & 0o100 != 0
    }

    pub fn set_executable(permissions: &mut Permissions, executable: bool) {
        let mode = permissions.mode();
        permissions.set_mode(if executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 });
    }

    pub fn close_to_others(dir: &Path) -> std::io::Result<()> {
        match dir.metadata()?.mode() {
            mode if mode & 0o7777 == mode & 0o700 => Ok(()),
            mode => std::fs::set_permissions(dir, Permissions::from_mode(mode & 0o700)),
        }
    }

    /// Gives a folder back to its owner. A failure shows in the next step.
    pub fn allow_owner(dir: &Path) {
        let _ = std::fs::set_permissions(dir, Permissions::from_mode(0o755));
    }

    pub fn inode(meta: &Metadata) -> u64 {
        meta.ino()
    }

    /// Has two files trade places in one step. Not every system and file system can.
    pub fn exchange(one: &Path, other: &Path) -> std::io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
        }
        #[cfg(not(any(target_os = "linux", target_os = "macos")))]
        Err(std::io::Error::other(format!("{} cannot trade places with {}", one.display(), other.display())))
    }

    /// When the inode last changed, in nanoseconds. Unlike the mtime, a program cannot set it back.
    pub fn changed_at(meta: &Metadata) -> i128 {
        i128::from(meta.ctime()) * 1_000_000_000 + i128::from(meta.ctime_nsec())
    }
}

#[cfg(windows)]
mod platform {
    use std::fs::{Metadata, Permissions};
    use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};
    use std::path::Path;

    pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> std::io::Result<()> {
        if target.as_ref().is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
    }

    pub fn has_executable_bit(_: &Metadata) -> bool {
        false
    }

    pub fn set_executable(_: &mut Permissions, _: bool) {}

    pub fn allow_owner(_: &Path) {}

    /// A user's profile, with the cache in it, is closed to others already.
    #[allow(clippy::unnecessary_wraps)]
    pub fn close_to_others(_: &Path) -> std::io::Result<()> {
        Ok(())
    }

    pub fn exchange(_: &Path, _: &Path) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// The nearest that stable Rust offers to a file's id.
    pub fn inode(meta: &Metadata) -> u64 {
        meta.creation_time()
    }

    pub fn changed_at(meta: &Metadata) -> i128 {
        i128::from(meta.last_write_time()) * 100
    }
}
