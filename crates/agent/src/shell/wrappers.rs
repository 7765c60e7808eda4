//! Commands that run another command, or a script.

use super::{Command, Word, git, options};

const MAX_WRAPPERS: usize = 16;

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "ash"];

/// The program, its short and long options that take a value, and how many operands precede the command.
const WRAPPERS: &[(&str, &str, &[&str], usize)] = &[
    ("builtin", "", &[], 0),
    ("busybox", "", &[], 0),
    ("command", "", &[], 0),
    ("doas", "uC", &[], 0),
    ("env", "uCS", &["unset", "chdir", "split-string"], 0),
    ("exec", "a", &[], 0),
    ("ionice", "cn", &[], 0),
    ("nice", "n", &["adjustment"], 0),
    ("nohup", "", &[], 0),
    ("npx", "p", &["package"], 0),
    ("setsid", "", &[], 0),
    ("stdbuf", "ioe", &[], 0),
    ("sudo", "ugpCDhU", &["user", "group"], 0),
    ("time", "fo", &["format", "output"], 0),
    ("timeout", "ks", &["kill-after", "signal"], 1),
    ("unbuffer", "", &[], 0),
    ("uvx", "p", &["from", "with", "python"], 0),
    ("xargs", "InPLdEsa", &[], 0),
];

/// These run a command after the word `run` or `exec`.
const PROJECT_RUNNERS: &[&str] = &["uv", "poetry", "pipenv", "pdm", "pipx", "bundle", "pnpm"];

pub struct Unwrapped {
    pub command: Command,
    /// Shell text that it runs.
    pub scripts: Vec<String>,
}

pub fn unwrap(mut command: Command) -> Unwrapped {
    let mut scripts = Vec::new();
    for _ in 0..MAX_WRAPPERS {
        let Some(inner) = wrapped(&command, &mut scripts) else { break };
        command = inner;
    }
    let words = command.arguments();
    let joined = |words: &[Word]| words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    match command.program() {
        shell if SHELLS.contains(&shell) => {
            let arguments = options::leading(words, "oO", &["rcfile"]);
            match arguments.operands.first() {
                Some(script) if arguments.has(&["-c"]) => scripts.push(script.text.clone()),
                Some(_) => {}
                None => scripts.extend(command.input.clone()),
            }
        }
        "eval" => scripts.push(joined(words)),
        "script" | "su" | "flock" => scripts.extend(
            options::split(words, "c", &["command"]).values(&["-c", "--command"]).into_iter().map(str::to_owned),
        ),
        "git" => scripts.extend(git::scripts(&command)),
        _ => {}
    }
    Unwrapped { command, scripts }
}

fn wrapped(command: &Command, scripts: &mut Vec<String>) -> Option<Command> {
    let program = command.program();
    let (words, short, long, skipped) = match command.arguments() {
        [verb, rest @ ..] if PROJECT_RUNNERS.contains(&program) && matches!(verb.text.as_str(), "run" | "exec") => {
            (rest, "p", &["with", "python"][..], 0)
        }
        words => WRAPPERS
            .iter()
            .find(|(name, ..)| *name == program)
            .map(|(_, short, long, skipped)| (words, *short, *long, *skipped))?,
    };
    let arguments = options::leading(words, short, long);
    // `command -v` only looks a name up.
    if program == "command" && arguments.has(&["-v", "-V"]) {
        return None;
    }
    let mut inner = Command { words: Vec::new(), ..command.clone() };
    if program == "env" {
        inner.cwd.extend(arguments.values(&["-C", "--chdir"]));
        scripts.extend(arguments.values(&["-S", "--split-string"]).into_iter().map(str::to_owned));
    }
    for word in arguments.operands.into_iter().skip(skipped) {
        match word.text.split_once('=').filter(|_| inner.words.is_empty()) {
            Some((name, value)) => inner.env.push((name.to_owned(), value.to_owned())),
            None => inner.words.push(word.clone()),
        }
    }
    Some(inner)
}
