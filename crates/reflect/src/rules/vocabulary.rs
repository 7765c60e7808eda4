//! What the flow analysis knows of libraries, from `rules/flow.toml`.

use serde::Deserialize;

use super::value::Step;
use super::wildcard::Wildcards;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Vocabulary {
    pub sources: Wildcards,
    pub handlers: Wildcards,
    pub constants: Wildcards,
    pub number_types: Wildcards,
    pub keeps: Wildcards,
    pub repeats: Wildcards,
    pub path_joins: Wildcards,
    pub messages: Wildcards,
    pub builders: Wildcards,
    pub allow_lists: Wildcards,
    pub queries: Wildcards,
    pub placeholders: Wildcards,
    pub clean: Vec<Clean>,
}

impl Vocabulary {
    /// Whether a call makes a value harmless for a weakness.
    pub fn cleans(&self, cwe: &str, step: &Step) -> bool {
        let mut cleans = self.clean.iter().filter(|clean| clean.cwe.iter().any(|own| own == cwe));
        cleans.any(|clean| clean.calls.matches_call(&step.name, &step.constants))
    }
}

/// What makes a value harmless, for some weaknesses.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clean {
    pub cwe: Vec<String>,
    /// It went through one of these calls.
    pub calls: Wildcards,
    /// Its function gives it to one of these.
    pub checks: Wildcards,
    /// It is called so, and does not come from a source.
    pub names: Wildcards,
}
