//! Keeps runners from writing the expected outputs that they are meant to compare with.

use tg_base::text::has_word;

/// Each overrides a wish of the user's shell to update them: for insta, tap and vitest.
const COMPARE_ONLY: [(&str, &str); 4] =
    [("INSTA_UPDATE", "no"), ("INSTA_FORCE_PASS", "0"), ("TAP_SNAPSHOT", "0"), ("UPDATE_SNAPSHOT", "")];
/// Outside CI, these runners write a missing snapshot and pass. A package manager may start any of them.
const WRITE_OUTSIDE_CI: [&str; 7] = ["ava", "bun", "jest", "npm", "pnpm", "vitest", "yarn"];

/// The variables to set for a test's command.
pub fn compare_only(command: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let writes = WRITE_OUTSIDE_CI.iter().any(|program| has_word(command, program));
    COMPARE_ONLY.into_iter().chain(writes.then_some(("CI", "true")))
}

/// Whether the runner says that some snapshots were compared with nothing. jest, vitest and syrupy then exit with an
/// error though every case has passed, and a kept copy has only some of its file's cases.
pub fn reports_unused_outputs(output: &str) -> bool {
    let says = |line: &str| line.contains("snapshot") && (has_word(line, "obsolete") || has_word(line, "unused"));
    output.to_lowercase().lines().any(says)
}
