//! Splits the notes' Markdown into `##` sections and their code blocks.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag, TagEnd};

use crate::slots;

pub struct Section {
    /// The `##` heading's text. `None` for what comes before the first one, or after a `#` title or a slot's mark.
    pub heading: Option<String>,
    /// From the heading to the next one, or to the next mark of a slot.
    pub span: Range<usize>,
    pub blocks: Vec<Block>,
    /// Its paragraphs and its HTML, without comments.
    pub prose: Vec<Range<usize>>,
}

pub struct Block {
    /// The fence's language, in lower case. Empty if it names none.
    pub language: String,
    pub is_indented: bool,
    pub content: String,
    /// The block with its fences.
    pub span: Range<usize>,
}

pub fn split(text: &str) -> Vec<Section> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let offset = text.len() - body.len();
    // Markdown ends a line at a lone CR too, but the parser does not. No offset moves.
    let body = body.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
    let mut sections = Vec::new();
    let mut current = Section { heading: None, span: offset..text.len(), blocks: Vec::new(), prose: Vec::new() };
    let mut collected = String::new();
    let (mut language, mut is_indented) = (String::new(), false);
    for (event, span) in Parser::new(&body).into_offset_iter() {
        let span = span.start + offset..span.end + offset;
        match event {
            Event::Start(Tag::Heading { .. }) => collected.clear(),
            Event::Start(Tag::CodeBlock(kind)) => {
                collected.clear();
                is_indented = kind.is_indented();
                language = match kind {
                    CodeBlockKind::Fenced(info) => info.split([' ', '\t', ',']).next().unwrap_or("").to_lowercase(),
                    CodeBlockKind::Indented => String::new(),
                };
            }
            Event::Start(Tag::HtmlBlock) if slots::is_mark(&text[span.clone()]) => {
                current.span.end = span.start;
                let next =
                    Section { heading: None, span: span.start..text.len(), blocks: Vec::new(), prose: Vec::new() };
                sections.push(std::mem::replace(&mut current, next));
            }
            Event::Start(Tag::Paragraph | Tag::HtmlBlock) if !text[span.clone()].trim_start().starts_with("<!--") => {
                current.prose.push(span);
            }
            Event::Text(part) | Event::Code(part) => collected.push_str(&part),
            Event::End(TagEnd::Heading(level)) if level <= HeadingLevel::H2 => {
                let heading = (level == HeadingLevel::H2).then(|| collected.trim().to_owned());
                current.span.end = span.start;
                let next = Section { heading, span: span.start..text.len(), blocks: Vec::new(), prose: Vec::new() };
                sections.push(std::mem::replace(&mut current, next));
            }
            Event::End(TagEnd::CodeBlock) => {
                let content = collected.replace("\r\n", "\n");
                current.blocks.push(Block { language: language.clone(), is_indented, content, span });
            }
            _ => {}
        }
    }
    sections.push(current);
    sections
}
