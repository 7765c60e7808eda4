//! The CI jobs that `install --ci` writes, run step by step against a mock of the forge.

mod gitlab;
mod jobs;
mod reviews;
mod setup;
mod tutorial;
mod writing;

use serde_json::{Value, json};

use crate::support::{Outcome, Repo};

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// Makes `$WORLD/source`: our action and its script, tagged, with a `cargo` in `$WORLD/bin` that counts its builds in
/// `$WORLD/builds` and gives the binary under test.
fn publish_the_action(repo: &Repo) {
    repo.write(
        "../bin/cargo",
        "#!/bin/sh\necho build >>\"$WORLD/builds\"\n[ -f Cargo.toml ] || exit 1\nwhile [ \"$1\" != --root ]; do shift; done\nmkdir -p \"$2/bin\"\n\
         printf '#!/bin/sh\\nexec tracer-guard \"$@\"\\n' >\"$2/bin/tracer-guard\"\nchmod +x \"$2/bin/tracer-guard\"\n",
    );
    repo.sh(&format!(
        "chmod +x ../bin/cargo; git init -q ../source; cd ../source; mkdir scripts crates hooks src templates
         touch crates/a hooks/a src/a templates/a; cp '{PROJECT}/action.yml' '{PROJECT}/Cargo.toml' .
         cp '{PROJECT}/scripts/ci-binary' scripts; git add -A; git commit -qm action; git tag v{}",
        env!("CARGO_PKG_VERSION")
    ));
}

/// Commits the job for this service, with our source as a plain git repository.
fn add_job(repo: &Repo, service: &str) {
    publish_the_action(repo);
    repo.sh(&format!("tracer-guard install --ci {service} --from \"$WORLD/source\""));
    repo.commit().ok();
}

/// Runs the job for the branch `head` in a fresh clone. `case` adds to a pull request by `author` that has no review.
fn job(repo: &Repo, service: &str, head: &str, case: &Value) -> Outcome {
    let event = if service == "github" { "pull_request" } else { "merge_request" };
    let mut whole =
        json!({"base": "main", "head": head, "event": event, "author": "author", "action": repo.world.join("source")});
    whole.as_object_mut().unwrap().extend(case.as_object().unwrap().clone());
    repo.write("../case.json", whole.to_string());
    repo.run(&format!(
        "rm -rf ../project.git ../runner ~/summary.md; git clone -q --bare . ../project.git
         git clone -q \"$WORLD/project.git\" ../runner; cd ../runner
         PATH=\"$WORLD/bin:$PATH\" python3 -B '{PROJECT}/tests/scenarios/ci/forge.py' {service} ../case.json"
    ))
}
