//! `install --agent`, `uninstall` and `status`, on settings as users save them.

use serde_json::{Value, json};

use super::assert_says;
use crate::support::Repo;

const INSTALL: &str = "tracer-guard install --agent claude,codex,gemini,cursor,copilot";
const NESTED: &str = "{\n  \"model\": \"x\",\n  \"hooks\": {\n    \"SessionStart\": [\n      {\"hooks\": [{\"type\": \"command\", \"command\": \"theirs\"}]}\n    ]\n  }\n}\n";
const FLAT: &str =
    "{\n  \"version\": 1,\n  \"hooks\": {\n    \"sessionStart\": [\n      {\"command\": \"theirs\"}\n    ]\n  }\n}\n";
const SERVERS: &str = "{\n  \"mcpServers\": {\n    \"db\": {\"command\": \"theirs\"}\n  }\n}\n";
const SETTINGS: [(&str, &str); 9] = [
    (".claude/settings.json", NESTED),
    (".mcp.json", SERVERS),
    (".codex/hooks.json", NESTED),
    (".codex/config.toml", "# mine\nmodel = 'x'\n\n[mcp_servers.db]\ncommand = \"theirs\" # local\n"),
    (
        ".gemini/settings.json",
        "{\n  // mine\n  \"mcpServers\": {\n    \"db\": {\"command\": \"theirs\"} /* local */\n  }\n}\n",
    ),
    (".cursor/hooks.json", FLAT),
    (".cursor/mcp.json", SERVERS),
    (".github/hooks/tracer-guard.json", FLAT),
    (".github/mcp.json", SERVERS),
];
const STYLES: [fn(&str) -> String; 5] = [
    str::to_owned,
    |text| text.replace('\n', "\r\n"),
    |text| format!("\u{feff}{text}"),
    |text| text.replace("  ", "\t"),
    |text| text.trim_end().to_owned(),
];

fn with_settings(style: fn(&str) -> String) -> Repo {
    let repo = Repo::new();
    for (file, text) in SETTINGS {
        repo.write(file, style(text));
    }
    repo
}

fn agents(repo: &Repo) -> Vec<Value> {
    repo.run("tracer-guard status --format json").json()["agents"].as_array().unwrap().clone()
}

fn wired(repo: &Repo) -> Vec<Value> {
    let is_whole = |host: &Value| ["hooks", "skills", "mcp"].iter().all(|part| host[part] == true);
    agents(repo).into_iter().filter(is_whole).map(|host| host["host"].clone()).collect()
}

#[test]
fn install_merges_is_idempotent_and_is_undone_exactly() {
    for style in STYLES {
        let repo = with_settings(style);
        repo.sh("chmod 600 .mcp.json");
        let before = repo.state();
        repo.sh(INSTALL);
        assert_eq!(wired(&repo).len(), 5);
        for (file, text) in SETTINGS {
            let (old, new) = (style(text), repo.read(file));
            assert!(new.contains("theirs") && new.contains("tracer-guard"), "{new}");
            assert_eq!(new.starts_with('\u{feff}'), old.starts_with('\u{feff}'), "{file}");
            assert!(!old.contains('\r') || !new.replace("\r\n", "").contains('\n'), "{new:?}");
            assert_eq!(new.contains("mine"), old.contains("mine"), "{file}");
        }
        let installed = repo.state();
        repo.sh(INSTALL);
        assert_eq!(repo.state(), installed);
        repo.sh("tracer-guard uninstall");
        assert_eq!(repo.state(), before);
        assert_eq!(repo.sh("find .mcp.json -perm 600"), ".mcp.json");
    }
}

#[test]
fn uninstall_keeps_later_edits_and_works_in_a_fresh_clone() {
    for style in STYLES {
        let repo = with_settings(style);
        repo.sh(INSTALL);
        for (file, _) in SETTINGS {
            repo.replace(file, "theirs", "edited");
        }
        repo.commit_unchecked();
        repo.sh("git clone -q . ../clone");
        for place in [repo.clone(), repo.sibling("clone")] {
            place.sh("tracer-guard uninstall");
            for (file, text) in SETTINGS {
                assert_eq!(place.read(file), style(text).replace("theirs", "edited"), "{file}");
            }
            assert_eq!(place.sh("find . -name SKILL.md"), "");
        }
    }
}

#[test]
fn files_and_folders_that_install_made_go_again() {
    let repo = Repo::new();
    repo.sh(INSTALL);
    repo.commit_unchecked();
    repo.sh("git clone -q . ../clone");
    for place in [repo.clone(), repo.sibling("clone")] {
        assert_eq!(place.sh("tracer-guard uninstall >/dev/null; ls -A | grep -v AGENTS.md"), ".git");
    }
}

