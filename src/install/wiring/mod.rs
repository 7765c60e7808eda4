//! Puts our hooks, skills and MCP server into a host's project settings, and takes them out.

mod json;
mod ledger;
mod skills;
mod toml;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use tg_agent::Event;
use tg_agent::hosts::{HOSTS, Host};
use tg_base::text::quote;
use tg_base::{env, files};
use tg_git::Repo;

use self::ledger::Ledger;
use crate::error::{Error, Result};
use crate::install::Changes;

/// Our MCP server's key, and the program's name.
const NAME: &str = "tracer-guard";
const BOM: &str = "\u{feff}";
const MAX_SETTINGS_BYTES: u64 = 4 << 20;

/// A file's new text; `None` removes it.
type Edits = BTreeMap<String, Option<String>>;

/// The hosts that this project shows signs of using.
pub fn detected(repo: &Repo) -> Vec<&'static Host> {
    HOSTS.into_iter().filter(|host| host.signs.iter().any(|sign| repo.root.join(sign).exists())).collect()
}

/// A settings file's text; empty if there is none.
fn read(repo: &Repo, file: &str) -> Result<String> {
    let path = repo.root.join(file);
    let real =
        path.ancestors().find(|above| above.symlink_metadata().is_ok()).and_then(|above| above.canonicalize().ok());
    if !real.is_some_and(|real| real.starts_with(&repo.root)) {
        return Err(Error::usage(format!("{file} leads out of the repository through a link")));
    }
    if path.metadata().is_ok_and(|meta| meta.len() > MAX_SETTINGS_BYTES) {
        return Err(Error::usage(format!("{file} is larger than the limit of {} MiB", MAX_SETTINGS_BYTES >> 20)));
    }
    String::from_utf8(files::read(&path)?.unwrap_or_default())
        .map_err(|_| Error::usage(format!("{file} is not UTF-8 text")))
}

fn is_toml(file: &str) -> bool {
    std::path::Path::new(file).extension().is_some_and(|extension| extension == "toml")
}

/// The new text of each of a host's files: wired to `program`, or with `None` without anything of ours.
fn plan(repo: &Repo, host: &Host, program: Option<&str>) -> Result<Edits> {
    let in_file = |file: &'static str| move |problem: String| Error::usage(format!("{file} cannot be read: {problem}"));
    let command = program.map(|program| format!("{} hook agent {}", quote(program), host.name));
    let hooks =
        json::with_hooks(&read(repo, host.hooks_file)?, host, command.as_deref()).map_err(in_file(host.hooks_file))?;
    let before =
        if host.mcp_file == host.hooks_file { hooks.clone().unwrap_or_default() } else { read(repo, host.mcp_file)? };
    let servers = if is_toml(host.mcp_file) {
        toml::with_server(&before, program)
    } else {
        json::with_server(&before, host, program)
    };
    Ok(Edits::from([(host.hooks_file.into(), hooks), (host.mcp_file.into(), servers.map_err(in_file(host.mcp_file))?)]))
}

/// Wires each host. Returns whether all could be; one whose settings cannot be read is left alone.
pub fn install(repo: &Repo, hosts: &[&Host], changes: &mut Changes) -> Result<bool> {
    if hosts.is_empty() {
        return Ok(true);
    }
    // The settings are shared with the team, so they name no folder of this machine if they need not.
    let binary = env::own_binary()?;
    let program =
        if env::which(NAME).is_some_and(|found| found == binary) { NAME.into() } else { binary.to_string_lossy() };
    if program != NAME {
        changes.warnings.push(format!("the agents' settings call {program}, as it is not on PATH; put it there and install again before you commit them"));
    }
    let mut ledger = Ledger::load(repo)?;
    let mut complete = true;
    for host in hosts {
        match plan(repo, host, Some(&program))
            .and_then(|settings| Ok((settings, skills::plan(repo, host, true, &ledger, changes)?)))
        {
            Ok((settings, skills)) => {
                for (file, text) in settings.into_iter().chain(skills) {
                    ledger.write(&file, &text.unwrap_or_default())?;
                }
                changes.done.push(format!(
                    "{}: hooks in {}, MCP server in {}, skills in {}",
                    host.name, host.hooks_file, host.mcp_file, host.skills_dir
                ));
                if let Some(file) = host.own_instructions {
                    crate::install::instructions::create(repo, file, changes)?;
                }
                changes.next.push(format!("{}: {}", host.name, host.trust));
                changes.warnings.extend(switched_off(repo, host).map(|problem| format!("{}: {problem}", host.name)));
            }
            Err(error) => {
                complete = false;
                changes.warnings.push(format!(
                    "{} is not set up, and its files are left alone: {error}. Mend that, and install again",
                    host.name
                ));
            }
        }
    }
    Ok(complete)
}

