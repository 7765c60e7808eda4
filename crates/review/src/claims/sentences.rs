//! Cuts Markdown prose into sentences, each an exact slice of it.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// A longer sentence is cut between words.
const MAX_SENTENCE: usize = 500;
/// A line this long that ends mid-sentence was wrapped.
const WRAPPED: usize = 60;
/// Parsed Markdown takes many times the room of its text, so a longer message is read in parts.
const MAX_PART: usize = 512 << 10;

pub struct Block {
    pub range: Range<usize>,
    pub is_heading: bool,
    /// How many lists it lies in.
    pub depth: usize,
}

/// A message in parts that are small enough to parse, each with its offset.
pub fn parts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, most) = (next, clip(&text[next..], MAX_PART));
        let end = (start + most.len() < text.len()).then(|| most.rfind("\n\n").or_else(|| most.rfind(". "))).flatten();
        next += end.map_or(most.len(), |at| at + 2);
        (next > start).then(|| (start, &text[start..next]))
    })
}

/// The paragraphs, list items and headings, less code blocks, quotations and HTML.
pub fn blocks(text: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut open: Option<Range<usize>> = None;
    let (mut hidden, mut depth) = (0_usize, 0_usize);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let tag = match &event {
            Event::Start(tag) => Some(tag.to_end()),
            Event::End(tag) => Some(*tag),
            Event::Rule => Some(TagEnd::Paragraph),
            _ => None,
        };
        if matches!(tag, None | Some(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image)) {
            if hidden == 0 {
                open = Some(open.map_or(range.clone(), |open| open.start..open.end.max(range.end)));
            }
            continue;
        }
        let is_heading = matches!(event, Event::End(TagEnd::Heading(_)));
        blocks.extend(open.take().map(|range| Block { range, is_heading, depth }));
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock) => hidden += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_) | TagEnd::HtmlBlock) => hidden -= 1,
            Event::Start(Tag::List(_)) => depth += 1,
            Event::End(TagEnd::List(_)) => depth -= 1,
            _ => {}
        }
    }
    blocks
}

pub fn sentences(text: &str, block: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut start, mut line_start, mut in_code) = (block.start, block.start, false);
    let mut cut = |from: usize, to: usize| {
        let piece = text[from..to].trim_start();
        let from = to - piece.len();
        found.push(from..from + clip(piece.trim_end(), 2 * MAX_SENTENCE).len());
    };
    for at in block.clone() {
        let byte = text.as_bytes()[at];
        in_code ^= byte == b'`';
        if byte != b' ' && byte != b'\n' {
            continue;
        }
        let before = &text[start..at];
        let goes_on = || text[at + 1..block.end].starts_with(char::is_lowercase);
        let stops = !in_code
            && before.trim_end_matches(['"', ')', '*', '\r']).ends_with(['.', '!', '?'])
            && !["e.g.", "i.e.", "vs.", "etc.", "..."].iter().any(|short| before.ends_with(short));
        if stops || before.len() > MAX_SENTENCE || (byte == b'\n' && at - line_start < WRAPPED && !goes_on()) {
            cut(start, at);
            start = at + 1;
        }
        if byte == b'\n' {
            (line_start, in_code) = (at + 1, false);
        }
    }
    cut(start, block.end);
    found.retain(|range| !range.is_empty());
    found
}

pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str) -> Vec<&str> {
        blocks(text).into_iter().flat_map(|block| sentences(text, block.range)).map(|range| &text[range]).collect()
    }

    #[test]
    fn prose_is_cut_at_stops_outside_code_and_quotations_are_left_out() {
        let text = "# Title\n\nIt is safe, e.g. for `a. b`. Is it?\n\n```\nNo. Code.\n```\n\n> Not mine.\n\n- One\n- Two\ngoes on\n";
        assert_eq!(cut(text), ["Title", "It is safe, e.g. for `a. b`.", "Is it?", "One", "Two\ngoes on"]);
    }

    #[test]
    fn the_parts_of_a_long_message_join_up() {
        let text = "Ünïcode words. ".repeat(MAX_PART / 8);
        let found: Vec<(usize, &str)> = parts(&text).collect();
        assert!(
            found
                .iter()
                .all(|(at, part)| part.len() <= MAX_PART && part.ends_with(". ") && text[*at..].starts_with(part))
        );
        assert_eq!(found.into_iter().map(|(_, part)| part).collect::<String>(), text);
    }
}
