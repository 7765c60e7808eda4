//! Runs one of our own commands for a tool, and returns its JSON.

use std::process::Stdio;

use rmcp::model::CallToolResult;
use serde_json::{Value, json};
use tg_base::{Context, Result, env};
use tokio::io::AsyncWriteExt;

/// A command line. Each value is joined to its flag, so that none can pose as a flag.
pub(super) struct Call {
    words: Vec<String>,
    operands: Vec<String>,
    input: String,
    /// A key that each of the answer's `invariants` loses.
    hidden: Option<&'static str>,
}

impl Call {
    pub(super) fn new(command: &str) -> Self {
        Self {
            words: command.split(' ').map(str::to_owned).collect(),
            operands: Vec::new(),
            input: String::new(),
            hidden: None,
        }
    }

    pub(super) fn flag(mut self, name: &str, given: bool) -> Self {
        self.words.extend(given.then(|| format!("--{name}")));
        self
    }

    pub(super) fn values(mut self, name: &str, values: impl IntoIterator<Item = String>) -> Self {
        self.words.extend(values.into_iter().map(|value| format!("--{name}={value}")));
        self
    }

    pub(super) fn operands(mut self, operands: impl IntoIterator<Item = String>) -> Self {
        self.operands.extend(operands);
        self
    }

    pub(super) fn input(self, input: String) -> Self {
        Self { input, ..self }
    }

    pub(super) fn without(self, key: &'static str) -> Self {
        Self { hidden: Some(key), ..self }
    }

    /// A verdict is a result, also when it refuses; only a command that could not do its job is an error.
    pub(super) async fn run(self) -> CallToolResult {
        let hidden = self.hidden;
        match self.answer().await {
            Ok(mut answer) if answer.get("error").is_none() => {
                let notes = answer.get_mut("invariants").and_then(Value::as_array_mut).into_iter().flatten();
                for (note, key) in notes.filter_map(|note| note.as_object_mut().zip(hidden)) {
                    note.remove(key);
                }
                CallToolResult::structured(answer)
            }
            Ok(answer) => CallToolResult::structured_error(answer),
            Err(error) => CallToolResult::structured_error(json!({"error": {"message": error.to_string()}})),
        }
    }

    async fn answer(self) -> Result<Value> {
        let mut command = tokio::process::Command::new(env::own_binary()?);
        command.args(self.words).args(["--format=json", "--"]).args(self.operands);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().cannot("start tracer-guard")?;
        if let Some(mut stdin) = child.stdin.take() {
            // A command that ends without reading its input says why itself.
            let _ = stdin.write_all(self.input.as_bytes()).await;
        }
        let output = child.wait_with_output().await.cannot("run tracer-guard")?;
        let complaint = || json!({"error": {"message": String::from_utf8_lossy(&output.stderr).trim()}});
        Ok(serde_json::from_slice(&output.stdout).unwrap_or_else(|_| complaint()))
    }
}
