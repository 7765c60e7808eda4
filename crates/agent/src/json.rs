//! JSON from an agent, of a shape that is not known. Parsed, a value takes far more room than its text.

use serde_json::Value;

const MAX_VALUES: usize = 500_000;

pub fn parse(text: &str) -> Result<Value, String> {
    if text.len() > MAX_VALUES && values(text) > MAX_VALUES {
        return Err(format!("it has more than {MAX_VALUES} values"));
    }
    serde_json::from_str(text).map_err(|error| error.to_string())
}

/// The JSON inside a string, as some hosts give a tool's arguments.
pub fn inside(value: &Value) -> Option<Value> {
    parse(value.as_str()?).ok()
}

/// The commas and opening brackets outside strings.
fn values(text: &str) -> usize {
    let (mut bytes, mut in_string, mut count) = (text.bytes(), false, 0);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}
