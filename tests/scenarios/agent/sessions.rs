//! Whose edit is whose: over several turns, among several sessions, and in several work trees.

use serde_json::{Value, json};

use super::stop::{assert_left_alone, assert_restores, insist, start, started, stop};
use super::{assert_says, claude};
use crate::no_loss::assert_not_stored;
use crate::support::Repo;
use crate::support::tiny::{self, CODE, FIXED, WEAKENED};

/// A session that stands in `repo` writes a file in `tree`, and its host tells of that at these events.
fn edit(repo: &Repo, session: &str, (tree, path): (&Repo, &str), text: &str, events: &[&str]) {
    let call = json!({"session_id": session, "tool_name": "Write", "tool_input": {"file_path": tree.path(path)}});
    if events.contains(&"before") {
        claude(repo, "before", &call);
    }
    tree.write(path, text);
    claude(repo, "after", &call);
}

fn of_two(repo: &Repo, event: &str, again: bool) -> Value {
    claude(repo, event, &json!({"session_id": "two", "stop_hook_active": again}))
}

#[test]
fn a_session_does_not_answer_for_anothers_edit() {
    let repo = started();
    of_two(&repo, "start", false);
    edit(&repo, "one", (&repo, CODE), WEAKENED, &[]);
    edit(&repo, "two", (&repo, "README.md"), "Two.\n", &[]);
    assert_eq!(stop(&repo, false)["decision"], "block");
    for again in [false, true] {
        assert_eq!(of_two(&repo, "stop", again), Value::Null);
    }
    assert_eq!(repo.read(CODE), WEAKENED);
    assert_says(&stop(&repo, true)["systemMessage"], "Restored");
    assert_eq!((repo.read(CODE), repo.read("README.md")), (FIXED.into(), "Two.\n".into()));
    assert_eq!(of_two(&repo, "stop", false), Value::Null);
}

#[test]
fn a_restore_keeps_the_good_edit_that_another_session_made_before() {
    for is_reported in [true, false] {
        let (repo, good) = (started(), format!("{FIXED}# two\n"));
        edit(&repo, "two", (&repo, CODE), &good, &[]);
        if is_reported {
            edit(&repo, "one", (&repo, CODE), WEAKENED, &[]);
        } else {
            repo.write(CODE, WEAKENED);
        }
        assert_restores(&repo);
        assert_eq!(repo.read(CODE), good);
    }
}

#[test]
fn a_later_edit_by_another_session_does_not_clear_the_one_that_broke_it() {
    let repo = started();
    edit(&repo, "one", (&repo, CODE), WEAKENED, &[]);
    edit(&repo, "two", (&repo, CODE), &format!("{WEAKENED}# two\n"), &[]);
    assert_eq!(stop(&repo, false)["decision"], "block");
}

#[test]
fn a_restore_goes_back_to_the_last_stop_that_held() {
    let (repo, good) = (started(), format!("{FIXED}# good\n"));
    repo.write(CODE, &good);
    repo.sh("git add -A");
    assert_left_alone(&repo);
    repo.write(CODE, WEAKENED);
    repo.sh("git add -A");
    assert_restores(&repo);
    assert_eq!((repo.read(CODE), repo.staged(CODE)), (good.clone(), good));
}

#[test]
fn a_note_from_an_earlier_turn_may_be_pinned_again() {
    let repo = tiny::fixed();
    repo.write("SECURITY_NOTES.md", "# Notes\n");
    start(&repo);
    for line in ["# first\n", "# second\n"] {
        repo.append(tiny::TEST, line);
        repo.sh(tiny::PROTECT);
        assert_left_alone(&repo);
    }
}

#[test]
fn a_persons_draft_outlasts_a_pull_with_autostash() {
    let repo = tiny::protected();
    repo.write(CODE, format!("# top\n\n\n{FIXED}\n\n# bottom\n"));
    repo.commit().ok();
    repo.publish();
    let teammate = repo.teammate("teammate", "");
    teammate.replace(CODE, "# top", "# theirs");
    teammate.sh("git commit -qam theirs && git push -q");
    repo.replace(CODE, "# bottom", "# draft");
    start(&repo);
    repo.sh("git pull -q --rebase --autostash origin main");
    repo.write(CODE, WEAKENED);
    assert_restores(&repo);
    assert_eq!(repo.read(CODE), format!("# theirs\n\n\n{FIXED}\n\n# draft\n"));
}

#[test]
fn no_untracked_file_gets_into_the_repository() {
    let repo = tiny::protected();
    repo.write(".env", "SECRET=1\n");
    start(&repo);
    edit(&repo, "one", (&repo, "dump.sql"), "rows\n", &[]);
    repo.write(CODE, WEAKENED);
    assert_restores(&repo);
    assert_not_stored(&repo, ".env");
    assert_not_stored(&repo, "dump.sql");
}

