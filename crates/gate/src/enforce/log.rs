//! The clone's record of decisions, one JSON object a line.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tg_base::{Context, files};
use tg_git::{Oid, Repo};

use crate::conclude::fact::Verdict;
use crate::conclude::verdict::Report;
use crate::error::Result;

/// A longer line is skipped unread.
const MAX_LINE_BYTES: u64 = 1 << 20;
/// A longer log is trimmed at the next entry. Until then, only its end is read.
pub const MAX_READ_BYTES: u64 = 16 << 20;
const KEPT_BYTES: u64 = 4 << 20;
const MAX_SEARCHED_BYTES: u64 = 4 * MAX_READ_BYTES;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LogEntry {
    pub time: String,
    /// The hook or command that decided.
    pub event: String,
    pub verdict: Option<Verdict>,
    pub base: Option<String>,
    pub candidate: Option<String>,
    pub invariants: Vec<Judged>,
    pub detail: Option<String>,
    pub rescue: Option<u32>,
    /// A command that judges the same trees again.
    pub rerun: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Judged {
    pub id: String,
    pub verdict: Verdict,
    pub cause: String,
}

/// To the second.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

impl LogEntry {
    pub fn action(event: &str, detail: String) -> Self {
        Self { time: now().to_string(), event: event.into(), detail: Some(detail), ..Self::default() }
    }

    pub fn decision(event: &str, report: &Report) -> Self {
        let judged = report.findings.iter().map(|found| Judged {
            id: found.subject.to_string(),
            verdict: found.verdict(),
            cause: found.cause().name(),
        });
        let entry = Self {
            time: now().to_string(),
            event: event.into(),
            verdict: Some(report.verdict()),
            invariants: judged.collect(),
            ..Self::default()
        };
        let mut entry = entry.between(report.base, report.candidate);
        // An invariant with no changed file was tested only because it had failed before.
        if report.untouched.is_empty() || report.findings.iter().any(|found| found.files.is_empty()) {
            entry.rerun = entry.rerun.map(|command| format!("{command} --all"));
        }
        entry
    }

    #[must_use]
    pub fn between(self, base: Oid, candidate: Oid) -> Self {
        let rerun = format!("tracer-guard check --base {base} --rev {candidate} --no-cache");
        Self { base: Some(base.to_string()), candidate: Some(candidate.to_string()), rerun: Some(rerun), ..self }
    }
}

fn path(repo: &Repo) -> PathBuf {
    repo.shared_state_dir().join("log.jsonl")
}

/// A log that cannot be written changes no verdict.
pub fn append(repo: &Repo, entry: &LogEntry) {
    let path = path(repo);
    let _lock = files::lock(&path.with_extension("lock"));
    if let Ok(line) = serde_json::to_string(entry) {
        let _ = files::append_line(&path, &line);
    }
    if path.metadata().is_ok_and(|meta| meta.len() > MAX_READ_BYTES) {
        let _ = trimmed(&path).map(|bytes| files::write(&path, &bytes));
    }
}

/// The end of the log, after those earlier entries that name a rescue. A log too long to search is set aside whole.
fn trimmed(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut reader = BufReader::new(File::open(path)?);
    let length = reader.get_ref().metadata()?.len();
    let (start, mut at) = (length.saturating_sub(KEPT_BYTES), length.saturating_sub(MAX_SEARCHED_BYTES));
    if at > 0 {
        reader.seek(SeekFrom::Start(at))?;
        std::fs::rename(path, path.with_extension(format!("{}.jsonl", now().as_second())))?;
    }
    let (mut kept, mut line) = (Vec::new(), Vec::new());
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let names_a_rescue = || serde_json::from_slice(&line).is_ok_and(|entry: LogEntry| entry.rescue.is_some());
        if at >= start || (!line.contains_str("\"rescue\":null") && names_a_rescue()) {
            kept.extend(&line);
        }
        at += std::mem::take(&mut line).len() as u64;
    }
    Ok(kept)
}

pub fn record(repo: &Repo, event: &str, report: &Report) {
    if !report.findings.is_empty() {
        append(repo, &LogEntry::decision(event, report));
    }
}

#[derive(Default)]
pub struct Tail {
    /// Oldest first.
    pub entries: Vec<LogEntry>,
    pub damaged: usize,
    /// Whether entries that were asked for lie before [`MAX_READ_BYTES`].
    pub is_cut: bool,
}

