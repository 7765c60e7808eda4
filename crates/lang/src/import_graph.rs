//! Follows imports through a tree, for tests whose runs tell nothing of what they load.
//!
//! It parses nothing. Every word that could name a file is taken to, since a file too many costs only a run.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;
use tg_git::{Entry, EntryChange, Files, Mode, Oid, Repo};
use tg_policy::RepoPath;
use tg_policy::harness::is_code;

use crate::{Language, is_for_people_or_tools, is_test_file};

type Result<T> = std::result::Result<T, tg_git::Error>;

/// Tests that lead to more files than this are taken to use them all.
const MAX_FILES: usize = 5000;
/// A change that would take a search for more names than this is taken to reach every test.
const MAX_SIGNS: usize = 500;

pub struct ImportGraph<'a> {
    repo: &'a Repo,
    tree: Oid,
    /// The files that each file names, once it has been read.
    named: Mutex<HashMap<RepoPath, Arc<Files>>>,
}

/// No run of such a test is ever traced, so only its imports tell what it uses.
pub fn is_compiled(test: &RepoPath) -> bool {
    matches!(test.extension(), Some("go" | "java" | "kt" | "rs"))
}

/// Whether all the files of this kind in a folder are compiled as one, and name each other's parts without an import.
fn is_in_a_package(path: &RepoPath) -> bool {
    matches!(path.extension(), Some("go" | "kt"))
}

impl<'a> ImportGraph<'a> {
    pub fn new(repo: &'a Repo, tree: Oid) -> Self {
        Self { repo, tree, named: Mutex::default() }
    }

