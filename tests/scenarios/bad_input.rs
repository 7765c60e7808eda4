//! Every command names the cause of bad input, exits with 2, and changes nothing. `wording` has the whole messages.

use crate::support::{Repo, tiny};

const NOTES: &str = "SECURITY_NOTES.md";
const LOCK: &str = "SECURITY_NOTES.lock";

#[track_caller]
fn turned_down(repo: &Repo, command: &str, cause: &str) {
    let state = repo.state();
    repo.run(command).exits(2).says(cause);
    assert_eq!(repo.state(), state, "{command}");
}

#[track_caller]
fn every_reader_turns_it_down(repo: &Repo, cause: &str) {
    for command in ["check", "status", "notes", "pin", "prove"] {
        turned_down(repo, &format!("tracer-guard {command}"), cause);
    }
    turned_down(repo, &tiny::PROTECT.replace("protect auth", "protect other"), cause);
    repo.commit().fails().says(cause);
    repo.sh("git reset -q --hard");
}

#[test]
fn a_typo_in_the_notes() {
    let repo = tiny::protected();
    for (old, new, cause) in [
        ("protects =", "protect =", "SECURITY_NOTES.md:43: unknown key `protect`"),
        ("```toml", "```tmol", "not marked as toml"),
        ("```toml", "<details>\n```toml", "not in a code block"),
        ("```toml\n", "", "not in a code block"),
        ("## auth", "##auth", "outside any note"),
        ("[\"app/auth.sh\"]", "[\"../auth.sh\"]", "outside the repository"),
    ] {
        repo.replace(NOTES, old, new);
        every_reader_turns_it_down(&repo, cause);
    }
}

#[test]
fn a_lock_from_a_newer_version() {
    let repo = tiny::protected();
    repo.replace(LOCK, "version = 3", "version = 4\nfuture = true");
    every_reader_turns_it_down(&repo, "newer tracer-guard");
}

#[test]
fn an_oversized_file() {
    let repo = tiny::protected();
    for file in [NOTES, LOCK] {
        repo.append(file, &"# filler\n".repeat(500_000));
        every_reader_turns_it_down(&repo, &format!("{file} is larger than the limit of 4 MiB"));
    }
}

#[test]
fn notes_in_another_encoding() {
    let repo = tiny::protected();
    repo.write(NOTES, repo.read(NOTES).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    every_reader_turns_it_down(&repo, "not UTF-8");
}

#[test]
fn an_unknown_id() {
    let repo = tiny::protected();
    for command in ["pin", "prove"] {
        turned_down(&repo, &format!("tracer-guard {command} auht"), "no invariant `auht`");
    }
}

#[test]
fn no_repository() {
    let here = Repo::bare_folder();
    for command in ["install", "uninstall", "check", "status", "notes", "pin", "prove"] {
        turned_down(&here, &format!("tracer-guard {command}"), "not in a git repository");
    }
    turned_down(&here, tiny::PROTECT, "not in a git repository");
}

#[test]
fn no_first_commit() {
    let repo = Repo::new();
    repo.write(tiny::CODE, tiny::FIXED);
    repo.write(tiny::TEST, tiny::TEST_CODE);
    for command in [tiny::PROTECT, "tracer-guard pin", "tracer-guard prove", "tracer-guard check"] {
        turned_down(&repo, command, "no commit yet");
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
