//! Runs a model's script in a fresh snapshot, with a clean environment.
//!
//! This is no sandbox: the script has the user's rights, unless a wrapper such as a container takes them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tg_base::text::quote;
use tg_base::{Context, env};
use tg_gate::Rules;
use tg_git::{Oid, Repo};
use tg_policy::Settings;
use tg_run::{Ending, Job, Reuse, Runner};

use crate::error::{Error, Result};

/// The kernel takes no longer argument.
const MAX_SCRIPT_BYTES: usize = 64 << 10;
const OUTPUT_CHARS: usize = 4000;

/// What a script needs to find its tools. None of them holds a secret.
const PASSED_ON: &[&str] = &["PATH", "LANG", "LC_ALL", "TZ", "JAVA_HOME", "VIRTUAL_ENV", "PYENV_VERSION"];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ran {
    /// `None` after a signal or a time-out.
    pub exit: Option<i32>,
    pub timed_out: bool,
    /// Whether it printed a line that starts with the word `REACHED`.
    pub reached: bool,
    /// The end of what it printed.
    pub output: String,
}

impl Ran {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }
}

pub struct Scripts<'a> {
    repo: &'a Repo,
    pub settings: Settings,
    /// A command that is given `sh -c SCRIPT` as further arguments.
    wrapper: &'a str,
    pub timeout: Duration,
}

/// The committed settings; the work tree's only while none are committed. The patch under review must
/// not choose its own suite.
pub fn settings(repo: &Repo) -> Result<Settings> {
    let committed = Rules::of_base(repo, repo.head())?;
    Ok(if committed.manifest.text.is_empty() { Rules::of_work_tree(repo)? } else { committed }.manifest.settings)
}

impl<'a> Scripts<'a> {
    pub fn new(repo: &'a Repo, wrapper: Option<&'a str>, seconds: Option<u32>) -> Result<Self> {
        let settings = settings(repo)?;
        let timeout = seconds.map_or(settings.timeout(None), |seconds| Duration::from_secs(seconds.into()));
        Ok(Self { repo, settings, wrapper: wrapper.unwrap_or_default(), timeout })
    }

    pub(crate) fn require_usable(what: &'static str, script: &str) -> Result<()> {
        if script.trim().is_empty() || script.contains('\0') || script.len() > MAX_SCRIPT_BYTES {
            return Err(Error::BadScript { what, most_kib: MAX_SCRIPT_BYTES >> 10 });
        }
        Ok(())
    }

    /// Nothing in its folder's name or its environment tells the script which tree it is in.
    pub fn run(&self, tree: Oid, script: &str, arguments: &[&str]) -> Result<Ran> {
        let home = tempfile::tempdir().cannot("create a temporary folder")?;
        let scratch = home.path().to_string_lossy();
        let mut variables = vec![format!("HOME={scratch}"), format!("TMPDIR={scratch}")];
        variables.extend(PASSED_ON.iter().filter_map(|name| Some(format!("{name}={}", env::text(name)?))));
        variables.extend(tg_run::toolchains().map(|(name, dir)| format!("{name}={dir}")));
        let words = |words: &mut dyn Iterator<Item = &str>| words.map(quote).collect::<Vec<_>>().join(" ");
        // The snapshot is used once, so it does not need the note of its tree's id.
        let command = format!(
            "rm -f ../state.json; exec env -i GIT_CEILING_DIRECTORIES=\"$GIT_CEILING_DIRECTORIES\" {} {} sh -c {}",
            words(&mut variables.iter().map(String::as_str)),
            self.wrapper,
            words(&mut [script.replace("\r\n", "\n").as_str(), "script"].into_iter().chain(arguments.iter().copied()))
        );
        let job = Job::new(tree, command, self.timeout, "script".into(), "a script".into());
        let job = Job { rights: tg_run::Rights::User, ..job };
        let run = Runner::new(self.repo, &self.settings, Reuse::Nothing).run_uncached(&job)?;
        let is_mark = |line: &str| line.trim_start().split([' ', ':']).next() == Some("REACHED");
        let start = run.output.char_indices().rev().nth(OUTPUT_CHARS).map_or(0, |(at, _)| at);
        Ok(Ran {
            exit: if let Ending::Exit(code) = run.ending { Some(code) } else { None },
            timed_out: run.ending == Ending::TimedOut,
            reached: run.output.lines().any(is_mark),
            output: run.output[start..].to_owned(),
        })
    }
}
