//! `protect`, `pin`, `prove` and `notes`.

use serde_json::{Value, json};

use crate::support::{Repo, shop, tiny};

const WORDS: &str = "--invariant 'It holds.' --reason 'It matters.'";
const NOTE: &str = "## auth\n\nAsk the platform team.\n\n```toml\ninvariant = \"Only the right token gets in.\"\nreason = \"r\"\n\
    protects = [\"app/auth.sh\"]\ntests = [\"security/auth_test.sh\"]\nrun = \"sh security/auth_test.sh\"\n```\n";

#[track_caller]
fn proof(repo: &Repo, command: &str) -> Value {
    repo.run(&format!("{command} --format json")).ok().json()["invariants"][0].clone()
}

fn arms(proof: &Value) -> Vec<&str> {
    proof["arms"].as_array().unwrap().iter().map(|arm| arm["result"].as_str().unwrap()).collect()
}

#[test]
fn three_arms_prove_an_uncommitted_fix_and_nothing_is_staged() {
    let repo = tiny::fixed();
    let index = repo.sh("git ls-files --stage");
    let proved = proof(&repo, tiny::PROTECT);
    assert_eq!(arms(&proved), ["failed", "passed", "failed"]);
    assert_eq!(proved["proof"], "proven");
    assert_eq!(proved["broken_at"], repo.head());
    assert_eq!((&proved["cases"], &proved["controls"]), (&json!(["accepts", "rejects"]), &json!(["accepts"])));
    assert_eq!(repo.read(".tracer-guard/canaries/auth/app/auth.sh.broken"), tiny::BROKEN);
    assert_eq!(repo.sh("git ls-files --stage"), index);
    let state = repo.state();
    repo.sh(tiny::PROTECT);
    assert_eq!(repo.state(), state);
}

#[test]
fn a_committed_fix_is_proven_against_the_commit_before_it() {
    let repo = tiny::fixed();
    let flawed = repo.head();
    repo.commit().ok();
    repo.append("README.md", "Later.\n");
    repo.commit().ok();
    assert_eq!(proof(&repo, tiny::PROTECT)["broken_at"], flawed);
}

#[test]
fn a_fix_further_back_is_unproven_until_its_tree_is_named() {
    let repo = tiny::fixed();
    repo.sh("git tag -a -m old flawed");
    repo.commit().ok();
    repo.append(tiny::CODE, "# later\n");
    repo.commit().ok();
    let state = repo.state();
    repo.run(&format!("{} --broken-at HEAD~", tiny::PROTECT)).exits(2);
    assert_eq!(repo.state(), state);
    for rev in ["HEAD~2", "flawed", "$(git rev-parse 'flawed^{tree}')"] {
        assert_eq!(proof(&repo, &format!("{} --broken-at {rev}", tiny::PROTECT))["proof"], "proven");
    }
    assert_eq!(proof(&repo, tiny::PROTECT)["proof"], "unproven");
    assert_eq!(repo.sh("find . -name '*.broken'"), "");
}

#[test]
fn without_history_a_note_is_unproven_and_still_guards() {
    let repo = Repo::new();
    repo.write(tiny::CODE, tiny::FIXED);
    repo.write(tiny::TEST, tiny::TEST_CODE);
    repo.commit().ok();
    assert_eq!(proof(&repo, tiny::PROTECT)["proof"], "unproven");
    repo.commit().ok();
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.run("tracer-guard check").exits(1);
}

#[test]
fn exit_codes_alone_give_a_weak_proof() {
    let repo = tiny::fixed();
    repo.write(tiny::TEST, ". ./app/auth.sh\n! allow ''\n");
    assert_eq!(proof(&repo, tiny::PROTECT)["proof"], "weak");
}

#[test]
fn a_test_that_fails_on_the_fix_pins_nothing() {
    let repo = tiny::fixed();
    repo.write(tiny::CODE, tiny::WEAKENED);
    let state = repo.state();
    repo.run(tiny::PROTECT).exits(1);
    assert_eq!(repo.state(), state);
}

