//! A finding is silenced in place, by a comment that names its rule and gives a reason.

use bstr::ByteSlice;
use tg_lang::{ChangedFile, Definition};

use super::finding::Flaw;

pub const SILENCE_FORM: &str = "tracer-guard: ignore RULE REASON";
const MARK: &str = "tracer-guard:";

/// The reason given on the finding's line or the one above it, or at the head of its function.
/// It is empty if a comment there names the rule and gives none.
pub fn reason(edit: &ChangedFile, finding: &Flaw) -> Option<String> {
    let side = &edit.new;
    side.bytes.find(MARK)?;
    let holds =
        |found: &&Definition| found.name == finding.symbol && (found.lines[0]..=found.lines[1]).contains(&finding.line);
    let head = side.definitions().iter().find(holds).map_or(finding.line, |found| found.lines[0]);
    let reasons = side.bytes.find_iter(MARK).filter_map(|at| {
        let line = side.bytes[..at].find_iter("\n").count() + 1;
        let node = side.root()?.descendant_for_byte_range(at, at + 1)?;
        let is_alone = side.bytes[..node.start_byte()].rsplit_str("\n").next()?.trim().is_empty();
        let is_near = [finding.line, head].iter().any(|near| line == *near || (is_alone && line + 1 == *near));
        let text = side.bytes[at + MARK.len()..].lines().next()?.to_str_lossy();
        (is_near && node.kind().contains("comment")).then(|| reason_in(&text, finding))?
    });
    reasons.max_by_key(String::len)
}

fn reason_in(text: &str, finding: &Flaw) -> Option<String> {
    let is_filler = |c: char| c.is_whitespace() || "[]():,-–—*/".contains(c);
    let text = text.trim_start().to_owned();
    let rest = text.get(6..).filter(|_| text[..6].eq_ignore_ascii_case("ignore"))?.trim_start_matches(is_filler);
    let (name, reason) = rest.split_once(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').unwrap_or((rest, ""));
    let reason = if reason.contains(char::is_alphanumeric) { reason.trim_matches(is_filler) } else { "" };
    let is_ours = name.eq_ignore_ascii_case(&finding.rule) || name.eq_ignore_ascii_case(&finding.cwe);
    is_ours.then(|| reason.to_owned())
}
