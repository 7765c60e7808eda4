//! What a command gets in place of the user's home folder, and how it still finds their toolchains.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use tg_base::files::Real;
use tg_base::{Context, Result, env, files};

/// What lies under the real home folder and need only be read, by variable and default place.
const TOOLCHAINS: &[(&str, &str)] = &[
    ("ASDF_DATA_DIR", ".asdf"),
    ("CARGO_HOME", ".cargo"),
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("GOENV", ".config/go/env"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("MAVEN_USER_HOME", ".m2"),
    ("MISE_CONFIG_DIR", ".config/mise"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright"),
    ("PYENV_ROOT", ".pyenv"),
    ("PYTHONUSERBASE", ".local"),
    ("RBENV_ROOT", ".rbenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("VOLTA_HOME", ".volta"),
];
/// Where toolchains keep what they download or build. On a fresh machine, these folders have yet to be made.
const DOWNLOADS: &[(&str, &str)] = &[
    ("CARGO_HOME", ".cargo"),
    ("COREPACK_HOME", ".cache/node/corepack"),
    ("GOCACHE", ".cache/go-build"),
    ("GOPATH", "go"),
    ("MAVEN_USER_HOME", ".m2"),
    ("RUSTUP_HOME", ".rustup"),
    ("UV_CACHE_DIR", ".cache/uv"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("npm_config_cache", ".npm"),
];
/// The home folder, and those in it in which any program may make a folder of its own.
const SHARED_FOLDERS: [&str; 6] = ["", ".cache", ".config", ".local", ".local/share", ".local/state"];
/// These name places to write in. Without them, each tool uses the snapshot or the scratch home.
const OUTPUT_FOLDERS: &[&str] = &[
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "GOTMPDIR",
    "PYTHONPYCACHEPREFIX",
    "TEMP",
    "TMP",
    "UV_CACHE_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
    "npm_config_cache",
];
/// Settings in the home folder that tests lean on: who commits, and which version of a language runs.
const SETTINGS: [&str; 2] = [".gitconfig", ".tool-versions"];

fn in_home(path: &str) -> Option<PathBuf> {
    Some(Path::new(&env::var("HOME")?).join(path)).filter(|path| path.exists())
}

/// The variables that lead a command with another HOME to the user's toolchains.
pub fn toolchains() -> impl Iterator<Item = (&'static str, String)> {
    TOOLCHAINS.iter().filter_map(|(name, default)| {
        Some((*name, env::text(name).or_else(|| Some(in_home(default)?.to_string_lossy().into_owned()))?))
    })
}

/// A private folder for one command. It is removed with all that the command left in it.
pub struct Scratch {
    dir: PathBuf,
    _created: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let created = files::private_temp_dir("tg-")?;
        Ok(Self { dir: created.path().real().cannot_at("resolve", created.path())?, _created: created })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn home(&self) -> PathBuf {
        self.dir.join("home")
    }

    /// Gives the command an empty TMPDIR, and a HOME of links to what the real one holds. So it finds all that the user
    /// has set up, while what it adds there goes with the scratch folder.
    pub fn lend_home(&self, command: &mut Command) -> Result<()> {
        self.give_tmp(command)?;
        let Some(real) = env::var("HOME").map(PathBuf::from).filter(|_| cfg!(unix)) else { return Ok(()) };
        for folder in SHARED_FOLDERS {
            files::create_dir(&self.home().join(folder))?;
        }
        for folder in SHARED_FOLDERS {
            for entry in real.join(folder).read_dir().into_iter().flatten().flatten() {
                // This fails where one of those folders has the name already.
                let _ = files::symlink(entry.path(), self.home().join(folder).join(entry.file_name()));
            }
        }
        let downloads = DOWNLOADS.iter().filter(|(name, _)| env::var(name).is_none());
        command.envs(downloads.map(|(name, default)| (name, real.join(default)))).envs(toolchains());
        command.env("HOME", self.home());
        Ok(())
    }

    /// Gives the command an empty TMPDIR.
    fn give_tmp(&self, command: &mut Command) -> Result<PathBuf> {
        let tmp = self.dir.join("tmp");
        files::create_dir(&tmp)?;
        // Java does not read TMPDIR.
        let options = env::text("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let options = format!("{options} -Djava.io.tmpdir=\"{}\"", tmp.display());
        command.env("TMPDIR", &tmp).env("JAVA_TOOL_OPTIONS", options.trim_start());
        Ok(tmp)
    }

    /// Gives the command an empty HOME and TMPDIR. Its toolchains keep what they build in `cache`, which lasts, and
    /// which no run with the user's rights ever reads.
    pub fn give_home(&self, command: &mut Command, cache: &Path) -> Result<()> {
        let (home, tmp) = (self.home(), self.give_tmp(command)?);
        files::create_dir(&home)?;
        for (name, original) in SETTINGS.iter().filter_map(|name| Some((name, in_home(name)?))) {
            let _ = std::fs::copy(original, home.join(name));
        }
        for name in OUTPUT_FOLDERS {
            command.env_remove(name);
        }
        command
            .envs(toolchains())
            .env("HOME", home)
            .env("XDG_CACHE_HOME", cache)
            .env("GOCACHE", cache.join("go-build"));
        // Nothing can be downloaded, and a compiler's cache server would write for the command.
        command.env("CARGO_NET_OFFLINE", "true").env("RUSTC_WRAPPER", "");
        share_jest_cache(&tmp, cache);
        lend_gradle_home(command, &cache.join("gradle"));
        Ok(())
    }
}

impl Drop for Scratch {
    /// A test of permissions may leave folders that `TempDir` cannot empty.
    fn drop(&mut self) {
        let _ = files::remove(&self.dir);
    }
}

/// jest keeps what it has compiled in TMPDIR, in a folder named for the user's id in base 36.
fn share_jest_cache(tmp: &Path, cache: &Path) {
    #[cfg(unix)]
    {
        let rests =
            std::iter::successors(Some(rustix::process::getuid().as_raw()), |id| Some(id / 36).filter(|it| *it > 0));
        let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
        let _ = files::symlink(cache, tmp.join(format!("jest_{}", digits.iter().rev().collect::<String>())));
    }
    #[cfg(not(unix))]
    let _ = (tmp, cache);
}

/// Gradle must write in its home. It gets one of its own, which reads the user's settings, downloads and distributions.
fn lend_gradle_home(command: &mut Command, own: &Path) {
    command.env("GRADLE_USER_HOME", own);
    let Some(real) = env::var("GRADLE_USER_HOME").map(PathBuf::from).or_else(|| in_home(".gradle")) else { return };
    command.env("GRADLE_RO_DEP_CACHE", real.join("caches"));
    let children = |dir: PathBuf| dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let distributions = children(real.join("wrapper/dists")).flat_map(children).flat_map(children);
    let settings = ["gradle.properties", "init.d", "init.gradle", "init.gradle.kts"].map(|name| real.join(name));
    for original in
        distributions.chain(settings).filter(|path| path.exists() && path.extension() != Some("lck".as_ref()))
    {
        let Ok(link) = original.strip_prefix(&real).map(|inside| own.join(inside)) else { continue };
        let _ = files::create_dir(link.parent().unwrap_or(own)).map(|()| files::symlink(&original, &link));
    }
}
