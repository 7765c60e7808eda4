//! TAP, versions 13 and 14.
//!
//! A case is a subtest, a line at the top level, or in tape's flat style a `# title` with the lines below it. Other
//! lines are assertions, and count for the case that holds them.

use super::{Collector, Status, is_kind};

const MAX_DEPTH: usize = 64;

/// An `ok` or `not ok` line, and the YAML below it.
struct Point<'a> {
    title: String,
    status: Status,
    yaml: Vec<&'a str>,
}

/// What has been read at one depth, until the line that sums it up.
#[derive(Default)]
struct Block<'a> {
    /// Named from here down, each with the line that decided it.
    cases: Vec<(String, Point<'a>)>,
    /// The assertion that counts: the first that failed, or else one that passed.
    assertion: Option<Point<'a>>,
    /// Whether a plan was read.
    is_planned: bool,
    /// The title of the subtest that is running.
    running: Option<String>,
    /// A line that came before its subtest, which is in braces.
    early: Option<Point<'a>>,
}

pub fn is_tap(report: &str) -> bool {
    // npm says first which script it runs.
    let first = report.lines().find(|line| !line.is_empty() && !line.starts_with('>')).unwrap_or_default();
    ["TAP version ", "1..", "ok ", "not ok "].iter().any(|start| first.starts_with(start))
}

pub fn parse(report: &str, cases: &mut Collector) -> Result<(), String> {
    for stream in report.split("\nTAP version ") {
        let lines: Vec<&str> = stream.lines().take_while(|line| !line.trim_start().starts_with("Bail out!")).collect();
        let has_subtests = lines.iter().any(|line| line.starts_with("# Subtest") || line.starts_with("    1.."));
        let first =
            lines.iter().find(|line| line.starts_with("# ") || line.starts_with("1..") || split(line).is_some());
        let is_tape = !has_subtests && first.is_some_and(|line| line.starts_with('#'));
        for (name, point) in if is_tape { titled(&lines) } else { nested(&lines, cases)? } {
            point.add(&name, cases)?;
        }
    }
    Ok(())
}

/// Whether the line says `ok`, and what follows its number.
fn split(line: &str) -> Option<(bool, &str)> {
    let (ok, rest) =
        line.strip_prefix("not ok").map(|rest| (false, rest)).or(Some(true).zip(line.strip_prefix("ok")))?;
    (rest.is_empty() || rest.starts_with(' ')).then_some((ok, rest.trim_start()))
}

fn is_plan(line: &str) -> bool {
    line.starts_with("1..")
}

fn unescape(title: &str) -> String {
    title.trim().split("\\\\").map(|part| part.replace("\\#", "#")).collect::<Vec<_>>().join("\\")
}

impl<'a> Point<'a> {
    fn bare(status: Status) -> Self {
        Self { title: String::new(), status, yaml: Vec::new() }
    }

