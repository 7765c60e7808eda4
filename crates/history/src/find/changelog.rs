//! The entries of today's changelogs that tell of a fix, each with the commit that first wrote it.
//!
//! Entries are rewrapped, reworded and moved between files, so `git blame` names the wrong commit. An entry is known by
//! its own runs of three words instead, and its commit is found by bisection.

use std::collections::hash_map::Entry::Vacant;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use bstr::ByteSlice;
use tg_gate::Result;
use tg_git::{Entry, Oid};
use tg_policy::RepoPath;

use super::signs::{self, Sign};
use super::{Clue, Finder, Source};
use crate::fix::read;

/// What the name of a changelog, or of its folder, starts with.
const NAMES: &[&str] =
    &["changelog", "changes", "history", "news", "release", "security", "whatsnew", "whats-new", "whats_new"];
const KINDS: &[&str] = &["adoc", "markdown", "md", "rdoc", "rst", "txt"];
const MAX_ENTRIES: usize = 500;
const MAX_ENTRY_BYTES: usize = 2000;

type Run = u64;

/// Some entries, and how much of each any version of a changelog holds.
struct Entries {
    /// The runs that only one entry has, each with its entry.
    owners: HashMap<Run, usize>,
    sizes: Vec<usize>,
    held: HashMap<Oid, Rc<Vec<usize>>>,
}

fn is_changelog(path: &RepoPath) -> bool {
    let is_named = |name: &[u8]| NAMES.iter().any(|start| name.to_ascii_lowercase().starts_with_str(start));
    let is_policy = path.name().to_ascii_lowercase().starts_with(b"security");
    path.extension().is_none_or(|kind| KINDS.contains(&&*kind.to_lowercase()))
        && (is_named(path.parent().name()) || (is_named(path.name()) && !is_policy))
        && !path.components().any(|name| name == b"node_modules" || name == b"vendor")
}

fn runs(text: &[u8]) -> impl Iterator<Item = Run> {
    let hash =
        |word: &[u8]| word.iter().fold(0_u64, |hash, byte| hash.wrapping_mul(1_099_511_628_211) ^ u64::from(byte | 32));
    let words = text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(hash);
    let run = |last: &mut [u64; 2], word: u64| {
        let [first, second] = std::mem::replace(last, [last[1], word]);
        Some(first.rotate_left(42) ^ second.rotate_left(21) ^ word)
    };
    words.scan([0; 2], run).skip(2)
}

/// Each list item or paragraph, and whether it stands under a heading that says "security".
fn entries(text: &str) -> Vec<(String, bool)> {
    let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
    let is_rule = |line: &str| line.trim().len() > 2 && line.trim().chars().all(|c| "=-~^*+#".contains(c));
    let (mut found, mut is_open, mut is_security) = (Vec::<(String, bool)>::new(), false, false);
    let mut item_indent = None;
    for (at, line) in lines.iter().enumerate() {
        let (words, indent) = (line.trim(), line.len() - line.trim_start().len());
        let item = words.strip_prefix(['-', '*', '+']).filter(|rest| rest.starts_with(char::is_whitespace));
        let is_label = !is_open && indent == 0 && words.split_whitespace().count() < 4 && words.ends_with([':', '*']);
        if words.is_empty() || is_rule(line) {
            is_open = false;
        } else if item.is_none()
            && (line.starts_with('#') || is_label || lines.get(at + 1).is_some_and(|next| is_rule(next)))
        {
            (is_open, item_indent, is_security) = (false, None, words.to_lowercase().contains("security"));
        } else if let Some((last, _)) =
            found.last_mut().filter(|_| item.is_none() && (is_open || item_indent.is_some_and(|it| indent > it)))
        {
            *last = format!("{last} {words}");
            is_open = true;
        } else {
            found.push((item.unwrap_or(words).trim().to_owned(), is_security));
            (is_open, item_indent) = (true, item.map(|_| indent));
        }
        is_open &= found.last().is_some_and(|(last, _)| last.len() < MAX_ENTRY_BYTES);
        item_indent = item_indent.filter(|_| found.last().is_some_and(|(last, _)| last.len() < MAX_ENTRY_BYTES));
    }
    found
}

impl Entries {
    /// The first of `all` are the `wanted` ones.
    fn new(all: &[&str], wanted: usize) -> Self {
        let mut owners: HashMap<Run, Option<usize>> = HashMap::new();
        for (entry, text) in all.iter().enumerate() {
            for run in runs(text.as_bytes()) {
                owners
                    .entry(run)
                    .and_modify(|owner| *owner = owner.filter(|owner| *owner == entry))
                    .or_insert(Some(entry));
            }
        }
        let owners: HashMap<Run, usize> =
            owners.into_iter().filter_map(|(run, owner)| Some((run, owner.filter(|entry| *entry < wanted)?))).collect();
        let mut sizes = vec![0; wanted];
        for entry in owners.values() {
            sizes[*entry] += 1;
        }
        Self { owners, sizes, held: HashMap::new() }
    }

