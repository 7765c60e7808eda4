//! What a fix changed, and where that code and its tests are today.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use similar::{Algorithm, DiffOp};
use tg_gate::text::MAX_TEXT_BYTES;
use tg_gate::{Error, Result, Unread};
use tg_git::{Entry, Mode, Oid, Repo};
use tg_lang::{Definition, Language, is_package_lock, is_prose, is_test_file, split_name};
use tg_policy::outputs::named_in;
use tg_policy::{Note, RepoPath, harness, is_policy_file};

use crate::code::{Code, Line};
use crate::find::is_source;
use crate::locate::followed;
use crate::other_work;

const BENCHMARKS: &[&str] = &["bench", "benches", "benchmark", "benchmarks"];
const MAX_FILES: usize = 60;
const MAX_TEST_COMMITS: usize = 3;

/// The trees before and after one commit of a fix.
#[derive(Clone, Copy)]
pub struct Step {
    pub before: Oid,
    pub after: Oid,
    /// Before the commits just ahead of it that changed only tests, as one that shows the flaw does.
    pub earlier: Oid,
    /// The commit did other work too, which `before` is taken to have already.
    pub is_mixed: bool,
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

/// The code that a fix changed, oldest step first, and today's version of each file that may hold it.
#[derive(Default)]
pub struct Fix {
    pub changes: Vec<Change>,
    pub today: BTreeMap<RepoPath, Code>,
}

impl Step {
    pub fn between(before: Oid, after: Oid) -> Self {
        Self { before, after, earlier: before, is_mixed: false }
    }

