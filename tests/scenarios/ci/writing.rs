//! The files that `install --ci` writes.

use crate::support::Repo;

const WORKFLOW: &str = ".github/workflows/tracer-guard.yml";
const FROM: &str = "--from https://github.com/makers/tracer-guard";

#[test]
fn the_github_workflow_passes_actionlint_and_needs_no_variable() {
    let repo = Repo::new();
    for flags in ["", FROM, "--trust-unsigned --from https://git.example.invalid/tracer-guard.git@main"] {
        let done = repo.run(&format!("tracer-guard install --ci github {flags} && actionlint"));
        assert_eq!(done.ok().says("CODEOWNERS").text().contains("again with --from URL"), flags.is_empty());
        let workflow = repo.read(WORKFLOW);
        assert_eq!(workflow.contains("trust-unsigned: true"), flags.contains("--trust-unsigned"));
        assert!(!workflow.contains("vars.") && !workflow.contains("secrets."), "{workflow}");
    }
    let before = repo.state();
    repo.run("tracer-guard install --ci github --from 'https://a/$(id)'").exits(2).says("give a git URL");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_teams_own_ci_files_are_left_alone() {
    let repo = Repo::new();
    repo.sh("tracer-guard install --ci github");
    repo.replace(WORKFLOW, "ubuntu-latest", "ours");
    repo.write(".gitlab-ci.yml", "build: {script: make}\n");
    repo.run(&format!("tracer-guard install --ci github {FROM}")).ok().says("left alone");
    assert!(repo.read(WORKFLOW).contains("runs-on: ours"));
    repo.run("tracer-guard install --ci gitlab").ok().says("does not run until you add");
    repo.write(".gitlab-ci.yml", "build: [\n");
    repo.run("tracer-guard install --ci gitlab").exits(2).says(".gitlab-ci.yml cannot be read");
}
