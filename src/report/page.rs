//! What a report says, in no format yet. Headings, labels and marks are our words; the rest may be anyone's.

pub mod html;
pub mod markdown;

use tg_review::Ruling;

use super::review::tail;

pub struct Page {
    pub title: &'static str,
    pub headline: String,
    pub tone: Tone,
    pub counts: Vec<(usize, Status)>,
    pub intro: Vec<Field>,
    /// Oldest first.
    pub timeline: Vec<Moment>,
    pub sections: Vec<Section>,
    /// What the report was made from.
    pub sources: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Bad,
    Doubt,
    Good,
    Plain,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Status {
    pub tone: Tone,
    pub name: &'static str,
}

/// When the record of a card came about.
pub struct Moment {
    /// As `2024-12-31`.
    pub day: String,
    pub status: Status,
    /// The card's.
    pub id: String,
    pub subject: String,
}

pub struct Section {
    pub title: &'static str,
    pub cards: Vec<Card>,
}

/// One record, such as a decision.
#[derive(Default)]
pub struct Card {
    pub id: String,
    pub status: Option<Status>,
    pub subject: String,
    pub rows: Vec<Row>,
}

/// Columns that stand side by side.
pub struct Row {
    /// With a title, the row is detail that a reader may leave folded.
    pub fold: Option<String>,
    pub columns: Vec<Vec<Field>>,
}

pub struct Field {
    pub label: &'static str,
    pub items: Vec<Item>,
}

pub enum Item {
    /// Our own words, the only item that Markdown does not fence.
    Says(Tone, String),
    Prose(String),
    Quote {
        text: String,
        source: String,
    },
    Code {
        caption: String,
        text: String,
    },
    Patch(String),
    /// An entry of a list: our mark, and a name from the source.
    Entry {
        tone: Tone,
        mark: String,
        name: String,
    },
}

impl Page {
    /// How many records have each status. The first is shown even at zero.
    pub fn tally(order: &[Status], found: &[Status]) -> Vec<(usize, Status)> {
        let counts = order.iter().map(|status| (found.iter().filter(|found| *found == status).count(), *status));
        counts.enumerate().filter(|(place, (number, _))| *place == 0 || *number > 0).map(|(_, count)| count).collect()
    }
}

impl Section {
    /// The sections that have something to show.
    pub fn filled<const N: usize>(sections: [(&'static str, Vec<Card>); N]) -> Vec<Self> {
        sections
            .into_iter()
            .filter(|(_, cards)| !cards.is_empty())
            .map(|(title, cards)| Self { title, cards })
            .collect()
    }
}

impl Row {
    pub fn of(columns: impl IntoIterator<Item = Vec<Field>>) -> Self {
        Self { fold: None, columns: columns.into_iter().filter(|column| !column.is_empty()).collect() }
    }

    pub fn folded(self, title: impl Into<String>) -> Self {
        Self { fold: Some(title.into()), ..self }
    }
}

/// The fields that have something to show.
pub fn fields<const N: usize>(fields: [(&'static str, Vec<Item>); N]) -> Vec<Field> {
    fields.into_iter().filter(|(_, items)| !items.is_empty()).map(|(label, items)| Field { label, items }).collect()
}

/// A paragraph for each text that is not blank.
pub fn prose<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<Item> {
    texts.into_iter().filter(|text| !text.trim().is_empty()).map(|text| Item::Prose(text.trim().to_owned())).collect()
}

pub fn says(tone: Tone, words: impl Into<String>) -> Item {
    Item::Says(tone, words.into())
}

pub fn entry(tone: Tone, mark: impl Into<String>, name: impl Into<String>) -> Item {
    Item::Entry { tone, mark: mark.into(), name: name.into() }
}

pub fn code(text: &str) -> Vec<Item> {
    let block = Item::Code { caption: String::new(), text: text.to_owned() };
    (!text.trim().is_empty()).then_some(block).into_iter().collect()
}

/// The end of what a script printed.
pub fn output(text: &str) -> Vec<Item> {
    let lines: Vec<_> = tail(text).collect();
    let cut = if lines.len() < text.lines().count() { "…\n" } else { "" };
    code(&format!("{cut}{}", lines.join("\n")))
}

pub fn ruling(ruling: Option<&Ruling>) -> Vec<Item> {
    let Some(ruling) = ruling else { return Vec::new() };
    let mark = if ruling.accepted { "accepted by" } else { "rejected by" };
    std::iter::once(entry(Tone::Plain, mark, &ruling.who)).chain(prose([&ruling.reason])).collect()
}

pub fn trees(base: &str, tree: &str) -> Vec<Item> {
    vec![entry(Tone::Plain, "base", base), entry(Tone::Plain, "candidate", tree)]
}
