//! OpenCode, through a plugin that speaks Claude's dialect to us. The plugin also adds the MCP server.

use super::{Host, OwnFile, PLAIN};

pub const HOST: Host = Host {
    name: "opencode",
    signs: &[".opencode", "opencode.json", "opencode.jsonc"],
    files: &[OwnFile {
        path: ".opencode/plugins/tracer-guard.js",
        text: |call| call.plugin(include_str!("../../plugins/opencode.mjs")),
    }],
    ..PLAIN
};