/// The last `most` entries.
pub fn read(repo: &Repo, most: usize) -> Result<Tail> {
    let path = path(repo);
    let Some(file) = files::optional(File::open(&path)).cannot_at("read", &path)? else { return Ok(Tail::default()) };
    let start = file.metadata().cannot_at("read", &path)?.len().saturating_sub(MAX_READ_BYTES);
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    if start > 0 {
        reader.seek(SeekFrom::Start(start - 1)).and_then(|_| reader.skip_until(b'\n')).cannot_at("read", &path)?;
    }
    let (mut entries, mut damaged) = (VecDeque::new(), 0);
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).cannot_at("read", &path)? > 0 {
        if line.len() as u64 == MAX_LINE_BYTES {
            reader.skip_until(b'\n').cannot_at("read", &path)?;
        }
        match serde_json::from_slice(&line) {
            Ok(entry) => entries.push_back(entry),
            Err(_) => damaged += usize::from(!line.trim_ascii().is_empty()),
        }
        if entries.len() > most {
            entries.pop_front();
        }
        line.clear();
    }
    Ok(Tail { is_cut: start > 0 && entries.len() < most, entries: entries.into(), damaged })
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::in_a_repository;

    use super::*;
    use crate::conclude::fact::Fact;
    use crate::conclude::verdict::Finding;
    use crate::samples::repo;

    fn line(event: &str, bytes: u64) -> String {
        let text = format!("{{\"event\":\"{event}\"}}");
        format!("{text}{}\n", " ".repeat(usize::try_from(bytes).unwrap() - text.len() - 1))
    }

    fn tail(log: &str, most: usize) -> (String, usize, bool) {
        files::write(&path(&repo()), log.as_bytes()).unwrap();
        let tail = read(&repo(), most).unwrap();
        (tail.entries.into_iter().map(|entry| entry.event).collect(), tail.damaged, tail.is_cut)
    }

    #[test]
    fn damage_costs_only_its_own_line() {
        in_a_repository(|| {
            let long = format!("{}\n", "x".repeat(3 << 20));
            let log = [line("a", 20), "{\n\n".into(), line("b", 900_000), long, line("c", 20)].concat();
            assert_eq!(tail(&log, 9), ("abc".into(), 2, false));
            assert_eq!(tail(&log, 2), ("bc".into(), 2, false));
        });
    }

    #[test]
    fn of_a_long_log_the_whole_lines_at_the_end_are_read() {
        in_a_repository(|| {
            let end = line("b", MAX_READ_BYTES / 32).repeat(32);
            assert_eq!(tail(&end, 33), ("b".repeat(32), 0, false));
            assert_eq!(tail(&(line("a", 20) + &end), 33), ("b".repeat(32), 0, true));
            assert_eq!(tail(&(line("a", 20) + &end), 32), ("b".repeat(32), 0, false));
            assert_eq!(tail(&(end + &line("c", 20)), 33), ("b".repeat(31) + "c", 0, true));
        });
    }

    #[test]
    fn a_log_that_outgrows_its_limit_keeps_its_end_and_every_rescue() {
        in_a_repository(|| {
            let filler = line("b", KEPT_BYTES / 8).repeat(32);
            tail(&format!("{}{{\"event\":\"r\",\"rescue\":1}}\n{filler}", line("a", 20)), 0);
            append(&repo(), &LogEntry::action("c", String::new()));
            let kept = read(&repo(), 99).unwrap();
            assert_eq!(kept.entries.iter().map(|it| &*it.event).collect::<String>(), "rbbbbbbbc");
            assert_eq!((kept.damaged, kept.is_cut), (0, false));
        });
    }

    #[test]
    fn the_rerun_judges_what_no_changed_file_would_select() {
        let id = tg_git::parse_oid(&[b'1'; 40]).unwrap();
        for (untouched, files, all) in [(1, 1, false), (0, 1, true), (1, 0, true)] {
            let findings = vec![Finding::new("a".into(), Fact::Passed, vec!["x".into(); files])];
            let untouched = vec!["b".into(); untouched];
            let report = Report {
                base: id,
                candidate: id,
                findings,
                untouched,
                inherited: Vec::new(),
                terms: crate::Terms::default(),
            };
            assert_eq!(LogEntry::decision("check", &report).rerun.unwrap().ends_with(" --all"), all);
        }
    }
}
