//! The block that tells agents about the notes.

use crate::support::Repo;

const BEGIN: &str = "<!-- tracer-guard:begin -->";

fn blocks(repo: &Repo, path: &str) -> usize {
    repo.read(path).matches(BEGIN).count()
}

#[test]
fn agents_md_is_created_only_where_no_instruction_file_exists() {
    let repo = Repo::new();
    repo.sh("tracer-guard install");
    assert_eq!(repo.sh("ls"), "AGENTS.md");
    for words in ["SECURITY_NOTES.md", "tracer-guard check", "assumption"] {
        assert!(repo.read("AGENTS.md").contains(words), "{words}");
    }
    assert_eq!(repo.sh("tracer-guard uninstall >/dev/null; ls"), "");

    let others = ["AGENT.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"];
    for name in others {
        repo.write(name, "Be brief.\n");
    }
    repo.sh("tracer-guard install");
    assert_eq!(others.map(|name| blocks(&repo, name)), [1; 4]);
    assert!(!repo.path("AGENTS.md").exists());
}

#[test]
fn the_rest_of_the_file_stays_byte_for_byte() {
    let repo = Repo::new();
    let read = || std::fs::read(repo.path("CLAUDE.md")).unwrap();
    let originals: [&[u8]; 7] =
        [b"", b"\n", b"no final newline", b"a\r\nb\r\n", b"\xef\xbb\xbf# T\r\nx", b"mixed\r\nends\n\n\n", b"caf\xe9\n"];
    for original in originals {
        repo.write("CLAUDE.md", original);
        repo.sh("tracer-guard install");
        let installed = read();
        let added = String::from_utf8(installed.strip_prefix(original).unwrap().to_vec()).unwrap();
        assert!(added.contains(BEGIN));
        assert_eq!(added.matches('\r').count(), if original.contains(&b'\r') { added.lines().count() } else { 0 });
        repo.sh("tracer-guard install");
        assert_eq!(read(), installed);
        repo.sh("tracer-guard uninstall");
        assert_eq!(read(), original);
    }
}

#[test]
fn an_outdated_block_is_replaced_where_it_stands() {
    let repo = Repo::new();
    repo.write("AGENTS.md", format!("Above.\n\n{BEGIN}\nold\n<!-- tracer-guard:end -->\nBelow.\n"));
    repo.run("tracer-guard status").says("no longer points to SECURITY_NOTES.md");
    repo.sh("tracer-guard install");
    repo.run("tracer-guard status").ok().lacks("warning");
    repo.sh("tracer-guard uninstall");
    assert_eq!(repo.read("AGENTS.md"), "Above.\nold\nBelow.\n");
}

#[test]
fn a_link_stays_a_link_and_its_target_gets_one_block() {
    for (link, target) in [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md"), ("AGENTS.md", "docs/agents.md")] {
        let repo = Repo::new();
        repo.write(target, "Be brief.\n");
        repo.sh(&format!("ln -s {target} {link} && tracer-guard install"));
        assert_eq!(blocks(&repo, target), 1);
        repo.sh("tracer-guard uninstall");
        assert!(repo.path(link).is_symlink());
        assert_eq!(repo.read(link), "Be brief.\n");
    }
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_left_alone_with_a_warning() {
    for (make, why) in [
        ("echo mine >../outside; ln -s ../outside AGENTS.md", "outside the repository"),
        ("ln -s .git/config AGENTS.md", "into the git folder"),
        ("printf '\\377\\376a\\0' >AGENTS.md", "not UTF-8"),
        ("echo '<!-- tracer-guard:begin --> my words' >AGENTS.md", "do not pair up"),
    ] {
        let repo = Repo::new();
        let before = repo.sh(&format!("{make}; cksum AGENTS.md"));
        for command in ["install", "status", "uninstall"] {
            repo.run(&format!("tracer-guard {command}")).ok().says(why);
        }
        assert_eq!(repo.sh("cksum AGENTS.md"), before);
    }
}

#[test]
fn status_warns_of_a_missing_block() {
    let repo = Repo::new();
    repo.sh("tracer-guard install && rm AGENTS.md");
    repo.run("tracer-guard status").ok().says("there is no AGENTS.md");
    repo.write("CLAUDE.md", "Be brief.\n");
    repo.run("tracer-guard status").ok().says("CLAUDE.md lacks the instruction block");
}
