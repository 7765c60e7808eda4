//! Which functions each test file enters, so that an undo need run only the files that can notice it. Only pytest tells.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Command;

use tg_base::Result;
use tg_policy::RepoPath;

use crate::scripts;

/// By the path of each test file from pytest's root: the files that it enters, and the first lines of their functions.
///
/// The empty test file stands for what runs outside all tests. The empty path stands for code that was not watched.
#[derive(Clone, Debug, Default)]
pub struct Coverage(BTreeMap<String, BTreeMap<RepoPath, BTreeSet<usize>>>);

impl Coverage {
    /// Has Python report to `log`. The script goes into the new folder `dir`.
    pub(crate) fn ask(command: &mut Command, dir: &Path, log: &Path) -> Result<()> {
        command.env("TRACER_GUARD_REACH", log);
        scripts::watch_python(command, dir, log)
    }

    pub(crate) fn parse(log: &str) -> Self {
        let mut coverage = Self::default();
        for line in log.lines() {
            if let [test, number, path] = line.split('\t').collect::<Vec<_>>()[..] {
                coverage
                    .0
                    .entry(test.into())
                    .or_default()
                    .entry(path.into())
                    .or_default()
                    .extend(number.parse::<usize>());
            }
        }
        coverage
    }

    /// Whether the run reported nothing, so that no test is known to miss anything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the cases of `test` are known to run none of these functions, each given by its file and its lines.
    pub fn misses(&self, test: &RepoPath, functions: &[(RepoPath, RangeInclusive<usize>)]) -> bool {
        let path = format!("/{}", test.lossy());
        let own: Vec<_> =
            self.0.iter().filter(|(name, _)| path.ends_with(&format!("/{name}"))).map(|it| it.1).collect();
        let enters = |entered: &BTreeMap<RepoPath, BTreeSet<usize>>| {
            entered.contains_key(&RepoPath::default())
                || functions
                    .iter()
                    .any(|(file, lines)| entered.get(file).is_some_and(|it| it.range(lines.clone()).next().is_some()))
        };
        // Where a file was never seen to load, the tests may have it under another path.
        let is_loaded = |(file, _): &(RepoPath, _)| self.0.values().any(|entered| entered.contains_key(file));
        !own.is_empty() && functions.iter().all(is_loaded) && !own.into_iter().chain(self.0.get("")).any(enters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_misses_only_what_it_is_known_not_to_enter() {
        let coverage =
            Coverage::parse("\t1\ta.py\n\t30\ta.py\nt/one.py\t10\ta.py\nt/two.py\t20\ta.py\nt/shell.py\t0\t\n");
        for (test, file, lines, expected) in [
            ("app/t/one.py", "a.py", 19..=25, true),
            ("t/one.py", "a.py", 9..=15, false),
            ("t/one.py", "a.py", 30..=35, false),
            ("t/one.py", "elsewhere.py", 19..=25, false),
            ("t/shell.py", "a.py", 19..=25, false),
            ("t/unheard.py", "a.py", 19..=25, false),
        ] {
            assert_eq!(coverage.misses(&test.into(), &[(file.into(), lines)]), expected, "{test} {file}");
        }
    }
}
