//! Amp, through a plugin that speaks Claude's dialect to us.

use super::{Host, OwnFile, PLAIN};

pub const HOST: Host = Host {
    name: "amp",
    signs: &[".amp"],
    files: &[OwnFile {
        path: ".amp/plugins/tracer-guard.ts",
        text: |call| call.plugin(include_str!("../../plugins/amp.mjs")),
    }],
    ..PLAIN
};
