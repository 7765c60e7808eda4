//! `go test`.

use bstr::ByteSlice;
use tg_policy::RepoPath;

use super::{Project, REPORT, enter_with_arguments, map_arguments, then};
use crate::error::{NoPreset, Result};

/// The text inside the JSON events. From go 1.24 on, compile errors are among them.
const READABLE: &str = r#"sed -nE 's/\\t/ /g; s/\\"/"/g; s/.*"Output":"(.*)\\n".*/\1/p'"#;

pub fn holds_cases(path: &RepoPath, _: &str) -> bool {
    path.name().ends_with_str("_test.go")
}

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    if !holds_cases(tests[0], "") {
        return Err(NoPreset::NotAGoTest(tests[0].clone()).into());
    }
    // go selects tests by name, not by file. The names are read at each run, so one added later runs too.
    let run = format!(
        "{}names=$(sh {} \"$@\"); {}go test -count=1 -vet=off -json -run \"$names\" \"$@\" >{REPORT}",
        enter_with_arguments(&project.home(tests, "go.mod")?, tests),
        crate::scripts::word("go-cases.sh"),
        map_arguments("\"./$(dirname \"$f\")\"")
    );
    Ok(then(&run, &format!("{READABLE} {REPORT}")))
}
