//! A workflow that uses our action.

use super::setup::Needs;
use super::{Job, filled, scalar};

const FILE: &str = ".github/workflows/tracer-guard.yml";
/// A pull request can put nothing there.
const CLONE: &str = ".git/tracer-guard-action";

/// The file, its text, and what is still to do.
pub fn render(job: &Job, needs: &Needs) -> (&'static str, String, Vec<String>) {
    let (url, revision) = (&job.source.url, &job.source.revision);
    let hosted = job.source.on_github().map(|name| format!("{name}@{revision}"));
    // `uses` takes only what is on GitHub, or in the checkout.
    let fetch = format!(
        "git init -q {CLONE} && cd {CLONE} && git remote add origin {url} && git fetch -q --depth 1 origin {revision} && git checkout -q FETCH_HEAD"
    );
    let values = [
        ("FETCH", hosted.is_none().then_some(fetch)),
        ("ACTION", Some(hosted.unwrap_or(format!("./{CLONE}")))),
        ("SETUP", needs.setup.as_deref().map(scalar)),
        ("TRUST", job.trust_unsigned.then(|| "true # verify gets --trust-unsigned".into())),
    ];
    let steps = [
        "commit it, and make `verify` a required check".into(),
        "a pull request runs its own copy of the workflow: list .github/ in CODEOWNERS, and require a code owner's review".into(),
    ];
    (FILE, filled(include_str!("../../../templates/ci/github.yml"), &values), steps.into())
}
