//! Reads a JSON settings file and edits it in place, so that the user's layout and comments stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::{Map, Value};
use tg_agent::hosts::Host;

use super::BOM;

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
pub fn edit(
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

pub fn input(value: &Value) -> CstInputValue {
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

pub fn remove_key(object: &CstObject, key: &str) {
    if let Some(property) = object.get(key) {
        property.remove();
    }
}

/// An object's keys, with their values.
pub fn fields(object: &CstObject) -> Map<String, Value> {
    match object.to_serde_value() {
        Some(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}
