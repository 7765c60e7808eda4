//! Edits Codex's `config.toml` in place, so that the user's layout and comments stay.

use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::NAME;
use crate::policy::edit::line_endings_of;

const SERVERS: &str = "mcp_servers";

pub fn values(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| error.message().to_owned())
}

/// With our MCP server, started as `program`; with `None`, without it. `None` if nothing is left.
pub fn with_server(text: &str, program: Option<&str>) -> Result<Option<String>, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
    let known = values(text)?[SERVERS].get(NAME).map(|server| server["command"].clone());
    if known == program.map(Value::from) {
        return Ok(Some(text.to_owned()));
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(Item::Table(implicit));
    let servers = servers.as_table_like_mut().ok_or(format!("`{SERVERS}` is not a table"))?;
    servers.remove(NAME);
    if let Some(program) = program {
        servers.insert(
            NAME,
            Item::Table(Table::from_iter([("command", value(program)), ("args", value(Array::from_iter(["mcp"])))])),
        );
    }
    Ok(Some(line_endings_of(text, &document.to_string())).filter(|text| !text.trim().is_empty()))
}
