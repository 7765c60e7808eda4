//! What a fix changed, and where that code and its tests are today.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};
use tg_gate::Result;
use tg_git::{Entry, Mode, Oid, Repo};
use tg_policy::{Note, RepoPath, harness, is_policy_file};
use tg_syntax::{Definition, Language, MAX_SOURCE_BYTES, is_test_file, split_name};

use crate::code::{Code, Line};

/// Files of these kinds, or in these folders, or with a name that starts so, are for people to read.
const PROSE: &[&str] = &["adoc", "markdown", "md", "rdoc", "rst", "txt"];
const PROSE_FOLDERS: &[&str] = &[".github", "changelog.d", "changes", "doc", "docs", "news"];
const PROSE_NAMES: &[&str] = &["authors", "change", "history", "news"];
/// A shorter line says too little about where it came from.
const TELLING_BYTES: usize = 24;
const MAX_OTHER_HOMES: usize = 3;
const MAX_FILES: usize = 60;

/// The trees before and after one commit of a fix.
#[derive(Clone, Copy)]
pub struct Step {
    pub before: Oid,
    pub after: Oid,
}

/// What one step did to one file of code.
pub struct Change {
    pub before: Code,
    pub after: Code,
    /// The lines of each, less the definitions that only it has.
    pub lines: [Vec<Line>; 2],
    /// The ranges of those lines that differ.
    pub hunks: Vec<[Range<usize>; 2]>,
    /// Today's version of the file.
    pub home: Option<RepoPath>,
    /// Other files to which some of the changed code has gone.
    pub other_homes: Vec<RepoPath>,
}

/// The code that a fix changed, oldest step first, and today's version of each of its homes.
#[derive(Default)]
pub struct Fix {
    pub changes: Vec<Change>,
    pub today: BTreeMap<RepoPath, Code>,
}

impl Step {
    /// Oldest first. A merge is all that it brought to its first parent.
    pub fn of_commits(repo: &Repo, commits: &[Oid]) -> Result<Vec<Self>> {
        let step =
            |commit| Ok(Self { before: repo.tree_of(repo.first_parent(commit)?)?, after: repo.tree_of(Some(commit))? });
        repo.oldest_first(commits)?.into_iter().map(step).collect()
    }
}

pub fn is_prose(path: &RepoPath) -> bool {
    let name = path.name().to_ascii_lowercase();
    path.extension().map_or_else(
        || PROSE_NAMES.iter().any(|start| name.starts_with_str(start)),
        |kind| PROSE.contains(&&*kind.to_lowercase()),
    ) || PROSE_FOLDERS.iter().any(|folder| path.is_under(folder.as_bytes()))
}

fn is_product(path: &RepoPath) -> bool {
    let is_setting = harness::steers(path.name()) || path.name().contains_str("lock") && !harness::is_code(path);
    !(is_test_file(path) || is_prose(path) || is_policy_file(path) || is_setting || path.is_under(b".tracer-guard"))
}

/// Empty for a file that is missing, binary or too large to parse.
pub fn read(repo: &Repo, entry: Option<Entry>) -> Result<Vec<u8>> {
    let Some(entry) = entry.filter(|entry| matches!(entry.mode, Mode::File | Mode::Executable)) else {
        return Ok(Vec::new());
    };
    let bytes = if repo.size(entry.id)? > MAX_SOURCE_BYTES as u64 { Vec::new() } else { repo.blob(entry.id)? };
    Ok(if bytes.contains(&0) { Vec::new() } else { bytes })
}

/// Where a file of an older tree is in `today`, which grew from HEAD.
pub fn followed(repo: &Repo, path: &RepoPath, older: Oid, today: Oid) -> Result<Option<RepoPath>> {
    let exists = |path: &RepoPath| repo.file(today, path).is_ok_and(|entry| entry.is_some());
    if exists(path) {
        return Ok(Some(path.clone()));
    }
    match repo.head().map(|head| repo.follow(head, path)).transpose()?.flatten().filter(exists) {
        Some(now) => Ok(Some(now)),
        None => {
            repo.renames(older, today)?.remove(path).map_or_else(|| namesake(repo, path, today), |now| Ok(Some(now)))
        }
    }
}

/// A file that was rewritten as it moved still has its name, and most of its folders.
fn namesake(repo: &Repo, path: &RepoPath, today: Oid) -> Result<Option<RepoPath>> {
    let files = repo.files_under(today, &RepoPath::default())?.into_keys();
    let shared = |other: &RepoPath| other.components().filter(|name| path.components().any(|own| own == *name)).count();
    let alike = files.filter(|other| other.name() == path.name() && is_product(other) == is_product(path));
    Ok(alike.max_by_key(|other| (shared(other), Reverse(other.components().count()))))
}

impl Fix {
    /// If the note protects anything yet, only that counts.
    pub fn read(repo: &Repo, steps: &[Step], today: Oid, note: &Note) -> Result<Self> {
        let counts = |path: &RepoPath| {
            if note.protects.is_empty() { is_product(path) && !note.is_test(path) } else { note.is_protected(path) }
        };
        let mut fix = Self::default();
        for step in steps {
            let mut changed = repo.diff(step.before, step.after)?;
            changed.retain(|change| change.new.is_some() && (is_product(&change.path) || counts(&change.path)));
            changed.sort_by_key(|change| !counts(&change.path));
            let renamed = repo.renames(step.before, step.after)?;
            for changed in changed.into_iter().take(MAX_FILES) {
                let path = &changed.path;
                let old_path = renamed.iter().find(|(_, new)| *new == path).map_or(path, |(old, _)| old);
                let before = Code::new(path, read(repo, repo.file(step.before, old_path)?)?);
                let mut change = Change::new(before, Code::new(path, read(repo, changed.new)?));
                if change.hunks.is_empty() && change.added().is_empty() {
                    continue;
                }
                change.home = followed(repo, path, step.after, today)?.filter(counts);
                let mut load = |path: &RepoPath| -> Result<()> {
                    if !fix.today.contains_key(path) {
                        fix.today.insert(path.clone(), Code::new(path, read(repo, repo.file(today, path)?)?));
                    }
                    Ok(())
                };
                change.other_homes = change.find_other_homes(repo, step.after, today, &counts)?;
                change.homes().try_for_each(&mut load)?;
                fix.changes.push(change);
            }
        }
        Ok(fix)
    }

