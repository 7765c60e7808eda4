//! The fixes whose notes store an undo. That patch, read backwards, is the repair, so no entry repeats it.

use tg_gate::Rules;
use tg_git::Repo;
use tg_policy::undo_path;
use tg_review::masked;

use super::entry::MemoryEntry;

/// Each under the path of its patch. Notes that cannot be read are for the gate to report.
pub fn entries(repo: &Repo) -> Vec<(String, MemoryEntry)> {
    let rules = Rules::of_work_tree(repo).unwrap_or_default();
    let entry = |id: &str| {
        let (note, pins) = rules.pinned(id)?;
        let (files, patch) = (&pins.undo.as_ref()?.blobs, repo.read_work(&undo_path(id)).ok()??);
        let patch = masked(&reversed(&String::from_utf8_lossy(&patch.bytes)));
        let mut entry = MemoryEntry::new(note.invariant.clone(), note.reason.clone(), "undo", patch);
        (entry.cwe, entry.files) = (note.cwe.clone(), files.keys().map(ToString::to_string).collect());
        Some((undo_path(id).lossy(), entry))
    };
    rules.ids().into_iter().filter_map(entry).collect()
}

/// To read, and not to apply: the hunks' numbers stay as they are.
fn reversed(patch: &str) -> String {
    let line = |line: &str| match line.split_at_checked(1) {
        _ if line.starts_with("--- ") || line.starts_with("+++ ") => line.to_owned(),
        Some(("+", rest)) => format!("-{rest}"),
        Some(("-", rest)) => format!("+{rest}"),
        _ => line.to_owned(),
    };
    patch.lines().map(|text| line(text) + "\n").collect()
}