#[test]
fn an_import_error_proves_nothing() {
    let repo = shop::fixed();
    repo.append(shop::CODE, "\n\nNEW = 1\n");
    repo.write(shop::TEST, format!("from payments.webhooks import NEW\n{}", shop::TEST_CODE));
    repo.run(shop::PROTECT).ok().says("unproven").says("import or compile error proves nothing");
}

#[test]
fn an_editable_install_is_named_as_the_cause_and_the_preset_cures_it() {
    let repo = shop::fixed();
    repo.sibling("site")
        .write("sitecustomize.py", format!("import sys\nsys.path.append({:?})\n", repo.dir.to_str().unwrap()));
    let editable = "export PYTHONPATH=\"$WORLD/site\";";
    let run = "--run 'pytest -q security_tests --junitxml=\"$TRACER_GUARD_JUNIT\"'";
    repo.run(&format!("{editable} {} {run}", shop::PROTECT)).exits(2).says("editable install");
    repo.run(&format!("{editable} {}", shop::PROTECT)).ok().says(": proven").says("2 cases pinned, 1 control");
}

#[test]
fn a_fix_may_add_a_file() {
    let repo = tiny::fixed();
    repo.write("app/token.sh", tiny::FIXED);
    repo.write(tiny::CODE, ". ./app/token.sh\n");
    assert_eq!(proof(&repo, &tiny::PROTECT.replace("--files app/auth.sh", "--files app"))["proof"], "proven");
    repo.commit().ok();
    assert_eq!(arms(&proof(&repo, "tracer-guard prove")), ["failed", "passed", "failed"]);
    repo.write("app/token.sh", tiny::WEAKENED);
    repo.run("tracer-guard check").exits(1);
}

#[test]
fn a_glob_over_a_shared_folder_gets_a_warning() {
    let repo = tiny::fixed();
    repo.write("tests/other.sh", "true\n");
    let with = |tests: &str| repo.run(&format!("{} --tests {tests}", tiny::PROTECT));
    with("tests/other.sh security").ok().lacks("shared folder");
    with("tests").ok().says("`tests/**` takes in a shared folder");
}

#[test]
fn paths_are_read_from_the_current_folder() {
    let repo = tiny::fixed();
    let protect = format!("tracer-guard protect auth --files auth.sh --tests '../security/*.sh' {WORDS}");
    let said = repo.sh(&format!("cd app && {protect} --run 'sh security/auth_test.sh'"));
    repo.sh(&format!("cd app && {}", said.lines().last().unwrap()));
    assert_eq!(repo.sh("git diff --cached --name-only -- . ':!.tracer-guard/memory'").lines().count(), 4);
    let note = proof(&repo, "cd app && tracer-guard notes auth.sh");
    assert_eq!(
        [&note["protects"], &note["watch"], &note["tests"]],
        [&json!(["app/auth.sh"]), &json!(["app/**"]), &json!(["security/*.sh"])]
    );
}

#[test]
fn node_tests_need_no_command() {
    let repo = Repo::new();
    repo.write("lib/[id] auth.js", "exports.allow = () => true;\n");
    repo.commit().ok();
    repo.write("lib/[id] auth.js", "exports.allow = (token) => token === 'secret';\n");
    repo.write(
        "auth.test.js",
        "const test = require('node:test'), assert = require('node:assert'), { allow } = require('./lib/[id] auth');\n\
         test('rejects', () => assert(!allow('')));\ntest('accepts', () => assert(allow('secret')));\n",
    );
    let proved = proof(&repo, &format!("tracer-guard protect auth --files lib/* --tests auth.test.js {WORDS}"));
    assert_eq!(proved["proof"], "proven");
    assert_eq!(proved["controls"].as_array().unwrap().len(), 1);
}

#[test]
fn a_typed_note_is_pinned_freely_until_it_is_committed() {
    let repo = tiny::fixed();
    repo.sh("tracer-guard install");
    repo.write("SECURITY_NOTES.md", NOTE);
    repo.commit().fails();
    repo.run("tracer-guard prove").exits(1);
    assert_eq!(proof(&repo, "tracer-guard pin")["proof"], "proven");
    assert_eq!(repo.read("SECURITY_NOTES.md"), NOTE);
    repo.append(tiny::TEST, "# second thoughts\n");
    repo.commit().fails();
    repo.sh("tracer-guard pin auth");
    repo.commit().ok();

    repo.append(tiny::TEST, "# third thoughts\n");
    let state = repo.state();
    for command in ["tracer-guard pin", "tracer-guard pin auth", tiny::PROTECT] {
        repo.run(command).exits(1);
        assert_eq!(repo.state(), state);
    }
}

