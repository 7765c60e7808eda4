//! One case of a test file, as a note names it: `FILE::CASE`.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{BadValue, RepoPath};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CaseName {
    pub file: RepoPath,
    pub case: String,
}

impl TryFrom<String> for CaseName {
    type Error = BadValue;

    fn try_from(typed: String) -> Result<Self, BadValue> {
        let (file, case) = typed.split_once("::").unwrap_or_default();
        let parts: Vec<&str> = file.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.is_empty() || case.trim().is_empty() {
            return Err(BadValue::Case(typed));
        }
        if file.starts_with('/') || parts.iter().any(|part| *part == ".." || part.eq_ignore_ascii_case(".git")) {
            return Err(BadValue::GlobOutside(file.to_owned()));
        }
        Ok(Self { file: parts.join("/").as_str().into(), case: case.trim().to_owned() })
    }
}

impl From<CaseName> for String {
    fn from(name: CaseName) -> Self {
        format!("{}::{}", name.file.lossy(), name.case)
    }
}

impl fmt::Display for CaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.file, self.case)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_ends_at_the_first_separator_and_lies_inside_the_repository() {
        let parse = |typed: &str| CaseName::try_from(typed.to_owned()).map(|name| (name.file.lossy(), name.case));
        assert_eq!(parse("./t//a.py::A::b[::1] "), Ok(("t/a.py".into(), "A::b[::1]".into())));
        for typed in ["a.py", "a.py::", "::b", "../a.py::b", "/a.py::b", ".git/a::b"] {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }
}
