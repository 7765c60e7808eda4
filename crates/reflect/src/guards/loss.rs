//! A guard that one function lost.

use super::moved::Signature;
use super::vocabulary::RuleInfo;

pub struct Loss {
    pub rule: &'static str,
    pub cwe: u32,
    /// The token of the new version at which the guard stood.
    pub at: usize,
    pub message: String,
    /// How to recognise the guard if it has moved. `None` for one that is still here, but weaker.
    pub signature: Option<Signature>,
}

impl Loss {
    pub fn new(rule: &'static str, cwe: u32, at: usize, message: String) -> Self {
        Self { rule, cwe, at, message, signature: None }
    }

    pub fn of(rule: &'static RuleInfo, at: usize, message: String) -> Self {
        Self::new(&rule.id, rule.cwe, at, message)
    }

    pub fn unless_moved(self, signature: Signature) -> Self {
        Self { signature: Some(signature), ..self }
    }
}
