use serde_json::json;

use super::*;
use crate::agent::{assert_says, claude};

fn after(repo: &Repo, tool: &str, path: &str) -> Value {
    let call = json!({"tool_name": tool, "tool_input": {"file_path": repo.path(path)}});
    claude(repo, "after", &call)["hookSpecificOutput"]["additionalContext"].clone()
}

#[test]
fn an_agent_sees_the_note_of_a_helper_and_hears_once_that_an_edit_has_changed_the_path() {
    let repo = tripwire();
    assert_says(&after(&repo, "Read", HELPER), "Events are signed.");
    repo.replace(CODE, "    return 200", "    return 202");
    assert_eq!(after(&repo, "Edit", CODE), Value::Null);
    exempt_the_partner(&repo);
    assert_says(&after(&repo, "Edit", CODE), "returns before the check when `partner == 'legacy'`");
    assert!(!after(&repo, "Edit", CODE).to_string().contains("returns before"));
}

#[test]
fn a_helper_in_a_file_that_was_written_earlier_raises_no_alarm() {
    let repo = tripwire();
    let helper =
        "from payments.util import valid\n\n\ndef refuses(signature, body):\n    return not valid(signature, body)\n";
    repo.write("payments/checks.py", helper);
    repo.replace(CODE, "from payments.util import valid", "from payments.checks import refuses");
    repo.replace(CODE, "not valid(", "refuses(");
    assert!(!after(&repo, "Edit", CODE).to_string().contains("this edit changes"));
}
