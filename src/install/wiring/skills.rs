//! The skills, as `<name>/SKILL.md` in a host's skills folder.

use tg_agent::hosts::Host;
use tg_git::Repo;

use super::ledger::Ledger;
use super::{Edits, read};
use crate::error::Result;
use crate::install::Changes;

const SKILLS: &[(&str, &str)] = &[
    ("tracer-protect", include_str!("../../../templates/skills/tracer-protect.md")),
    #[cfg(feature = "review")]
    ("tracer-review", include_str!("../../../templates/skills/tracer-review.md")),
    #[cfg(feature = "review")]
    ("tracer-patch", include_str!("../../../templates/skills/tracer-patch.md")),
    #[cfg(feature = "review")]
    ("tracer-hunt", include_str!("../../../templates/skills/tracer-hunt.md")),
];

/// A skill without this line is the user's own.
const MARK: &str = "<!-- Written by `tracer-guard install`. Delete this line to keep your own edits. -->";

fn file(host: &Host, name: &str) -> String {
    format!("{}/{name}/SKILL.md", host.skills_dir)
}

/// The edits that put the skills in place, or that take them out. One that someone has edited stays.
pub fn plan(repo: &Repo, host: &Host, wanted: bool, ledger: &Ledger<'_>, changes: &mut Changes) -> Result<Edits> {
    let mut edits = Edits::new();
    for (name, text) in SKILLS {
        let (file, ours) = (file(host, name), format!("{text}\n{MARK}\n"));
        let found = read(repo, &file)?;
        if found.is_empty() || found.lines().eq(ours.lines()) || ledger.wrote(&file, &found) {
            edits.insert(file, wanted.then_some(ours));
        } else if found.contains(MARK) {
            changes
                .warnings
                .push(format!("{file} differs from ours, and is left alone; delete it if no edit in it is yours"));
        }
    }
    Ok(edits)
}

pub fn are_present(repo: &Repo, host: &Host) -> bool {
    SKILLS.iter().all(|(name, _)| repo.root.join(file(host, name)).is_file())
}
