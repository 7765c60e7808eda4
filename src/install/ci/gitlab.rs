//! A file for the project's pipeline to include. That pipeline is read, so that the jobs fit into it, but never changed.

use bstr::ByteSlice;
use serde_norway::Value;
use tg_base::text::list;
use tg_git::Repo;

use super::setup::Needs;
use super::{Job, filled, scalar};
use crate::error::{Error, Result};
use crate::install::Changes;

const FILE: &str = ".gitlab/tracer-guard.yml";
const PIPELINE: &str = ".gitlab-ci.yml";
const CHOICES: [&str; 3] = ["rules", "only", "except"];
/// Alone, our rule for merge requests would start a pipeline without the project's other jobs, and that pipeline would
/// be the one that must succeed. With these rules, all jobs run in it.
const WORKFLOW: &str = "workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == \"push\" && $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always";

/// The file, its text, and what is still to do.
pub fn render(
    job: &Job,
    needs: &Needs,
    repo: &Repo,
    changes: &mut Changes,
) -> Result<(&'static str, String, Vec<String>)> {
    let found = repo.read_work(&PIPELINE.into())?.map(|found| found.bytes.to_str_lossy().into_owned());
    let text = found.as_deref().unwrap_or_default();
    let pipeline = read(text)?;
    let mut steps = vec![
        "commit it, and turn on \"Pipelines must succeed\"".into(),
        format!(
            "a merge request runs its own copy of the job: list {PIPELINE} and .gitlab/ in CODEOWNERS, and require a code owner's approval"
        ),
    ];
    let has_no_workflow = found.is_some() && pipeline.get("workflow").is_none();
    let lacks_workflow =
        has_no_workflow && !serde_norway::to_string(&pipeline).is_ok_and(|it| it.contains("merge_request"));
    if found.is_none() {
        repo.write_text(&PIPELINE.into(), &format!("include:\n  - local: {FILE}\n\n{WORKFLOW}\n"))?;
        changes.done.push(format!("{PIPELINE}, which includes the job"));
    } else if !text.contains(FILE) {
        changes
            .warnings
            .push(format!("the job does not run until you add `- local: {FILE}` under `include:` in {PIPELINE}"));
    }
    if lacks_workflow {
        steps.push(format!("move `workflow:` from {FILE} to {PIPELINE}: GitLab may start a merge request's pipeline only for rules in that file"));
        let choosy = jobs_with(&pipeline, |job| has_any(job, &CHOICES));
        changes.warnings.extend((!choosy.is_empty()).then(|| {
            format!("a branch with a merge request now gets that request's pipeline; see that these jobs' own rules let them run there: {}", list(choosy))
        }));
    } else if has_no_workflow {
        let plain = jobs_with(&pipeline, |job| {
            has_any(job, &["script"]) && !has_any(job, &CHOICES) && !has_any(job, &["extends", "<<"])
        });
        changes.warnings.extend((!plain.is_empty()).then(|| {
            format!("a merge request's pipeline, which is the one that must succeed, lacks these jobs; give them `rules:` for it: {}", list(plain))
        }));
    }
    let values = [
        (
            "WORKFLOW",
            lacks_workflow.then(|| format!("# So that all your jobs run in a merge request's pipeline.\n{WORKFLOW}\n")),
        ),
        ("STAGE", Some(scalar(stage(&pipeline)))),
        ("SOURCE", Some(job.source.url.clone())),
        ("REVISION", Some(job.source.revision.clone())),
        ("IMAGE", Some(needs.image.into())),
        ("SETUP", Some(scalar(&needs.setup.clone().unwrap_or_default().replace('$', "$$")))),
        ("FLAGS", Some(if job.trust_unsigned { " --trust-unsigned" } else { "" }.into())),
    ];
    Ok((FILE, filled(include_str!("../../../templates/ci/gitlab.yml"), &values), steps))
}

/// A header with `spec:` may come first, as a document of its own.
fn read(text: &str) -> Result<Value> {
    let last = serde_norway::Deserializer::from_str(text.trim_start_matches('\u{feff}'))
        .take(2)
        .map(serde::Deserialize::deserialize)
        .last();
    last.unwrap_or(Ok(Value::Null)).map_err(|error| {
        Error::usage(format!("{PIPELINE} cannot be read: {error}")).hint("mend it, and run this again")
    })
}

/// A job in a stage that the pipeline lacks makes all of it invalid, and one of only `.pre` jobs does not run.
fn stage(pipeline: &Value) -> &str {
    let stages = pipeline["stages"].as_sequence().into_iter().flatten().filter_map(Value::as_str);
    stages.filter(|name| !name.starts_with('.')).min_by_key(|name| *name != "test").unwrap_or("test")
}

fn has_any(job: &Value, keys: &[&str]) -> bool {
    keys.iter().any(|key| job.get(key).is_some())
}

fn jobs_with(pipeline: &Value, is_wanted: impl Fn(&Value) -> bool) -> Vec<&str> {
    let jobs = pipeline.as_mapping().into_iter().flatten().filter(|(_, job)| is_wanted(job));
    jobs.filter_map(|(name, _)| name.as_str()).collect()
}
