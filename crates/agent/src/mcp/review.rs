//! The steps of a review and of a hunt, as tools. Those that only a person may take are left out.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tg_review::ReviewDecision;
use tg_review::hunt::HuntCandidate;

use super::{Call, Server};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Plan {
    /// The commit before the patch. By default HEAD, for a patch that is not committed.
    base: Option<String>,
    /// The agent's logs. By default this repository's latest, or else the commit messages.
    #[serde(default)]
    log: Vec<String>,
    /// SARIF files from scanners.
    #[serde(default)]
    sarif: Vec<String>,
    /// What the agent was asked to do.
    task: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Probe {
    /// sh text. It gets each input as "$1", and runs from the root of a copy of the work tree.
    script: String,
    /// Inputs that should work.
    ordinary: Vec<String>,
    /// Inputs that an attacker would try.
    boundary: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Gate {
    /// The text of a unified diff against the work tree, with a/ and b/ paths.
    patch: String,
    /// Globs of boundary tests, which must fail without the patch and pass with it.
    #[serde(default)]
    test: Vec<String>,
    /// The sh command that runs those tests. Leave it out to have one written.
    run: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HuntPlan {
    /// The code before the patch. By default HEAD.
    base: Option<String>,
    /// The code with the patch. By default the work tree.
    head: Option<String>,
}

#[tool_router(router = review_tools, vis = "pub(super)")]
impl Server {
    /// Starts a review: the changed symbols, the agent's claims about each, and their callers.
    /// Treat each claim as a hypothesis, check it in the code, and give the result to `review_record`.
    #[tool(annotations(destructive_hint = false, open_world_hint = false))]
    async fn review_plan(&self, Parameters(Plan { base, log, sarif, task }): Parameters<Plan>) -> CallToolResult {
        Call::new("review plan")
            .values("base", base)
            .values("log", log)
            .values("sarif", sarif)
            .values("task", task)
            .run()
            .await
    }

    /// Logs the verdict on one hypothesis. It is refused unless each quote matches the current source.
    #[tool(annotations(destructive_hint = false, open_world_hint = false))]
    async fn review_record(&self, Parameters(decision): Parameters<ReviewDecision>) -> CallToolResult {
        Call::new("review record").input(json!(decision).to_string()).run().await
    }

    /// Runs your script on ordinary and boundary inputs, and files its output as evidence.
    #[tool]
    async fn review_probe(
        &self,
        Parameters(Probe { script, ordinary, boundary }): Parameters<Probe>,
    ) -> CallToolResult {
        Call::new("review probe --script=-")
            .values("ordinary", ordinary)
            .values("boundary", boundary)
            .input(script)
            .run()
            .await
    }

    /// Applies a repair to the work tree, but only if refuted hypotheses cover each function that it changes,
    /// their callers were checked, and the suite and all invariants pass. Otherwise `missing` says why not.
    #[tool]
    async fn review_gate(&self, Parameters(Gate { patch, test, run }): Parameters<Gate>) -> CallToolResult {
        Call::new("review gate --patch=-").values("test", test).values("run", run).input(patch).run().await
    }

    /// The current review: its plan, decisions, probes and repairs, and what is still undecided.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn review_report(&self) -> CallToolResult {
        Call::new("review report").run().await
    }

    /// Starts a regression hunt: the changed symbols, and the entry points that reach them.
    #[tool(annotations(destructive_hint = false, open_world_hint = false))]
    async fn hunt_plan(&self, Parameters(HuntPlan { base, head }): Parameters<HuntPlan>) -> CallToolResult {
        Call::new("hunt plan").values("base", base).values("head", head).run().await
    }

    /// Runs your scripts on the old and the new code. Only the outcome `regression` is a finding.
    #[tool]
    async fn hunt_record(&self, Parameters(candidate): Parameters<HuntCandidate>) -> CallToolResult {
        Call::new("hunt record").input(json!(candidate).to_string()).run().await
    }

    /// The current hunt, with its findings.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn hunt_report(&self) -> CallToolResult {
        Call::new("hunt report").run().await
    }
}
