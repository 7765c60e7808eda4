//! Whether a value is pasted into text, which is where it needs escaping.

use tg_syntax::Language;

use super::pair::{Pair, Version};
use super::tokens::{self, Sort, Span, Token};
use super::vocabulary::WORDS;

/// How many brackets, and how many places of a variable, are followed.
const MAX_STEPS: usize = 16;

/// Whether a sanitised value still goes into text, or to where that text went. `None` if it went into no text before.
pub fn is_still_in_text(pair: &Pair<'_>, call: &Span, values: &[&str]) -> Option<bool> {
    let (old, new) = (Reader::of(pair, &pair.old), Reader::of(pair, &pair.new));
    let is_direct = old.is_spliced(call.start);
    let was = if is_direct { vec![call.start] } else { old.copies(call.start) };
    let was = was.into_iter().find(|at| old.is_spliced(*at))?;
    let sink = old.sink_of_text(was);
    let places = values.iter().take(MAX_STEPS).flat_map(|value| pair.new.places(value).iter().take(4 * MAX_STEPS));
    let changed = places.filter(|at| !is_direct || !pair.new.is_intact(**at, &pair.old));
    let mut now = changed.flat_map(|at| new.copies(*at).into_iter().chain([*at]));
    Some(now.any(|at| new.is_spliced(at) || sink.is_some_and(|sink| new.reaches(at, sink))))
}

struct Reader<'p, 'a> {
    version: &'p Version<'a>,
    tokens: &'p [Token<'a>],
    language: Language,
}

impl<'p, 'a> Reader<'p, 'a> {
    fn of(pair: &Pair<'_>, version: &'p Version<'a>) -> Self {
        Self { version, tokens: version.tokens(), language: pair.language }
    }

    fn is(&self, at: Option<usize>, marks: &[&str]) -> bool {
        at.and_then(|at| self.tokens.get(at)).is_some_and(|token| token.is_any(marks))
    }

    /// A name or a bracket with its owners, fields and arguments.
    fn operand(&self, at: usize) -> Span {
        let tokens = self.tokens;
        let (mut start, mut end) = (at, tokens[at].partner.max(at) + 1);
        if at > 0 && tokens::arguments(tokens, at - 1).is_some() {
            start -= 1;
        }
        while start > 1 && self.is(Some(start - 1), &[".", "::", "->", "?."]) {
            start = tokens[start - 2].partner.min(start - 2);
        }
        while let Some(next) = tokens.get(end) {
            if next.is_any(&[".", "::", "->", "?."]) {
                end += 2;
            } else if next.is_any(&["(", "["]) && next.line == tokens[end - 1].line {
                end = next.partner.max(end) + 1;
            } else {
                break;
            }
        }
        start..end.min(tokens.len())
    }

    /// A token, and the brackets around it in its statement, from the inside out.
    fn outwards(&self, at: usize) -> impl Iterator<Item = usize> {
        let is_block = |open: usize| {
            self.is(Some(open), &["{"]) && !self.is_hole(open) && !self.is(open.checked_sub(1), &["%", "(", ","])
        };
        std::iter::successors(Some(at), move |at| self.tokens[*at].inside.filter(|open| !is_block(*open)))
            .take(MAX_STEPS)
    }

    /// The bracket of an f-string or a template. A tagged template gives its values to the tag.
    fn is_hole(&self, open: usize) -> bool {
        let Some(before) = open.checked_sub(1).map(|before| &self.tokens[before]) else { return false };
        if self.is(Some(open), &["${"]) {
            let start = (1..open).rev().take(200).find(|at| self.is(Some(*at), &["`"]));
            return start.is_none_or(|start| self.tokens[start - 1].sort != Sort::Name);
        }
        self.language == Language::Python
            && self.is(Some(open), &["{"])
            && (before.sort == Sort::Text || before.text.ends_with(['"', '\'', '}']))
    }

    /// The name of the call that a bracket opens.
    fn call(&self, open: usize) -> Option<usize> {
        let name = open.checked_sub(1 + usize::from(self.is(open.checked_sub(1), &["!"])))?;
        tokens::arguments(self.tokens, name).filter(|arguments| arguments.start == open + 1).map(|_| name)
    }

    fn pastes(&self, name: usize) -> bool {
        let text = self.tokens[name].text;
        if WORDS.appends.has(text) {
            // Lists and DOM nodes have these methods too.
            return !matches!(self.language, Language::Python | Language::JavaScript)
                || !self.version.places("join").is_empty();
        }
        (WORDS.formats.has(text) || WORDS.substitutions.has(text))
            && !matches!(tokens::owner(self.tokens, name), Some("path" | "filepath"))
    }

    fn is_spliced(&self, at: usize) -> bool {
        let calls = || self.outwards(at).filter_map(|open| self.call(open));
        let is_logged = calls().any(|name| WORDS.messages.has(self.tokens[name].text));
        let is_in_text = |at: usize| {
            let operand = self.operand(at);
            self.is_hole(at)
                || self.is(operand.start.checked_sub(1), &["+", "+=", "%", "<<"])
                || self.is(Some(operand.end), &["+"])
                || (self.is(Some(at), &["["]) && self.is(Some(self.tokens[at].partner + 2), &["join"]))
        };
        !is_logged && (self.outwards(at).any(is_in_text) || calls().any(|name| self.pastes(name)))
    }

    /// The later places of a variable that is set to this value.
    fn copies(&self, at: usize) -> Vec<usize> {
        let is_plain = |open: &usize| self.call(*open).is_none_or(|name| tokens::owner(self.tokens, name).is_none());
        let mut starts = self.outwards(at).take_while(is_plain).map(|at| self.operand(at).start);
        let Some(start) = starts.find(|start| *start > 1 && self.is(Some(start - 1), &["=", ":="])) else {
            return Vec::new();
        };
        let places = self.version.places(self.tokens[start - 2].text);
        places[places.partition_point(|place| *place <= at)..].iter().take(MAX_STEPS).copied().collect()
    }

    /// The call, the target or the `return` that this token hands a value to.
    fn sink(&self, lead: usize) -> Option<&'a str> {
        let name = match self.tokens[lead].text {
            _ if self.tokens[lead].sort == Sort::Text => return None,
            "return" => lead,
            "=" | "+=" | ":=" => lead.checked_sub(1)?,
            _ => self.call(lead).filter(|name| !self.pastes(*name))?,
        };
        Some(self.tokens[name].text)
    }

    fn sink_of_text(&self, at: usize) -> Option<&'a str> {
        let leftwards = std::iter::successors(Some(at), |at| self.tokens[*at].partner.min(*at).checked_sub(1));
        leftwards.skip(1).take(200).find_map(|lead| self.sink(lead))
    }

    /// As all that it is given, or through calls that take nothing before it.
    fn reaches(&self, at: usize, sink: &str) -> bool {
        let leads = self.outwards(at).map_while(|at| self.operand(at).start.checked_sub(1));
        for lead in leads {
            if self.sink(lead) == Some(sink) {
                return true;
            }
            if !self.is(Some(lead), &["("]) {
                break;
            }
        }
        false
    }
}