    /// Reads `line`, and takes its YAML from the start of `rest`.
    fn read(line: &str, rest: &mut &[&'a str]) -> Option<Self> {
        let (ok, text) = split(line)?;
        let unnumbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = &text[..text.len() - unnumbered.len()];
        let notes: Vec<(usize, String)> = (unnumbered.match_indices(" #"))
            .map(|(at, _)| (at, unnumbered[at + 2..].trim_start().chars().take(5).collect::<String>().to_lowercase()))
            .filter(|(_, note)| ["skip", "todo", "time="].iter().any(|known| note.starts_with(known)))
            .collect();
        let title = unnumbered[..notes.first().map_or(unnumbered.len(), |(at, _)| *at)].trim_start();
        let title = title.strip_prefix("- ").unwrap_or(title).trim_end_matches(" {");
        let is_skipped = text.starts_with('#') || notes.iter().any(|(_, note)| note != "time=");
        let status = match (is_skipped, ok) {
            (true, _) => Status::Skipped,
            (false, true) => Status::Passed,
            (false, false) => Status::Failed,
        };
        let mut yaml = Vec::new();
        if let Some(indent) = rest.first().and_then(|line| line.trim_end().strip_suffix("---")) {
            let inside = rest[1..].iter().map_while(|line| line.strip_prefix(indent).or(line.is_empty().then_some("")));
            yaml.extend(inside.take_while(|line| line.trim_end() != "..."));
            *rest = &rest[1 + yaml.len()..];
        }
        Some(Self { title: unescape(if title.is_empty() { number } else { title }), status, yaml })
    }

    fn add(&self, name: &str, cases: &mut Collector) -> Result<(), String> {
        let field =
            |key| self.yaml.iter().find_map(|line| line.strip_prefix(key)).map(|it| it.trim_matches([' ', '\'']));
        let kind = ["type:", "name:"].into_iter().filter_map(field).find(|kind| is_kind(kind)).unwrap_or_default();
        let said = field("error:").filter(|said| !said.starts_with(['|', '>'])).unwrap_or(&self.title);
        let detail =
            if self.status > Status::Passed { format!("{said}\n{}", self.yaml.join("\n")) } else { String::new() };
        cases.add_thrown(name, self.status, kind, &detail)
    }
}

impl<'a> Block<'a> {
    fn assert(&mut self, point: Point<'a>) {
        if self.assertion.as_ref().is_none_or(|known| known.status < point.status) {
            self.assertion = Some(point);
        }
    }

    /// Takes in the subtest `inner`. Without the line that sums it up, it was cut short and cannot pass.
    fn close(&mut self, inner: Self, summary: Option<Point<'a>>, cases: &mut Collector) -> Result<(), String> {
        let running = self.running.take();
        let title = summary.as_ref().map(|point| point.title.clone()).or(running).unwrap_or_default();
        let (holds_cases, said) = (!inner.cases.is_empty(), summary.as_ref().map(|point| point.status));
        let is_explained = inner.cases.iter().any(|(_, case)| case.status > Status::Passed);
        for (name, mut case) in inner.cases {
            if said == Some(Status::Skipped) {
                case.status = Status::Skipped;
            }
            let name = format!("{title} > {name}");
            cases.spend(&name)?;
            self.cases.push((name, case));
        }
        let own = match (inner.assertion, summary) {
            (_, Some(summary)) if summary.status == Status::Skipped => Some(summary),
            (Some(failed), _) if failed.status == Status::Failed => Some(failed),
            (None, Some(summary)) if summary.status == Status::Failed && inner.is_planned && !holds_cases => {
                Some(Point { status: Status::Unloadable, ..summary })
            }
            (_, Some(summary)) if summary.status == Status::Failed && !is_explained => Some(summary),
            (assertion, summary) => summary.and_then(|summary| assertion.or((!holds_cases).then_some(summary))),
        };
        self.cases.extend(own.map(|own| (title, own)));
        Ok(())
    }
}

fn nested<'a>(mut lines: &[&'a str], cases: &mut Collector) -> Result<Vec<(String, Point<'a>)>, String> {
    let mut open = vec![Block::default()];
    while let Some((line, rest)) = lines.split_first() {
        lines = rest;
        let text = line.trim();
        let (depth, point) = ((line.len() - line.trim_start().len()) / 4, Point::read(text, &mut lines));
        let announced = text.strip_prefix("# Subtest:");
        let ends_braces = text == "}" && open.get(depth).is_some_and(|block| block.early.is_some());
        if point.is_none() && announced.is_none() && !is_plan(text) && !ends_braces {
            continue;
        }
        if depth > MAX_DEPTH {
            return Err(format!("the TAP report nests subtests more than {MAX_DEPTH} deep"));
        }
        cut_short(&mut open, depth + 2, cases)?;
        let inner = (open.len() == depth + 2).then(|| open.pop()).flatten();
        open.resize_with(depth + 1, Block::default);
        let block = &mut open[depth];
        match (if ends_braces { block.early.take() } else { point }, inner) {
            (Some(point), _) if text.ends_with(" {") => block.early = Some(point),
            (Some(point), None) if depth > 0 && block.running.is_none() => block.assert(point),
            (None, None) => {}
            (summary, inner) => block.close(inner.unwrap_or_default(), summary, cases)?,
        }
        block.is_planned |= is_plan(text);
        block.running = announced.map(unescape).or(block.running.take());
    }
    cut_short(&mut open, 1, cases)?;
    Ok(open.pop().unwrap_or_default().cases)
}

