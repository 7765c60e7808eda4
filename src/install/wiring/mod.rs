//! Puts our hooks, skills and MCP server into a host's project settings, and takes them out.

mod hooks;
mod json;
mod ledger;
mod own;
mod servers;
mod status;
mod toml;

use std::collections::BTreeMap;

use tg_agent::hosts::{HOSTS, Host};
use tg_base::files::Real;
use tg_base::text::list;
use tg_base::{env, files};
use tg_git::Repo;

use self::ledger::Ledger;
pub use self::status::Wiring;
use crate::error::{Error, Result};
use crate::install::Changes;

/// Our MCP server's key, and the program's name.
const NAME: &str = "tracer-guard";
/// The names for it that hold in every clone: on `PATH`, or as one of the project's packages.
const SHARED_PROGRAMS: [&str; 3] = [NAME, "node_modules/.bin/tracer-guard", ".venv/bin/tracer-guard"];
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
    let nearest = path.ancestors().find(|above| above.symlink_metadata().is_ok());
    if nearest.is_some_and(|above| above != path && above.is_file()) {
        return Err(Error::usage(format!("{file} has a file where its folder should be")));
    }
    let real = nearest.and_then(|above| above.real().ok());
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

/// The new text of each of a host's settings files: wired to `program`, or with `None` without anything of ours.
fn plan(repo: &Repo, host: &Host, program: Option<&str>) -> Result<Edits> {
    let in_file = |file: &'static str| move |problem: String| Error::usage(format!("{file} cannot be read: {problem}"));
    let mut edits = Edits::new();
    if let Some(file) = &host.hooks {
        let hooks = hooks::with_hooks(&read(repo, file.path)?, host, file, program).map_err(in_file(file.path))?;
        edits.insert(file.path.into(), hooks);
    }
    if let Some(file) = host.mcp_file {
        let before = edits.get(file).map_or_else(|| read(repo, file), |text| Ok(text.clone().unwrap_or_default()))?;
        let servers = if is_toml(file) {
            toml::with_server(&before, program)
        } else {
            servers::with_server(&before, host, file, program)
        };
        edits.insert(file.into(), servers.map_err(in_file(file))?);
    }
    Ok(edits)
}

/// How the settings name us. They are shared with the team, so they name no folder of this machine if they need not.
fn program(repo: &Repo, changes: &mut Changes) -> Result<String> {
    let binary = env::own_binary()?;
    let leads_here = |path: &&str| {
        let packages = path.split('/').next().and_then(|dir| repo.root.join(dir).real().ok());
        repo.root.join(path).exists() && packages.is_some_and(|dir| binary.real().is_ok_and(|it| it.starts_with(dir)))
    };
    let shared = SHARED_PROGRAMS.into_iter().skip(1).find(leads_here);
    Ok(shared.or((env::which(NAME).as_ref() == Some(&binary)).then_some(NAME)).map_or_else(
        || {
            changes.warnings.push(format!("the agents' settings call {}, as it is not on PATH; put it there and install again before you commit them", binary.display()));
            binary.to_string_lossy().into_owned()
        },
        str::to_owned,
    ))
}

fn has_hooks_file(repo: &Repo, host: &Host) -> bool {
    host.hook_files().any(|file| repo.root.join(file).exists())
}

/// Wires each host. Returns whether all could be; one whose settings cannot be read is left alone.
pub fn install(repo: &Repo, hosts: &[&Host], changes: &mut Changes) -> Result<bool> {
    if hosts.is_empty() {
        return Ok(true);
    }
    let program = program(repo, changes)?;
    let mut ledger = Ledger::load(repo)?;
    let mut complete = true;
    for host in hosts {
        let mut planned = || -> Result<Edits> {
            if let Some(problem) = status::hidden_fallback(repo, host).filter(|_| !has_hooks_file(repo, host)) {
                return Err(Error::usage(problem));
            }
            let mut edits = plan(repo, host, Some(&program))?;
            edits.extend(own::files(repo, host, Some(&program), &ledger, changes)?);
            edits.extend(own::skills(repo, host, true, &ledger, changes)?);
            Ok(edits)
        };
        match planned() {
            Ok(edits) => {
                for (file, text) in edits {
                    ledger.write(&file, &text.unwrap_or_default())?;
                }
                let parts = [
                    Some(format!("hooks in {}", list(host.hook_files()))),
                    host.mcp_file.map(|file| format!("MCP server in {file}")),
                    host.skills_dir.map(|dir| format!("skills in {dir}")),
                ];
                changes.done.push(format!("{}: {}", host.name, list(parts.into_iter().flatten())));
                if let Some(file) = host.own_instructions {
                    crate::install::instructions::create(repo, file, changes)?;
                }
                changes.next.push(format!("{}: {}", host.name, host.trust));
                let problem = status::switched_off(repo, host).or_else(|| status::hidden_fallback(repo, host));
                changes.warnings.extend(problem.map(|problem| format!("{}: {problem}", host.name)));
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
            own::skills(repo, host, false, &ledger, changes).unwrap_or_default()
        };
        let settings = plan(repo, host, None).unwrap_or_else(|error| {
            changes.warnings.push(format!("{}'s settings are left alone: {error}", host.name));
            Edits::new()
        });
        let files = own::files(repo, host, None, &ledger, changes).unwrap_or_default();
        let mut changed = false;
        for (file, text) in settings.into_iter().chain(files).chain(skills) {
            if read(repo, &file)?.contains(NAME) {
                changed |= ledger.undo(&file, text.as_deref())?;
            }
        }
        changes.done.extend(changed.then(|| format!("removed the hooks, skills and MCP server of {}", host.name)));
    }
    Ok(())
}
