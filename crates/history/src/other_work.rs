//! Tells a fix from the other work that was squashed into its commit, so that a note holds only the fix.
//!
//! To leave a part of a fix unguarded is worse than to guard too much. So a hunk is set aside only for a clear reason.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};
use tg_gate::Result;
use tg_git::{Edit, Entry, Oid, Repo};
use tg_lang::{Splice, spliced, split_name};

use crate::code::{Code, terms, words};
use crate::find::tells_of_a_flaw;
use crate::fix::{is_product, read};

const MAX_FILES: usize = 30;
/// A number beside one of these may be the fix itself.
const STRENGTHS: &str = "age bits bytes chmod cost count depth expire expiry iterations len length mode rounds seconds size timeout \
    tls ttl umask version";
/// A number beside one of these is other work even if the message does not list it.
const TRADE: &str = "charge color discount font height margin padding price pricing salary shipping tariff width";
/// Any commit has these, whatever it is about.
const FILLERS: &str = "also from into self test that thi update when with";

type Terms = BTreeSet<Vec<u8>>;

/// What a commit did to some lines in a row.
struct Hunk<'a> {
    /// The file before and after.
    versions: &'a [Code; 2],
    bytes: [Range<usize>; 2],
    /// The function, or else the name at the top level, that it lies in; and all of that.
    owner: Option<(&'a str, Range<usize>)>,
}

impl<'a> Hunk<'a> {
    fn all_in(versions: &'a [Code; 2]) -> Vec<Self> {
        let [old, new] = versions.each_ref().map(|code| code.bytes.lines_with_terminator().collect::<Vec<_>>());
        let length = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum::<usize>();
        let bytes = |lines: &[&[u8]], range: Range<usize>| length(&lines[..range.start])..length(&lines[..range.end]);
        let hunk = |op: DiffOp| {
            let (after, bytes) = (&versions[1], [bytes(&old, op.old_range()), bytes(&new, op.new_range())]);
            let first = bytes[1].end - after.bytes[bytes[1].clone()].trim_ascii_start().len();
            let function = after.function_at(first).map(|it| (split_name(&it.name).1, it.bytes.clone()));
            let binding = after.bindings.iter().find(|it| it.bytes.contains(&first));
            let owner =
                function.or_else(|| binding.and_then(|it| Some((it.names.first()?.as_str(), it.bytes.clone()))));
            Self { versions, bytes, owner }
        };
        let ops = similar::capture_diff_slices(Algorithm::Patience, &old, &new);
        ops.into_iter().filter(|op| !matches!(op, DiffOp::Equal { .. })).map(hunk).collect()
    }

    fn texts(&self) -> [&'a [u8]; 2] {
        [0, 1].map(|side| &self.versions[side].bytes[self.bytes[side].clone()])
    }

    /// The words that only one of its sides has.
    fn changed_words(&self) -> BTreeSet<&'a [u8]> {
        let [old, new] = [0, 1].map(|side| self.versions[side].words(self.bytes[side].clone()));
        &old ^ &new
    }

    fn terms(&self) -> Terms {
        let (file, name) = (self.versions[1].path.name(), self.owner.as_ref().map_or("", |it| it.0));
        terms(&[file, name.as_bytes(), self.texts()[1]].join(&b' '))
    }

    fn has_a_defence(&self) -> bool {
        self.changed_words().iter().any(|word| tg_guard::speaks_of_a_defence(&word.to_str_lossy()))
    }

    fn changes_only_a_harmless_number(&self) -> bool {
        let without_numbers =
            |text: &[u8]| text.iter().copied().filter(|it| !b"0123456789._".contains(it)).collect::<Vec<u8>>();
        let may_protect = |word: &[u8]| {
            let (word, lower) = (word.to_str_lossy(), word.to_str_lossy().to_lowercase());
            tg_guard::speaks_of_a_defence(&word)
                || STRENGTHS.split_whitespace().any(|it| lower.split('_').any(|part| part == it))
        };
        let ([old, new], name) = (self.texts(), self.owner.as_ref().map_or("", |it| it.0));
        without_numbers(old) == without_numbers(new) && !words(new).chain([name.as_bytes()]).any(may_protect)
    }

    fn is_beside(&self, other: &Self) -> bool {
        self.versions[1].path == other.versions[1].path && self.owner == other.owner
    }

    /// Whether the code around it uses what the other defines, or the two bring the same new name.
    fn uses(&self, other: &Self) -> bool {
        let around = self.versions[1].words(self.owner.as_ref().map_or(self.bytes[1].clone(), |it| it.1.clone()));
        let is_new = |word: &&[u8]| word.len() > 3 && !other.versions[0].bytes.contains_str(word);
        other.owner.as_ref().is_some_and(|(name, _)| around.contains(name.as_bytes()))
            || other.changed_words().into_iter().filter(is_new).any(|word| around.contains(word))
    }
}

