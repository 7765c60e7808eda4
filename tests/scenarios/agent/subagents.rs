//! Claude Code's subagents, and commits that no hook has seen.

use serde_json::{Value, json};

use super::{assert_says, claude};
use crate::support::tiny::{self, CODE, FIXED, WEAKENED};

#[test]
fn nothing_is_counted_or_restored_under_a_running_subagent() {
    let repo = tiny::protected();
    claude(&repo, "start", &json!({}));
    repo.write(CODE, WEAKENED);
    let stop = |kind: &str, status: &str, active: bool| {
        claude(
            &repo,
            "stop",
            &json!({"stop_hook_active": active, "background_tasks": [{"type": kind, "status": status}]}),
        )
    };
    assert_says(&stop("shell", "running", false)["reason"], "one retry is left");
    for kind in ["subagent", "workflow", "subagent"] {
        assert_eq!((stop(kind, "running", true), repo.read(CODE).as_str()), (Value::Null, WEAKENED));
    }
    assert_says(&stop("subagent", "completed", true)["systemMessage"], "Restored");
}

#[test]
fn each_subagent_is_told_the_notes_and_sent_back_once_for_work_since_it_began() {
    let repo = tiny::protected();
    repo.sh("tracer-guard install --agent claude; grep -q SubagentStart .claude/settings.json; grep -q SubagentStop .claude/settings.json");
    claude(&repo, "start", &json!({}));
    let read = |id: Value| {
        claude(&repo, "after", &json!({"agent_id": id, "tool_name": "Read", "tool_input": {"file_path": CODE}}))
    };
    assert_eq!(
        [json!("a"), json!("a"), Value::Null, json!("b")].map(|id| read(id).is_null()),
        [false, true, false, false]
    );
    let event = |event: &str, id: &str| claude(&repo, event, &json!({"agent_id": id}));
    assert_eq!(event("start", "writer")["hookSpecificOutput"]["hookEventName"], "SubagentStart");
    repo.write(CODE, WEAKENED);
    event("start", "reader");
    assert_eq!(event("stop", "reader"), Value::Null);
    assert_says(&event("stop", "writer")["reason"], "an empty token got in");
    assert_eq!((event("stop", "writer"), repo.read(CODE).as_str()), (Value::Null, WEAKENED));
    assert_says(&claude(&repo, "stop", &json!({}))["reason"], "one retry is left");
}

#[test]
fn a_commit_that_no_hook_judged_is_judged_at_the_stop() {
    let unhooked = "git -c core.hooksPath=/dev/null commit -qa";
    let jj = "JJ_USER=tester JJ_EMAIL=tester@example.invalid jj";
    for commit in [
        format!("{unhooked} -m new"),
        format!("{unhooked} --amend --no-edit"),
        format!("{jj} git init --colocate; {jj} commit -m new"),
    ] {
        let repo = tiny::protected();
        claude(&repo, "start", &json!({}));
        let good = if commit.contains("--amend") { FIXED.to_owned() } else { format!("{FIXED}# judged\n") };
        repo.write(CODE, &good);
        repo.sh("git diff --quiet || git commit -qam judged");
        repo.write(CODE, WEAKENED);
        repo.sh(&commit);
        assert_says(&claude(&repo, "stop", &json!({}))["reason"], "an empty token got in");
        assert_says(&claude(&repo, "stop", &json!({"stop_hook_active": true}))["systemMessage"], "Restored");
        assert_eq!((repo.read(CODE), repo.sh(&format!("git show HEAD:{CODE}")) + "\n"), (good, WEAKENED.to_owned()));
        assert_eq!(repo.run("tracer-guard status").ok().text().contains("jj runs no git hooks"), commit.contains("jj"));
    }
}

#[test]
fn a_flaw_that_comes_with_a_switch_or_a_pull_is_not_the_agent_s() {
    let repo = tiny::protected();
    repo.publish();
    let other = repo.teammate("other", "");
    repo.sh("git switch -qc earlier");
    repo.write(CODE, WEAKENED);
    repo.commit_unchecked();
    repo.sh("git switch -q main");
    claude(&repo, "start", &json!({}));
    other.write(CODE, format!("{WEAKENED}# theirs\n"));
    other.commit_unchecked();
    other.sh("git push -q --no-verify");
    let merge = "git switch -qc own main; touch own; git add own; git commit -qm own; git -c core.hooksPath=/dev/null pull -q --no-rebase --no-edit origin main";
    for command in ["git switch -q earlier", merge, "git switch -q main; git pull -q"] {
        repo.sh(command);
        assert_eq!(claude(&repo, "stop", &json!({})), Value::Null, "{command}");
    }
}

#[test]
fn an_unhooked_commit_on_an_older_branch_is_judged_by_that_branch_s_notes() {
    let repo = tiny::with_settings("approvers = ['lead']");
    let propose = |reason: &str| {
        repo.sh(&format!("tracer-guard propose --reason {reason}"));
        repo.commit_unchecked();
    };
    repo.sh("git branch older");
    repo.append(tiny::TEST, "# newer\n");
    propose("newer");
    claude(&repo, "start", &json!({}));
    repo.sh("git switch -q older");
    repo.write("SECURITY_NOTES.md", repo.read("SECURITY_NOTES.md").replace("gets in.", "gets through."));
    propose("reworded");
    assert!(claude(&repo, "stop", &json!({}))["decision"].is_null());
}
