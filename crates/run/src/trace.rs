//! What a run loaded, read and entered. Scripts inside Python and Node report it.

mod command;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tg_base::files::Real;
use tg_base::{Result, files};
use tg_policy::RepoPath;

use crate::copies::Copies;
use crate::mirror::CACHES;
use crate::process::{Ending, Shell};
use crate::scripts;
use crate::snapshot::Snapshot;

const MAX_LOG_BYTES: u64 = 32 << 20;
const CHECK_TIMEOUT: Duration = Duration::from_secs(20);
/// Sources, and what the code reads by itself. A file of any other kind may be opened by a library in C.
const SEEN_KINDS: &[&str] = &[
    "cjs", "css", "csv", "cts", "ejs", "hbs", "htm", "html", "ini", "j2", "jinja", "js", "json", "jsx", "md", "mjs",
    "mts", "po", "pug", "py", "pyi", "rst", "scss", "toml", "ts", "tsx", "txt", "vue", "yaml", "yml",
];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Use {
    /// Any byte of it may matter.
    Read,
    /// It was loaded as code, and the functions that start on these lines ran.
    Entered(BTreeSet<usize>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// Those of the tree.
    pub files: BTreeMap<RepoPath, Use>,
    /// Whether every program of the run reported. If not, it may have used any file.
    pub is_whole: bool,
    /// Those of files that were opened in some folder.
    names: BTreeSet<String>,
    /// The program that ran each language.
    interpreters: BTreeMap<String, PathBuf>,
}

/// Has Python and Node report to `log`. The scripts go into the new folder `dir`.
pub(crate) fn ask(command: &mut Command, dir: &Path, log: &Path) -> Result<()> {
    files::remove(log)?;
    scripts::put_on_python_path(command, dir);
    files::write(&dir.join("sitecustomize.py"), include_bytes!("../scripts/sitecustomize.py"))?;
    files::write(&dir.join("trace.cjs"), include_bytes!("../scripts/trace.cjs"))?;
    let script = dir.join("trace.cjs").to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    scripts::add_options(command, "NODE_OPTIONS", &format!("--require \"{script}\""));
    command.env("TRACER_GUARD_TRACE", log);
    Ok(())
}

/// Where a file that a run has used belongs.
pub(crate) enum Place {
    Tree(RepoPath),
    /// A copy in the snapshot is named by its original.
    Outside(PathBuf),
    /// The run made it.
    Nowhere,
}

/// Runners keep their caches in the temporary folder. Packages may be installed there too.
fn is_temporary(path: &Path) -> bool {
    let is_for_packages =
        |name: &std::ffi::OsStr| name == "node_modules" || name.as_encoded_bytes().ends_with(b"-packages");
    let is_code = path.extension().is_some_and(|kind| ["cjs", "js", "mjs", "py"].iter().any(|code| kind == *code));
    let is_inside = |dir: PathBuf| path.starts_with(&dir) || dir.real().is_ok_and(|real| path.starts_with(real));
    !is_code && !path.iter().any(is_for_packages) && is_inside(std::env::temp_dir())
}

impl Place {
    pub(crate) fn of(
        path: &Path,
        snapshot: &Snapshot,
        copies: &Copies,
        tree_lacks: impl Fn(&RepoPath) -> bool,
    ) -> Self {
        if let Some((inside, original)) = copies.iter().find_map(|(copy, it)| Some((path.strip_prefix(copy).ok()?, it)))
        {
            let is_derived = inside.iter().any(|name| CACHES.iter().any(|cache| name == *cache));
            return if is_derived { Self::Nowhere } else { Self::Outside(original.iter().chain(inside).collect()) };
        }
        let is_passing =
            ["/dev", "/proc", "/sys"].iter().any(|dir| path.starts_with(dir)) || path.starts_with(snapshot.dir());
        match path.strip_prefix(snapshot.tree_dir()) {
            Ok(inside) => {
                let inside = inside.iter().fold(RepoPath::default(), |path, name| path.join(name.as_encoded_bytes()));
                if tree_lacks(&inside) { Self::Nowhere } else { Self::Tree(inside) }
            }
            Err(_) if is_passing || is_temporary(path) || !path.exists() => Self::Nowhere,
            Err(_) => Self::Outside(path.to_owned()),
        }
    }
}

impl Trace {
    /// `place` gets each path both as it was opened and with its links resolved. Also returns what was used outside the tree.
    pub(crate) fn read(log: &Path, command: &str, place: impl Fn(&Path) -> Place) -> (Self, BTreeSet<PathBuf>) {
        let mut bytes = Vec::new();
        let size = std::fs::File::open(log).and_then(|file| file.take(MAX_LOG_BYTES).read_to_end(&mut bytes));
        let is_readable = size.is_ok_and(|size| (size as u64) < MAX_LOG_BYTES) && str::from_utf8(&bytes).is_ok();
        let mut trace = Self { is_whole: is_readable && command::starts_only_reporters(command), ..Self::default() };
        let (text, mut used) = (String::from_utf8_lossy(&bytes), BTreeMap::<&str, Use>::new());
        // A process reports its files as it goes, or between `began` and `ended`; its calls likewise, by `counting`.
        let (mut running, mut counting, mut is_rough) = (0, 0, false);
        for line in text.lines() {
            let (word, path) = line.split_once('\t').unwrap_or((line, ""));
            let entered = word.strip_prefix("enter ").and_then(|line| line.parse::<usize>().ok());
            match word {
                "began" => running += 1,
                "ended" => running -= 1,
                "counting" => counting += 1,
                "counted" => counting -= 1,
                "rough" => is_rough = true,
                "python" | "node" => drop(trace.interpreters.insert(word.into(), path.into())),
                "name" => drop(trace.names.insert(path.into())),
                "read" => drop(used.insert(path, Use::Read)),
                _ if word == "load" || entered.is_some() => {
                    if let Use::Entered(lines) = used.entry(path).or_insert(Use::Entered(BTreeSet::new())) {
                        lines.extend(entered);
                    }
                }
                _ => trace.is_whole = false,
            }
        }
        trace.is_whole &= running == 0 && trace.is_heard();
        let mut outside: BTreeSet<PathBuf> = trace.interpreters.values().cloned().collect();
        let mut folders = HashMap::new();
        for (path, how) in used {
            // A script may be started by a path through a link, which is not where its calls are looked for.
            let (path, real) = (Path::new(path), resolved(Path::new(path), &mut folders));
            let is_known = !is_rough && counting == 0 && real.is_none() && how != Use::Entered(BTreeSet::new());
            for found in std::iter::once(path).chain(real.as_deref()).map(&place) {
                match found {
                    Place::Tree(path) => trace.add(path, if is_known { &how } else { &Use::Read }),
                    Place::Outside(path) => drop(outside.insert(path)),
                    Place::Nowhere => {}
                }
            }
        }
        (trace, outside)
    }

    fn add(&mut self, path: RepoPath, how: &Use) {
        match (self.files.entry(path).or_insert_with(|| how.clone()), how) {
            (Use::Entered(known), Use::Entered(more)) => known.extend(more),
            (known, _) => *known = Use::Read,
        }
    }

    pub(crate) fn join(&mut self, other: &Self) {
        for (path, how) in &other.files {
            self.add(path.clone(), how);
        }
        self.names.extend(other.names.iter().cloned());
        self.is_whole &= other.is_whole;
    }

    /// Whether any program has reported.
    pub fn is_heard(&self) -> bool {
        !self.interpreters.is_empty()
    }

    /// `None` if the run is known not to have used this file of the tree.
    pub fn use_of(&self, path: &RepoPath) -> Option<&Use> {
        let kind = path.extension().unwrap_or_default().to_lowercase();
        // Node imports JSON by ways of its own, and version managers read dot files before an interpreter starts.
        let is_unseen = !SEEN_KINDS.contains(&kind.as_str())
            || self.names.iter().any(|name| path.name() == name.as_bytes())
            || (kind == "json" && self.interpreters.contains_key("node"))
            || path.name().starts_with(b".");
        if self.is_whole && !is_unseen { self.files.get(path) } else { Some(&Use::Read) }
    }

    /// Whether the interpreter that loaded `path` takes this text in its place. Nothing of it runs.
    pub fn compiles(&self, path: &RepoPath, text: &[u8]) -> bool {
        let (language, script) = match path.extension() {
            Some("py") => ("python", r#""$0" -IS -c 'import sys; compile(sys.stdin.buffer.read(), "", "exec")' <f"#),
            _ => ("node", r#""$0" --check <f || "$0" --input-type=module --check <f"#),
        };
        let check = || {
            let dir = tempfile::tempdir().ok()?;
            files::write(&dir.path().join("f"), text).ok()?;
            let mut shell = Shell::new(script, dir.path(), CHECK_TIMEOUT);
            shell.command.arg(self.interpreters.get(language)?);
            shell.run().ok()
        };
        check().is_some_and(|finished| finished.ending == Ending::Exit(0))
    }
}

/// `None` if no link is on the way. A thousand files have few folders, and each is looked at once.
fn resolved<'p>(path: &'p Path, known: &mut HashMap<&'p Path, Option<PathBuf>>) -> Option<PathBuf> {
    if let Some(real) = known.get(path) {
        return real.clone();
    }
    let (folder, name) = path.parent().zip(path.file_name())?;
    let real = if path.is_symlink() { path.real().ok() } else { resolved(folder, known).map(|it| it.join(name)) };
    known.entry(path).or_insert(real).clone()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(log: &str) -> Trace {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("log"), log).unwrap();
        let place = |path: &Path| Place::Tree(path.file_name().unwrap().as_encoded_bytes().into());
        Trace::read(&dir.path().join("log"), "pytest", place).0
    }

    #[test]
    fn a_file_is_unused_only_if_every_program_has_reported() {
        let whole = "node\t/node\nbegan\nenter 3\t/a.js\nload\t/a.js\nenter 1\t/b.js\nread\t/b.js\nended\n";
        let uses = |log: &str| ["a.js", "b.js", "c.js", "c.PEM"].map(|path| read(log).use_of(&path.into()).cloned());
        let any = || Some(Use::Read);
        assert_eq!(uses(whole), [Some(Use::Entered([3].into())), any(), None, any()]);
        for sign in ["rough", "counting"] {
            assert_eq!(uses(&format!("{whole}{sign}\n")), [any(), any(), None, any()]);
        }
        for partial in [String::new(), format!("{whole}began\n"), format!("{whole}unseen\n"), format!("{whole}x.js\n")]
        {
            assert_eq!(uses(&partial), [any(), any(), any(), any()], "{partial}");
        }
    }
}
