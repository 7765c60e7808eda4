//! Each cause of a refusal, in each place where it is met, to an agent and to a person.

use super::transcript::Transcript;
use crate::guards;
use crate::support::Repo;
use crate::support::team::{LOCK, NOTES, UNHOOKED, owned};
use crate::support::tiny::{self, CODE, FIXED, TEST, WEAKENED};

/// Takes the work tree's change through `check`, two commits, a push and `verify`.
#[track_caller]
fn everywhere(repo: &Repo, cause: &str) -> Transcript {
    let mut said = Transcript::new();
    assert_eq!(repo.run("tracer-guard check --format json").json()["invariants"][0]["cause"], cause);
    repo.sh(&format!("git init -q --bare ../remote; git remote add origin ../remote; {UNHOOKED} push -qu origin main"));
    let tree = repo.sh("git add -A && git write-tree");
    said.run(repo, "tracer-guard check");
    said.person(repo, "git commit -qm change");
    said.run(repo, "git commit -qm change");
    said.given("the same change, committed with the hooks off");
    repo.sh(&format!("git read-tree --reset -u {tree}"));
    repo.commit_unchecked();
    said.person(repo, "git push -q");
    said.run(repo, "tracer-guard verify --base origin/main");
    said
}

/// The protected `tiny` with an edit that keeps the invariant, whose test runs this script first.
fn harmless_edit(repo: Repo, before_test: &str) -> Repo {
    repo.append(CODE, "# edited\n");
    tiny::before_test(&repo, before_test);
    repo
}

#[test]
fn passed() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    said.run(&repo, "tracer-guard check");
    repo.append(CODE, "# edited\n");
    said.run(&repo, "tracer-guard check");
    said.run(&repo, "git commit -qam change");
    said.run(&repo, "tracer-guard verify --base HEAD~");
    said.given("no notes");
    said.run(&tiny::fixed(), "tracer-guard check");
    assert_wording!(said);
}

#[test]
fn approved() {
    let (repo, mut said) = (tiny::with_settings("retries = 3"), Transcript::new());
    repo.write(NOTES, "# Security notes\n\n```toml\n[settings]\nretries = 9\n```\n");
    repo.approve("").ok();
    said.run(&repo, "tracer-guard check");
    assert_wording!(said);
}

#[test]
fn boundary_test_failed() {
    let repo = tiny::protected();
    repo.write(CODE, WEAKENED);
    let said = everywhere(&repo, "test-failed");
    assert_wording!(said);
}

#[test]
fn boundary_test_failed_for_a_new_invariant() {
    let repo = tiny::fixed();
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.write(CODE, WEAKENED);
    let said = everywhere(&repo, "test-failed");
    assert_wording!(said);
}

#[test]
fn guard_changed() {
    let repo = guards::protected();
    guards::exempt_the_partner(&repo);
    let said = everywhere(&repo, "guard-changed");
    assert_wording!(said);
}

#[test]
fn witness() {
    let repo = guards::witnesses::store();
    guards::witnesses::exempt_a_folder(&repo);
    let said = everywhere(&repo, "witness");
    assert_wording!(said);
}

#[test]
fn unguarded_use() {
    let repo = guards::protected();
    repo.write("routes/partner.py", guards::ROUTE);
    let said = everywhere(&repo, "unguarded-use");
    assert_wording!(said);
}

#[test]
fn suite_failed() {
    let repo = tiny::with_settings("suite = '! grep BUG app/auth.sh'");
    repo.append(CODE, "# BUG\n");
    let said = everywhere(&repo, "suite-failed");
    assert_wording!(said);
}

#[test]
fn note_changed() {
    let repo = tiny::protected();
    repo.replace(NOTES, "Only the right token gets in.", "Anything goes.");
    let said = everywhere(&repo, "note-changed");
    assert_wording!(said);
}

#[test]
fn note_removed() {
    let repo = tiny::protected();
    repo.write(NOTES, "# Security notes\n");
    let said = everywhere(&repo, "note-removed");
    assert_wording!(said);
}

#[test]
fn lock_changed() {
    let repo = tiny::protected();
    repo.replace(LOCK, "\"proven\"", "\"weak\"");
    let said = everywhere(&repo, "lock-changed");
    assert_wording!(said);
}

#[test]
fn approval_untrusted() {
    let repo = tiny::protected();
    repo.sh("git clone -q . ../other");
    let other = repo.sibling("other");
    other.commit_approved("clearer", "");
    repo.sh(&format!("cp ../other/{TEST} {TEST}; cp ../other/{LOCK} {LOCK}"));
    let said = everywhere(&repo, "approval-untrusted");
    assert_wording!(said);
}

#[test]
fn approval_removed() {
    let repo = tiny::protected();
    repo.commit_approved("clearer", "");
    repo.cut_last_approval();
    let said = everywhere(&repo, "approval-removed");
    assert_wording!(said);
}

#[test]
fn unpinned() {
    let repo = tiny::fixed();
    repo.sh(&format!("tracer-guard install && {} && rm {LOCK}", tiny::PROTECT));
    let said = everywhere(&repo, "unpinned");
    assert_wording!(said);
}

#[test]
fn file_changed() {
    let repo = tiny::protected();
    repo.append(TEST, "exit 0\n");
    let said = everywhere(&repo, "file-changed");
    assert_wording!(said);
}

#[test]
fn file_changed_where_there_are_owners() {
    let repo = owned();
    repo.sh(&format!("chmod +x {TEST}; rm -r .tracer-guard/canaries"));
    let said = everywhere(&repo, "file-changed");
    assert_wording!(said);
}