pub fn uninstall(repo: &Repo, hosts: &[&Host], changes: &mut Changes) -> Result<()> {
    let mut ledger = Ledger::load(repo)?;
    for host in hosts {
        let stays = |other: &&Host| !hosts.iter().any(|host| host.name == other.name) && Wiring::of(repo, other).hooks;
        let shares_skills = HOSTS.into_iter().filter(stays).any(|other| other.skills_dir == host.skills_dir);
        let skills = if shares_skills {
            Edits::new()
        } else {
            skills::plan(repo, host, false, &ledger, changes).unwrap_or_default()
        };
        let settings = plan(repo, host, None).unwrap_or_else(|error| {
            changes.warnings.push(format!("{}'s settings are left alone: {error}", host.name));
            Edits::new()
        });
        let mut changed = false;
        for (file, text) in settings.into_iter().chain(skills) {
            if read(repo, &file)?.contains(NAME) {
                changed |= ledger.undo(&file, text.as_deref())?;
            }
        }
        changes.done.extend(changed.then(|| format!("removed the hooks, skills and MCP server of {}", host.name)));
    }
    Ok(())
}

/// What is wired for one host.
#[derive(Serialize)]
pub struct Wiring {
    pub host: &'static str,
    /// Whether all four hooks are in its settings.
    pub hooks: bool,
    pub skills: bool,
    pub mcp: bool,
    /// Why hooks that were set up would not run.
    pub problem: Option<String>,
    pub trust: &'static str,
}

fn values(repo: &Repo, host: &Host, file: &str) -> Result<Value, String> {
    let text = read(repo, file).map_err(|error| error.message)?;
    if is_toml(file) { toml::values(&text) } else { json::values(&text, host) }
        .map_err(|problem| format!("{file} cannot be read: {problem}"))
}

fn switched_off(repo: &Repo, host: &Host) -> Option<String> {
    let is_set = |(file, pointer, off): &&(&str, &str, bool)| {
        values(repo, host, file).is_ok_and(|values| values.pointer(pointer) == Some(&(*off).into()))
    };
    host.off_switches
        .iter()
        .find(is_set)
        .map(|(file, pointer, off)| format!("{file} turns hooks off, with {} = {off}", pointer[1..].replace('/', ".")))
}

impl Wiring {
    pub fn of(repo: &Repo, host: &Host) -> Self {
        let settings = values(repo, host, host.hooks_file);
        let programs = Event::ALL
            .map(|event| settings.as_ref().ok().and_then(|settings| json::hooked_program(settings, host, event)));
        let missing =
            Event::ALL.into_iter().zip(&programs).find(|(_, program)| program.is_none()).map(|(event, _)| event);
        let is_gone = |program: &&String| !files::is_executable(program.as_ref()) && env::which(program).is_none();
        let problem = match (&settings, missing) {
            (Err(problem), _) => {
                read(repo, host.hooks_file).is_ok_and(|text| text.contains(NAME)).then(|| problem.clone())
            }
            _ if programs.iter().all(Option::is_none) => None,
            (_, Some(event)) => Some(format!("{} lacks the {} hook", host.hooks_file, host.events[event as usize])),
            (_, None) => switched_off(repo, host).or_else(|| {
                programs.iter().flatten().find(is_gone).map(|program| format!("{program} cannot be found"))
            }),
        };
        let servers = values(repo, host, host.mcp_file).unwrap_or_default();
        let mcp = ["mcpServers", "mcp_servers"].iter().any(|key| servers[key].get(NAME).is_some());
        Self {
            host: host.name,
            hooks: missing.is_none(),
            skills: skills::are_present(repo, host),
            mcp,
            problem,
            trust: host.trust,
        }
    }
}
