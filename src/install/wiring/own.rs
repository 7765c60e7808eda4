//! The files that are wholly ours: skills, and a host's plugin or scripts. One that someone has edited stays.

use tg_agent::hosts::{Call, Host};
use tg_git::Repo;

use super::ledger::Ledger;
use super::{Edits, NAME, read};
use crate::error::{Error, Result};
use crate::install::Changes;

const SKILLS: &[(&str, &str)] = &[
    ("tracer-protect", include_str!("../../../templates/skills/tracer-protect.md")),
    ("tracer-review", include_str!("../../../templates/skills/tracer-review.md")),
    ("tracer-patch", include_str!("../../../templates/skills/tracer-patch.md")),
    ("tracer-hunt", include_str!("../../../templates/skills/tracer-hunt.md")),
];

/// A skill without this line is the user's own.
const MARK: &str = "<!-- Written by `tracer-guard install`. Delete this line to keep your own edits. -->";

fn skill_files(host: &Host) -> impl Iterator<Item = (String, &'static str)> {
    let in_folder = |dir| SKILLS.iter().map(move |(name, text)| (format!("{dir}/{name}/SKILL.md"), *text));
    host.skills_dir.into_iter().flat_map(in_folder)
}

fn left_alone(file: &str) -> String {
    format!("{file} differs from ours, and is left alone; delete it if no edit in it is yours")
}

/// The edits that put the skills in place, or that take them out.
pub fn skills(repo: &Repo, host: &Host, wanted: bool, ledger: &Ledger<'_>, changes: &mut Changes) -> Result<Edits> {
    let mut edits = Edits::new();
    for (file, text) in skill_files(host) {
        let (ours, found) = (format!("{text}\n{MARK}\n"), read(repo, &file)?);
        if found.is_empty() || found.lines().eq(ours.lines()) || ledger.wrote(&file, &found) {
            edits.insert(file, wanted.then_some(ours));
        } else if found.contains(MARK) {
            changes.warnings.push(left_alone(&file));
        }
    }
    Ok(edits)
}

pub fn has_skills(repo: &Repo, host: &Host) -> bool {
    host.skills_dir.is_some() && skill_files(host).all(|(file, _)| repo.root.join(file).is_file())
}

/// The edits that put the host's own files in place for `program`, or with `None` take them out.
pub fn files(
    repo: &Repo,
    host: &Host,
    program: Option<&str>,
    ledger: &Ledger<'_>,
    changes: &mut Changes,
) -> Result<Edits> {
    let mut edits = Edits::new();
    for file in host.files {
        let (found, text) = (read(repo, file.path)?, |program: &str| (file.text)(&Call { host, program }));
        let is_for = |program: &str| found.lines().eq(text(program).lines());
        let is_ours =
            || program.into_iter().chain(super::SHARED_PROGRAMS).any(is_for) || ledger.wrote(file.path, &found);
        if found.is_empty() || is_ours() {
            edits.insert(file.path.into(), program.map(text));
        } else if found.contains(NAME) {
            changes.warnings.push(left_alone(file.path));
        } else if program.is_some() {
            return Err(Error::usage(format!("{} is a hook of your own, and there can be only one", file.path)));
        }
    }
    Ok(edits)
}
