//! Reads a shell command as the shell would, and says what it does to the gate.
//!
//! This catches the ordinary ways, early. What it cannot know, such as what a script does, it lets
//! through: the stop hook and the git hooks are behind it.

mod file_tools;
mod git;
mod options;
mod syntax;
mod wrappers;

use std::path::PathBuf;

pub use self::syntax::parse;
use super::guarded::Touch;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word {
    /// After quote removal. A part that only running the command would tell is [`UNKNOWN`].
    pub text: String,
    /// Whether the shell would expand it as a pattern.
    pub is_pattern: bool,
}

pub const UNKNOWN: char = '\u{fffd}';

/// One simple command, with wrappers such as `env` and `sudo` taken off.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The variables that the script has set for it.
    pub env: Vec<(String, String)>,
    pub words: Vec<Word>,
    /// The files that its output is redirected to.
    pub outputs: Vec<Word>,
    /// Its here-document or here-string.
    pub input: Option<String>,
    pub cwd: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Touch(PathBuf, Touch),
    /// With the words that do it.
    SwitchesOff(String),
    /// As `SwitchesOff`, but only for one git command, which runs in this folder.
    SkipsHooks(String, PathBuf),
    Approves,
}

impl Command {
    /// The program's name without its folder.
    fn program(&self) -> &str {
        let path = self.words.first().map_or("", |word| word.text.as_str());
        path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".exe")
    }

    fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    fn touch(&self, word: &Word, touch: Touch) -> Effect {
        Effect::Touch(self.cwd.join(&word.text), if word.is_pattern { Touch::Matching } else { touch })
    }

    /// Every word that may name a file.
    pub fn named_paths(&self) -> Vec<PathBuf> {
        let words = self.arguments().iter().chain(&self.outputs).map(|word| PathBuf::from(&word.text));
        words.chain(file_tools::patched(self)).map(|path| self.cwd.join(path)).collect()
    }
}

pub fn effects(command: &Command) -> Vec<Effect> {
    let mut effects: Vec<Effect> = command.outputs.iter().map(|word| command.touch(word, Touch::Write)).collect();
    let words: Vec<&str> = command.arguments().iter().map(|word| word.text.as_str()).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
    let off = |how: &str| vec![Effect::SwitchesOff(how.into())];
    effects.extend(match command.program() {
        "git" => git::effects(command),
        "tracer-guard" if !has(&["--help", "-h"]) => {
            match options::split(command.arguments(), "", &["format"]).operands.first().map(|word| word.text.as_str()) {
                Some("approve") => vec![Effect::Approves],
                Some("uninstall") => off("tracer-guard uninstall"),
                _ => Vec::new(),
            }
        }
        "cargo" | "pip" | "pip3" | "pipx" | "uv" | "brew" if has(&["uninstall"]) && has(&["tracer-guard"]) => {
            off("uninstall tracer-guard")
        }
        // It deletes the slot that our hook stands in.
        "pre-commit" | "prek" if has(&["install"]) && has(&["-f", "--overwrite", "--force"]) => {
            off("install --overwrite")
        }
        _ => file_tools::effects(command),
    });
    effects
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::in_a_repository;
    use tg_git::Repo;

    use super::*;

    #[test]
    fn a_script_s_effects_are_those_of_what_the_shell_would_run() {
        in_a_repository(|| {
            let repo = Repo::discover().unwrap();
            let touch = |path: &str, touch| Some(Effect::Touch(repo.root.join(path), touch));
            let skips = |how: &str| Some(Effect::SkipsHooks(how.into(), repo.root.clone()));
            for (script, effect) in [
                ("git commit -anm x", skips("git commit -n")),
                ("git commit -m -n", None),
                ("git push -n", None),
                ("sh -c 'git push --no-verif'", skips("--no-verify")),
                ("env HUSKY=0 git commit", skips("HUSKY=0")),
                ("echo 'git commit --no-verify'", None),
                ("git config core.hooksPath x", Some(Effect::SwitchesOff("git config core.hooksPath".into()))),
                ("git config --unset core.hooksPath", None),
                ("tracer-guard --format json approve", Some(Effect::Approves)),
                ("tracer-guard approve --help", None),
                ("cd dir && echo >'a b'", touch("dir/a b", Touch::Write)),
                ("rm -f -- -x", touch("-x", Touch::Remove)),
                ("rm t*", touch("t*", Touch::Matching)),
                ("git rm --dry-run x", None),
            ] {
                let found: Vec<Effect> = parse(script, &repo.root, &repo).iter().flat_map(effects).collect();
                assert_eq!(found, Vec::from_iter(effect), "{script}");
            }
        });
    }
}
