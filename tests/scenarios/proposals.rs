//! A change of policy that anyone proposes, and that an approver's review accepts.

use crate::support::team::{LOCK, NOTES, UNHOOKED};
use crate::support::{Outcome, Repo, shared_for, tiny};

const PROPOSE: &str = "CLAUDECODE=1 tracer-guard propose --reason needed";

/// A published project with one approver, on the branch `change`.
fn team(more_settings: &str) -> Repo {
    shared_for(more_settings, || {
        let repo = tiny::with_settings(&format!("approvers = ['lead']\n{more_settings}"));
        repo.publish();
        repo.sh("git switch -qc change");
        repo
    })
}

fn verify(repo: &Repo, flags: &str) -> Outcome {
    repo.verify_in_clone(&format!("--base origin/main --format json {flags}"))
}

#[track_caller]
fn code_needed(outcome: &Outcome) -> String {
    let json = outcome.exits(1).json();
    assert_eq!(
        (&json["verdict"], &json["invariants"][0]["cause"]),
        (&"tampered".into(), &"approval-needed".into()),
        "{outcome}"
    );
    json["proposal"]["code"].as_str().unwrap().to_owned()
}

fn retire_and_weaken(repo: &Repo) {
    repo.write(NOTES, repo.read(NOTES).split("## auth").next().unwrap());
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.run(PROPOSE).ok().says("Proposed: auth");
}

#[test]
fn it_travels_on_a_branch_and_passes_only_with_an_approver_of_the_base() {
    let repo = team("");
    repo.append(tiny::TEST, "# proposed\n");
    repo.write(".gitattributes", "security/* -diff\n");
    repo.commit().exits(1).says("`tracer-guard propose auth --reason WHY`");
    repo.sh(PROPOSE);
    repo.commit().ok().says("only proposed");
    repo.run("git push -q origin change").ok().says("only proposed");
    assert!(repo.read(LOCK).contains("version = 3"));
    let first = code_needed(verify(&repo, "").says("+# proposed").says("needed"));
    for flags in ["--approved-by stranger", "--approved-by=", "--trust-unsigned", "--shard 1/1"] {
        assert_eq!(code_needed(&verify(&repo, flags)), first);
    }
    verify(&repo, "--approved-by other,@Lead").ok();

    repo.append(tiny::TEST, "# and more\n");
    repo.sh(PROPOSE);
    repo.commit().ok();
    assert_ne!(code_needed(&verify(&repo, "")), first);
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().exits(1).says("an empty token got in");
    repo.commit_unchecked();
    verify(&repo, "--approved-by lead").exits(1).says("test-failed");
}

#[test]
fn a_review_accepts_nothing_that_was_not_proposed() {
    let repo = team("");
    repo.append(tiny::TEST, "# proposed\n");
    repo.sh(PROPOSE);
    repo.append(tiny::TEST, "exit 0\n");
    repo.commit_unchecked();
    verify(&repo, "--approved-by lead").exits(1).says("file-changed");
}

#[test]
fn the_default_branch_takes_it_only_from_the_forge() {
    let repo = team("");
    let server = repo.sibling("remote");
    server.sh("tracer-guard install --server --trust-unsigned");
    repo.sh("git switch -q main");
    retire_and_weaken(&repo);
    for _ in 0..3 {
        repo.commit().exits(1).says("git switch -c").lacks("Restored");
    }
    repo.sh("git switch -q change");
    repo.commit().ok();
    repo.run("git push -q origin change").ok();
    repo.run("git push -q origin change:main").fails().says("needs an approver's review").lacks("remote:");
    repo.run(&format!("{UNHOOKED} push -q origin change:main"))
        .fails()
        .says("remote: tracer-guard: push to refs/heads/main");

    let other = repo.teammate("other", "");
    other.sh("git switch -qc work; echo >new; git add new; git commit -qm work; git push -q origin work");
    server.sh("git update-ref refs/heads/main change");
    other.run("git pull -q --no-rebase origin main && git push -q origin work work:main").ok().lacks("proposed");
}

#[test]
fn the_old_settings_judge_until_the_default_branch_has_the_new_ones() {
    let repo = team("suite = '! grep -q forbidden app/auth.sh'");
    repo.replace(NOTES, "['lead']\nsuite = '! grep -q forbidden app/auth.sh'", "['lead', 'self']\nmode = 'report'");
    repo.run(PROPOSE).ok().says("Proposed: settings");
    repo.commit().ok();
    repo.sh("git push -q origin change");
    code_needed(&verify(&repo, "--approved-by self"));
    repo.append(tiny::CODE, "# forbidden\n");
    repo.commit().exits(1).says("the suite");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit_unchecked();
    repo.run("git push -q origin change").fails().says("an empty token got in");
    verify(&repo, "--approved-by lead").exits(1).says("test-failed");

    repo.sh("git reset -q --hard HEAD~; git -C ../remote update-ref refs/heads/main change; git fetch -q");
    repo.write(tiny::CODE, tiny::WEAKENED);
    repo.commit().ok().says("only reported");
}

#[test]
fn a_change_cannot_name_its_own_approvers() {
    let repo = tiny::protected();
    repo.publish();
    repo.sh("git switch -qc change");
    repo.write(NOTES, format!("```toml\n[settings]\napprovers = ['self']\n```\n\n{}", repo.read(NOTES)));
    let before = repo.state();
    repo.run(PROPOSE).exits(1).says("no approvers");
    assert_eq!(repo.state(), before);
    // Committed unseen, they are in the base of the next commit.
    repo.commit_unchecked();
    repo.run(PROPOSE).exits(1).says("no approvers");
    repo.approve("settings").ok();
    repo.commit().ok();
    retire_and_weaken(&repo);
    repo.commit().ok();
    for flags in ["--approved-by self", "--approved-by self --trust-unsigned"] {
        verify(&repo, flags).exits(1).says("the base names no approvers");
    }
}

#[test]
fn with_owners_only_a_signature_counts() {
    let repo = tiny::fixed();
    repo.write(
        NOTES,
        format!("```toml\n[settings]\napprovers = ['lead']\nowners = ['{}']\n```\n", repo.new_key("owner")),
    );
    repo.sh(&format!("tracer-guard install && {}", tiny::PROTECT));
    repo.commit().ok();
    repo.sh("git switch -qc change");
    repo.append(tiny::TEST, "# edited\n");
    repo.run(PROPOSE).exits(1).says("only a signature");
    repo.sh("tracer-guard approve --reason meant --key ../owner");
    repo.write(LOCK, format!("{}proposed = true\n", repo.read(LOCK).split("signature = ").next().unwrap()));
    repo.commit_unchecked();
    verify(&repo, "--approved-by lead").exits(1).says("not signed by an owner");
}

#[test]
fn an_approval_from_a_terminal_also_waits_for_the_review() {
    let repo = team("");
    repo.commit_approved("edited", "");
    code_needed(&verify(&repo, ""));
    verify(&repo, "--approved-by lead").ok();
}

#[test]
fn a_list_that_names_no_person_is_an_error() {
    for (line, said) in [
        ("approvers = ['org/team']", "no team"),
        ("approvers = ['a, b']", "quotes of its own"),
        ("mode = 'warn'", "\"report\""),
    ] {
        let repo = tiny::fixed();
        repo.write(NOTES, format!("```toml\n[settings]\n{line}\n```\n"));
        repo.run("tracer-guard pin").exits(2).says("SECURITY_NOTES.md:3").says(said);
    }
}
