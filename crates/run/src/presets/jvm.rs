//! What Maven and Gradle share, and which of them builds a test.

use tg_policy::RepoPath;

use super::{Project, REPORT, gradle, maven};
use crate::error::Result;

/// The class of the file `$f`. With its package, since another package may have a class of the same name.
pub const CLASS: &str =
    r#""$(sed -nE 's/^[^a-z*]*package +([[:alnum:]_.]+).*/\1./p' "$f" | head -n 1)$(basename "${f%.*}")""#;

pub fn holds_cases(_: &RepoPath, source: &str) -> bool {
    let is_test_mark = |annotation: &str| annotation.ends_with("Test") || annotation.ends_with("TestFactory");
    source.split('@').skip(1).any(|after| after.split(['(', ' ', '\r', '\n']).next().is_some_and(is_test_mark))
}

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    match project.nearest(tests[0], &[&["pom.xml"][..], &gradle::BUILDS, &gradle::SETTINGS].concat())? {
        Some(dir) if !project.has(&dir, "pom.xml")? => gradle::command(project, dir, tests[0]),
        _ => maven::command(project, tests),
    }
}

/// Copies the reports from the folder that the word `reports` names.
pub fn collect(reports: &str) -> String {
    format!("mkdir -p {REPORT}; cp {reports}/TEST-*.xml {REPORT} 2>/dev/null")
}