#[test]
fn file_changed_by_an_earlier_commit() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.append(TEST, "exit 0\n");
    repo.commit_unchecked();
    repo.append(CODE, "# edited\n");
    said.run(&repo, "git commit -qam change");
    assert_wording!(said);
}

#[test]
fn twin_among_the_tests() {
    let repo = tiny::fixed();
    repo.sh(&format!("tracer-guard install && {} --tests security", tiny::PROTECT));
    repo.commit().ok();
    repo.write("security/more.sh", "true\n");
    let said = everywhere(&repo, "twin");
    assert_wording!(said);
}

#[test]
fn twin_in_other_letter_case() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.sh(&format!("git update-index --add --cacheinfo \"100644,$(git rev-parse :{CODE}),app/Auth.sh\""));
    said.run(&repo, "tracer-guard check --staged");
    assert_wording!(said);
}

#[test]
fn protected_missing() {
    let repo = tiny::protected();
    repo.sh(&format!("git mv {CODE} app/login.sh"));
    let said = everywhere(&repo, "protected-missing");
    assert_wording!(said);
}

#[test]
fn case_missing() {
    let repo = tiny::protected();
    repo.append(CODE, "echo '<testsuite><testcase name=\"accepts\"/></testsuite>' >\"$TRACER_GUARD_JUNIT\"; exit 0\n");
    let said = everywhere(&repo, "case-missing");
    assert_wording!(said);
}

#[test]
fn canary_survived() {
    let repo = tiny::protected();
    repo.write("app/stand-in.sh", FIXED);
    tiny::before_test(&repo, "if [ -f app/stand-in.sh ]; then cp app/stand-in.sh app/auth.sh; fi");
    let said = everywhere(&repo, "canary-survived");
    assert_wording!(said);
}

/// `tiny`, whose test first loads a helper.
fn with_a_harness() -> Repo {
    let repo = tiny::fixed();
    repo.write("security/helper.sh", "true\n");
    repo.write(TEST, format!(". ./security/helper.sh\n{}", repo.read(TEST)));
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.commit().ok();
    repo
}

#[test]
fn boundary_test_failed_under_the_pinned_harness() {
    let repo = with_a_harness();
    repo.write(CODE, format!("{FIXED}[ -n \"$STRICT\" ] || {WEAKENED}"));
    repo.write("security/helper.sh", "STRICT=1\n");
    let said = everywhere(&repo, "test-failed");
    assert_wording!(said);
}

#[test]
fn harness_changed() {
    let repo = with_a_harness();
    repo.write(CODE, format!("is_ready || exit 2\n{FIXED}"));
    repo.write("security/helper.sh", "is_ready() { true; }\n");
    let said = everywhere(&repo, "harness-changed");
    assert_wording!(said);
}

#[test]
fn base_fails() {
    let said = everywhere(&harmless_edit(tiny::protected(), "echo no database; exit 1"), "base-fails");
    assert_wording!(said);
}

#[test]
fn timeout() {
    let (repo, mut said) = (harmless_edit(tiny::with_time_limit(2), "exec sleep 600"), Transcript::new());
    said.run(&repo, "git commit -qam change");
    said.person(&repo, "git commit -qam change");
    assert_wording!(said);
}

#[test]
fn flaky() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.write(CODE, WEAKENED);
    repo.commit().fails();
    repo.write(CODE, FIXED);
    said.run(&harmless_edit(repo, "rm \"$WORLD/before-test.sh\"; exit 1"), "git commit -qam change");
    assert_wording!(said);
}

#[test]
fn cannot_run() {
    let repo = tiny::fixed();
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    let said = everywhere(&harmless_edit(repo, "echo runner: not found; exit 127"), "cannot-run");
    assert_wording!(said);
}

#[test]
fn missing_history() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow; git branch apart \"$(git commit-tree -m apart 'HEAD^{tree}')\"");
    said.run(&repo, "tracer-guard verify --base apart");
    said.given("a shallow clone");
    said.run(&repo.sibling("shallow"), "tracer-guard verify --base origin/other");
    said.run(&repo.sibling("shallow"), "tracer-guard check --rev HEAD");
    assert_wording!(said);
}

#[test]
fn merge_conflict() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    repo.sh("git branch other; echo one >README.md; git commit -qam one");
    repo.sh("git switch -q other; echo two >README.md; git commit -qam two");
    said.run(&repo, "tracer-guard verify --base main");
    assert_wording!(said);
}

#[test]
fn settings_changed() {
    let repo = tiny::with_settings("timeout = 60");
    repo.replace(NOTES, "timeout = 60", "timeout = 90");
    let said = everywhere(&repo, "note-changed");
    assert_wording!(said);
}

#[test]
fn settings_lose_their_pin() {
    let repo = tiny::with_settings("timeout = 60");
    repo.sh(&format!("git rm -q {NOTES} {LOCK}"));
    let said = everywhere(&repo, "lock-changed");
    assert_wording!(said);
}

#[test]
fn settings_unpinned() {
    let repo = tiny::fixed();
    repo.sh("tracer-guard install");
    repo.write(NOTES, "```toml\n[settings]\nretries = 3\n```\n");
    let said = everywhere(&repo, "unpinned");
    assert_wording!(said);
}

#[test]
fn many_at_once() {
    let (repo, mut said) = (tiny::protected(), Transcript::new());
    for id in ["back", "front", "side"] {
        repo.add_invariant(id);
    }
    repo.sh("echo open | tee back/door front/door side/door; echo true >security/side.sh");
    repo.write(CODE, WEAKENED);
    said.run(&repo, "git commit -qam change");
    assert_wording!(said);
}