#[test]
fn a_second_note_leaves_the_first_as_it_is() {
    let repo = tiny::protected();
    let before = repo.read("SECURITY_NOTES.md");
    repo.sh(&tiny::PROTECT.replace("protect auth", "protect again"));
    assert!(crate::support::team::keeps_all_of(&repo.read("SECURITY_NOTES.md"), &before));
    repo.commit().ok();
}

#[test]
fn prove_reruns_the_arms_and_notices_a_disarmed_test() {
    let repo = tiny::protected();
    let (state, runs) = (repo.state(), tiny::runs(&repo));
    assert_eq!(arms(&proof(&repo, "tracer-guard prove auth")), ["failed", "passed", "failed"]);
    assert!(tiny::runs(&repo) >= runs + 3);
    assert_eq!(repo.state(), state);
    tiny::before_test(&repo, "echo 'allow() { [ \"$1\" = secret ]; }' >app/auth.sh");
    repo.run("tracer-guard prove").exits(1);
    tiny::before_test(&repo, "");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.run("tracer-guard prove").exits(1);
}

#[test]
fn notes_shows_the_notes_that_cover_a_path_as_they_were_committed() {
    let repo = tiny::fixed();
    repo.write("SECURITY_NOTES.md", NOTE);
    repo.sh("tracer-guard pin");
    repo.commit().ok();
    repo.replace("SECURITY_NOTES.md", "Only the right token gets in.", "Anything goes.");
    for path in ["", ".", "app", tiny::CODE, tiny::TEST] {
        repo.run(&format!("tracer-guard notes {path}")).ok().says("Only the right token").says("platform team");
    }
    repo.run("tracer-guard notes README.md").ok().says("no note covers");
}

#[test]
fn hostile_words_stay_text() {
    for words in [
        "x\n```\n\n## other\n\n```toml\nrun = \"true\"\n'''\"\"\"\\",
        "$(touch pwned) `touch pwned` \x1b[2J\r\x7f\u{202e} <!-- <script>",
        "-a\n<<<<<<< ours\nb\x7f\n=======\nc\n>>>>>>> theirs\n",
    ] {
        let repo = tiny::fixed();
        let protect = tiny::PROTECT.replace("'Only the right token gets in.'", &shlex::try_quote(words).unwrap());
        repo.sh(&format!("tracer-guard install && {protect}"));
        repo.commit().ok();
        let notes = repo.run("tracer-guard notes --format json").json()["invariants"].clone();
        assert_eq!((notes.as_array().unwrap().len(), &notes[0]["invariant"]), (1, &json!(words)));
        repo.write(tiny::CODE, tiny::WEAKENED);
        repo.run("tracer-guard notes; tracer-guard status; git commit -am bad").fails().lacks("\x1b").lacks("\u{202e}");
        assert!(!repo.path("pwned").exists());
    }
}

#[test]
fn a_fix_that_lies_outside_the_protected_files_is_not_pinned() {
    let repo = tiny::fixed();
    repo.write("app/other.sh", "\n");
    let before = repo.state();
    let protect = tiny::PROTECT.replace("--files app/auth.sh", "--files app/other.sh");
    repo.run(&protect).exits(2).says("with only the protected files reverted").says("differ too: app/auth.sh");
    assert_eq!(repo.state(), before);
}

#[test]
fn an_ignored_file_that_the_test_needs_is_named() {
    let repo = tiny::fixed();
    repo.write(".gitignore", "version.sh\n");
    repo.write("version.sh", "\n");
    tiny::before_test(&repo, ". ./version.sh\n");
    repo.run(tiny::PROTECT).ok().says(": proven").says("needs version.sh, which git ignores");
}
