//! Edits Codex's `config.toml` in place, so that the user's layout and comments stay.

use serde_json::Value;
use tg_policy::edit::line_endings_of;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::{BOM, NAME};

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
    if let Some(program) = program {
        // The user may have added keys of their own to our entry.
        let ours = servers.entry(NAME).or_insert(Item::Table(Table::new()));
        let ours = ours.as_table_like_mut().ok_or(format!("`{SERVERS}.{NAME}` is not a table"))?;
        ours.insert("command", value(program));
        ours.insert("args", value(Array::from_iter(["mcp"])));
    } else {
        servers.remove(NAME);
    }
    // The library drops a byte order mark, and ends the last line.
    let edited = document.to_string();
    let edited = if text.is_empty() || text.ends_with('\n') { &edited } else { edited.trim_end() };
    let mark = if text.starts_with(BOM) { BOM } else { "" };
    Ok((!edited.trim().is_empty()).then(|| format!("{mark}{}", line_endings_of(text, edited))))
}
