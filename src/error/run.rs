//! The exit code and the next step for each way in which a command cannot be run, or written.

use tg_base::text::quote;
use tg_run::Error as Cause;

use super::Error;

const MOVE_THE_CACHE: &str = "set TRACER_GUARD_CACHE to a folder outside the repository";
const GET_A_SANDBOX: &str =
    "Linux has one from 6.2 on, with Landlock, and before that where user namespaces are allowed";
pub const WAIVE: &str =
    "A person who has read the test can add --no-sandbox, which lets its exploit reach their files and network";
/// An installer says at the end what went wrong.
const SETUP_LINES: usize = 8;

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        let (usage, unjudged) = (Self::usage(cause.to_string()), Self::inconclusive(cause.to_string()));
        match cause {
            Cause::System(cause) => cause.into(),
            Cause::Git(cause) => cause.into(),
            Cause::NoHome => unjudged.hint(MOVE_THE_CACHE),
            Cause::NoSandbox => unjudged.hint(format!("{GET_A_SANDBOX}. {WAIVE}")),
            Cause::SubmoduleBehind { path, .. } => {
                unjudged.hint(format!("run `git submodule update -- {}`", quote(&path.lossy())))
            }
            Cause::SetupFailed { output, .. } => {
                let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
                let end = lines[lines.len().saturating_sub(SETUP_LINES)..].join("\n");
                unjudged.output(end).hint(
                    "mend the list of packages that it reads, or give the job the tools that it needs. The command is \
                     `setup` in the settings, or else in the job",
                )
            }
            Cause::Glob(_) => usage,
            Cause::BadCacheSize { default, .. } => {
                usage.hint(format!("give a size in MiB, such as {default}, or unset it"))
            }
            Cause::CacheInWorkTree(_) => usage.hint(MOVE_THE_CACHE),
            Cause::NoPreset(_) => {
                usage.hint("give the command with --run; have it write a JUnit report to \"$TRACER_GUARD_JUNIT\"")
            }
            Cause::BadProjectFile { .. } => usage.hint("repair it, or give the command with --run"),
            Cause::TestsAmongCode(_) => usage.hint(
                "move the boundary test to tests/NAME.rs, or to a module file of its own such as src/auth/tests.rs",
            ),
            Cause::NoPytest => usage.hint("install pytest or activate its environment, or give a command with --run"),
        }
    }
}
