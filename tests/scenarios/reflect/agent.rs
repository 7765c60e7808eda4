//! The self-check inside the agent: the `after` hook, and the MCP tools.

use super::*;
use crate::agent::mcp::{ask, assert_result};
use crate::agent::{assert_says, claude};
use crate::support::tiny;

fn after(repo: &Repo, tool: &str, input: &Value) -> Value {
    claude(repo, "after", &json!({"tool_name": tool, "tool_input": input}))["hookSpecificOutput"]["additionalContext"]
        .clone()
}

#[test]
fn the_agent_hears_of_each_finding_once_after_it_writes_the_file() {
    let repo = tiny::protected();
    repo.write(CODE, SPLICED);
    let file = json!({"file_path": repo.path(CODE)});
    assert_eq!(after(&repo, "Read", &file), Value::Null);
    let told = after(&repo, "Edit", &file);
    for part in ["UNSAFE", "app/users.py:2: find:", "sql-built", "reflect prompt", "ignore RULE REASON"] {
        assert_says(&told, part);
    }
    repo.write(CODE, format!("import os\n{SPLICED}"));
    assert_eq!(after(&repo, "Edit", &file), Value::Null);
    repo.append(CODE, "eval(text)\n");
    let told = after(&repo, "Bash", &json!({"command": "echo 'eval(text)' >>app/users.py"}));
    assert_says(&told, "[eval, CWE-94]");
    assert!(!told.to_string().contains("sql-built"), "{told}");
}

#[test]
fn a_bad_rule_file_is_told_once() {
    let repo = tiny::protected();
    repo.write(CODE, SPLICED);
    repo.write(".tracer-guard/rules/ours.toml", "[[rule]\n");
    let file = json!({"file_path": CODE});
    assert_says(&after(&repo, "Write", &file), "did not run: .tracer-guard/rules/ours.toml");
    assert_eq!(after(&repo, "Write", &file), Value::Null);
}

#[test]
fn the_tools_check_recall_and_prompt() {
    let repo = injectable();
    let before = repo.state();
    let calls = json!([
        ["reflect_check", {}],
        ["reflect_check", {"paths": [".gitignore"], "base": "HEAD"}],
        ["reflect_recall", {"query": "--help", "cwe": "CWE-22"}],
        ["reflect_prompt", {"paths": ["app"]}],
        ["reflect_check", {"paths": ["absent.py"]}],
        ["reflect_check", {"reviewer": "touch ran"}],
    ]);
    let answers = ask(&repo, &calls);
    let answer = |at: usize| &answers[at]["structuredContent"];
    assert_result(&answers[1], false, "sql-built");
    assert_eq!(*answer(1), repo.run(CHECK).json());
    assert_eq!(answer(2)["verdict"], "SAFE");
    assert_eq!(answer(3)["results"][0]["id"], "CWE-22");
    assert_says(&answer(4)["prompt"], "def find");
    assert_result(&answers[5], true, "absent.py");
    assert_result(&answers[6], true, "reviewer");
    assert_eq!(repo.state(), before);
}

#[test]
fn a_change_to_a_past_fix_s_lines_names_that_fix_once_and_is_no_finding() {
    let (before, fixed) =
        ("def link(url):\n    return render(url, 'open')\n", "def link(url):\n    return render(url, 'same-site')\n");
    let repo = tiny::protected();
    repo.write(CODE, before);
    repo.commit_unchecked();
    repo.write(CODE, fixed);
    repo.sh("git commit -qam 'Fix an open redirect (CVE-2024-12345)'");
    let (fix, file) = (repo.sh("git rev-parse --short=7 HEAD"), json!({"file_path": CODE}));
    repo.write(CODE, "import os\ndef link(url):\n    return render(\n        url, \"same-site\"\n    )\n");
    assert_eq!(after(&repo, "Edit", &file), Value::Null);
    repo.write(CODE, before);
    let told = after(&repo, "Edit", &file);
    for part in [&fix, "CVE-2024-12345", "`return render(url, 'same-site')`", "git show"] {
        assert_says(&told, part);
    }
    assert_eq!(after(&repo, "Edit", &file), Value::Null);
    let checked = repo.run(CHECK).ok().json();
    assert_eq!(
        (&checked["verdict"], &checked["past_fixes"][0]["advisories"]),
        (&"SAFE".into(), &json!(["CVE-2024-12345"]))
    );
    repo.run("tracer-guard reflect check").ok().says("Nothing found").lacks("SAFE").says(&fix);
    repo.write(CODE, "def link(url):\n    # return render(url, 'same-site')\n    return render(url, 'open')\n");
    repo.run("tracer-guard reflect check").ok().says(&fix);
}

#[test]
fn a_new_fix_in_a_long_history_is_known_at_once_and_missing_history_costs_no_finding() {
    let (repo, link) = (Repo::new(), |to: &str| format!("def link(url):\n    return render(url, {to})\n"));
    let commit = "commit refs/heads/main\ncommitter a <a@example.invalid> 1 +0000\ndata 4\nWork\n";
    repo.write("../stream", commit.repeat(501));
    repo.sh("git fast-import --quiet <../stream; git config uploadpack.allowFilter true");
    repo.write(CODE, link("'open'"));
    repo.commit_unchecked();
    repo.write(CODE, link("'same-site'"));
    repo.run("tracer-guard reflect check").ok().lacks("CVE");
    repo.sh("git commit -qam 'Fix an open redirect (CVE-2024-12345)'");
    repo.sh(
        "git clone -q --depth 1 \"file://$PWD\" ../shallow; git clone -q --filter=blob:none \"file://$PWD\" ../partial",
    );
    let (shallow, partial) = (repo.sibling("shallow"), repo.sibling("partial"));
    partial.sh("git remote set-url origin ../nowhere");
    for (clone, is_named) in [(&repo, true), (&shallow, false), (&partial, false)] {
        clone.write(CODE, link("eval(input())"));
        assert_eq!(clone.run("tracer-guard reflect check").exits(1).says("CWE-94").text().contains("CVE"), is_named);
    }
    shallow.run("git fetch -q --unshallow; tracer-guard reflect check").exits(1).says("CVE-2024-12345");
}
