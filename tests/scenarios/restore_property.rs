//! For random staged and unstaged states, a restore changes only the protected files, and
//! `rescue apply` brings back every byte. libgit2 reads the repository, independently of the product.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use sha2::{Digest, Sha256};

use crate::support::tiny::{self, CODE, WEAKENED};
use crate::support::{Repo, shared};

const TRACKED: [&str; 4] = ["app/lib/one", "app/lib/é [x] *", "app/plain", "docs/page"];
const NEW: [&str; 3] = ["app/lib/-new", "app/new", "docs/new"];

fn is_protected(path: &str) -> bool {
    path == CODE || path.starts_with("app/lib/")
}

#[derive(Clone, Debug)]
enum Edit {
    Keep,
    Remove,
    Link,
    Write { bytes: Vec<u8>, executable: bool },
}

fn edit() -> impl Strategy<Value = Edit> {
    let bytes = prop::collection::vec(prop::sample::select(&b"ab\r\n\0\xff"[..]), 0..12);
    prop_oneof![
        3 => Just(Edit::Keep),
        1 => Just(Edit::Remove),
        1 => Just(Edit::Link),
        4 => (bytes, any::<bool>()).prop_map(|(bytes, executable)| Edit::Write { bytes, executable }),
    ]
}

fn apply(repo: &Repo, path: &str, edit: &Edit) {
    let full = repo.path(path);
    if !matches!(edit, Edit::Keep) && full.symlink_metadata().is_ok() {
        fs::remove_file(&full).unwrap();
    }
    match edit {
        Edit::Keep | Edit::Remove => {}
        Edit::Link => symlink(repo.path("README.md"), full).unwrap(),
        Edit::Write { bytes, executable } => {
            repo.write(path, bytes);
            fs::set_permissions(full, fs::Permissions::from_mode(if *executable { 0o755 } else { 0o644 })).unwrap();
        }
    }
}

/// Each path's mode and bytes.
type Files = BTreeMap<String, (u32, Vec<u8>)>;

fn index(repo: &Repo) -> Files {
    let git = git2::Repository::open(&repo.dir).unwrap();
    let read = |entry: git2::IndexEntry| {
        (String::from_utf8(entry.path).unwrap(), (entry.mode, git.find_blob(entry.id).unwrap().content().to_vec()))
    };
    git.index().unwrap().iter().map(read).collect()
}

fn work_tree(root: &Path, dir: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(dir).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git") {
        let (path, meta) = (entry.path(), entry.metadata().unwrap());
        let name = path.strip_prefix(root).unwrap().to_str().unwrap().to_owned();
        if meta.is_dir() {
            files.extend(work_tree(root, &path));
        } else if meta.is_symlink() {
            files.insert(name, (0o120_000, fs::read_link(path).unwrap().into_os_string().into_encoded_bytes()));
        } else {
            let mode = if meta.permissions().mode() & 0o100 == 0 { 0o100_644 } else { 0o100_755 };
            files.insert(name, (mode, fs::read(path).unwrap()));
        }
    }
    files
}

/// The staged paths that the note covers, as libgit2 finds them.
fn changed_under_app(repo: &Repo) -> BTreeSet<String> {
    let git = git2::Repository::open(&repo.dir).unwrap();
    let head = git.head().unwrap().peel_to_tree().unwrap();
    let diff = git.diff_tree_to_index(Some(&head), None, None).unwrap();
    let paths = diff.deltas().map(|delta| delta.new_file().path().unwrap().to_str().unwrap().to_owned());
    paths.filter(|path| path.starts_with("app/")).collect()
}

fn project() -> Repo {
    shared(|| {
        let repo = Repo::new();
        for path in TRACKED.iter().chain(&["app/lib/anchor"]) {
            repo.write(path, path);
        }
        tiny::fix(&repo);
        repo.write("SECURITY_NOTES.md", "```toml\n[settings]\nretries = 0\n```\n");
        let protect = tiny::PROTECT.replace("--files", "--watch 'app/**' --files 'app/lib/**'");
        repo.sh(&format!("tracer-guard install && {protect}"));
        repo.commit().ok();
        repo
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 16, max_shrink_iters: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn a_restore_is_narrow_and_can_be_undone(
        edits in prop::collection::vec((edit(), edit()), TRACKED.len() + NEW.len()),
        how in prop::sample::select(&["", "--no-verify", "--all", CODE][..]),
    ) {
        let repo = project();
        let look = || [index(&repo), work_tree(&repo.dir, &repo.dir)];
        let base = index(&repo);
        let planned = || TRACKED.iter().chain(&NEW).zip(&edits);
        repo.write(CODE, WEAKENED);
        planned().for_each(|(path, (staged, _))| apply(&repo, path, staged));
        repo.sh("git add -A");
        planned().for_each(|(path, (_, unstaged))| apply(&repo, path, unstaged));
        let before = look();

        let report = repo.run("tracer-guard check --staged --format json").exits(1).json();
        let named: BTreeSet<String> = serde_json::from_value(report["invariants"][0]["files"].clone()).unwrap();
        prop_assert_eq!(named, changed_under_app(&repo));

        repo.run(&format!("git commit -m x {how}")).fails().says("Restored");
        // A file that git was never told of is no part of the refused change.
        let goes_back = |path: &String| is_protected(path) && (base.contains_key(path) || before[0].contains_key(path));
        let expected = before.clone().map(|mut files| {
            files.retain(|path, _| !goes_back(path));
            files.extend(base.clone().into_iter().filter(|(path, _)| goes_back(path)));
            files
        });
        prop_assert_eq!(look(), expected);

        repo.sh("tracer-guard rescue apply 1");
        prop_assert_eq!(look(), before);
    }
}

#[test]
fn the_pins_are_the_hashes_of_the_stored_files() {
    let repo = project();
    let stored = index(&repo);
    let lock: toml::Table = repo.read("SECURITY_NOTES.lock").parse().unwrap();
    for (table, path, file) in
        [("tests", tiny::TEST, tiny::TEST), ("canaries", CODE, ".tracer-guard/canaries/auth/app/auth.sh.broken")]
    {
        let (mode, bytes) = &stored[file];
        let hex = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
        assert_eq!(lock["invariants"]["auth"][table][path].as_str(), Some(format!("{mode:o} {hex}").as_str()));
    }
}
