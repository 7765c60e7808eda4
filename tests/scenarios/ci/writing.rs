//! The files that `install --ci` writes.

use crate::support::Repo;

const WORKFLOW: &str = ".github/workflows/tracer-guard.yml";
const GITLAB_JOB: &str = ".gitlab/tracer-guard.yml";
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
fn the_gitlab_job_fits_into_the_pipeline_that_is_there() {
    let on_requests = "t: {script: a, rules: [{if: '$CI_PIPELINE_SOURCE == \"merge_request_event\"'}]}\n";
    for (pipeline, stage, adds_workflow) in [
        (None, "test", false),
        (Some("t: {script: a}\n"), "test", true),
        (Some("\u{feff}stages: [.pre, check, ship]\r\nt: {script: a, stage: check, only: [main]}\r\n"), "check", true),
        (Some("spec: {inputs: {}}\n---\nstages: [build, test]\nworkflow: {rules: [{when: always}]}\n"), "test", false),
        (Some("# no merge_request rules\nt: {script: a}\n"), "test", true),
        (Some(on_requests), "test", false),
        (Some(&format!("{on_requests}plain: {{script: a}}\n")), "test", false),
    ] {
        let repo = Repo::new();
        pipeline.inspect(|text| repo.write(".gitlab-ci.yml", text));
        let done = repo.run(&format!("tracer-guard install --ci gitlab {FROM}"));
        assert_eq!(done.ok().text().contains("rules let them run there: t"), stage == "check");
        assert_eq!(done.text().contains("`rules:` for it: plain"), pipeline.is_some_and(|text| text.contains("plain")));
        let job = repo.read(GITLAB_JOB);
        assert!(job.contains(&format!("stage: '{stage}'")), "{job}");
        assert_eq!(job.contains("\nworkflow:\n  rules:"), adds_workflow, "{pipeline:?}");
        let created = if pipeline.is_none() { ".gitlab-ci.yml" } else { "" };
        repo.run(&format!("check-jsonschema --builtin-schema vendor.gitlab-ci {GITLAB_JOB} {created}")).ok();
        assert!(
            pipeline
                .map_or(repo.read(".gitlab-ci.yml").contains("workflow:"), |text| text == repo.read(".gitlab-ci.yml"))
        );
    }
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