/// The terms of what a message says of the flaw, and those that only the other items which it lists have.
fn topics(message: &str) -> [Terms; 2] {
    let subject = message.lines().next().unwrap_or_default().replace(" and ", ",");
    let is_listed = |line: &&str| line.starts_with(['*', '-']) || line.starts_with("Also");
    let items = subject.split([',', ';', '+']).chain(message.lines().skip(1).map(str::trim).filter(is_listed));
    let (flaws, others): (Vec<&str>, Vec<&str>) = items.partition(|item| tells_of_a_flaw(item));
    let [mut flaw, other] = [&flaws, &others].map(|items| terms(items.join(" ").as_bytes()));
    let fillers: Terms = FILLERS.split_whitespace().map(Vec::from).collect();
    flaw = &flaw - &fillers;
    let other = if flaws.is_empty() { Terms::new() } else { &(&other - &flaw) - &fillers };
    [flaw, other]
}

/// The tree `before` a commit with its other work done already. `None` if it seems to have done none.
pub fn done_first(repo: &Repo, [before, after]: [Oid; 2], message: &str) -> Result<Option<Oid>> {
    let mut changes = repo.diff(before, after)?;
    changes.retain(|change| change.new.is_some() && is_product(&change.path));
    let mut files = Vec::new();
    for change in changes.iter().filter(|_| changes.len() <= MAX_FILES) {
        files.push([read(repo, change.old)?, read(repo, change.new)?].map(|text| Code::new(&change.path, text)));
    }
    let (hunks, [flaw, other]) = (files.iter().flat_map(Hunk::all_in).collect::<Vec<_>>(), topics(message));
    let unrelated = &other | &(&terms(TRADE.as_bytes()) - &flaw);
    let may_be_other = |hunk: &&Hunk<'_>| {
        let terms = hunk.terms();
        (hunk.changes_only_a_harmless_number() && !terms.is_disjoint(&unrelated))
            || (terms.is_disjoint(&flaw) && !terms.is_disjoint(&other) && !hunk.has_a_defence())
    };
    let (mut aside, fix): (Vec<&Hunk<'_>>, Vec<&Hunk<'_>>) = hunks.iter().partition(may_be_other);
    aside.retain(|hunk| {
        let is_beside = hunk.owner.is_some() && fix.iter().any(|own| own.is_beside(hunk));
        if hunk.changes_only_a_harmless_number() {
            !is_beside || !hunk.terms().is_disjoint(&other)
        } else {
            !is_beside && !fix.iter().any(|own| own.uses(hunk) || hunk.uses(own))
        }
    });
    let tests = |hunk: &&Hunk<'_>| hunk.has_a_defence() || hunk.changed_words().contains(&b"if"[..]);
    if aside.is_empty() || !fix.iter().any(tests) {
        return Ok(None);
    }
    let mut edits = Vec::<Edit>::new();
    for (change, [old, _]) in changes.iter().zip(&files) {
        let own = aside.iter().filter(|hunk| hunk.versions[1].path == change.path);
        let splices: Vec<Splice> = own.map(|hunk| (hunk.bytes[0].clone(), hunk.texts()[1].to_vec())).collect();
        if let Some(new) = change.new.filter(|_| !splices.is_empty()) {
            edits.push((
                change.path.clone(),
                Some(Entry { id: repo.write_blob(&spliced(&old.bytes, &splices))?, ..new }),
            ));
        }
    }
    Ok(Some(repo.edit_tree(before, &edits)?))
}