    fn held_by(&mut self, finder: &Finder<'_>, file: Entry) -> Result<Rc<Vec<usize>>> {
        if let Some(held) = self.held.get(&file.id) {
            return Ok(Rc::clone(held));
        }
        let (text, mut held) = (read(finder.repo, Some(file))?, vec![0; self.sizes.len()]);
        let found: BTreeSet<Run> = runs(&text).filter(|run| self.owners.contains_key(run)).collect();
        for run in &found {
            held[self.owners[run]] += 1;
        }
        Ok(Rc::clone(self.held.entry(file.id).or_insert(Rc::new(held))))
    }
}

impl Finder<'_> {
    pub(super) fn of_changelogs(&self) -> Result<Vec<Clue>> {
        let (repo, mut all) = (self.repo, Vec::new());
        let mut today = repo.files_under(repo.tree_of(Some(self.graph[0].id))?, &RepoPath::default())?;
        today.retain(|path, _| is_changelog(path));
        for entry in today.values() {
            all.extend(entries(&read(repo, Some(*entry))?.to_str_lossy()));
        }
        // A backported entry stands twice.
        let mut seen = BTreeSet::new();
        all.retain(|(text, _)| seen.insert(runs(text.as_bytes()).collect::<Vec<_>>()));
        let sign = |(text, is_security): &(String, bool)| {
            signs::of_text(text).max(is_security.then_some(Sign::Plain)).filter(|_| !signs::is_other_work(text))
        };
        let mut all: Vec<(Option<Sign>, &str)> = all.iter().map(|entry| (sign(entry), entry.0.as_str())).collect();
        all.sort_by_key(|(sign, _)| std::cmp::Reverse(*sign));
        let wanted: Vec<(Sign, &str)> =
            all.iter().map_while(|(sign, text)| Some(((*sign)?, *text))).take(MAX_ENTRIES).collect();
        let mut entries = Entries::new(&all.iter().map(|(_, text)| *text).collect::<Vec<_>>(), wanted.len());
        let folders: BTreeSet<RepoPath> =
            today.keys().map(RepoPath::parent).chain(["", "doc", "docs"].map(RepoPath::from)).collect();
        let (mut files, mut clues) = (HashMap::new(), Vec::new());
        for (entry, (sign, text)) in wanted.into_iter().enumerate() {
            let size = entries.sizes[entry];
            let holds = |commit: usize| {
                if let Vacant(place) = files.entry(commit) {
                    let found =
                        self.changelogs_in(commit, &folders)?.into_iter().map(|file| entries.held_by(self, file));
                    place.insert(found.collect::<Result<Vec<_>>>()?);
                }
                Ok(files[&commit].iter().any(|held| held[entry] * 5 >= size * 2))
            };
            if size > 0 {
                clues.push(Clue::new(self.graph.first_with(holds)?, Source::Changelog, sign, text));
            }
        }
        Ok(clues)
    }

    /// The advisories that a commit wrote into a changelog, even if that entry has since been rewritten.
    pub(super) fn announced_by(&self, commit: usize) -> Result<BTreeSet<String>> {
        let (repo, commit, mut found) = (self.repo, &self.graph[commit], BTreeSet::new());
        let changes = repo.diff(repo.tree_of(commit.parents.first().copied())?, repo.tree_of(Some(commit.id))?)?;
        for change in changes.into_iter().filter(|change| is_changelog(&change.path) && change.old.is_some()) {
            let (old, new) = (read(repo, change.old)?, read(repo, change.new)?);
            let old: BTreeSet<&[u8]> = old.lines().collect();
            let added = new.lines().filter(|line| !old.contains(line));
            found.extend(added.flat_map(|line| signs::advisories(&line.to_str_lossy())));
        }
        // More than the two ids of one flaw are the notes of a release.
        Ok(if found.len() > 2 { BTreeSet::new() } else { found })
    }

    fn changelogs_in(&self, commit: usize, folders: &BTreeSet<RepoPath>) -> Result<Vec<Entry>> {
        let (tree, mut found) = (self.repo.tree_of(Some(self.graph[commit].id))?, Vec::new());
        for dir in folders {
            let id = if dir.is_root() {
                Some(tree)
            } else {
                self.repo.entry(tree, dir)?.filter(Entry::is_folder).map(|it| it.id)
            };
            let Some(id) = id else { continue };
            let folder = self.repo.folder(id)?;
            // A young project keeps its changes in its README.
            let may_hold =
                |name: &[u8]| is_changelog(&dir.join(name)) || name.to_ascii_lowercase().starts_with(b"readme");
            found.extend(folder.iter().filter(|(name, it)| !it.is_folder() && may_hold(name)).map(|(_, it)| *it));
        }
        Ok(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_an_item_or_a_paragraph_under_its_heading() {
        let text = "\u{feff}1.1\r\n---\r\n\r\n-   One\r\n    two.\r\n\r\n    Three.\r\n- Four\r\n\r\n### Security\r\n* Five\r\n\r\nSix\r\nseven\r\n\r\nFixed:\r\n- Eight";
        let expected =
            [("One two. Three.", false), ("Four", false), ("Five", true), ("Six seven", true), ("Eight", false)];
        assert_eq!(entries(text), expected.map(|(text, is_security)| (text.to_owned(), is_security)));
    }
}
