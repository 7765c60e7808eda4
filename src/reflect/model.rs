//! The optional one-word check by a model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::finding::{Checked, Finding, Safety};
use crate::error::{Error, Result};
use crate::review::prompt::Prompt;
use crate::review::reviewer::Reviewer;
use crate::review::source::Source;

const ONE_WORD: &str = include_str!("../../templates/prompts/one-word.md");

/// A model's word on one function.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Word {
    pub verdict: Safety,
}

/// Asks the reviewer about each function that no rule flagged. It can add a finding, never remove one.
pub fn ask(source: Source<'_>, reviewer: &Reviewer<'_>, checked: &mut Checked) -> Result<()> {
    for function in checked.functions.iter().filter(|function| function.verdict == Safety::Safe) {
        let mut prompt = Prompt::new(source.repo, ONE_WORD)?;
        prompt.lines(source, &format!("{}::{}", function.path, function.symbol), &function.path, function.lines)?;
        if reviewer.ask(prompt, |Word { verdict }| Ok(verdict))?.map_err(Error::inconclusive)? == Safety::Unsafe {
            checked.findings.push(Finding {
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
