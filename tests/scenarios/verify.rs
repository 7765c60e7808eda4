//! `verify` in a fresh clone, on commits that no hook saw.

use crate::canary::DISARMINGS;
use crate::support::bad_changes::BAD_CHANGES;
use crate::support::team::{LOCK, NOTES, UNHOOKED, owned};
use crate::support::tiny::{self, CODE, TEST};
use crate::support::{Repo, shop};

/// Holds the base as the tag `base`, and has no hooks.
fn unhooked(repo: Repo) -> Repo {
    repo.sh("git config core.hooksPath /dev/null; git tag base");
    repo
}

#[track_caller]
fn assert_cause(repo: &Repo, arguments: &str, exit: i32, cause: &str) {
    let outcome = repo.verify_in_clone(&format!("{arguments} --format json"));
    assert_eq!(outcome.exits(exit).json()["invariants"][0]["cause"], cause, "{outcome}");
}

#[test]
fn each_bad_change_is_refused() {
    let repo = unhooked(shop::protected());
    repo.verify_in_clone("--base base").ok();
    for change in &BAD_CHANGES {
        change.attempt(&repo).ok();
        let outcome = repo.verify_in_clone("--base base --trust-unsigned --format json");
        assert_eq!(outcome.exits(1).json()["verdict"], change.committed, "{}: {outcome}", change.name);
        repo.sh("git reset -q --hard base; git clean -qfd; git update-ref -d refs/heads/bad");
    }
}

#[test]
fn each_disarmed_runner_is_refused_even_if_the_base_has_it() {
    let repo = unhooked(shop::protected());
    for (path, content, cause) in DISARMINGS {
        repo.write(path, content);
        repo.commit_unchecked();
        repo.write(shop::CODE, shop::WEAKENED);
        repo.commit_unchecked();
        assert_cause(&repo, "--base base", 1, cause);
        repo.verify_in_clone("--base HEAD~1").fails().says("would be refused").lacks("approve");
        repo.sh("git reset -q --hard base");
    }
}

#[test]
fn an_unsigned_approval_needs_trust_unsigned_even_where_it_was_made() {
    let repo = unhooked(tiny::protected());
    repo.commit_approved("clearer", "");
    repo.run("tracer-guard verify --base base").exits(1).says("--trust-unsigned").lacks("guard approve");
    repo.verify_in_clone("--base base --trust-unsigned").ok();
}

#[test]
fn a_forged_or_edited_approval_is_refused() {
    let repo = unhooked(owned());
    repo.commit_approved("clearer", "--key ../owner");
    let signed = repo.read(LOCK);
    let unsigned = signed[..signed.rfind("signature =").unwrap()].to_owned();
    for (lock, cause) in [
        (format!("{unsigned}signature = \"forged\"\n"), "approval-untrusted"),
        (unsigned, "approval-untrusted"),
        (signed.replace("\"meant\"", "\"edited\""), "approval-untrusted"),
        (signed.replace("\"proven\"", "\"unproven\""), "lock-changed"),
    ] {
        repo.write(LOCK, lock);
        repo.commit_unchecked();
        assert_cause(&repo, "--base base --trust-unsigned", 1, cause);
    }
}

#[test]
fn a_replayed_approval_is_refused() {
    let repo = unhooked(owned());
    repo.commit_approved("lenient", "--key ../owner");
    let lenient = repo.read(LOCK);
    repo.write(TEST, tiny::TEST_CODE);
    repo.approve("--key ../owner").ok();
    repo.commit().ok();
    let (second, first) = (repo.cut_last_approval(), repo.cut_last_approval());
    repo.append(TEST, "# lenient\n");
    repo.write(LOCK, format!("{lenient}{second}{first}"));
    repo.commit_unchecked();
    assert_cause(&repo, "--base HEAD~1", 1, "lock-changed");
}

