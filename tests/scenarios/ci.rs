//! The CI jobs that `install --ci` writes.

use crate::support::{Repo, tiny};

const WORKFLOW: &str = ".github/workflows/tracer-guard.yml";
const GITLAB_JOB: &str = ".gitlab/tracer-guard.yml";

/// A part of a YAML file, picked by a Python expression on `doc`.
fn pick(repo: &Repo, file: &str, expression: &str) -> String {
    repo.sh(&format!("python3 -c 'import yaml; doc = yaml.safe_load(open(\"{file}\")); print({expression})'"))
}

/// A clone of a project whose branch `good` is harmless, and whose branch `bad` drops the fix and its note.
fn clone_with_two_branches(service: &str) -> Repo {
    let origin = tiny::protected();
    origin.sh(&format!("tracer-guard install --ci {service}"));
    origin.commit().ok();
    origin.sh("git switch -qc good && echo '# note' >>app/auth.sh && git commit -qam good && git switch -qc bad main && git rm -q SECURITY_NOTES.*");
    origin.write(tiny::CODE, tiny::WEAKENED);
    origin.commit_unchecked();
    origin.sh("git switch -q main && git clone -q --bare . ../project.git && git clone -q ../project.git ../runner");
    origin.sibling("runner")
}

#[test]
fn the_github_workflow_passes_actionlint() {
    let repo = Repo::new();
    for flags in ["", "--trust-unsigned"] {
        repo.run(&format!("tracer-guard install --ci github {flags} && actionlint")).ok();
        assert_eq!(repo.read(WORKFLOW).contains("--trust-unsigned"), !flags.is_empty());
    }
}

#[test]
fn the_github_step_judges_by_the_target_branch() {
    let runner = clone_with_two_branches("github");
    runner.write("../step.sh", pick(&runner, WORKFLOW, r#"doc["jobs"]["shard"]["steps"][-1]["run"]"#));
    let step = |branch: &str| {
        runner.run(&format!(
            "git checkout -q origin/{branch}
             BASE=refs/remotes/origin/main HEAD=HEAD SHARD=1/1 RUNNER_TEMP=$TMPDIR GITHUB_STEP_SUMMARY=../summary bash -eo pipefail ../step.sh"
        ))
    };
    step("good").ok().says("tracer-guard: held");
    step("bad").exits(1).says("tracer-guard: tampered");
    assert!(runner.read("../summary").contains("Only the right token gets in."));
}

#[test]
fn the_gitlab_job_fits_the_schema_and_judges_by_the_target_branch() {
    let runner = clone_with_two_branches("gitlab");
    runner.run(&format!("check-jsonschema --builtin-schema vendor.gitlab-ci .gitlab-ci.yml {GITLAB_JOB}")).ok();
    runner.write("../job.sh", pick(&runner, GITLAB_JOB, r#""\n".join(doc["tracer-guard"]["script"])"#));
    let job = |branch: &str| {
        runner.run(&format!(
            "git checkout -q origin/{branch}
             CI_REPOSITORY_URL=$WORLD/fork.git CI_PROJECT_PATH=fork CI_MERGE_REQUEST_PROJECT_PATH=project \
             CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_COMMIT_SHA=HEAD sh -e ../job.sh"
        ))
    };
    job("good").ok();
    job("bad").exits(1).says("<failure");
}

#[test]
fn a_teams_own_ci_files_are_left_alone() {
    let repo = Repo::new();
    repo.write(WORKFLOW, "name: ours\n");
    repo.write(".gitlab-ci.yml", "build: {script: make}\n");
    repo.run("tracer-guard install --ci github").ok().says("left alone");
    repo.run("tracer-guard install --ci gitlab").ok().says("does not run until you add");
    assert_eq!(
        (repo.read(WORKFLOW).as_str(), repo.read(".gitlab-ci.yml").as_str()),
        ("name: ours\n", "build: {script: make}\n")
    );
}
