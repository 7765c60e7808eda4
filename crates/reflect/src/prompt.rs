//! `reflect prompt`: what is wrong, why, and how it was fixed before, with the code.

use std::collections::BTreeSet;

use tg_lang::{Source, numbered};
use tg_review::Prompt;

use super::finding::Flaw;
use super::memory::{self, Damaged, Query};
use crate::error::Result;

const TASK: &str = include_str!("../prompts/reflect.md");
pub const FINDINGS_AT_ONCE: usize = 10;
const REPAIRS_EACH: usize = 2;
/// The imports and constants at the top of a file.
const HEAD_LINES: usize = 40;
const LINES_AROUND: usize = 15;

pub struct Built {
    pub prompt: Prompt,
    /// The ids of the repairs and standards in it.
    pub evidence: Vec<String>,
    pub damaged: Vec<Damaged>,
}

pub fn build_prompt(source: Source<'_>, findings: &[Flaw]) -> Result<Built> {
    let findings = &findings[..findings.len().min(FINDINGS_AT_ONCE)];
    let mut built = Built { prompt: Prompt::new(source.repo, TASK)?, evidence: Vec::new(), damaged: Vec::new() };
    let listed = findings
        .iter()
        .map(|found| format!("{}:{}, in {}: {}: {}", found.path, found.line, found.symbol, found.cwe, found.message));
    built.prompt.data("what is wrong", &listed.collect::<Vec<_>>().join("\n"));
    let mut hits = Vec::new();
    for finding in findings {
        let Some(file) = source.file(&finding.path)? else { continue };
        let around = [finding.line.saturating_sub(LINES_AROUND), finding.line + LINES_AROUND];
        let lines = file
            .definition(&finding.symbol)
            .map(|found| found.lines)
            .filter(|[first, last]| (first..=last).contains(&&finding.line));
        let lines = lines.unwrap_or(around);
        built.prompt.lines(source, &format!("{}::{}", finding.path, finding.symbol), &finding.path, lines)?;
        let text = format!("{} {}", finding.message, numbered(&file.whole_text(), lines));
        let recalled = memory::recall(
            source.repo,
            &Query { text: &text, cwes: std::slice::from_ref(&finding.cwe), is_code: false, most: REPAIRS_EACH },
        )?;
        // A repair of another kind of flaw would only mislead.
        hits.extend(recalled.results.into_iter().filter(|hit| hit.cwe.as_ref().is_none_or(|cwe| *cwe == finding.cwe)));
        built.damaged = recalled.damaged;
    }
    for path in findings.iter().map(|finding| &finding.path).collect::<BTreeSet<_>>() {
        built.prompt.lines(source, &format!("the top of {path}"), path, [1, HEAD_LINES])?;
    }
    hits.sort_by_key(|hit| hit.kind != "repair");
    for hit in hits {
        if !built.evidence.contains(&hit.id) {
            let label = if hit.kind == "repair" { "an earlier repair in this project" } else { "the standard" };
            built.prompt.data(&format!("{label}: {}", hit.id), &format!("{}\n{}", hit.title, hit.text));
            built.evidence.push(hit.id);
        }
    }
    Ok(built)
}
