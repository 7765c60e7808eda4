//! What is generated from the command line's definition: completions, the man page and `docs/reference/cli.md`.

use crate::support::Repo;

/// Each command, such as `tracer-guard review plan`, with its help; a parent comes before its children.
fn helps(here: &Repo, command: &str) -> Vec<(String, String)> {
    let help = here.sh(&format!("{command} -h"));
    let is_list = |part: &&str| !["Usage:", "Arguments:", "Options:"].iter().any(|heading| part.starts_with(heading));
    let listed = help.split("\n\n").skip(1).filter(is_list).flat_map(|part| part.lines().skip(1));
    let names = listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let children: Vec<_> = names.flat_map(|name| helps(here, &format!("{command} {name}"))).collect();
    [vec![(command.to_owned(), help)], children].concat()
}

#[test]
fn the_help_leads_with_the_first_steps_and_the_everyday_commands() {
    let here = Repo::bare_folder();
    for command in ["tracer-guard --help", "tracer-guard help", "tracer-guard 2>&1 || true"] {
        let help = here.sh(command);
        let marks =
            ["Start here:", "  install ", "Every day:", "  check ", "In CI:", "  verify ", "  hook ", "Options:"];
        let places = marks.map(|mark| help.find(&format!("\n{mark}")).expect(mark));
        assert!(places.is_sorted() && !help.contains(":\n\n"), "{help}");
    }
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let here = Repo::bare_folder();
    here.sh("tracer-guard completions bash >completions");
    here.write(
        "complete",
        ". ./completions; COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1))\n\
         \"$(complete -p tracer-guard | sed 's/.*-F //; s/ .*//')\" \"$1\" \"${@: -1}\" \"${@: -2:1}\"\n\
         echo \"${COMPREPLY[*]}\"\n",
    );
    for (typed, offered) in [
        ("pro", "protect propose prove"),
        ("protect --inv", "--invariant"),
        ("check --format sa", "sarif"),
        ("rescue sh", "show"),
    ] {
        assert_eq!(here.sh(&format!("bash complete tracer-guard {typed}")), offered);
    }
}

#[test]
fn each_shell_has_a_script_and_another_is_refused() {
    let here = Repo::bare_folder();
    for shell in ["elvish", "fish", "PowerShell", "zsh"] {
        let script = here.run(&format!("tracer-guard completions {shell}")).ok().says("trust-unsigned").stdout.clone();
        assert_eq!(here.run(&format!("tracer-guard completions {shell} --format json")).ok().json()["text"], script);
    }
    here.run("tracer-guard completions csh").exits(2).says("possible values: bash");
}

#[test]
fn the_man_page_renders_cleanly_and_has_every_command_and_flag() {
    let here = Repo::bare_folder();
    let page = here.run("tracer-guard man >page && groff -k -man -ww -Tascii -P-cbou -rLL=1000n page");
    assert_eq!(page.ok().says("3 inconclusive").stderr, "");
    for (command, help) in helps(&here, "tracer-guard").into_iter().skip(1) {
        let (_, rest) = page.stdout.split_once(&format!("\n   {command}\n")).expect(&command);
        let section = rest.split("\n   tracer-guard ").next().unwrap();
        let flags = help.lines().filter_map(|line| line.split_whitespace().take(2).find(|word| word.starts_with("--")));
        for flag in flags.filter(|flag| !["--format", "--help", "--no-sandbox"].contains(flag)) {
            assert!(section.contains(flag), "no {flag} in {section}");
        }
    }
}

#[test]
#[allow(clippy::disallowed_methods)]
fn the_command_reference_is_current() {
    const HEAD: &str = "# Commands

Generated from `--help` by `UPDATE_DOCS=1 cargo test command_reference`.

| Exit code | Meaning |
|---|---|
| 0 | held, or done |
| 1 | an invariant is violated or tampered with, or the request was turned down |
| 2 | bad usage or unreadable input; nothing was changed |
| 3 | inconclusive: the change could not be judged, and is refused |

Every command takes these options:
";
    let helps = helps(&Repo::bare_folder(), "tracer-guard");
    let is_common =
        |line: &&str| ["--format ", "--no-sandbox ", "-h, "].iter().any(|flag| line.trim_start().starts_with(flag));
    let block = |lines: Vec<&str>| format!("```text\n{}\n```\n", lines.join("\n"));
    let mut parts = vec![HEAD.to_owned(), block(helps[0].1.lines().filter(is_common).collect())];
    for (command, help) in &helps[1..] {
        let (about, usage) = help.split_once("\n\nUsage: ").unwrap();
        let heading = "#".repeat(command.split(' ').count());
        parts.push(format!("{heading} {}\n\n{about}.\n", command.trim_start_matches("tracer-guard ")));
        // A command's children have headings of their own.
        let paragraphs = usage.split("\n\n").filter(|paragraph| !paragraph.starts_with("Commands:"));
        let lines = paragraphs.flat_map(str::lines).filter(|line| !["Arguments:", "Options:"].contains(line));
        let lines: Vec<_> = lines.filter(|line| !is_common(line)).map(str::trim_end).collect();
        if lines.len() > 1 {
            parts.push(block(lines));
        }
    }
    let (wanted, path) = (parts.join("\n"), concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/cli.md"));
    if std::env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
        std::fs::write(path, &wanted).unwrap();
    }
    let found = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(found == wanted, "docs/reference/cli.md is stale: run `UPDATE_DOCS=1 cargo test command_reference`");
}
