//! Gradle.

use tg_base::text::quote;
use tg_policy::RepoPath;

use super::jvm::{CLASS, collect};
use super::{Project, enter, map_arguments, relative, then};
use crate::error::Result;

pub const BUILDS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
pub const SETTINGS: [&str; 2] = ["settings.gradle", "settings.gradle.kts"];

/// `nearest` is the nearest folder above `test` with a build or settings file.
pub fn command(project: &Project<'_>, nearest: RepoPath, test: &RepoPath) -> Result<String> {
    let root = project.nearest(test, &SETTINGS)?.unwrap_or_else(|| nearest.clone());
    // A project needs no build file of its own, and a source set's test task bears its name.
    let is_source_set = |dir: &RepoPath| dir.parent().name() == b"src" && dir.parent().is_under(nearest.as_bytes());
    let (module, task) = match test.ancestors().find(is_source_set) {
        Some(set) => (set.parent().parent(), set.parent().route_to(&set)),
        None => (nearest, "test".into()),
    };
    // A bare task name would also select the tasks of the projects below.
    let selection = if module == root {
        quote(&format!(":{task}"))
    } else {
        format!("-p {} {}", quote(&relative(&root, &module)), quote(&task))
    };
    // Without its reports, and with no cache to restore them from, the task is never up to date.
    let reports = quote(&relative(&root, &module.join(format!("build/test-results/{task}").as_bytes())));
    let run = format!(
        "{}{}rm -rf {reports}; {} -q --no-daemon --no-build-cache -Pkotlin.compiler.execution.strategy=in-process {selection} \"$@\"",
        map_arguments(&format!("--tests {CLASS}")),
        enter(&root),
        if project.has(&root, "gradlew")? { "sh ./gradlew" } else { "gradle" },
    );
    Ok(then(&run, &collect(&reports)))
}
