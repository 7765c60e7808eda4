//! `SECURITY_NOTES.lock`: the pins, proofs and approvals.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::approval::{ABSENT, Approval};
use super::source::{decode, line_at};
use super::{
    LOCK_FILE, RepoPath, Settings, Subject, canary_path, guard_path, hash_of, is_expected_output, kept_path, slots,
    undo_path, validate_id,
};
use crate::error::{Error, Result};

/// The newest. A lock is written in the oldest version that can hold it, so that older releases can read it.
const VERSION: i64 = 3;
/// The first with kept copies, undos and proposals.
const SECOND_VERSION: i64 = 2;
const FIRST_VERSION: i64 = 1;
const HEADER: &str = "# Written by tracer-guard. Do not edit; after a merge conflict, run `tracer-guard pin`.\n";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings: Option<SettingsPin>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub invariants: BTreeMap<String, Pins>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsPin {
    pub pin: String,
}

/// One invariant's table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pins {
    /// The hash of the note's values.
    pub note: String,
    pub proof: Proof,
    /// The commit or tree that the test was first shown to fail on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broken_at: Option<String>,
    /// The hash of the files that steered the runner when this was pinned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    /// The mode and hash of the stored guard. Without one, the guard is worked out from the canary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
    /// Every case that must run and pass.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub cases: BTreeSet<String>,
    /// The cases that pass on the broken code too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub controls: BTreeSet<String>,
    /// Protected files that the fix added. The canary removes them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub added: BTreeSet<RepoPath>,
    /// How many passes a case must have, where they share its name or their names differ from run to run.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub counts: BTreeMap<String, usize>,
    /// The cases that guard the fix, though the stored undo does not trip them.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<String>,
    /// Each test file's mode and hash.
    #[serde(default)]
    pub tests: BTreeMap<RepoPath, String>,
    /// The mode and hash of each `.broken` file, under the path of the file that it stands in for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub canaries: BTreeMap<RepoPath, String>,
    /// The mode and hash of each kept copy, under the path of the test file or expected output that it was made from.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kept: BTreeMap<RepoPath, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<Undo>,
}

/// A canary that is stored as a patch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    /// The patch's mode and hash.
    pub patch: String,
    /// The id of each file that it was made against.
    pub blobs: BTreeMap<RepoPath, String>,
    /// How the run ends, where a case hangs or crashes the runner instead of failing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Proof {
    /// A named case fails on the broken code.
    Proven,
    /// The command fails on the broken code, but names no cases.
    Weak,
    /// The test has not been seen to fail.
    #[default]
    Unproven,
    /// The broken code no longer loads. Found at run time; `pin` never writes it.
    Stale,
    /// There is no test. Only the guard is compared.
    Tripwire,
}

impl Proof {
    pub fn name(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::Weak => "weak",
            Self::Unproven => "unproven",
            Self::Stale => "stale",
            Self::Tripwire => "tripwire",
        }
    }
}

impl Pins {
    pub fn has_canary(&self) -> bool {
        !self.canaries.is_empty() || !self.added.is_empty() || self.undo.is_some()
    }

    /// Whether it holds only the fix and its cases, and follows them as the repository moves on.
    pub fn is_from_history(&self) -> bool {
        self.has_kept_cases() || self.undo.is_some() || self.proof == Proof::Tripwire
    }

    /// Whether the two differ in their stored guard, and in nothing else.
    pub fn differ_only_in_guard(&self, other: &Self) -> bool {
        self.guard != other.guard && *self == Self { guard: self.guard.clone(), ..other.clone() }
    }

    /// A note that pins whole files keeps copies of their expected outputs alone.
    pub fn has_kept_cases(&self) -> bool {
        !self.kept.keys().all(is_expected_output)
    }

    /// The cases that need not fail on the canary.
    pub fn outlasting(&self) -> BTreeSet<String> {
        &self.controls | &self.spared
    }

    /// The path and the pin of each file that is stored for this invariant.
    pub fn stored<'a>(&'a self, id: &'a str) -> impl Iterator<Item = (RepoPath, &'a String)> {
        let canaries = self.canaries.iter().map(move |(path, pin)| (canary_path(id, path), pin));
        let kept = self.kept.iter().map(move |(path, pin)| (kept_path(id, path), pin));
        let guard = self.guard.iter().map(move |pin| (guard_path(id), pin));
        canaries.chain(kept).chain(guard).chain(self.undo.iter().map(move |undo| (undo_path(id), &undo.patch)))
    }
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: FIRST_VERSION, settings: None, invariants: BTreeMap::new(), approvals: Vec::new() }
    }
}

