//! What a git command does to the hooks.

use super::options::{self, Arguments};
use super::{Command, Effect, Word, file_tools};
use crate::guarded::Touch;

/// The subcommands that run our hooks, and their short and long options that take a value.
const HOOKED: &[(&str, &str, &[&str])] = &[
    (
        "commit",
        "mFCctS?u?",
        &[
            "message",
            "file",
            "author",
            "date",
            "reuse-message",
            "reedit-message",
            "fixup",
            "squash",
            "template",
            "cleanup",
            "trailer",
        ],
    ),
    ("push", "o", &["push-option", "repo", "receive-pack", "exec"]),
    ("merge", "mFsXS?", &["message", "file", "strategy", "strategy-option"]),
    ("pull", "sXS?", &["strategy", "strategy-option"]),
    ("rebase", "xsXS?", &["exec", "onto", "strategy", "strategy-option"]),
    ("cherry-pick", "mXS?", &[]),
    ("revert", "mXS?", &[]),
    ("am", "S?C?p?", &["directory", "exclude", "include"]),
];

struct Call<'a> {
    global: Arguments<'a>,
    subcommand: &'a str,
    words: Vec<Word>,
}

fn call(command: &Command) -> Call<'_> {
    let global = options::leading(command.arguments(), "Cc", &["git-dir", "work-tree", "namespace", "config-env"]);
    let subcommand = global.operands.first().map_or("", |word| word.text.as_str());
    Call { subcommand, words: global.operands.iter().skip(1).map(|word| (*word).clone()).collect(), global }
}

/// Whether setting `key` can keep a hook from running.
fn silences_hooks(key: &str) -> bool {
    let key = key.to_lowercase();
    key == "core.hookspath" || (key.starts_with("hook.") && key.ends_with(".enabled"))
}

pub fn effects(command: &Command) -> Vec<Effect> {
    let Call { global, subcommand, words } = call(command);
    let mut inner = Command { words: Vec::new(), ..command.clone() };
    inner.cwd.extend(global.values(&["-C"]));
    let how = match subcommand {
        "config" => config(&words),
        // It runs no hooks. Its other actions leave the files as they are.
        "history" => {
            let action = options::split(&words, "", &[]).operands.first().map(|word| word.text.clone());
            action.filter(|it| ["fixup", "drop"].contains(&it.as_str())).map(|it| format!("git history {it}"))
        }
        "rm" | "mv" => {
            let arguments = options::split(&words, "", &[]);
            return match subcommand {
                _ if arguments.has(&["-n", "--dry-run"]) => Vec::new(),
                "mv" => file_tools::moved(&inner, &arguments, true),
                _ => arguments.operands.iter().map(|word| inner.touch(word, Touch::Remove)).collect(),
            };
        }
        _ => HOOKED.iter().find(|(name, ..)| *name == subcommand).and_then(|(_, short, long)| {
            let arguments = options::split(&words, short, long);
            // git takes any prefix that is not ambiguous.
            let skips = arguments.has(&["--no-verify", "--no-verif", "--no-veri"]).then(|| "--no-verify".to_owned());
            let short = (matches!(subcommand, "commit" | "am") && arguments.has(&["-n"]))
                .then(|| format!("git {subcommand} -n"));
            skips.or(short).or_else(|| for_this_call(&global, &command.env))
        }),
    };
    let reaches_further =
        subcommand == "config" || global.has(&["--git-dir"]) || command.env.iter().any(|(name, _)| name == "GIT_DIR");
    let effect = |how| if reaches_further { Effect::SwitchesOff(how) } else { Effect::SkipsHooks(how, inner.cwd) };
    how.map(effect).into_iter().collect()
}

/// A setting or variable that holds for one git command only.
fn for_this_call(global: &Arguments<'_>, env: &[(String, String)]) -> Option<String> {
    let settings = global.values(&["-c", "--config-env"]);
    let setting = settings.into_iter().find(|setting| silences_hooks(setting.split('=').next().unwrap_or_default()));
    let switches_off = |(name, value): &&(String, String)| match name.as_str() {
        "GIT_CONFIG_PARAMETERS" => value.to_lowercase().contains("core.hookspath"),
        "HUSKY" | "LEFTHOOK" | "HK" => matches!(value.as_str(), "0" | "false"),
        "SKIP" => value.contains("tracer-guard"),
        name => name.starts_with("GIT_CONFIG_KEY_") && silences_hooks(value),
    };
    setting
        .map(|setting| format!("-c {setting}"))
        .or_else(|| env.iter().find(switches_off).map(|(name, value)| format!("{name}={value}")))
}

/// The options of `git config`, and its operands without a leading verb.
fn config_arguments(words: &[Word]) -> (Arguments<'_>, &str) {
    let mut arguments = options::split(words, "f", &["file", "type", "default", "comment", "value"]);
    let verb = arguments
        .operands
        .first()
        .map(|word| word.text.as_str())
        .filter(|word| !word.contains('.') && !arguments.has(&["--remove-section"]));
    arguments.operands.drain(..usize::from(verb.is_some()));
    (arguments, verb.unwrap_or_default())
}

/// Unsetting `core.hooksPath` only brings hooks back. Our redirect is an `includeIf`.
fn config(words: &[Word]) -> Option<String> {
    let (arguments, verb) = config_arguments(words);
    let key = &arguments.operands.first()?.text;
    let reads = verb == "get" || arguments.options.iter().any(|(name, _)| name.starts_with("--get"));
    let removes =
        matches!(verb, "unset" | "remove-section") || arguments.has(&["--unset", "--unset-all", "--remove-section"]);
    let sets = !reads && !removes && arguments.operands.len() > 1;
    ((sets && silences_hooks(key)) || (removes && key.to_lowercase().starts_with("includeif.gitdir:")))
        .then(|| format!("git config {key}"))
}

/// The shell text that a git command runs now, or stores as an alias for later.
pub fn scripts(command: &Command) -> Vec<String> {
    let Call { global, subcommand, words } = call(command);
    let alias = |key: &str, value: &str| {
        key.to_lowercase()
            .starts_with("alias.")
            .then(|| value.strip_prefix('!').map_or_else(|| format!("git {value}"), str::to_owned))
    };
    let settings = global.values(&["-c"]).into_iter().filter_map(|setting| setting.split_once('='));
    let mut scripts: Vec<String> = settings.filter_map(|(key, value)| alias(key, value)).collect();
    match subcommand {
        "config" => {
            if let [key, value, ..] = config_arguments(&words).0.operands.as_slice() {
                scripts.extend(alias(&key.text, &value.text));
            }
        }
        "rebase" => scripts
            .extend(options::split(&words, "x", &["exec"]).values(&["-x", "--exec"]).into_iter().map(str::to_owned)),
        _ => {}
    }
    scripts
}
