//! `go test`.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_base::text::quote;
use tg_policy::RepoPath;

use super::{Project, REPORT, arguments, enter, route, then};
use crate::error::{NoPreset, Result};

/// go selects tests by name, not by file. The names are read at each run, so one added later runs too.
const NAMES: &str = r"sed -nE 's/^func ((Test|Fuzz)[[:alnum:]_]*).*/\1/p'";
/// The text inside the JSON events. From go 1.24 on, compile errors are among them.
const READABLE: &str = r#"sed -nE 's/\\t/ /g; s/\\"/"/g; s/.*"Output":"(.*)\\n".*/\1/p'"#;

pub fn command(project: &Project<'_>, files: &[&RepoPath]) -> Result<String> {
    let tests: Vec<&RepoPath> = files.iter().copied().filter(|path| path.name().ends_with_str("_test.go")).collect();
    if tests.is_empty() {
        return Err(NoPreset::NotAGoTest(files[0].clone()).into());
    }
    let dir = project.home(&tests, "go.mod")?;
    let packages: BTreeSet<String> =
        tests.iter().map(|test| quote(&format!("./{}", route(&dir, &test.parent())))).collect();
    let run = format!(
        "{}go test -count=1 -vet=off -json -run \"^($({NAMES} {} | paste -sd '|' -))\\$\" {} >{REPORT}",
        enter(&dir),
        arguments(&dir, &tests),
        Vec::from_iter(packages).join(" ")
    );
    Ok(then(&run, &format!("{READABLE} {REPORT}")))
}
