//! Our jobs join a team's GitLab pipelines, and change nothing about them.

use serde_json::{Value, json};

use crate::support::Repo;

const INSTALL: &str = "tracer-guard install --ci gitlab --from https://github.com/makers/tracer-guard";
const JOBS: &str = ".gitlab/tracer-guard.yml";
const PIPELINE: &str = ".gitlab-ci.yml";
/// The pipeline that the first release wrote for a project without one.
const RELEASED: &str = "include:\n  - local: .gitlab/tracer-guard.yml\n\nworkflow:\n  rules:\n    \
    - if: $CI_PIPELINE_SOURCE == \"push\" && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH && $CI_OPEN_MERGE_REQUESTS\n      \
    when: never\n    - when: always\n";

/// The file's content, which must fit GitLab's schema.
fn valid(repo: &Repo, file: &str) -> Value {
    repo.sh(&format!("check-jsonschema --builtin-schema vendor.gitlab-ci {file}"));
    serde_norway::from_str(&repo.read(file)).unwrap()
}

fn keys(mapping: &Value) -> Vec<&str> {
    let mut keys: Vec<&str> = mapping.as_object().unwrap().keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}

#[test]
fn every_pipeline_gets_the_same_jobs_which_can_neither_start_nor_stop_anything() {
    let repo = Repo::new();
    repo.write(
        "ci/shared.yml",
        "stages: [lint]\nworkflow: {rules: [{if: $CI_COMMIT_BRANCH}]}\nt: {script: a, stage: lint}\n",
    );
    let mut written = Vec::new();
    for pipeline in [
        "include: [{template: Jobs/SAST.gitlab-ci.yml}, {template: Jobs/Secret-Detection.gitlab-ci.yml}]\n",
        "workflow: {name: Build, auto_cancel: {on_new_commit: interruptible}}\nt: {script: a}\n",
        ".base: {script: a}\nt: {extends: .base}\nlint: {script: a, only: [merge_requests]}\n",
        "include: ci/shared.yml\n",
        "include: {project: team/pipelines, file: all.yml}\n",
        "\u{feff}stages: [.pre, check, ship]\r\nt: {script: a, stage: check, only: [branches]}\r\n",
        "spec: {inputs: {}}\n---\nworkflow: {rules: [{when: always}]}\nt: {script: a}\n",
    ] {
        repo.write(PIPELINE, pipeline);
        repo.sh(INSTALL);
        assert_eq!(repo.read(PIPELINE), pipeline);
        written.push(repo.read(JOBS));
    }
    written.dedup();
    assert_eq!(written.len(), 1);

    let jobs = valid(&repo, JOBS);
    assert_eq!(keys(&jobs), [".tracer-guard", "tracer-guard", "tracer-guard:prepare"]);
    assert_eq!(jobs[".tracer-guard"]["stage"], ".post");
    for (name, needs) in [("tracer-guard:prepare", json!([])), ("tracer-guard", json!(["tracer-guard:prepare"]))] {
        let job = &jobs[name];
        assert_eq!((&job["extends"], &job["stage"], &job["needs"]), (&json!(".tracer-guard"), &Value::Null, &needs));
    }
}

#[test]
fn a_new_pipeline_runs_on_branches_and_keeps_auto_devops() {
    let repo = Repo::new();
    repo.sh(INSTALL);
    let pipeline = valid(&repo, PIPELINE);
    assert_eq!(keys(&pipeline), ["include", "start-pipeline"]);
    assert_eq!(pipeline["include"][0]["local"], JOBS);
    assert_eq!(pipeline["include"][1]["template"], "Auto-DevOps.gitlab-ci.yml");
    assert_eq!(keys(&pipeline["start-pipeline"]), ["inherit", "script", "stage", "variables"]);
    let before = repo.state();
    repo.run(INSTALL).ok().lacks("warning");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_pipeline_without_a_job_gets_one_so_that_ours_run() {
    for (text, stage) in [(RELEASED, "test"), ("stages: [check]\r\ninclude: /.gitlab/tracer-guard.yml", "check")] {
        let repo = Repo::new();
        repo.write(PIPELINE, text);
        repo.run(&format!("{INSTALL}; {INSTALL}")).ok().lacks("warning");
        assert!(repo.read(PIPELINE).starts_with(text));
        assert_eq!(repo.read(PIPELINE).matches("start-pipeline").count(), 1);
        assert_eq!(valid(&repo, PIPELINE)["start-pipeline"]["stage"], stage);
    }
    let (repo, one_line) = (Repo::new(), "{include: .gitlab/tracer-guard.yml}\n");
    repo.write(PIPELINE, one_line);
    repo.run(INSTALL).ok().says("add any job");
    assert_eq!(repo.read(PIPELINE), one_line);
}

#[test]
fn a_team_that_took_the_first_releases_workflow_is_told_to_remove_it() {
    let repo = Repo::new();
    repo.write(PIPELINE, RELEASED.replace("include:\n", "include:\n  - template: Jobs/SAST.gitlab-ci.yml\n"));
    repo.run(INSTALL).ok().says("security scans").says("remove it");
}