impl Lock {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = decode(LOCK_FILE, bytes)?;
        let parsed = toml::from_str::<Self>(text);
        // A newer format may well fail to parse; its version is then the cause to name.
        let version = match &parsed {
            Ok(lock) => Some(lock.version),
            Err(_) => text.parse::<toml::Table>().ok().and_then(|table| table.get("version")?.as_integer()),
        };
        if let Some(found) = version.filter(|version| *version > VERSION) {
            return Err(Error::LockTooNew { found, known: VERSION });
        }
        let mut lock = parsed.map_err(|error| Error::LockDamaged {
            line: Some(error.span().map_or(1, |span| line_at(text, span.start))),
            problem: error.message().to_owned(),
        })?;
        let damaged = |problem| Error::LockDamaged { line: None, problem };
        if lock.version < FIRST_VERSION {
            return Err(damaged(format!("there is no version {}", lock.version)));
        }
        // The version follows from the tables, and tells no two locks apart.
        lock.version = FIRST_VERSION;
        // Nor does the order of the approvals, but among those of one subject.
        lock.approvals.sort_by_cached_key(|approval| slots::of(approval.subject.name()));
        let approved = lock.approvals.iter().filter_map(|approval| approval.subject.id());
        for id in lock.invariants.keys().map(String::as_str).chain(approved) {
            validate_id(id).map_err(|problem| damaged(problem.to_string()))?;
        }
        // Otherwise a later change could bring settings of its own as new ones, which need no approval.
        if lock.settings.is_none() && !(lock.invariants.is_empty() && lock.approvals.is_empty()) {
            lock.settings = Some(SettingsPin { pin: Settings::default().pin() });
        }
        Ok(lock)
    }

    pub fn render(&self) -> String {
        let needs_second = self.invariants.values().any(|pins| !pins.kept.is_empty() || pins.undo.is_some())
            || self.approvals.iter().any(|it| it.proposed);
        let older = if needs_second { SECOND_VERSION } else { FIRST_VERSION };
        let version = if self.invariants.values().any(|pins| pins.guard.is_some()) { VERSION } else { older };
        let head = pretty(&Self { version, settings: self.settings.clone(), ..Self::default() });
        let mut slots = vec![String::new(); slots::COUNT.into()];
        for (id, pins) in &self.invariants {
            let whole = || pretty(&BTreeMap::from([("invariants", BTreeMap::from([(id, pins)]))]));
            let table = if pins.is_from_history() { compact(id, pins) } else { whole() };
            let _ = writeln!(slots[usize::from(slots::of(id))], "{table}");
        }
        for approval in &self.approvals {
            let table = pretty(&BTreeMap::from([("approvals", [approval])]));
            let _ = writeln!(slots[usize::from(slots::of(approval.subject.name()))], "{table}");
        }
        let slots = slots.iter().enumerate().map(|(slot, tables)| format!("{tables}# slot {slot}\n"));
        format!("{HEADER}{head}\n{}", slots.collect::<Vec<_>>().concat())
    }

    /// The hash of the whole table of an invariant or of the settings; [`ABSENT`] if there is none.
    pub fn digest(&self, subject: &Subject) -> String {
        match subject {
            Subject::Settings => self.settings.as_ref().map(hash_of),
            Subject::Invariant(id) => self.invariants.get(id).map(hash_of),
        }
        .unwrap_or_else(|| ABSENT.to_owned())
    }

    pub fn has(&self, subject: &Subject) -> bool {
        subject.id().map_or(self.settings.is_some(), |id| self.invariants.contains_key(id))
    }

    /// Those that have a table, the settings first.
    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        self.settings.iter().map(|_| Subject::Settings).chain(self.invariants.keys().cloned().map(Subject::Invariant))
    }

    /// Makes one table what it is in `source`, or removes it if `source` has none.
    pub fn copy_table(&mut self, source: &Self, subject: &Subject) {
        match subject {
            Subject::Settings => self.settings.clone_from(&source.settings),
            Subject::Invariant(id) => {
                self.invariants.remove(id);
                self.invariants.extend(source.invariants.get(id).map(|pins| (id.clone(), pins.clone())));
            }
        }
    }

    /// The approvals of `self` that `other` does not hold.
    pub fn approvals_beyond<'a>(&'a self, other: &Self) -> Vec<&'a Approval> {
        let held: BTreeSet<String> = other.approvals.iter().map(Approval::identity).collect();
        self.approvals.iter().filter(|approval| !held.contains(&approval.identity())).collect()
    }

    /// Adds the approvals that only `other` holds.
    pub fn keep_approvals_of(&mut self, other: &Self) {
        let missing: Vec<Approval> = other.approvals_beyond(self).into_iter().cloned().collect();
        self.approvals.extend(missing);
    }
}

fn pretty(value: &impl Serialize) -> String {
    toml::to_string_pretty(value).unwrap_or_default()
}

/// One line for each key. A repository may have dozens of such tables.
fn compact(id: &str, pins: &Pins) -> String {
    let mut text = format!("[invariants.{}]\n", if id.contains('.') { format!("\"{id}\"") } else { id.to_owned() });
    for (key, value) in toml::Table::try_from(pins).unwrap_or_default() {
        if value.as_table().is_none_or(|table| !table.is_empty()) {
            let _ = writeln!(text, "{key} = {value}");
        }
    }
    text
}
