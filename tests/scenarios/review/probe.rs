//! A probe runs in a snapshot, with a clean environment.

use serde_json::{Value, json};

use super::{aside, planned, record, refuted};
use crate::support::Repo;

fn runs(repo: &Repo, script: &str, arguments: &[&str]) -> Value {
    let words = shlex::try_join(["--run", script].iter().chain(arguments).copied()).unwrap();
    repo.run(&format!("DEPLOY_KEY=hidden tracer-guard review probe --format json {words}")).ok().json()["runs"].clone()
}

#[test]
fn inputs_stay_text_and_the_work_tree_is_untouched() {
    let repo = planned();
    let before = repo.state();
    let hostile = "-n '; echo $(id) `id` \"*\"\n#";
    let script = "grep -q PAID.append webhooks.py && rm app.py && printf %s \"$1\"";
    let runs = runs(&repo, script, &["--ordinary", "", "--boundary", hostile]);
    assert_eq!((&runs[0]["output"], &runs[1]["output"], &runs[1]["exit"]), (&json!(""), &json!(hostile), &json!(0)));
    assert_eq!(repo.state(), before);
    record(&repo, &refuted(&json!({"probes": ["p1"]}))).ok();
}

#[test]
fn the_environment_is_clean_and_a_wrapper_runs_the_script() {
    let repo = planned();
    aside(&repo, "wrap", &"echo wrapped; exec \"$@\"");
    let wrapper = format!("sh {}/wrap", repo.world.display());
    let runs = runs(&repo, "env; ls -A ~", &["--ordinary", "a", "--boundary", "b", "--wrapper", &wrapper]);
    let output = runs[0]["output"].as_str().unwrap();
    assert!(output.starts_with("wrapped\n") && output.contains("PATH="), "{output}");
    assert!(!["hidden", "WORLD=", ".gitconfig"].iter().any(|leak| output.contains(leak)), "{output}");
}
