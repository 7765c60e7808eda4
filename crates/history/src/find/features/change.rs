//! The features of a commit's diff. Only the changed lines are parsed, so that thousands of commits take seconds.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};
use tg_git::{EntryChange, Repo};
use tg_guard::{Ending, SiteKind, names_a_defence, sites};
use tg_lang::{Language, is_test_file};
use tg_policy::{RepoPath, harness};

use super::{Features, Place, words};
use crate::find::changelog::is_changelog;
use crate::find::signs;
use crate::find::touch::{MAX_FILES, is_source};
use crate::fix::read_old;
use crate::symptom::PAYLOADS;

/// A larger file is a bundle or a table, and a longer line is data.
const MAX_FILE_BYTES: u64 = 400_000;
const MAX_LINE_BYTES: usize = 300;
/// Of the files of each kind, of the added lines in each, and of the hunks that are parsed.
const FILES_READ: usize = 8;
const LINES_READ: usize = 300;
const ENTRY_LINES: usize = 20;
const HUNKS_PARSED: usize = 8;
const HUNK_LINES: usize = 30;
/// A changed condition is read with so many of the lines that it leads to.
const LINES_AFTER: usize = 2;

/// The lines of both versions of a file, and the ranges of those that differ.
struct Diff {
    lines: [Vec<String>; 2],
    hunks: Vec<[Range<usize>; 2]>,
}

impl Diff {
    /// A file that is too large, or that the clone lacks, reads as unchanged.
    fn of(repo: &Repo, change: &EntryChange) -> Self {
        let is_small = |entry: &tg_git::Entry| repo.size(entry.id).is_ok_and(|size| size <= MAX_FILE_BYTES);
        let is_read = change.old.iter().chain(&change.new).all(is_small);
        let texts = [change.old, change.new].map(|it| read_old(repo, it.filter(|_| is_read)));
        let [old, new] = texts.each_ref().map(|text| text.lines().collect::<Vec<_>>());
        let ops = similar::capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
        let (mut lines, mut hunks) = ([Vec::new(), Vec::new()], Vec::new());
        // Only the lines of the hunks, and the few after them, are kept.
        for op in ops.filter(|op| !matches!(op, DiffOp::Equal { .. })) {
            let ranges = [(0, &old, op.old_range()), (1, &new, op.new_range())].map(|(side, all, range)| {
                let start = lines[side].len();
                let kept = all[range.start..(range.end + LINES_AFTER).min(all.len())].iter();
                lines[side].extend(kept.map(|line| line[..line.len().min(MAX_LINE_BYTES)].to_str_lossy().into_owned()));
                start..start + range.len()
            });
            hunks.push(ranges);
        }
        Self { lines, hunks }
    }

    /// 0 is the old side, and 1 the new.
    fn changed(&self, side: usize) -> impl Iterator<Item = &str> {
        self.hunks.iter().flat_map(move |hunk| &self.lines[side][hunk[side].clone()]).map(String::as_str)
    }

    fn words(&self, side: usize) -> BTreeSet<String> {
        self.changed(side).take(LINES_READ).flat_map(words).collect()
    }
}

/// Rounds a count down to a power of two, so that a few marks cover all sizes.
fn magnitude(count: usize, most: usize) -> usize {
    count.min(most).checked_ilog2().map_or(0, |power| 1 << power)
}

impl Features {
    /// `None` for a commit that changes no code, or too much to be a fix. `was_fixed` tells the files of other fixes.
    pub fn of_change(repo: &Repo, changes: &[EntryChange], was_fixed: &dyn Fn(&RepoPath) -> bool) -> Option<Self> {
        let (code, rest): (Vec<_>, Vec<_>) = changes.iter().partition(|change| is_source(&change.path));
        if code.is_empty() || code.len() > MAX_FILES {
            return None;
        }
        let (mut features, mut sizes, mut all) = (Self::default(), [0, 0], [BTreeSet::new(), BTreeSet::new()]);
        let mut hunks_left = HUNKS_PARSED;
        for change in code.iter().take(FILES_READ) {
            let diff = Diff::of(repo, change);
            for side in 0..2 {
                sizes[side] += diff.changed(side).count();
                all[side].extend(diff.words(side));
            }
            features.add(Place::Path, words(&change.path.lossy()));
            let hunks = diff.hunks.iter().map(|[_, new]| new).filter(|new| (1..=HUNK_LINES).contains(&new.len()));
            for new in hunks.take(hunks_left) {
                let lines = &diff.lines[1][new.start..(new.end + LINES_AFTER).min(diff.lines[1].len())];
                features.add_guards(&change.path, lines, new.len());
                hunks_left -= 1;
            }
        }
        features.add(Place::Added, all[1].difference(&all[0]).cloned());
        features.add(Place::Removed, all[0].difference(&all[1]).cloned());
        features.mark(&format!("adds-{}", magnitude(sizes[1], 512)));
        features.mark(&format!("removes-{}", magnitude(sizes[0], 512)));
        features.mark(&format!("files-{}", magnitude(code.len(), 16)));
        for (mark, holds) in [
            ("new-file", code.iter().any(|change| change.old.is_none())),
            ("fixed-file", code.iter().any(|change| was_fixed(&change.path))),
        ] {
            holds.then(|| features.mark(mark));
        }
        for change in rest.iter().filter(|it| is_test_file(&it.path) && harness::is_code(&it.path)).take(FILES_READ) {
            let diff = Diff::of(repo, change);
            features.mark("test");
            features.add(Place::Test, diff.words(1).difference(&diff.words(0)).cloned());
            let is_hostile = |line: &str| {
                !line.contains("import") && !line.contains("require") && PAYLOADS.iter().any(|sign| line.contains(sign))
            };
            diff.changed(1).any(is_hostile).then(|| features.mark("hostile-input"));
        }
        for change in rest.iter().filter(|change| is_changelog(&change.path)).take(FILES_READ) {
            let entry = Diff::of(repo, change).changed(1).take(ENTRY_LINES).collect::<Vec<_>>().join(" ");
            features.add(Place::Body, words(&signs::without_ids(&entry)));
        }
        Some(features)
    }

    /// The first `added` of the `lines` are new.
    fn add_guards(&mut self, path: &RepoPath, lines: &[String], added: usize) {
        let Some(language) = Language::of(path) else { return };
        let indent = lines.first().map_or(0, |first| first.len() - first.trim_start().len());
        let (mut text, mut end) = (String::from(language.row().code_opener), 0);
        for (at, line) in lines.iter().enumerate() {
            let own = line.len() - line.trim_start().len();
            text.extend([line.get(own.min(indent)..).unwrap_or(line), "\n"]);
            end = if at < added { text.len() } else { end };
        }
        let Some(parsed) = language.parse(text.as_bytes()) else { return };
        for site in sites(&parsed, text.as_bytes(), &|_| false).into_iter().filter(|site| site.bytes.start < end) {
            let name = site.callee.clone().and_then(|name| text.get(name));
            let mark = match site.kind {
                SiteKind::Condition if site.ending == Ending::Refuses => "refusal",
                SiteKind::Call if name.is_some_and(names_a_defence) => "defence",
                _ => continue,
            };
            self.mark(mark);
            self.add(Place::Guard, words(name.or(text.get(site.context)).unwrap_or_default()));
        }
    }
}
