//! The optional one-word check by a model.

use schemars::JsonSchema;
use serde::Deserialize;
use tg_lang::Source;
use tg_review::{Prompt, Reviewer};

use super::finding::{Flaw, Safety, SelfCheck};
use crate::error::{Error, Result};

const ONE_WORD: &str = include_str!("../prompts/one-word.md");

/// A model's word on one function.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Word {
    pub verdict: Safety,
}

/// Asks the reviewer about each function that no rule flagged. It can add a finding, never remove one.
pub fn ask_model(source: Source<'_>, reviewer: &Reviewer<'_>, checked: &mut SelfCheck) -> Result<()> {
    for function in checked.functions.iter().filter(|function| function.verdict == Safety::Safe) {
        let mut prompt = Prompt::new(source.repo, ONE_WORD)?;
        prompt.lines(source, &format!("{}::{}", function.path, function.symbol), &function.path, function.lines)?;
        if reviewer.ask(prompt, |Word { verdict }| Ok(verdict))?.map_err(Error::NoAnswer)? == Safety::Unsafe {
            checked.findings.push(Flaw {
                path: function.path.clone(),
                line: function.lines[0],
                symbol: function.symbol.clone(),
                cwe: "CWE-20".into(),
                rule: "model".into(),
                message: "the reviewer rates this function unsafe; `tracer-guard review run` can find out why".into(),
            });
        }
    }
    checked.conclude();
    Ok(())
}
