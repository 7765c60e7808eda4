//! What is wired for a host, and what would keep it from running.

use serde::Serialize;
use serde_json::Value;
use tg_agent::hosts::switches::{Place, Switch};
use tg_agent::hosts::{HooksFile, Host};
use tg_base::{env, files};
use tg_git::Repo;

use super::{MAX_SETTINGS_BYTES, NAME, hooks, is_toml, json, own, read, servers, toml};

#[derive(Serialize)]
pub struct Wiring {
    pub host: &'static str,
    /// Whether all its hooks are in place.
    pub hooks: bool,
    pub skills: bool,
    pub mcp: bool,
    /// Why hooks that were set up would not run.
    pub problem: Option<String>,
    pub trust: &'static str,
    pub last_run: Option<jiff::Timestamp>,
}

fn values(repo: &Repo, host: &Host, file: &str) -> Result<Value, String> {
    let text = read(repo, file).map_err(|error| error.message)?;
    if is_toml(file) { toml::values(&text) } else { json::values(&text, host) }
        .map_err(|problem| format!("{file} cannot be read: {problem}"))
}

/// The settings in a file that we only read, and the name to show for it.
fn settings_at(repo: &Repo, place: &Place) -> Option<(Value, String)> {
    let path = place.path(&repo.root)?;
    path.metadata().ok().filter(|meta| meta.is_file() && meta.len() <= MAX_SETTINGS_BYTES)?;
    let (text, name) =
        (std::fs::read_to_string(&path).ok()?, path.strip_prefix(&repo.root).unwrap_or(&path).to_string_lossy());
    let settings = if is_toml(&name) { toml::values(&text).ok() } else { json::lenient_values(&text) }?;
    Some((settings, name.into_owned()))
}

pub fn switched_off(repo: &Repo, host: &Host) -> Option<String> {
    let hooks_file = repo.root.join(host.hook_files().next()?);
    let says = |switch: &Switch, place: &Place| {
        let (settings, name) = settings_at(repo, place)?;
        let problem = || format!("{name} turns hooks off, with {}; take that out", switch.name);
        Some((switch.turns_off)(&settings, &hooks_file)?.then(problem))
    };
    host.off_switches.iter().find_map(|switch| switch.places.iter().find_map(|place| says(switch, place))?)
}

/// Says so if the user has hooks in their home folder that a project file with only ours keeps from running.
pub fn hidden_fallback(repo: &Repo, host: &Host) -> Option<String> {
    let (file, (personal, name)) = (host.hooks.as_ref()?, settings_at(repo, host.fallback_hooks.as_ref()?)?);
    let in_project = values(repo, host, file.path).ok()?;
    (hooks::has_the_users(&personal, host, file) && !hooks::has_the_users(&in_project, host, file))
        .then(|| format!("your hooks in {name} do not run in a project that has {0}; copy that file to {0}, for `install` to add ours to", file.path))
}

/// One hook that a host needs: the program that it calls, if that is known, or what is missing.
type Part = Result<Option<String>, String>;

fn merged_parts(settings: &Value, host: &Host, file: &HooksFile) -> Vec<Part> {
    let part = |hook: &(&str, _)| {
        hooks::program(settings, host, file, *hook).map(Some).ok_or(format!("{} lacks the {} hook", file.path, hook.0))
    };
    let fault = hooks::fault(settings, host, file).map(|fault| Err(format!("in {}, {fault}", file.path)));
    fault.into_iter().chain(file.events.iter().map(part)).collect()
}

impl Wiring {
    pub fn of(repo: &Repo, host: &Host) -> Self {
        let is_ours = |file: &str| read(repo, file).is_ok_and(|text| text.contains(NAME));
        let merged = host.hooks.iter().flat_map(|file| match values(repo, host, file.path) {
            Ok(settings) => merged_parts(&settings, host, file),
            Err(problem) => vec![Err(problem)],
        });
        let own =
            host.files.iter().map(|file| is_ours(file.path).then_some(None).ok_or(format!("{} is missing", file.path)));
        let parts: Vec<Part> = merged.chain(own).collect();
        let is_damaged = host.hooks.iter().any(|file| is_ours(file.path) && values(repo, host, file.path).is_err());
        let missing = parts.iter().find_map(|part| part.clone().err());
        let is_gone =
            |program: &&String| !files::is_executable(&repo.root.join(program)) && env::which(program).is_none();
        let gone =
            || parts.iter().flatten().flatten().find(is_gone).map(|program| format!("{program} cannot be found"));
        let is_set_up = is_damaged || parts.iter().any(Result::is_ok);
        let mcp_settings = host.mcp_file.and_then(|file| values(repo, host, file).ok()).unwrap_or_default();
        let plugin_serves =
            host.files.iter().any(|file| read(repo, file.path).is_ok_and(|text| text.contains("\"mcp\"")));
        let problem = || {
            missing.clone().or_else(|| switched_off(repo, host)).or_else(gone).or_else(|| hidden_fallback(repo, host))
        };
        Self {
            host: host.name,
            hooks: missing.is_none(),
            skills: own::has_skills(repo, host),
            mcp: plugin_serves || servers::has_ours(&mcp_settings),
            problem: is_set_up.then(problem).flatten(),
            trust: host.trust,
            last_run: tg_gate::hooks::last_run(repo, host.name),
        }
    }
}
