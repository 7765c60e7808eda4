//! A regression needs a live proof.

use serde_json::{Value, json};

use super::reviewer::{asked, stand_in};
use super::{SUITE, aside, report, shop_with};
use crate::support::{Repo, shared, tiny};

const REGRESSES: &str = "echo REACHED; . app/auth.sh; ! allow ''";
const CONTROL: &str = ". app/auth.sh; allow secret";
const REVIEWER: &str = "--reviewer 'sh ../reviewer'";

fn weakened() -> Repo {
    shared(|| {
        let repo = tiny::fixed();
        repo.commit().ok();
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.sh("tracer-guard hunt plan --base HEAD");
        repo
    })
}

fn candidate(script: &str, control: &str) -> Value {
    json!({"claim": "An empty token gets in.", "kind": "security", "script": script, "control": control})
}

fn finding(repo: &Repo, candidate: &Value, flags: &str) -> Value {
    aside(repo, "candidate", candidate);
    repo.run(&format!("tracer-guard hunt record --format json {flags} <../candidate")).ok().json()
}

#[test]
fn changed_symbols_lead_to_their_entry_points() {
    let repo = shop_with(SUITE);
    repo.write("main.py", "from app import legacy\n\n\ndef main():\n    legacy('', 1)\n");
    repo.write(super::TEST, super::TEST_CODE);
    repo.sh("git add main.py tests; git commit -qm main; git commit -qam handler");
    let plan = repo.run("tracer-guard hunt plan --base HEAD~1 --head HEAD --format json").ok().json();
    let chains: Value = plan["entry_points"].as_array().unwrap().iter().map(|point| point["chain"].clone()).collect();
    assert_eq!(chains, json!([["app.py::route", super::HANDLE], ["main.py::main", "app.py::legacy", super::HANDLE]]));
}

#[test]
fn only_a_steady_difference_that_was_reached_is_a_regression() {
    let repo = weakened();
    let before = repo.state();
    for (script, control, outcome, why) in [
        (REGRESSES, CONTROL, "regression", "0 of 5"),
        ("echo REACHED; false", CONTROL, "pre-existing", ""),
        ("echo REACHED", CONTROL, "not-reproduced", ""),
        ("echo REACHED; . app/auth.sh; allow ''", CONTROL, "not-reproduced", ""),
        (". app/auth.sh; ! allow ''", CONTROL, "inconclusive", "REACHED"),
        ("echo NOT REACHED; . app/auth.sh; ! allow ''", CONTROL, "inconclusive", "REACHED"),
        (". app/auth.sh; ! allow '' && echo REACHED", CONTROL, "inconclusive", "on the candidate"),
        (REGRESSES, REGRESSES, "inconclusive", "control"),
        (REGRESSES, "false", "inconclusive", "control"),
    ] {
        let found = finding(&repo, &candidate(script, control), "");
        assert!(found["outcome"] == outcome && found["why"].as_str().unwrap().contains(why), "{found}");
    }
    let hangs = candidate("echo REACHED; . app/auth.sh; if allow ''; then sleep 600; fi", CONTROL);
    assert_eq!(finding(&repo, &hangs, "--timeout 1")["outcome"], "inconclusive");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_flaky_script_is_no_regression() {
    let repo = weakened();
    let count = format!("echo REACHED; n=$(cat {0}/n); echo $((n + 1)) >{0}/n", repo.world.display());
    // Alternating in either phase, in pairs, once only, and by a seeded random number.
    for passes in ["n % 2", "(n + 1) % 2", "(n + 3) / 2 % 2", "n == 0", "(n * n * 7919 + 104729) % 97 % 2"] {
        aside(&repo, "n", &0);
        let found = finding(&repo, &candidate(&format!("{count}; [ $(({passes})) = 1 ]"), CONTROL), "");
        assert_ne!(found["outcome"], "regression", "{found}");
    }
}

#[test]
fn a_script_cannot_tell_the_base_from_the_candidate() {
    let repo = weakened();
    repo.sh("git init -q ~");
    let look =
        "echo REACHED; { pwd; env | sort; ls -A . ..; cat ../*.*; git rev-parse --git-dir || echo no git; } 2>&1 |
        sed -E 's/(fresh-|[.]tmp)[A-Za-z0-9]{6}//g'";
    let found = finding(&repo, &candidate(look, "true"), "");
    let runs = found["runs"].as_array().unwrap().iter().filter(|run| run["what"] == "script");
    let seen: std::collections::BTreeSet<&str> = runs.map(|run| run["output"].as_str().unwrap()).collect();
    assert!(seen.len() == 1 && seen.first().unwrap().contains("no git"), "{seen:#?}");
}

#[test]
fn a_second_reviewer_lowers_but_never_raises() {
    let repo = weakened();
    for (script, assessment, outcome, calls) in [
        (REGRESSES, "regression", "regression", 1),
        (REGRESSES, "intended-change", "not-reproduced", 1),
        (REGRESSES, "latent-bug", "pre-existing", 1),
        (REGRESSES, "nonsense", "regression", 2),
        ("echo REACHED; false", "regression", "pre-existing", 0),
        ("false", "regression", "inconclusive", 0),
    ] {
        stand_in(&repo, &format!("echo '{}'", json!({"assessment": assessment, "why": "so"})));
        assert_eq!(finding(&repo, &candidate(script, CONTROL), REVIEWER)["outcome"], outcome);
        assert_eq!(asked(&repo), calls);
    }
}

#[test]
fn a_run_replays_what_the_reviewer_proposes() {
    let repo = weakened();
    let run = || repo.run(&format!("tracer-guard hunt run --base HEAD {REVIEWER}"));
    stand_in(&repo, "echo Nothing to see.");
    run().exits(3);
    aside(&repo, "proposed", &json!({"candidates": [candidate(REGRESSES, CONTROL)]}));
    stand_in(&repo, r#"if [ $n = 1 ]; then cat ../proposed; else echo '{"assessment": "regression", "why": ""}'; fi"#);
    run().exits(1).says("h1: regression");
    let [first, second] = ["1", "2"].map(|call| repo.read(format!("../prompts/{call}")));
    assert!(first.contains(tiny::WEAKENED) && second.contains(REGRESSES) && !second.contains(tiny::WEAKENED));

    for bad in [candidate("", CONTROL), json!({"claim": "x", "kind": "security", "script": "true"})] {
        aside(&repo, "candidate", &bad);
        repo.run("tracer-guard hunt record <../candidate").exits(2);
    }
    assert_eq!(report(&repo, "hunt")["findings"].as_array().unwrap().len(), 1);
}
