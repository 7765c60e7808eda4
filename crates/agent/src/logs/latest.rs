//! Finds a repository's newest log in the places where hosts keep theirs.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use tg_base::env;
use tg_base::files::Real;
use tg_git::Repo;

/// How much of a log is searched for its working folder.
const HEAD: u64 = 1 << 20;
/// At most this many logs are opened, newest first.
const MAX_OPENED: usize = 500;

/// How a log is known to be this repository's.
#[derive(Clone, Copy)]
enum Clue {
    Place,
    RecordedFolder,
}

/// The newest log that any host keeps for this repository, then those of its subagents.
pub fn latest(repo: &Repo) -> Vec<PathBuf> {
    let Some(log) = newest(repo) else { return Vec::new() };
    let mut subagents = children(&log.with_extension("").join("subagents"));
    subagents.retain(|path| path.extension().is_some_and(|ending| ending == "jsonl") && path.is_file());
    subagents.sort_by_key(|path| (path.metadata().and_then(|meta| meta.modified()).ok(), path.clone()));
    [vec![log], subagents].concat()
}

fn newest(repo: &Repo) -> Option<PathBuf> {
    let root = repo.root.real().ok()?;
    let mut logs: Vec<_> = candidates(&root)
        .into_iter()
        .filter_map(|(path, clue)| {
            let about = fs::metadata(&path).ok().filter(|about| about.is_file() && about.len() > 0)?;
            Some((about.modified().ok()?, path, clue))
        })
        .collect();
    logs.sort_by(|one, other| (other.0, &other.1).cmp(&(one.0, &one.1)));
    let mut opened = 0;
    let newest = logs.into_iter().find(|(_, path, clue)| match clue {
        Clue::Place => true,
        Clue::RecordedFolder => {
            opened += 1;
            opened <= MAX_OPENED && recorded_folder(path).is_some_and(|folder| is_inside(&folder, &root))
        }
    });
    newest.map(|(_, path, _)| path)
}

fn candidates(root: &Path) -> Vec<(PathBuf, Clue)> {
    let home = etcetera::home_dir().ok();
    let in_home = |name: &str| home.as_ref().map(|home| home.join(name));
    let folder = |variable: &str, name: &str| env::var(variable).map(PathBuf::from).or_else(|| in_home(name));
    let projects = |host: Option<PathBuf>, name: &str| host.map(|host| children(&host.join(name))).unwrap_or_default();
    let own = slug(&root.to_string_lossy());
    let name = |project: &Path| slug(&project.file_name().unwrap_or_default().to_string_lossy());

    let mut found = vec![(root.join(".aider.chat.history.md"), Clue::Place)];
    let mut add = |folder: &Path, depth: usize, clue: Clue| {
        let files =
            (0..depth).fold(children(folder), |paths, _| paths.iter().flat_map(|path| children(path)).collect());
        let is_log = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "jsonl" || ending == "json");
        found.extend(files.into_iter().filter(is_log).map(|path| (path, clue)));
    };
    // Claude Code cuts a long name short.
    let start: String = own.chars().take(100).collect();
    for project in projects(folder("CLAUDE_CONFIG_DIR", ".claude"), "projects") {
        if name(&project).starts_with(&start) {
            add(&project, 0, Clue::RecordedFolder);
        }
    }
    for year in projects(folder("CODEX_HOME", ".codex"), "sessions") {
        add(&year, 2, Clue::RecordedFolder);
    }
    for session in projects(folder("COPILOT_HOME", ".copilot"), "session-state") {
        add(&session, 0, Clue::RecordedFolder);
    }
    let gemini = env::var("GEMINI_CLI_HOME").map(|home| Path::new(&home).join(".gemini"));
    for project in projects(gemini.or_else(|| in_home(".gemini")), "tmp") {
        let recorded = fs::read_to_string(project.join(".project_root"));
        if recorded.is_ok_and(|folder| is_inside(Path::new(folder.trim()), root)) {
            add(&project.join("chats"), 0, Clue::Place);
        }
    }
    // Cursor records no folder, but names the project after it.
    for project in projects(folder("CURSOR_CONFIG_DIR", ".cursor"), "projects") {
        if name(&project) == own {
            add(&project.join("agent-transcripts"), 0, Clue::Place);
            add(&project.join("agent-transcripts"), 1, Clue::Place);
        }
    }
    found
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn slug(path: &str) -> String {
    path.split(|c: char| !c.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-")
}

/// In the work tree, and not in another repository or work tree inside it.
fn is_inside(folder: &Path, root: &Path) -> bool {
    folder.is_absolute()
        && folder.real().is_ok_and(|real| real.ancestors().find(|dir| dir.join(".git").exists()) == Some(root))
}

fn recorded_folder(log: &Path) -> Option<PathBuf> {
    BufReader::new(File::open(log).ok()?.take(HEAD)).lines().map_while(Result::ok).find_map(|line| {
        let record: Value = serde_json::from_str(line.trim_start_matches('\u{feff}')).ok()?;
        let places = ["/cwd", "/payload/cwd", "/data/context/cwd"];
        places.iter().find_map(|place| record.pointer(place)?.as_str()).map(PathBuf::from)
    })
}
