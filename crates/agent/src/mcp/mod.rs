//! The MCP server. Each tool runs the command of the same name, so the two cannot drift apart.
//! It offers nothing that weakens the gate: no `approve`, `uninstall` or `rescue apply`.

mod call;
mod reflect;
mod review;

use rmcp::handler::server::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use tg_base::{Context, Result};

use self::call::Call;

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
    /// The commits that made the fix. The files, the cases and the words are then found, unless they are given.
    #[serde(default)]
    fix: Vec<String>,
    /// The path of a patch that undoes the fix in today's code.
    broken_patch: Option<String>,
    /// For a `fix` that no test can guard: only compare its code with each change.
    #[serde(default)]
    tripwire: bool,
    /// Functions that uphold the invariant, each as `FILE::FUNCTION`.
    #[serde(default)]
    guards: Vec<String>,
    /// What may be used only after a guard: `FILE::FUNCTION`, or a decorator such as `@app.route`.
    #[serde(default)]
    sinks: Vec<String>,
    /// Globs of the files that hold the fix.
    #[serde(default)]
    files: Vec<String>,
    /// Cases to keep a copy of, each as `FILE::CASE`; or globs of test files and helpers to pin whole.
    #[serde(default)]
    tests: Vec<String>,
    /// What must stay true, in one sentence.
    invariant: Option<String>,
    /// What an attacker could do otherwise.
    reason: Option<String>,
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

#[tool_router]
impl Server {
    /// The security invariants that cover these paths: what must stay true, why, and which tests show it.
    /// Read them before you edit a protected file.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn notes(&self, Parameters(Notes { paths }): Parameters<Notes>) -> CallToolResult {
        Call::new("notes").operands(paths).without("run").run().await
    }

    /// Judges your uncommitted changes as a commit would be judged, by running the boundary tests in a copy.
    /// It uses up no attempt. Any verdict but `held` would be refused; `advice` says what to do.
    #[tool(annotations(destructive_hint = false))]
    async fn check(&self, Parameters(Check { staged, all }): Parameters<Check>) -> CallToolResult {
        Call::new("check").flag("staged", staged).flag("all", all).run().await
    }

    /// Adds a note for a security fix: a committed one by `fix` alone, or one in the work tree. It runs the boundary test, to prove that it
    /// fails without the fix and passes with it, and then pins it. Commit the files under `written` with the fix.
    #[tool]
    async fn protect(&self, Parameters(request): Parameters<Protect>) -> CallToolResult {
        let call = Call::new("protect")
            .values("files", request.files)
            .values("tests", request.tests)
            .values("watch", request.watch);
        let call =
            call.values("invariant", request.invariant).values("reason", request.reason).values("run", request.run);
        let call = call
            .values("fix", request.fix)
            .values("broken-patch", request.broken_patch)
            .flag("tripwire", request.tripwire);
        let call = call.values("guards", request.guards).values("sinks", request.sinks);
        call.values("broken-at", request.broken_at).values("cwe", request.cwe).operands([request.id]).run().await
    }
}

impl Server {
    fn tools() -> ToolRouter<Self> {
        Self::tool_router() + Self::review_tools() + Self::reflect_tools()
    }
}

#[tool_handler(
    router = Self::tools(),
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
