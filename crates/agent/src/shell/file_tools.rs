//! Which files the everyday file commands change.

use std::path::{Path, PathBuf};

use super::options::{self, Arguments};
use super::{Command, Effect, Word};
use crate::event::patched_paths;
use crate::guarded::Touch;

pub fn effects(command: &Command) -> Vec<Effect> {
    let words = command.arguments();
    let split = |short, long| options::split(words, short, long);
    let all =
        |operands: &[&Word], touch: Touch| operands.iter().map(|word| command.touch(word, touch.clone())).collect();
    match command.program() {
        "rm" | "unlink" | "shred" | "trash" | "Remove-Item" => all(&split("", &[]).operands, Touch::Remove),
        "tee" | "sponge" | "Set-Content" | "Add-Content" => all(&split("", &[]).operands, Touch::Write),
        "truncate" => all(&split("sr", &["size", "reference"]).operands, Touch::Write),
        "mv" => moved(command, &split("tS", &["target-directory", "suffix"]), true),
        "cp" | "ln" | "install" | "rsync" => {
            moved(command, &split("tSmog", &["target-directory", "mode", "exclude"]), false)
        }
        "sed" | "gsed" => in_place(command, &split("efli?", &["expression", "file"])),
        "perl" | "ruby" => in_place(command, &split("eEMIi?", &[])),
        "patch" => split("ipdo", &["input", "strip"])
            .operands
            .first()
            .map(|word| command.touch(word, Touch::Write))
            .into_iter()
            .collect(),
        "dd" => words
            .iter()
            .filter_map(|word| word.text.strip_prefix("of="))
            .map(|path| Effect::Touch(command.cwd.join(path), Touch::Write))
            .collect(),
        "chmod" => chmod(command),
        "find" => find(command),
        _ => patched(command).into_iter().map(|path| Effect::Touch(command.cwd.join(path), Touch::Write)).collect(),
    }
}

/// The files of an `apply_patch` that is run through the shell.
pub fn patched(command: &Command) -> Vec<PathBuf> {
    let patch = command.input.as_deref().or_else(|| command.arguments().first().map(|word| word.text.as_str()));
    patch.filter(|_| command.program() == "apply_patch").map(patched_paths).unwrap_or_default()
}

/// A copy, a link or a move. A move also takes its sources away.
pub fn moved(command: &Command, arguments: &Arguments<'_>, removes: bool) -> Vec<Effect> {
    let (target, sources) =
        match (arguments.values(&["-t", "--target-directory"]).first(), arguments.operands.split_last()) {
            (Some(target), _) => (command.cwd.join(target), arguments.operands.as_slice()),
            (None, Some((target, sources))) => (command.cwd.join(&target.text), sources),
            (None, None) => return Vec::new(),
        };
    let mut effects = Vec::new();
    for source in sources {
        let name = Path::new(&source.text).file_name().filter(|_| target.is_dir());
        effects.push(Effect::Touch(name.map_or_else(|| target.clone(), |name| target.join(name)), Touch::Write));
        effects.extend(removes.then(|| command.touch(source, Touch::Remove)));
    }
    effects
}

/// Without `-e`, the first operand is the program.
fn in_place(command: &Command, arguments: &Arguments<'_>) -> Vec<Effect> {
    let files = arguments.operands.iter().skip(usize::from(!arguments.has(&["-e", "-f", "--expression", "--file"])));
    files.filter(|_| arguments.has(&["-i", "--in-place"])).map(|word| command.touch(word, Touch::Write)).collect()
}

/// Only a mode that takes the right to run or read a file away does harm, and only to a hook.
fn chmod(command: &Command) -> Vec<Effect> {
    let mut words = command
        .arguments()
        .iter()
        .filter(|word| !matches!(word.text.as_str(), "-R" | "-v" | "-f" | "-c") && !word.text.starts_with("--"));
    let disables = |clause: &str| match clause.split_once(['-', '=']) {
        _ if clause
            .split(['+', '-', '='])
            .next()
            .is_some_and(|who| !who.is_empty() && who.chars().all(|c| "go".contains(c))) =>
        {
            false
        }
        Some((_, rights)) if clause.contains('-') => rights.contains(['x', 'r']),
        Some((_, rights)) => !rights.contains('x'),
        None => u32::from_str_radix(clause, 8).is_ok_and(|mode| mode & 0o500 != 0o500),
    };
    if !words.next().is_some_and(|mode| mode.text.split(',').any(disables)) {
        return Vec::new();
    }
    words
        .filter(|word| command.cwd.join(&word.text).iter().any(|part| part == "hooks"))
        .map(|word| command.touch(word, Touch::Remove))
        .collect()
}

/// A `find` that deletes. With tests other than on the name and the type, what it finds is unknown.
fn find(command: &Command) -> Vec<Effect> {
    let texts: Vec<&str> = command.arguments().iter().map(|word| word.text.as_str()).collect();
    let (starts, expression) =
        texts.split_at(texts.iter().position(|word| word.starts_with(['-', '(', '!'])).unwrap_or(texts.len()));
    let Some(action) = expression.iter().position(|word| matches!(*word, "-delete" | "-exec" | "-execdir")) else {
        return Vec::new();
    };
    let tests = &expression[..action];
    let deletes = expression[action] == "-delete"
        || expression.get(action + 1).is_some_and(|program| matches!(*program, "rm" | "unlink"));
    let is_plain = |word: &&str| {
        !word.starts_with(['-', '!']) || matches!(*word, "-name" | "-iname" | "-type" | "-o" | "-mindepth")
    };
    if !deletes || !tests.iter().all(is_plain) {
        return Vec::new();
    }
    let names: Vec<String> =
        tests.windows(2).filter(|pair| pair[0].ends_with("name")).map(|pair| pair[1].to_owned()).collect();
    let only_others = tests.windows(2).any(|pair| pair[0] == "-type" && pair[1] != "f");
    let touch = match (names.is_empty(), only_others) {
        (true, true) => return Vec::new(),
        (true, false) => Touch::Remove,
        (false, _) => Touch::Named(names),
    };
    let starts = if starts.is_empty() { &["."] } else { starts };
    starts.iter().map(|start| Effect::Touch(command.cwd.join(start), touch.clone())).collect()
}
