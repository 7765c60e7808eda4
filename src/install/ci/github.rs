//! A workflow that uses our action.

use super::needs::Needs;
use super::{Job, filled, scalar};

const FILE: &str = ".github/workflows/tracer-guard.yml";
/// A pull request can put nothing there.
const CLONE: &str = ".git/tracer-guard-action";

/// How the job gets the action and calls it.
fn action(job: &Job) -> [(&'static str, Option<String>); 3] {
    let (url, revision) = (&job.source.url, &job.source.revision);
    let hosted = job.source.on_github().map(|name| format!("{name}@{revision}"));
    // `uses` takes only what is on GitHub, or in the checkout.
    let fetch = format!(
        "git init -q {CLONE} && cd {CLONE} && git remote add origin {url} && git fetch -q --depth 1 origin {revision} && git checkout -q FETCH_HEAD"
    );
    [
        ("FETCH", hosted.is_none().then_some(fetch)),
        ("ACTION", Some(hosted.unwrap_or(format!("./{CLONE}")))),
        ("TRUST", job.trust_unsigned.then(|| "true # verify gets --trust-unsigned".into())),
    ]
}

pub fn step(job: &Job) -> String {
    filled(include_str!("../../../templates/ci/github-step.yml"), &action(job))
}

/// The file, its text, and what is still to do.
pub fn render(job: &Job, needs: &Needs) -> (&'static str, String, Vec<String>) {
    let languages = needs.languages.iter().filter_map(|(language, version)| {
        let ([action, inputs], version) = language.action.zip(version.as_ref())?;
        Some(format!("- uses: {action}\n        with: {{{inputs}: {}}}", scalar(version)))
    });
    // Ubuntu has no package of the default MySQL by Debian's name.
    let servers = needs.servers.as_ref().map(|install| install.replace("default-mysql", "mysql"));
    let own = [
        ("LANGUAGES", Some(languages.collect::<Vec<_>>().join("\n      ")).filter(|steps| !steps.is_empty())),
        ("SERVERS", servers.map(|install| format!("sudo apt-get update -q && sudo {install}"))),
        ("SETUP", needs.setup.as_deref().map(scalar)),
    ];
    let values = [action(job), own].concat();
    let steps = [
        "commit it, and make `verify` a required check".into(),
        "a pull request runs its own copy of the workflow: list .github/ in CODEOWNERS, and require a code owner's review".into(),
    ];
    (FILE, filled(include_str!("../../../templates/ci/github.yml"), &values), steps.into())
}
