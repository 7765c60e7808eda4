//! What a host tells us and what we answer, free of any host's dialect.

use std::path::PathBuf;

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A session begins or resumes.
    Start,
    /// A tool is about to run.
    Before,
    /// A tool has run.
    After,
    /// The agent wants to end its turn.
    Stop,
}

impl Event {
    pub const ALL: [Self; 4] = [Self::Start, Self::Before, Self::After, Self::Stop];

    pub fn name(self) -> &'static str {
        ["start", "before", "after", "stop"][self as usize]
    }
}

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own that a host may state")]
pub struct Payload {
    pub session: String,
    /// The id of the subagent that this is about.
    pub subagent: Option<String>,
    pub cwd: PathBuf,
    /// A command may run in another folder than `cwd`, and the host does not say.
    pub hides_folder: bool,
    pub action: Action,
    /// At a stop: how often a stop hook has sent the agent back in this turn, if the host says.
    pub round: Option<u64>,
    /// At a stop: subagents go on working.
    pub others_at_work: bool,
    /// At a stop: the user broke the turn off.
    pub interrupted: bool,
    /// At a start: the agent's context was cleared or summarised, so it has forgotten the notes.
    pub forgot: bool,
}

impl Payload {
    /// `key`, for what each subagent must be told by itself.
    pub(crate) fn for_reader(&self, key: &str) -> String {
        self.subagent.as_ref().map_or(key.into(), |id| format!("{key} {id}"))
    }
}

/// What a tool does. Paths are as the agent gave them.
#[derive(Debug, Default, PartialEq, Eq)]
pub enum Action {
    /// A command, and the folder that it runs in if that is not the session's.
    Shell(String, Option<PathBuf>),
    Read(Vec<PathBuf>),
    Edit(Vec<PathBuf>),
    Delete(Vec<PathBuf>),
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Reply {
    Pass,
    Deny(String),
    /// Text for the agent's context.
    Context(String),
    /// The agent may not stop yet.
    GoOn(String),
    /// Text for the person. The agent may stop.
    Tell(String),
}

/// The first of `keys` that holds text.
pub fn text<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object.get(key)?.as_str())
}

impl Action {
    /// Hosts run each other's hook files and borrow each other's tool names, so one table serves all.
    pub fn of_tool(name: &str, input: &Value) -> Self {
        let paths = || {
            let lists =
                ["paths", "include", "replacements", "operations"].iter().filter_map(|key| input.get(key)?.as_array());
            let keys = ["file_path", "path", "notebook_path", "absolute_path", "target_file", "targetFile", "filePath"];
            let items = lists.flatten().filter_map(|item| item.as_str().or_else(|| text(item, &keys)));
            text(input, &keys).into_iter().chain(items).map(PathBuf::from).collect()
        };
        match name.to_lowercase().replace('_', "").as_str() {
            "bash" | "shell" | "powershell" | "monitor" | "terminal" | "runinterminal" | "runshellcommand"
            | "shellcommand" | "execcommand" | "executebash" | "executecommand" | "localshell" => {
                let keys = ["workdir", "dir_path", "directory", "working_directory", "working_dir", "cwd"];
                let dir = text(input, &keys).filter(|dir| !dir.is_empty());
                command(input).map_or(Self::Other, |command| Self::Shell(command, dir.map(PathBuf::from)))
            }
            "applypatch" => Self::Edit(patched_paths(
                input.as_str().or_else(|| text(input, &["command", "patch", "patchText", "input"])).unwrap_or(""),
            )),
            "strreplaceeditor" | "fileeditor" if text(input, &["command"]) == Some("view") => Self::Read(paths()),
            "write"
            | "edit"
            | "multiedit"
            | "notebookedit"
            | "writefile"
            | "replace"
            | "strreplace"
            | "create"
            | "strreplaceeditor"
            | "fileeditor"
            | "createfile"
            | "editfile"
            | "editnotebookfile"
            | "inserteditintofile"
            | "replacestringinfile"
            | "multireplacestringinfile"
            | "writetofile"
            | "replaceinfile"
            | "fswrite"
            | "fsappend" => Self::Edit(paths()),
            "delete" | "deletefile" => Self::Delete(paths()),
            "read" | "readfile" | "readmanyfiles" | "view" | "fsread" => Self::Read(paths()),
            _ => Self::Other,
        }
    }
}

/// A command as shell text, whether it came as text or as a list of words.
fn command(input: &Value) -> Option<String> {
    match input.get("command").or_else(|| input.get("cmd"))? {
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        other => other.as_str().map(str::to_owned),
    }
}

/// The files that a patch in the `apply_patch` format touches.
pub fn patched_paths(patch: &str) -> Vec<PathBuf> {
    let headers = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];
    patch
        .lines()
        .filter_map(|line| headers.iter().find_map(|header| line.strip_prefix(header)))
        .map(|path| path.trim().into())
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_host_s_tools_come_to_the_same_actions() {
        let patch = "*** Update File: a\n+*** Add File: text\n*** Move to: b\r\n";
        for (name, input, action) in [
            ("Bash", json!({"command": "ls", "cwd": ""}), Action::Shell("ls".into(), None)),
            (
                "exec_command",
                json!({"cmd": ["rm", "a b"], "workdir": "d"}),
                Action::Shell("rm 'a b'".into(), Some("d".into())),
            ),
            ("apply_patch", json!(patch), Action::Edit(vec!["a".into(), "b".into()])),
            ("str_replace_editor", json!({"command": "view", "path": "a"}), Action::Read(vec!["a".into()])),
            ("str_replace_editor", json!({"command": "create", "path": "a"}), Action::Edit(vec!["a".into()])),
            ("Bash", json!({"command": 7}), Action::Other),
        ] {
            assert_eq!(Action::of_tool(name, &input), action, "{input}");
        }
    }
}