#[test]
fn a_users_own_keys_in_our_server_entry_survive_a_repair() {
    let repo = Repo::new();
    repo.write(
        ".mcp.json",
        r#"{"mcpServers": {"tracer-guard": {"command": "/old", "args": ["mcp"], "env": {"A": "kept"}}}}"#,
    );
    repo.write(".codex/config.toml", "[mcp_servers.tracer-guard]\ncommand = '/old'\nargs = ['mcp']\ncwd = 'kept'\n");
    repo.sh(INSTALL);
    for file in [".mcp.json", ".codex/config.toml"] {
        let text = repo.read(file);
        assert!(text.contains("kept") && !text.contains("/old"), "{text}");
    }
}

#[test]
fn servers_without_a_wrapper_are_not_hidden_by_one() {
    let bare = json!({"db": {"command": "theirs"}});
    let spoiled = json!({"db": {"command": "theirs"}, "mcpServers": {"tracer-guard": {"command": "/old"}}});
    for start in [&bare, &spoiled] {
        let repo = Repo::new();
        let files = [".mcp.json", ".github/mcp.json"];
        let servers = || files.map(|file| serde_json::from_str::<Value>(&repo.read(file)).unwrap());
        for file in files {
            repo.write(file, start.to_string());
        }
        repo.sh(INSTALL);
        let both = json!({"db": {"command": "theirs"}, "tracer-guard": {"command": "tracer-guard", "args": ["mcp"]}});
        assert_eq!(servers(), [both.clone(), both]);
        repo.sh("rm .git/tracer-guard/agent-files.json; tracer-guard uninstall");
        assert_eq!(servers(), [bare.clone(), bare.clone()]);
    }
}

#[test]
fn a_renewed_hook_keeps_its_place_among_the_users() {
    let repo = Repo::new();
    let group = |command: &str| json!({"hooks": [{"type": "command", "command": command}]});
    let groups = [group("/old/tracer-guard hook agent codex stop"), group("theirs")];
    repo.write(".codex/hooks.json", json!({"hooks": {"Stop": groups}}).to_string());
    repo.sh(INSTALL);
    let text = repo.read(".codex/hooks.json");
    assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["hooks"]["Stop"][1], groups[1]);
    assert!(!text.contains("/old"), "{text}");
}

#[test]
fn settings_that_cannot_be_parsed_are_left_alone_with_a_message() {
    for (host, file, text) in [
        ("claude", ".claude/settings.json", &b"{\"hooks\": "[..]),
        ("claude", ".claude/settings.json", b"{\"hooks\": []}"),
        ("claude", ".mcp.json", b"[]"),
        ("codex", ".codex/config.toml", b"model = \n"),
        ("gemini", ".gemini/settings.json", b"\xff\xfe{\0}\0"),
        ("cursor", ".cursor/hooks.json", b"{\"hooks\": {\"stop\": 1}}"),
        ("copilot", ".github/mcp.json", b"{\"mcpServers\": null}"),
    ] {
        let repo = Repo::new();
        repo.sh("tracer-guard install");
        repo.write(file, text);
        let before = repo.state();
        repo.run(&format!("tracer-guard install --agent {host}")).exits(1).says(file).says("left alone");
        repo.sh(&format!("tracer-guard uninstall --agent {host}"));
        assert_eq!(repo.state(), before);
    }
}

#[test]
fn without_a_flag_only_the_hosts_in_use_are_set_up() {
    let repo = Repo::new();
    repo.run("tracer-guard install --agent claude,vim").exits(2).says("vim");
    assert_eq!(repo.sh("ls -A"), ".git");
    repo.sh("mkdir -p .github/workflows; tracer-guard install");
    assert!(wired(&repo).is_empty());
    repo.run("mkdir .codex .cursor; tracer-guard install").ok().says("/hooks").says("trusted workspace");
    assert_eq!(wired(&repo), ["codex", "cursor"]);
    repo.sh("tracer-guard uninstall --agent codex; test -d .codex");
    assert_eq!(wired(&repo), ["cursor"]);
    repo.run("tracer-guard status").ok().says("hooks, skills, MCP").says("not set up");
}

#[test]
fn status_names_what_keeps_a_hosts_hooks_from_running() {
    let repo = Repo::new();
    repo.sh(INSTALL);
    repo.write(".claude/settings.local.json", json!({"disableAllHooks": true}).to_string());
    repo.append(".codex/config.toml", "[features]\nhooks = false\n");
    repo.replace(".gemini/settings.json", "gemini stop", "gemini");
    repo.append(".cursor/hooks.json", "}");
    repo.replace(".github/hooks/tracer-guard.json", " tracer-guard hook", " /gone/tracer-guard hook");
    repo.run("tracer-guard status").exits(1);
    let problems = ["disableAllHooks", "features.hooks", "AfterAgent", "cannot be read", "/gone/tracer-guard"];
    for (host, problem) in agents(&repo).iter().zip(problems) {
        assert_says(&host["problem"], problem);
    }
}
