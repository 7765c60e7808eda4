//! One JSON object. Keys may be added; none is ever renamed or removed.

use serde_json::{Map, Value, json};

use super::{Reader, ReportView, refusal};
use crate::error::{Error, Exit};

const SCHEMA: u32 = 1;

/// `body`, which is an object, with the schema number in front.
pub fn document(body: Value) -> String {
    let mut object = Map::from_iter([("schema".to_owned(), SCHEMA.into())]);
    if let Value::Object(body) = body {
        object.extend(body);
    }
    format!("{:#}\n", Value::Object(object))
}

pub fn report(report: &ReportView, reader: &Reader) -> Value {
    json!({
        "verdict": report.verdict(),
        "base": report.base.to_string(),
        "candidate": report.candidate.to_string(),
        "invariants": report.findings,
        "untouched": report.untouched,
        "inherited": report.inherited,
        "mode": report.terms.mode,
        "proposal": report.pending,
        "advice": refusal::steps(report, reader),
    })
}

pub fn error(error: &Error) -> Value {
    let details = json!({"message": error.message, "details": error.notes, "hint": error.hint, "output": error.output});
    if error.exit == Exit::Inconclusive {
        json!({"verdict": "inconclusive", "invariants": [], "error": details})
    } else {
        json!({"error": details})
    }
}