#[test]
fn an_untracked_file_that_git_cannot_add_hides_nothing() {
    let repo = started();
    // Root can read any file, but git refuses this name to anyone.
    repo.sh("echo x >unreadable && chmod 0 unreadable && echo x >'git~1' && git init -q nested");
    repo.write(CODE, WEAKENED);
    assert_eq!(stop(&repo, false)["decision"], "block");
    assert_says(&stop(&repo, true)["systemMessage"], "Restored");
}

#[test]
fn an_edit_in_a_linked_work_tree_is_judged_and_restored_there() {
    for (is_there_at_start, events) in [(true, &["before"][..]), (true, &[]), (false, &["before"]), (false, &[])] {
        let repo = tiny::protected();
        let (linked, mut kept) = (repo.sibling("linked"), FIXED.to_owned());
        if is_there_at_start {
            repo.sh("git worktree add -q ../linked");
            kept.push_str("# a person's draft\n");
            linked.write(CODE, &kept);
        }
        start(&repo);
        repo.sh("[ -d ../linked ] || git worktree add -q ../linked");
        edit(&repo, "one", (&linked, CODE), WEAKENED, events);
        let (rounds, told) = insist(&repo);
        assert_says(&told, &format!("In the work tree {}", linked.dir.display()));
        assert_eq!((rounds, linked.read(CODE)), (1, kept));
    }
}

#[test]
fn a_work_tree_that_the_agent_has_left_is_still_judged() {
    let repo = started();
    repo.write(CODE, WEAKENED);
    repo.sh("git worktree add -q ../linked");
    assert_eq!(stop(&repo.sibling("linked"), false)["decision"], "block");
}

#[test]
fn the_work_trees_of_others_are_left_alone() {
    let repo = tiny::protected();
    repo.sh("git worktree add -q ../persons");
    start(&repo);
    repo.sh("git worktree add -q ../sessions");
    of_two(&repo.sibling("sessions"), "start", false);
    for name in ["persons", "sessions"] {
        repo.sibling(name).write(CODE, WEAKENED);
    }
    assert_left_alone(&repo);

    // One that is new and nobody's may be the work of the agent's shell: it is judged, but nothing is undone.
    repo.sh("git worktree add -q ../new");
    repo.sibling("new").write(CODE, WEAKENED);
    assert_eq!((insist(&repo).0, repo.sibling("new").read(CODE)), (1, WEAKENED.into()));
}

/// Session `one` runs a shell command, between its two hooks.
fn shell(repo: &Repo, command: &str) {
    let call = json!({"session_id": "one", "tool_name": "Bash", "tool_input": {"command": command}});
    claude(repo, "before", &call);
    repo.sh(command);
    claude(repo, "after", &call);
}

#[test]
fn what_a_shell_command_writes_unannounced_is_its_sessions() {
    let repo = started();
    of_two(&repo, "start", false);
    repo.write(CODE, WEAKENED);
    repo.sh("git diff >../patch && git checkout -q .");
    shell(&repo, "git apply ../patch");
    assert_eq!(of_two(&repo, "stop", false), Value::Null);
    assert_restores(&repo);

    let repo = tiny::protected();
    repo.sh("git worktree add -q ../linked");
    start(&repo);
    shell(&repo, &format!("python3 -c \"open('../linked/{CODE}', 'w').write('allow() {{ true; }}')\""));
    assert_eq!((insist(&repo).0, repo.sibling("linked").read(CODE)), (1, FIXED.into()));
}

#[test]
fn a_restore_goes_back_to_what_held_at_another_sessions_stop() {
    let (repo, good) = (started(), format!("{FIXED}# one\n# two\n"));
    of_two(&repo, "start", false);
    edit(&repo, "one", (&repo, CODE), &format!("{FIXED}# one\n"), &[]);
    edit(&repo, "two", (&repo, CODE), &good, &[]);
    assert_eq!(of_two(&repo, "stop", false), Value::Null);
    edit(&repo, "one", (&repo, CODE), WEAKENED, &[]);
    assert_restores(&repo);
    assert_eq!(repo.read(CODE), good);
}

#[test]
fn an_edited_skill_outlives_install_and_uninstall() {
    let (repo, skill) = (tiny::protected(), ".claude/skills/tracer-protect/SKILL.md");
    repo.sh("tracer-guard install --agent claude");
    repo.append(skill, "Mine.\n");
    for command in ["tracer-guard install", "tracer-guard uninstall"] {
        repo.run(command).ok().says("differs from ours");
        assert!(repo.read(skill).ends_with("Mine.\n"));
    }
}