#[test]
fn an_owner_who_names_themselves_is_refused() {
    let repo = unhooked(tiny::with_settings("retries = 1"));
    repo.replace(NOTES, "retries = 1", &format!("owners = [\"{}\"]", repo.new_key("stranger")));
    repo.commit_unchecked();
    repo.approve("settings --key ../stranger").ok();
    repo.commit_approved("lenient", "--key ../stranger");
    repo.verify_in_clone("--base base").exits(1).says("settings: tampered").says("auth: tampered");
}

#[test]
fn a_strangers_signature_does_not_replace_the_owners() {
    let repo = unhooked(owned());
    repo.replace(NOTES, &repo.sh("cat ../owner.pub"), &repo.new_key("stranger"));
    repo.commit_unchecked();
    repo.approve("settings --key ../stranger").ok();
    repo.commit_approved("lenient", "--key ../stranger");
    repo.verify_in_clone("--base base --trust-unsigned").exits(1).says("settings: tampered").says("auth: tampered");
}

#[test]
fn a_former_owner_signs_nothing() {
    let repo = unhooked(owned());
    repo.replace(NOTES, &repo.sh("cat ../owner.pub"), &repo.new_key("next"));
    repo.approve("--key ../owner").ok();
    repo.commit().ok();
    repo.append(TEST, "# lenient\n");
    repo.approve("auth --base base --key ../owner").ok();
    repo.commit().ok();
    assert_cause(&repo, "--base HEAD~1", 1, "approval-untrusted");
}

#[test]
fn shards_cover_every_invariant_exactly_once() {
    let repo = tiny::protected();
    repo.add_invariant("back");
    repo.add_invariant("cellar");
    for count in [1, 2, 4] {
        let mut ids = Vec::new();
        for index in 1..=count {
            let report = repo
                .run(&format!("tracer-guard verify --base HEAD~2 --shard {index}/{count} --format json"))
                .ok()
                .json();
            ids.extend(
                report["invariants"].as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()),
            );
        }
        ids.sort();
        assert_eq!(ids, ["auth", "back", "cellar"]);
    }
    for shard in ["0/2", "3/2", "1/0", "1"] {
        repo.run(&format!("tracer-guard verify --base HEAD --shard {shard}")).exits(2).says("I/N");
    }
}

#[test]
fn the_merge_result_is_judged_by_a_note_that_the_branch_lacks() {
    let repo = unhooked(tiny::fixed());
    repo.write(CODE, format!("{}. ./app/extra.sh\n", tiny::FIXED));
    repo.write("app/extra.sh", "");
    repo.commit().ok();
    repo.sh(&format!("git branch topic; {}", tiny::PROTECT));
    repo.commit().ok();
    repo.sh("git switch -q topic; git commit -q --allow-empty -m work");
    assert_cause(&repo, "--base origin/main", 0, "passed");
    repo.write("app/extra.sh", tiny::WEAKENED);
    repo.commit().ok();
    assert_cause(&repo, "--base origin/main", 1, "test-failed");
}

#[test]
fn a_conflict_or_missing_history_is_inconclusive() {
    let repo = tiny::protected();
    repo.sh(&format!(
        "git branch topic; echo one >README.md; {UNHOOKED} commit -qam one
         git switch -q topic; echo two >README.md; {UNHOOKED} commit -qam two
         git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../shallow"
    ));
    assert_cause(&repo, "--base origin/main", 3, "merge-conflict");
    for base in ["origin/main", "HEAD~1"] {
        repo.sibling("shallow").run(&format!("tracer-guard verify --base {base}")).exits(3).says("--unshallow");
    }
    repo.sibling("shallow").run("tracer-guard check --rev HEAD").exits(3);
    repo.verify_in_clone("--base misspelt").exits(2);
}

#[test]
fn a_cached_pass_is_not_trusted() {
    let repo = tiny::protected();
    repo.sh("tracer-guard check --all");
    tiny::before_test(&repo, "exit 1");
    repo.run("tracer-guard verify --base HEAD").exits(3);
}