    /// Whether one of these files has the name of a changed one in it. For data and for a new file, that of its folder
    /// will do, as the folder may be listed.
    pub fn name_any<'p>(&self, files: impl Iterator<Item = &'p RepoPath>, changes: &[&EntryChange]) -> Result<bool> {
        let mut signs = BTreeSet::new();
        for EntryChange { path, old, .. } in changes {
            signs.insert(path.name().to_vec());
            let (folder, is_apart) = (path.parent(), is_test_file(path) || is_for_people_or_tools(path));
            if (old.is_none() || !is_code(path)) && !is_apart && !folder.is_root() {
                signs.extend(b"/'\"`".map(|end| [folder.name(), &[end]].concat()));
            }
        }
        if signs.len() > MAX_SIGNS {
            return Ok(true);
        }
        for path in files.filter(|_| !signs.is_empty()) {
            let text =
                self.repo.file(self.tree, path)?.map(|entry| self.source(path, entry)).transpose()?.unwrap_or_default();
            if signs.iter().any(|sign| text.contains_str(sign)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether these files, or those that they import in turn, are built with a changed one, or name it.
    pub fn lead_to_any(&self, files: &Files, changes: &[&EntryChange]) -> Result<bool> {
        if changes.is_empty() {
            return Ok(false);
        }
        let Some(closure) = self.closure(files)? else { return Ok(true) };
        for EntryChange { path, old, .. } in changes {
            let is_beside = |used: &RepoPath| used.parent() == path.parent() && used.extension() == path.extension();
            let joins = old.is_none() && !is_test_file(path) && closure.iter().any(is_beside);
            if joins || closure.contains(path) {
                return Ok(true);
            }
        }
        self.name_any(closure.iter(), changes)
    }

    /// `None` if there are too many.
    pub fn closure(&self, start: &Files) -> Result<Option<BTreeSet<RepoPath>>> {
        let (mut found, mut unread) = (start.keys().cloned().collect::<BTreeSet<_>>(), Vec::from_iter(start.clone()));
        while let Some((path, entry)) = unread.pop() {
            let named = self.named_by(&path, entry)?;
            let new = named.iter().filter(|(path, _)| found.insert((*path).clone()));
            unread.extend(new.map(|(path, entry)| (path.clone(), *entry)));
            if found.len() > MAX_FILES {
                return Ok(None);
            }
        }
        Ok(Some(found))
    }

    /// Empty for what can import nothing.
    fn source(&self, path: &RepoPath, entry: Entry) -> Result<Vec<u8>> {
        let is_text =
            is_code(path) || path.name() == b"Cargo.toml" || matches!(path.extension(), Some("h" | "hpp" | "bash"));
        let is_read = matches!(entry.mode, Mode::Executable | Mode::Symlink) || (entry.mode == Mode::File && is_text);
        Ok(if is_read { self.repo.blob(entry.id)? } else { Vec::new() })
    }

    fn named_by(&self, path: &RepoPath, entry: Entry) -> Result<Arc<Files>> {
        if let Some(known) = self.named.lock().unwrap_or_else(PoisonError::into_inner).get(path) {
            return Ok(Arc::clone(known));
        }
        let (text, mut found) = (self.source(path, entry)?, Files::new());
        let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./".contains(byte) || !byte.is_ascii();
        let mut words = BTreeSet::new();
        for line in text.lines() {
            let is_import = ["import", "from"].iter().any(|start| line.trim_start().starts_with_str(start));
            let parts = line.split(|byte| !is_part(byte)).filter_map(|word| word.to_str().ok());
            words.extend(parts.filter(|word| !word.is_empty()).map(|word| (word, is_import)));
        }
        for patterns in text.lines().filter_map(|line| line.trim_start().strip_prefix(b"//go:embed ")) {
            for pattern in patterns.to_str_lossy().split_whitespace() {
                let pattern = pattern.trim_matches(['"', '`']).trim_start_matches("all:");
                let folders: Vec<&str> =
                    pattern.split('/').take_while(|name| !name.contains(['*', '?', '['])).collect();
                found.extend(self.repo.files_under(self.tree, &path.parent().resolve(&folders.join("/")))?);
            }
        }
        self.add_neighbours(path, &words, &mut found)?;
        for (word, is_import) in &words {
            for place in places(path, word, *is_import, &words) {
                self.add(path, &place, word.contains('/') || *is_import, &mut found)?;
            }
        }
        let found = Arc::new(found);
        self.named.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone(), Arc::clone(&found));
        Ok(found)
    }

    /// What a file can use without a path: its package, the files beside it whose names it has, its resources on the
    /// JVM, and in Rust its crate.
    fn add_neighbours(&self, path: &RepoPath, words: &BTreeSet<(&str, bool)>, found: &mut Files) -> Result<()> {
        let names: BTreeSet<&str> = words.iter().flat_map(|(word, _)| word.split('.')).collect();
        for dir in source_twins(&path.parent()) {
            for (file, entry) in self.files_in(&dir)? {
                let stem = file.name().split_str(".").next().unwrap_or_default().to_str_lossy();
                let is_named = names.contains(&*stem) || (is_in_a_package(path) && !file.name().ends_with(b"_test.go"));
                found.extend((is_named && file.extension() == path.extension()).then(|| (file.clone(), entry)));
            }
        }
        if matches!(path.extension(), Some("java" | "kt")) {
            let sources = path.ancestors().filter(|dir| dir.name() == b"src");
            for dir in sources.flat_map(|dir| [dir.join(b"main/resources"), dir.join(b"test/resources")]) {
                found.extend(self.repo.files_under(self.tree, &dir)?);
            }
        }
        if path.extension() == Some("rs") || path.name() == b"Cargo.toml" {
            for dir in std::iter::once(RepoPath::default()).chain(path.ancestors()) {
                self.add(path, &dir.join(b"Cargo.toml"), false, found)?;
            }
        }
        if path.name() == b"Cargo.toml" {
            found.extend(self.repo.files_under(self.tree, &path.parent().join(b"src"))?);
        }
        Ok(())
    }

    fn files_in(&self, dir: &RepoPath) -> Result<Files> {
        let Some(folder) = self.repo.entry(self.tree, dir)?.filter(Entry::is_folder) else { return Ok(Files::new()) };
        let entries = self.repo.folder(folder.id)?;
        Ok(entries
            .iter()
            .filter(|(_, entry)| !entry.is_folder())
            .map(|(name, entry)| (dir.join(name), *entry))
            .collect())
    }

    /// Adds the file at `place`. If `importer` may name a module there, also the files that are that module.
    fn add(&self, importer: &RepoPath, place: &RepoPath, is_module: bool, found: &mut Files) -> Result<()> {
        let mut files = vec![place.clone()];
        if is_module && !place.is_root() {
            let (own, text) = (importer.extension().unwrap_or_default(), place.lossy());
            let is_script = Language::of(importer).map(Language::family) == Some(Language::JavaScript);
            let stem = text.strip_suffix(".js").filter(|_| is_script).unwrap_or(&text);
            for kind in if is_script { Language::JavaScript.family_extensions().collect() } else { vec![own] } {
                files.extend(["", "/index", "/__init__"].map(|name| format!("{stem}{name}.{kind}").as_str().into()));
            }
            files.extend((own == "toml").then(|| place.join(b"Cargo.toml")));
            if is_in_a_package(importer) || own == "java" {
                let package = self.files_in(place)?.into_iter();
                found.extend(package.filter(|(file, _)| is_code(file) && !file.name().ends_with(b"_test.go")));
            }
        }
        if place.extension() == Some("h") {
            files.extend(
                ["c", "cc", "cpp"].map(|kind| (place.lossy().trim_end_matches('h').to_owned() + kind).as_str().into()),
            );
        }
        for file in files {
            found.extend(self.repo.file(self.tree, &file)?.map(|entry| (file, entry)));
        }
        Ok(())
    }
}

/// A folder, and the one with the code that it tests: on the JVM, `src/test` and `src/main` share their packages.
fn source_twins(dir: &RepoPath) -> BTreeSet<RepoPath> {
    [dir.clone(), dir.lossy().replacen("src/test/", "src/main/", 1).as_str().into()].into()
}

/// Where in the tree a word of the file at `path` could lead. `words` are all of that file's.
fn places(path: &RepoPath, word: &str, is_import: bool, words: &BTreeSet<(&str, bool)>) -> BTreeSet<RepoPath> {
    let starts = || std::iter::once(RepoPath::default()).chain(path.ancestors());
    let is_dotted = is_import && !word.contains('/') && matches!(path.extension(), Some("java" | "kt" | "py"));
    if is_dotted {
        let (way, roots) = (word.replace('.', "/"), starts().flat_map(|dir| [dir.join(b"src"), dir]));
        let modules: Vec<RepoPath> = roots.flat_map(|dir| source_twins(&dir)).map(|root| root.resolve(&way)).collect();
        // What is imported may be a member of a class, or a module of a package.
        let is_python = path.extension() == Some("py");
        let names = words.iter().filter(|(name, is_import)| is_python && *is_import && !name.contains('.'));
        let inner = names.flat_map(|(name, _)| modules.iter().map(|module| module.join(name.as_bytes())));
        let outer = modules
            .iter()
            .filter(|_| !is_python && word.split('.').nth_back(1).is_some_and(|it| it.starts_with(char::is_uppercase)));
        return inner.chain(outer.map(RepoPath::parent)).chain(modules.iter().cloned()).collect();
    }
    if word.starts_with("..") {
        return starts().map(|dir| dir.resolve(word)).collect();
    }
    if !word.contains(['/', '.']) && path.name() != b"Cargo.toml" {
        return BTreeSet::new();
    }
    // The start of a path may be a variable, an alias, or the name of a Go module.
    let tails = std::iter::once(word).chain(word.match_indices('/').map(|(at, _)| &word[at + 1..]));
    tails.flat_map(|tail| starts().map(move |dir| dir.resolve(tail))).collect()
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository};

    use super::*;

    #[test]
    fn imports_are_followed_in_each_language_and_lead_nowhere_else() {
        in_a_repository(|| {
            let files = [
                ("go/auth/a_test.go", ""),
                ("go/auth/a.go", "import (\n\t\"example.org/shop/text\"\n)"),
                ("go/text/t.go", "//go:embed lists"),
                ("go/text/lists/deny", ""),
                ("j/src/main/resources/a.properties", ""),
                ("go/text/t_test.go", ""),
                ("go/far/f.go", ""),
                ("j/src/test/java/shop/ATest.java", "Auth.allow()"),
                ("j/src/main/java/shop/Auth.java", "import static shop.text.Plain.of;"),
                ("j/src/main/java/shop/Far.java", ""),
                ("j/src/main/java/shop/text/Plain.java", ""),
                ("js/a.test.ts", "import a from './lib/a.js'"),
                ("js/lib/a.ts", "import b from '../text'"),
                ("js/text/index.ts", ""),
                ("js/far.ts", ""),
                ("py/test_a.py", "from app import auth"),
                ("py/app/auth.py", "import lib.text"),
                ("py/app/far.py", ""),
                ("py/lib/text.py", ""),
                ("rs/a/Cargo.toml", "text = { path = \"../text\" }"),
                ("rs/a/tests/t.rs", ""),
                ("rs/text/Cargo.toml", ""),
                ("rs/text/src/lib.rs", ""),
                ("rs/far/Cargo.toml", ""),
                ("sh/t.sh", ". \"$ROOT/sh/lib/a.sh\"; cat sh/deny.txt"),
                ("sh/lib/a.sh", ""),
                ("sh/deny.txt", "sh/far.sh"),
                ("sh/far.sh", ""),
            ];
            let (commit, repo) = (commit(&files), Repo::discover().unwrap());
            let tree = repo.named_tree(&commit).unwrap();
            for (start, used) in [
                ("go/auth/a_test.go", "go/auth/a.go go/text/lists/deny go/text/t.go"),
                (
                    "j/src/test/java/shop/ATest.java",
                    "j/src/main/java/shop/Auth.java j/src/main/java/shop/text/Plain.java j/src/main/resources/a.properties",
                ),
                ("js/a.test.ts", "js/lib/a.ts js/text/index.ts"),
                ("py/test_a.py", "py/app/auth.py py/lib/text.py"),
                ("rs/a/tests/t.rs", "rs/a/Cargo.toml rs/text/Cargo.toml rs/text/src/lib.rs"),
                ("sh/t.sh", "sh/deny.txt sh/lib/a.sh"),
            ] {
                let found = ImportGraph::new(&repo, tree)
                    .closure(&repo.files_under(tree, &start.into()).unwrap())
                    .unwrap()
                    .unwrap();
                let found: Vec<String> = found.iter().filter(|path| !path.is(start)).map(RepoPath::lossy).collect();
                assert_eq!(found.join(" "), used);
            }
        });
    }
}
