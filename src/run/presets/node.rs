//! `node --test`.

use super::{Project, REPORT, arguments, enter, no_preset, without_helpers};
use crate::error::Result;
use crate::policy::RepoPath;

pub fn command(project: &Project<'_>, files: &[&RepoPath]) -> Result<String> {
    let imports_runner =
        |path: &RepoPath| project.read(path).is_ok_and(|text| text.is_some_and(|text| text.contains("node:test")));
    let tests = without_helpers(files, imports_runner);
    if !imports_runner(tests[0]) {
        return Err(no_preset(&format!("{} does not import node:test", tests[0])));
    }
    let dir = project.nearest(tests[0], &["package.json"])?.unwrap_or_default();
    Ok(format!(
        "{}node --test --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination={REPORT} {}",
        enter(&dir),
        arguments(&dir, &tests)
    ))
}
