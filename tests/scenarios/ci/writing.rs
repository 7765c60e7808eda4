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

#[test]
fn the_step_fits_at_the_end_of_a_job_and_changes_nothing() {
    let repo = Repo::new();
    let before = repo.state();
    let steps =
        ["github", "gitlab"].map(|service| repo.sh(&format!("tracer-guard install --ci {service} --step {FROM}")));
    assert_eq!(repo.state(), before);
    let job = "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make test\n";
    repo.write(".github/workflows/test.yml", format!("{job}{}\n", steps[0]));
    repo.write("pipeline.yml", format!("test:\n  script:\n    - make test\n{}\n", steps[1]));
    repo.sh("actionlint; python3 -c 'import yaml; print(yaml.safe_load(open(\"pipeline.yml\"))[\"test\"][\"script\"][1])' | sh -n");
}