fn cut_short(open: &mut Vec<Block<'_>>, keep: usize, cases: &mut Collector) -> Result<(), String> {
    while open.len() > keep
        && let (Some(inner), Some(outer)) = (open.pop(), open.last_mut())
    {
        outer.close(inner, None, cases)?;
    }
    Ok(())
}

/// A title ends the case before it, and the plan ends the last.
fn titled<'a>(mut lines: &[&'a str]) -> Vec<(String, Point<'a>)> {
    let (mut cases, mut block) = (Vec::new(), Block::default());
    while let Some((line, rest)) = lines.split_first() {
        lines = rest;
        if let Some(point) = Point::read(line, &mut lines) {
            block.assert(point);
        } else if line.starts_with("# ") || is_plan(line) {
            // With no assertion, it may be a comment as well as a case.
            cases.extend(block.running.take().zip(block.assertion.take()));
            let Some(title) = line.strip_prefix("# ") else { break };
            match title.strip_prefix("SKIP ").or(title.strip_prefix("TODO ")) {
                Some(title) => cases.push((title.to_owned(), Point::bare(Status::Skipped))),
                None => block.running = Some(title.to_owned()),
            }
        }
    }
    cases.extend(block.running.zip(block.assertion.filter(|point| point.status == Status::Failed)));
    cases
}

#[cfg(test)]
mod tests {
    use super::super::Status::{Failed, Passed, Skipped, Unloadable};
    use super::super::tests::{detail, expect};

    #[test]
    fn a_directive_is_no_pass_and_nothing_counts_after_a_bail_out() {
        let report = "1..6\nok 1 - a \\# skip\nnot ok 2 b\n  ---\n  out: |\n    ok 9 - z\n  ...\nok 3 - c # skip why\n\
            not ok 4 - d # TODO\nok 5\nBail out! no\nok 6 - e\n";
        expect(report, &[("5", Passed), ("a # skip", Passed), ("b", Failed), ("c", Skipped), ("d", Skipped)]);
    }

    #[test]
    fn a_subtest_is_a_case_and_must_finish() {
        let report =
            "TAP version 14\n# Subtest: f\n    # Subtest: a\n        ok 1 - x\n        not ok 2 - z is not defined
          ---\n          type: ReferenceError\n          ...\n        1..2\n    not ok 1 - a # time=1ms
    # Subtest: b\n    ok 2 - b\n    1..2\nnot ok 1 - f\n# Subtest: g\n    1..0\nnot ok 2 - g
ok 3 - h {\n    ok 1 - x\n    1..1\n}\n# Subtest: cut\n    ok 1 - x\n";
        expect(report, &[("f > a", Failed), ("f > b", Passed), ("g", Unloadable), ("h", Passed)]);
        assert!(detail(report, "f > a").starts_with("ReferenceError: z is not defined"));
    }

    #[test]
    fn in_tapes_style_a_title_is_a_case_and_must_finish() {
        let report = "TAP version 13\n# a\nok 1 x\nnot ok 2 y\nok 3 z\n# SKIP b\n# c\nok 4 x\n";
        expect(report, &[("a", Failed), ("b", Skipped)]);
        expect(&format!("{report}\n1..4\n# tests 4\n"), &[("a", Failed), ("b", Skipped), ("c", Passed)]);
    }
}
