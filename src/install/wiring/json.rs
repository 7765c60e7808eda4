//! Edits a JSON settings file in place, so that the user's layout and comments stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};
use tg_agent::Event;
use tg_agent::hosts::{Call, HooksFile, Host};

use super::{BOM, NAME};

fn parse(text: &str, host: &Host) -> Result<CstRootNode, String> {
    let strict = ParseOptions {
        allow_comments: host.comments,
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    CstRootNode::parse(text.trim_start_matches(BOM), &strict).map_err(|error| error.to_string())
}

pub fn values(text: &str, host: &Host) -> Result<Value, String> {
    Ok(parse(text, host)?.to_serde_value().unwrap_or_default())
}

/// The edited text; `None` if nothing is left in it.
fn edit(
    text: &str,
    host: &Host,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<Option<String>, String> {
    let root = parse(text, host)?;
    change(&root.object_value_or_create().ok_or("it does not hold a JSON object")?)?;
    let edited = root.to_string();
    let is_bare = ["{}", "{\"version\":1}"].contains(&edited.split_whitespace().collect::<String>().as_str());
    Ok((!is_bare).then(|| format!("{}{edited}", if text.starts_with(BOM) { BOM } else { "" })))
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

/// As [`values`], for a file that we only read, and that its host may read leniently.
pub fn lenient_values(text: &str) -> Option<Value> {
    CstRootNode::parse(text.trim_start_matches(BOM), &ParseOptions::default()).ok()?.to_serde_value()
}

/// The program that a handler calls, if it is one of ours. The first releases called it with no `sh` around.
fn our_program(handler: &Value, host: &Host, event: Event) -> Option<String> {
    let words = shlex::split(handler.get("command").or_else(|| handler.get("bash"))?.as_str()?)?;
    let wrapper = if words.starts_with(&["sh".into(), "-c".into()]) { 3 } else { 0 };
    let (program, arguments) = words.get(wrapper..)?.split_first()?;
    (arguments == ["hook", "agent", host.name, event.name()]).then(|| program.clone())
}

pub fn hooked_program(settings: &Value, host: &Host, (name, event): (&str, Event)) -> Option<String> {
    let entries = settings["hooks"][name].as_array()?;
    let handlers = entries.iter().flat_map(|entry| entry["hooks"].as_array().into_iter().flatten().chain([entry]));
    handlers.into_iter().find_map(|handler| our_program(handler, host, event))
}

/// Takes our handlers out of a list, and each group that held nothing else. `true` if there were any.
fn remove_ours(list: &CstArray, host: &Host, event: Event) -> bool {
    let mut removed = false;
    for element in list.elements() {
        let group = element.as_object().and_then(|group| group.array_value("hooks"));
        let emptied = group.is_some_and(|group| {
            let had_ours = remove_ours(&group, host, event);
            removed |= had_ours;
            had_ours && group.elements().is_empty()
        });
        if emptied || element.to_serde_value().is_some_and(|handler| our_program(&handler, host, event).is_some()) {
            element.remove();
            removed = true;
        }
    }
    removed
}

fn remove_key(object: &CstObject, key: &str) {
    if let Some(property) = object.get(key) {
        property.remove();
    }
}

/// With our hooks, which start `program`; with `None`, without them.
pub fn with_hooks(text: &str, host: &Host, file: &HooksFile, program: Option<&str>) -> Result<Option<String>, String> {
    edit(text, host, |top| {
        let Some(program) = program else {
            let Some(hooks) = top.object_value("hooks") else { return Ok(()) };
            for &(name, event) in file.events {
                if hooks
                    .array_value(name)
                    .is_some_and(|list| remove_ours(&list, host, event) && list.elements().is_empty())
                {
                    remove_key(&hooks, name);
                    if hooks.properties().is_empty() {
                        remove_key(top, "hooks");
                    }
                }
            }
            return Ok(());
        };
        if file.versioned && top.get("version").is_none() {
            top.append("version", input(&json!(1)));
        }
        let hooks = top.object_value_or_create("hooks").ok_or("`hooks` is not an object")?;
        for &(name, event) in file.events {
            let list = hooks.array_value_or_create(name).ok_or(format!("`hooks.{name}` is not a list"))?;
            let entry = (file.entry)(event, &Call { host, program });
            if !list.elements().iter().filter_map(CstNode::to_serde_value).any(|found| found == entry) {
                remove_ours(&list, host, event);
                list.ensure_multiline();
                list.append(input(&entry));
            }
        }
        Ok(())
    })
}

/// With our MCP server, started as `program`; with `None`, without it.
pub fn with_server(text: &str, host: &Host, program: Option<&str>) -> Result<Option<String>, String> {
    edit(text, host, |top| {
        if let Some(program) = program {
            let servers = top.object_value_or_create("mcpServers").ok_or("`mcpServers` is not an object")?;
            // The user may have added keys of their own to our entry.
            let ours = servers.object_value_or_set(NAME);
            for (key, wanted) in [("command", json!(program)), ("args", json!(["mcp"]))] {
                match ours.get(key) {
                    Some(found) if found.value().and_then(|value| value.to_serde_value()).as_ref() == Some(&wanted) => {
                    }
                    Some(found) => found.set_value(input(&wanted)),
                    None => drop(ours.append(key, input(&wanted))),
                }
            }
        } else if let Some(servers) = top.object_value("mcpServers").filter(|servers| servers.get(NAME).is_some()) {
            remove_key(&servers, NAME);
            if servers.properties().is_empty() {
                remove_key(top, "mcpServers");
            }
        }
        Ok(())
    })
}