    /// The files that hold the fix's code today. Data and settings count only where an undo changes them.
    pub fn files(&self) -> BTreeSet<RepoPath> {
        self.changes.iter().filter_map(|change| change.home.clone()).filter(harness::is_code).collect()
    }

    /// The own names of the functions that it changed or added.
    pub fn function_names(&self) -> BTreeSet<&str> {
        self.changes.iter().flat_map(Change::functions).map(|function| split_name(&function.name).1).collect()
    }
}

/// The whole lines of the definitions that `code` has and `other` has not. Methods count only `with_methods`.
pub fn only_in(code: &Code, other: &Code, with_methods: bool) -> Vec<Range<usize>> {
    let bindings = code
        .bindings
        .iter()
        .filter(|it| it.imports.is_empty() && it.names.iter().all(|name| other.binds(name).is_none()));
    let is_new = |it: &&Definition| with_methods && !other.functions.iter().any(|old| old.name == it.name);
    let ranges = bindings.map(|it| &it.bytes).chain(code.functions.iter().filter(is_new).map(|it| &it.bytes));
    let mut ranges: Vec<Range<usize>> = ranges.map(|range| code.whole_lines(range)).collect();
    ranges.sort_by_key(|range| (range.start, Reverse(range.end)));
    ranges.dedup_by(|inner, outer| inner.end <= outer.end);
    ranges
}

impl Change {
    pub fn new(before: Code, after: Code) -> Self {
        let lines = [before.lines(&only_in(&before, &after, false)), after.lines(&only_in(&after, &before, true))];
        let by_indent = after.language().is_none_or(|language| language == Language::Python);
        let [old, new] = lines
            .each_ref()
            .map(|lines| Vec::from_iter(lines.iter().map(|line| (&line.key, by_indent.then_some(line.indent)))));
        let ops = similar::capture_diff_slices(Algorithm::Patience, &old, &new).into_iter();
        let hunks =
            ops.filter(|op| !matches!(op, DiffOp::Equal { .. })).map(|op| [op.old_range(), op.new_range()]).collect();
        Self { before, after, lines, hunks, home: None, other_homes: Vec::new() }
    }

    pub fn homes(&self) -> impl Iterator<Item = &RepoPath> {
        self.home.iter().chain(&self.other_homes)
    }

    /// The bytes of `after` that the fix wrote.
    pub fn added(&self) -> Vec<Range<usize>> {
        let lines = self.hunks.iter().flat_map(|[_, new]| &self.lines[1][new.clone()]).map(|line| line.bytes.clone());
        let is_code = |range: &Range<usize>| !self.after.key(range.clone()).is_empty();
        lines.chain(only_in(&self.after, &self.before, true)).filter(is_code).collect()
    }

    /// Those of `after` that `before` lacks, or has otherwise.
    pub fn functions(&self) -> impl Iterator<Item = &Definition> {
        self.after.functions.iter().filter(|new| {
            let same = |old: &Definition| {
                old.name == new.name && self.before.key(old.bytes.clone()) == self.after.key(new.bytes.clone())
            };
            !self.before.functions.iter().any(same)
        })
    }

    /// The files that have gained the most of the fix's lines and functions that its own file has lost.
    fn find_other_homes(
        &self,
        repo: &Repo,
        after: Oid,
        today: Oid,
        counts: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<Vec<RepoPath>> {
        let text = |tree, path: &RepoPath| read(repo, repo.file(tree, path)?);
        let at_home = self.home.as_ref().map(|home| text(today, home)).transpose()?.unwrap_or_default();
        let added = self.added();
        let lines = added.iter().flat_map(|range| self.after.bytes[range.clone()].lines()).map(<[u8]>::trim);
        let openers = self.functions().filter_map(|function| {
            let name = split_name(&function.name).1;
            let line = self.after.bytes[function.bytes.clone()].lines().find(|line| line.contains_str(name))?;
            Some(line[..line.find(name)? + name.len()].trim())
        });
        let lost =
            lines.filter(|line| line.len() >= TELLING_BYTES).chain(openers).filter(|line| !at_home.contains_str(line));
        let lost: Vec<&str> = lost.filter_map(|line| line.to_str().ok()).take(200).collect();
        let mut found = Vec::new();
        for path in repo.files_with(today, &lost)? {
            if counts(&path) && Language::of(&path).map(Language::family) == self.after.language() {
                let (now, then) = (text(today, &path)?, text(after, &path)?);
                let gained = lost.iter().filter(|line| now.contains_str(line) && !then.contains_str(line));
                found.extend(
                    Some(gained.map(|line| line.len()).sum::<usize>())
                        .filter(|sum| *sum > 0)
                        .map(|sum| (Reverse(sum), path)),
                );
            }
        }
        found.sort();
        Ok(found.into_iter().take(MAX_OTHER_HOMES).map(|(_, path)| path).collect())
    }
}
