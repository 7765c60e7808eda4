//! Bad input names its cause and its cure, exits with 2, and changes nothing.

use crate::support::{Repo, tiny};

const NOTES: &str = "SECURITY_NOTES.md";
const LOCK: &str = "SECURITY_NOTES.lock";

#[track_caller]
fn turned_down(repo: &Repo, command: &str, cause: &str, cure: &str) {
    let state = repo.state();
    repo.run(command).exits(2).says(cause).says(cure);
    assert_eq!(repo.state(), state, "{command}");
}

#[track_caller]
fn every_reader_turns_it_down(repo: &Repo, cause: &str, cure: &str) {
    for command in ["check", "status", "notes", "pin", "prove"] {
        turned_down(repo, &format!("tracer-guard {command}"), cause, cure);
    }
    turned_down(repo, &tiny::PROTECT.replace("protect auth", "protect other"), cause, cure);
    repo.commit().fails().says(cause);
    repo.sh("git reset -q --hard");
}

#[test]
fn a_typo_in_the_notes() {
    let repo = tiny::protected();
    for (old, new, cause, cure) in [
        ("protects =", "protect =", "SECURITY_NOTES.md:12: unknown key `protect`", "did you mean `protects`?"),
        ("```toml", "```tmol", "not marked as toml", "```toml"),
        ("```toml", "<details>\n```toml", "not in a code block", "a blank line"),
        ("```toml\n", "", "not in a code block", "```toml"),
        ("## auth", "##auth", "outside any note", "`## <id>`"),
        ("[\"app/auth.sh\"]", "[\"../auth.sh\"]", "outside the repository", "relative to"),
    ] {
        repo.replace(NOTES, old, new);
        every_reader_turns_it_down(&repo, cause, cure);
    }
}

#[test]
fn a_lock_from_a_newer_version() {
    let repo = tiny::protected();
    repo.replace(LOCK, "version = 1", "version = 2\nfuture = true");
    every_reader_turns_it_down(&repo, "newer tracer-guard", "upgrade");
}

#[test]
fn an_oversized_file() {
    let repo = tiny::protected();
    for file in [NOTES, LOCK] {
        repo.append(file, &"# filler\n".repeat(500_000));
        every_reader_turns_it_down(&repo, &format!("{file} is larger than the limit of 4 MiB"), "move long text");
    }
}

#[test]
fn notes_in_another_encoding() {
    let repo = tiny::protected();
    repo.write(NOTES, repo.read(NOTES).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    every_reader_turns_it_down(&repo, "not UTF-8", "save it with");
}

#[test]
fn a_bad_argument_of_protect() {
    let repo = tiny::fixed();
    repo.sh("echo ignored.sh >.gitignore; touch ignored.sh");
    for (more, cause, cure) in [
        ("--files app/auht.sh", "matches no file", "did you mean `app/auth.sh`?"),
        ("--tests '*.rb'", "matches no file", "`**` crosses folders"),
        ("--watch 'nowhere/**'", "matches no file", "check the path"),
        ("--files ignored.sh", "matches no file", "git ignores it"),
        ("--files ''", "a path is empty", "name a file"),
        ("--files 'app/[a'", "not a valid glob", "quote a glob"),
        ("--files ../home/.gitconfig", "outside the repository", "name a path below"),
        ("--tests \"$HOME\"", "outside the repository", "name a path below"),
        ("--broken-at nowhere", "nowhere", "hint:"),
        ("--cwe xss", "not a CWE id", "CWE-347"),
    ] {
        turned_down(&repo, &format!("{} {more}", tiny::PROTECT), cause, cure);
    }
    turned_down(&repo, &tiny::PROTECT.replace("protect auth", "protect ../x"), "not a valid id", "another id");
    turned_down(&repo, "tracer-guard notes ../home", "outside the repository", "name a path below");
}

#[test]
fn an_unknown_id() {
    let repo = tiny::protected();
    for command in ["pin", "prove"] {
        turned_down(&repo, &format!("tracer-guard {command} auht"), "no invariant `auht`", "did you mean `auth`?");
    }
}

#[test]
fn no_repository() {
    let here = Repo::bare_folder();
    for command in ["install", "uninstall", "check", "status", "notes", "pin", "prove"] {
        turned_down(&here, &format!("tracer-guard {command}"), "not in a git repository", "git init");
    }
    turned_down(&here, tiny::PROTECT, "not in a git repository", "git init");
}

#[test]
fn no_first_commit() {
    let repo = Repo::new();
    repo.write(tiny::CODE, tiny::FIXED);
    repo.write(tiny::TEST, tiny::TEST_CODE);
    for command in [tiny::PROTECT, "tracer-guard pin", "tracer-guard prove", "tracer-guard check"] {
        turned_down(&repo, command, "no commit yet", "make a first commit");
    }
}

#[test]
fn crlf_and_a_bom_give_the_same_verdicts() {
    for (start, ending) in [("", "\r\n"), ("\u{feff}", "\n"), ("\u{feff}", "\r\n")] {
        let repo = tiny::protected();
        for file in [NOTES, LOCK] {
            repo.write(file, format!("{start}{}", repo.read(file).replace('\n', ending)));
        }
        repo.commit().ok();
        repo.run("tracer-guard pin").ok().says("pinned already");
        repo.sh(&tiny::PROTECT.replace("protect auth", "protect again"));
        repo.commit().ok();
        assert_eq!(repo.read(NOTES).matches(ending).count(), repo.read(NOTES).lines().count());
        repo.write(tiny::CODE, tiny::WEAKENED);
        assert_eq!(repo.run("tracer-guard check --format json").exits(1).json()["verdict"], "violated");
        repo.write(tiny::TEST, "true\n");
        assert_eq!(repo.run("tracer-guard check --format json").exits(1).json()["verdict"], "tampered");
    }
}
