//! Writes the CI job that runs `verify`. From then on the file is the team's to adapt.

use bstr::ByteSlice;
use tg_git::Repo;

use super::Changes;
use crate::error::Result;

const GITHUB_FILE: &str = ".github/workflows/tracer-guard.yml";
const GITLAB_FILE: &str = ".gitlab/tracer-guard.yml";
const GITLAB_PIPELINE: &str = ".gitlab-ci.yml";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Service {
    Github,
    Gitlab,
}

pub fn install(repo: &Repo, service: Service, trust_unsigned: bool, changes: &mut Changes) -> Result<()> {
    let (file, template) = match service {
        Service::Github => (GITHUB_FILE, include_str!("../../templates/ci/github.yml")),
        Service::Gitlab => (GITLAB_FILE, include_str!("../../templates/ci/gitlab.yml")),
    };
    let render = |flags: &str| {
        template.replace("\r\n", "\n").replace("@VERSION@", env!("CARGO_PKG_VERSION")).replace("@FLAGS@", flags)
    };
    let forms = [render(""), render(" --trust-unsigned")];
    let wanted = &forms[usize::from(trust_unsigned)];
    match repo.read_work(&file.into())?.map(|found| found.bytes.replace("\r\n", "\n")) {
        Some(found) if !forms.iter().any(|form| form.as_bytes() == found) => {
            changes.warnings.push(format!("{file} has your edits and is left alone; delete it to get a fresh one"));
        }
        Some(found) if found == wanted.as_bytes() => changes.done.push(format!("CI job in {file}")),
        _ => {
            repo.write_text(&file.into(), wanted)?;
            changes.done.push(format!("CI job in {file}; commit it, and make it a required check"));
            changes
                .done
                .push("it builds tracer-guard from the git URL in the CI variable TRACER_GUARD_GIT; set that".into());
        }
    }
    if service == Service::Gitlab { include_in_pipeline(repo, changes) } else { Ok(()) }
}

fn include_in_pipeline(repo: &Repo, changes: &mut Changes) -> Result<()> {
    match repo.read_work(&GITLAB_PIPELINE.into())? {
        None => {
            repo.write_text(&GITLAB_PIPELINE.into(), &format!("include:\n  - local: {GITLAB_FILE}\n"))?;
            changes.done.push(format!("{GITLAB_PIPELINE}, which includes it"));
        }
        Some(pipeline) if pipeline.bytes.contains_str(GITLAB_FILE) => {}
        Some(_) => changes.warnings.push(format!(
            "the job does not run until you add `- local: {GITLAB_FILE}` under `include:` in {GITLAB_PIPELINE}"
        )),
    }
    Ok(())
}
