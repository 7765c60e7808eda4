//! The guards and sinks that a note names.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{BadValue, CaseName, RepoPath};

/// `FILE::FUNCTION`, or `FILE::Class.method`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FunctionName {
    pub file: RepoPath,
    pub name: String,
}

/// What only checked code may use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Sink {
    Function(FunctionName),
    /// With its `@`.
    Decorator(String),
}

fn is_a_name(text: &str) -> bool {
    text.split('.')
        .all(|part| !part.is_empty() && part.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '$')))
}

impl TryFrom<String> for FunctionName {
    type Error = BadValue;

    fn try_from(typed: String) -> Result<Self, BadValue> {
        let CaseName { file, case } = CaseName::try_from(typed.clone()).map_err(|problem| match problem {
            BadValue::Case(typed) => BadValue::Function(typed),
            other => other,
        })?;
        let name = case.trim_end_matches("()").replace("::", ".");
        if is_a_name(&name) { Ok(Self { file, name }) } else { Err(BadValue::Function(typed)) }
    }
}

impl TryFrom<String> for Sink {
    type Error = BadValue;

    fn try_from(typed: String) -> Result<Self, BadValue> {
        match typed.trim().strip_prefix('@') {
            Some(name) if is_a_name(name) => Ok(Self::Decorator(format!("@{name}"))),
            _ => typed.try_into().map(Self::Function),
        }
    }
}

impl Sink {
    /// The name by which code calls it, whatever it is reached through. That of a decorator starts with `@`.
    pub fn called(&self) -> String {
        let last = |name: &str| name.rsplit(['.', '@']).next().unwrap_or_default().to_owned();
        match self {
            Self::Function(function) => last(&function.name),
            Self::Decorator(name) => format!("@{}", last(name)),
        }
    }
}

impl From<FunctionName> for String {
    fn from(function: FunctionName) -> Self {
        format!("{}::{}", function.file.lossy(), function.name)
    }
}

impl From<Sink> for String {
    fn from(sink: Sink) -> Self {
        match sink {
            Sink::Function(function) => function.into(),
            Sink::Decorator(name) => name,
        }
    }
}

impl fmt::Display for FunctionName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.file, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sink_is_a_function_in_a_file_or_a_decorator() {
        let called = |typed: &str| Sink::try_from(typed.to_owned()).map(|sink| sink.called()).ok();
        assert_eq!(called("./shop/orders.py::Order::mark_paid()").as_deref(), Some("mark_paid"));
        assert_eq!(called(" @app.route").as_deref(), Some("@route"));
        assert_eq!(["mark_paid", "a.py::", "a.py::f(x)", "../a.py::f", "@"].map(called), [const { None }; 5]);
    }
}
