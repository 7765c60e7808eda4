//! The MCP server. Each tool runs the command of the same name, so the two cannot drift apart.
//! It offers nothing that weakens the gate: no `approve`, `uninstall` or `rescue apply`.

use std::process::Stdio;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::env;
use crate::error::{Context, Result};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Notes {
    /// Files or folders. Leave it out for all notes.
    #[serde(default)]
    paths: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Check {
    /// Judge the index instead of the work tree.
    #[serde(default)]
    staged: bool,
    /// Run every invariant's test, not only those whose files changed.
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Protect {
    /// A name for the invariant, such as webhook-signature.
    id: String,
    /// Globs of the files that hold the fix.
    files: Vec<String>,
    /// Globs of the boundary tests and their helpers.
    tests: Vec<String>,
    /// What must stay true, in one sentence.
    invariant: String,
    /// What an attacker could do otherwise.
    reason: String,
    /// The sh command that runs the tests. Leave it out to have one written for the project's runner.
    run: Option<String>,
    /// More globs whose edit runs the test.
    #[serde(default)]
    watch: Vec<String>,
    /// A commit that has the flaw. By default, the version before the fix.
    broken_at: Option<String>,
    /// Such as CWE-347.
    cwe: Option<String>,
}

#[derive(Clone)]
struct Server;

/// A command line. Each value is joined to its flag, so that none can pose as a flag.
pub(super) struct Call {
    words: Vec<String>,
    operands: Vec<String>,
    input: String,
}

impl Call {
    pub(super) fn new(command: &str) -> Self {
        Self { words: command.split(' ').map(str::to_owned).collect(), operands: Vec::new(), input: String::new() }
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

    /// A verdict is a result, also when it refuses; only a command that could not do its job is an error.
    pub(super) async fn run(self) -> CallToolResult {
        match self.answer().await {
            Ok(answer) if answer.get("error").is_none() => CallToolResult::structured(answer),
            Ok(answer) => CallToolResult::structured_error(answer),
            Err(error) => CallToolResult::structured_error(json!({"error": {"message": error.message}})),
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

#[tool_router]
impl Server {
    /// The security invariants that cover these paths: what must stay true, why, and which tests show it.
    /// Read them before you edit a protected file.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn notes(&self, Parameters(Notes { paths }): Parameters<Notes>) -> CallToolResult {
        Call::new("notes").operands(paths).run().await
    }

    /// Judges your uncommitted changes as a commit would be judged, by running the boundary tests in a copy.
    /// It uses up no attempt. Any verdict but `held` would be refused; `advice` says what to do.
    #[tool(annotations(destructive_hint = false))]
    async fn check(&self, Parameters(Check { staged, all }): Parameters<Check>) -> CallToolResult {
        Call::new("check").flag("staged", staged).flag("all", all).run().await
    }

    /// Adds a note for a security fix that is in the work tree. It runs the boundary test, to prove that it
    /// fails without the fix and passes with it, and then pins it. Commit the files under `written` with the fix.
    #[tool]
    async fn protect(&self, Parameters(request): Parameters<Protect>) -> CallToolResult {
        let Protect { id, files, tests, invariant, reason, run, watch, broken_at, cwe } = request;
        let call = Call::new("protect").values("files", files).values("tests", tests).values("watch", watch);
        let call = call.values("invariant", [invariant]).values("reason", [reason]).values("run", run);
        call.values("broken-at", broken_at).values("cwe", cwe).operands([id]).run().await
    }
}

#[tool_handler(
    name = "tracer-guard",
    instructions = "This repository's security fixes are guarded by invariants. Call `notes` before you edit a protected file, and `check` afterwards."
)]
impl ServerHandler for Server {}

/// Serves on standard input and output until the client leaves.
pub fn serve() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().cannot("start the MCP server")?;
    runtime.block_on(async {
        let service = Server.serve(rmcp::transport::stdio()).await.cannot("greet the MCP client")?;
        service.waiting().await.map(drop).cannot("serve MCP")
    })
}