    /// Oldest first. A merge is all that it brought to its first parent.
    pub fn of_commits(repo: &Repo, commits: &[Oid]) -> Result<Vec<Self>> {
        let step = |commit| {
            let mut parent = repo.first_parent(commit)?;
            let mut step = Self::between(repo.tree_of(parent)?, repo.tree_of(Some(commit))?);
            for _ in 0..MAX_TEST_COMMITS {
                parent = parent.map(|commit| repo.first_parent(commit)).transpose()?.flatten();
                let tree = repo.tree_of(parent)?;
                if !repo.diff(tree, step.earlier)?.iter().all(|change| is_test_file(&change.path)) {
                    break;
                }
                step.earlier = tree;
            }
            let before = other_work::done_first(repo, [step.before, step.after], &repo.message(commit)?)?;
            Ok(Self { before: before.unwrap_or(step.before), is_mixed: before.is_some(), ..step })
        };
        repo.oldest_first(commits)?.into_iter().map(step).collect()
    }
}

pub fn is_benchmark(path: &RepoPath) -> bool {
    BENCHMARKS.iter().any(|folder| path.is_under(folder.as_bytes()))
}

pub fn is_product(path: &RepoPath) -> bool {
    let is_setting = harness::steers(path.name()) || is_package_lock(path);
    !(is_test_file(path)
        || is_benchmark(path)
        || is_prose(path)
        || is_policy_file(path)
        || is_setting
        || path.is_under(b".tracer-guard"))
}

/// Empty for a file that is missing, binary or too large. One that is only too large to parse is compared line by line.
pub fn read(repo: &Repo, entry: Option<Entry>) -> Result<Vec<u8>> {
    let Some(entry) = entry.filter(|entry| matches!(entry.mode, Mode::File | Mode::Executable)) else {
        return Ok(Vec::new());
    };
    let bytes = if repo.size(entry.id)? > MAX_TEXT_BYTES { Vec::new() } else { repo.blob(entry.id)? };
    Ok(if bytes.contains(&0) { Vec::new() } else { bytes })
}

/// As [`read`], for a search of the whole history. A file that the clone lacks is empty too, and does not end it.
pub fn read_old(repo: &Repo, entry: Option<Entry>) -> Vec<u8> {
    read(repo, entry).unwrap_or_default()
}

impl Fix {
    /// If the note protects anything yet, only that counts.
    pub fn read(repo: &Repo, steps: &[Step], today: Oid, note: &Note) -> Result<Self> {
        let counts = |path: &RepoPath| {
            if note.protects.is_empty() { is_product(path) && !note.is_test(path) } else { note.is_protected(path) }
        };
        // If such a file passed for empty, the fix would seem to be gone.
        let version = |path: &RepoPath, entry: Option<Entry>| match entry {
            Some(entry)
                if entry.mode != Mode::Submodule
                    && counts(path)
                    && is_source(path)
                    && repo.size(entry.id)? > MAX_TEXT_BYTES =>
            {
                Err(Error::Unread(path.clone(), Unread::TooLarge))
            }
            _ => Ok(Code::new(path, read(repo, entry)?)),
        };
        let (mut fix, mut product) = (Self::default(), repo.files_under(today, &RepoPath::default())?);
        product.retain(|path, _| counts(path));
        for step in steps {
            let mut changed = repo.diff(step.before, step.after)?;
            let mut outputs = Vec::new();
            for test in changed.iter().filter(|change| is_test_file(&change.path)).take(MAX_FILES) {
                outputs.extend(named_in(&test.path, &String::from_utf8_lossy(&read(repo, test.new)?)));
            }
            changed.retain(|change| change.new.is_some() && (is_product(&change.path) || counts(&change.path)));
            changed.retain(|change| !outputs.contains(&change.path));
            changed.sort_by_key(|change| (!counts(&change.path), !is_source(&change.path)));
            let renamed = repo.renames(step.before, step.after)?;
            for changed in changed.into_iter().take(MAX_FILES) {
                let path = &changed.path;
                let old_path = renamed.iter().find(|(_, new)| *new == path).map_or(path, |(old, _)| old);
                let before = version(path, repo.file(step.before, old_path)?)?;
                let mut change = Change::new(before, version(path, changed.new)?);
                if change.hunks.is_empty() && change.added().is_empty() {
                    continue;
                }
                change.home = followed(repo, path, step.after, today)?.filter(counts);
                let mut load = |path: &RepoPath| -> Result<()> {
                    if !fix.today.contains_key(path) {
                        fix.today.insert(path.clone(), version(path, repo.file(today, path)?)?);
                    }
                    Ok(())
                };
                change.other_homes = change.find_other_homes(repo, step.after, today, &counts)?;
                change.homes().chain(&change.find_kin(repo, &product)?).try_for_each(&mut load)?;
                fix.changes.push(change);
            }
        }
        Ok(fix)
    }
}

impl Fix {
    /// The own names of the functions in its new files to which nothing leads that it wrote in older ones. They are a new
    /// feature, so there was no flaw in them to reopen.
    pub fn new_features(&self) -> BTreeSet<&str> {
        let (new, old): (Vec<&Change>, Vec<&Change>) = self.changes.iter().partition(|it| it.before.bytes.is_empty());
        let mut used: BTreeSet<&[u8]> =
            old.iter().flat_map(|it| it.added().into_iter().flat_map(|range| it.after.words(range))).collect();
        let is_named = |code: &Code| used.contains(tg_guard::imported_as(&code.path).as_bytes());
        let unnamed = new.iter().map(|it| &it.after).filter(|code| !old.is_empty() && !is_named(code));
        let mut unused: Vec<_> = unnamed.flat_map(|code| code.functions.iter().map(move |it| (code, it))).collect();
        while let Some(at) =
            unused.iter().position(|(_, it)| it.name.split('.').any(|name| used.contains(name.as_bytes())))
        {
            let (code, function) = unused.swap_remove(at);
            used.extend(code.words(function.bytes.clone()));
        }
        // A file that is mostly such a feature is one altogether.
        let is_mostly_unused =
            |code: &&Code| unused.iter().filter(|it| it.0.path == code.path).count() * 2 > code.functions.len();
        let whole = new.iter().map(|it| &it.after).filter(is_mostly_unused).flat_map(|code| &code.functions);
        whole.chain(unused.iter().map(|it| it.1)).map(|function| split_name(&function.name).1).collect()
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
            .map(|lines| lines.iter().map(|line| (&line.key, by_indent.then_some(line.indent))).collect::<Vec<_>>());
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
        self.after.functions_not_in(&self.before)
    }
}
