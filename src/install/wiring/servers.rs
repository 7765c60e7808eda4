//! Our entry in a JSON file of MCP servers. It goes where the host will read it together with the user's own.

use jsonc_parser::cst::CstObject;
use serde_json::{Value, json};
use tg_agent::hosts::Host;

use super::NAME;
use super::json::{edit, fields, input, remove_key};

const WRAPPER: &str = "mcpServers";
/// Copilot also reads servers at the top level of these files, but only while they have no wrapper.
const MAY_BE_BARE: [&str; 2] = [".mcp.json", ".github/mcp.json"];

pub fn has_ours(settings: &Value) -> bool {
    [WRAPPER, "mcp_servers"].iter().any(|key| settings[key].get(NAME).is_some())
        || settings.get(WRAPPER).is_none() && settings.get(NAME).is_some()
}

/// With our MCP server, started as `program`; with `None`, without it.
pub fn with_server(text: &str, host: &Host, file: &str, program: Option<&str>) -> Result<Option<String>, String> {
    edit(text, host, |top| {
        let may_be_bare = MAY_BE_BARE.contains(&file);
        let Some(program) = program else {
            remove_from_wrapper(top);
            if may_be_bare {
                remove_key(top, NAME);
            }
            return Ok(());
        };
        let is_server = |value: &Value| value["command"].is_string() || value["url"].is_string();
        let has_bare_servers = may_be_bare && fields(top).values().any(is_server);
        // The first release put a wrapper that held only our entry beside such servers.
        let wrapped = top.object_value(WRAPPER).map(|servers| fields(&servers)).unwrap_or_default();
        if let Some(ours) = wrapped.get(NAME).filter(|_| has_bare_servers && wrapped.len() == 1) {
            remove_key(top, WRAPPER);
            remove_key(top, NAME);
            top.append(NAME, input(ours));
        }
        let servers = if has_bare_servers && top.get(WRAPPER).is_none() {
            top.clone()
        } else {
            top.object_value_or_create(WRAPPER).ok_or(format!("`{WRAPPER}` is not an object"))?
        };
        // The user may have added keys of their own to our entry.
        let ours = servers.object_value_or_set(NAME);
        for (key, wanted) in [("command", json!(program)), ("args", json!(["mcp"]))] {
            match ours.get(key) {
                Some(found) if found.value().and_then(|value| value.to_serde_value()).as_ref() == Some(&wanted) => {}
                Some(found) => found.set_value(input(&wanted)),
                None => drop(ours.append(key, input(&wanted))),
            }
        }
        Ok(())
    })
}

/// Takes our entry out of the wrapper, and the wrapper too if it held nothing else.
fn remove_from_wrapper(top: &CstObject) {
    if let Some(servers) = top.object_value(WRAPPER).filter(|servers| servers.get(NAME).is_some()) {
        remove_key(&servers, NAME);
        if servers.properties().is_empty() {
            remove_key(top, WRAPPER);
        }
    }
}
