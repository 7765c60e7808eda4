//! Markdown for a pull request. Other people's text is always code, where no link, tag or mention works.

use tg_base::text::{fence, one_line};

use super::{Card, Field, Item, Moment, Page};
use crate::report::markdown::verbatim;

pub fn render(page: &Page) -> String {
    let counts: Vec<String> =
        page.counts.iter().map(|(number, status)| format!("**{number}** {}", status.name)).collect();
    let mut blocks = vec![format!("## {}: {}", page.title, page.headline), counts.join(" · ")];
    blocks.extend(page.intro.iter().map(field));
    if !page.timeline.is_empty() {
        // In a table, even a code span ends at a bare `|`.
        let cell = |text: &str| span(text).replace('|', "\\|");
        let row =
            |it: &Moment| format!("| {} | {} | {} | {} |", it.day, it.status.name, cell(&it.id), cell(&it.subject));
        let rows: Vec<String> = page.timeline.iter().rev().map(row).collect();
        blocks.push(format!("| Date | Status | Commit | Subject |\n|---|---|---|---|\n{}", rows.join("\n")));
    }
    for section in &page.sections {
        blocks.push(format!("### {}", section.title));
        blocks.extend(section.cards.iter().flat_map(card));
    }
    blocks.push("---".into());
    blocks.extend(page.sources.iter().map(field));
    blocks.join("\n\n") + "\n"
}

fn card(card: &Card) -> Vec<String> {
    let status = card.status.map(|status| format!("{}:", status.name));
    let words = [span(&card.id), status.unwrap_or_default(), span(&card.subject)].join(" ");
    let mut blocks = Vec::from_iter((!words.trim().is_empty()).then(|| format!("#### {}", words.trim())));
    for row in &card.rows {
        blocks.extend(row.fold.iter().map(|title| format!("##### {title}")));
        blocks.extend(row.columns.iter().flatten().map(field));
    }
    blocks
}

fn field(field: &Field) -> String {
    let mut text = format!("**{}:**", field.label);
    let mut in_list = false;
    for (place, one) in field.items.iter().enumerate() {
        let is_entry = matches!(one, Item::Entry { .. });
        let item = item(one);
        text.push_str(match (is_entry, in_list) {
            (true, true) => "\n",
            (false, _) if place == 0 && !item.contains('\n') => " ",
            _ => "\n\n",
        });
        text.push_str(item.trim_end());
        in_list = is_entry;
    }
    text
}

fn item(item: &Item) -> String {
    // A span wraps to the reader's window; a block keeps the lines.
    let prose = |text: &str| if text.contains('\n') { verbatim(text) } else { span(text) };
    match item {
        Item::Says(_, words) => words.clone(),
        Item::Prose(text) => prose(text),
        Item::Quote { text, source } => format!("{}\n(from {})", prose(text), span(source)),
        Item::Code { caption, text } if caption.is_empty() => verbatim(text),
        Item::Code { caption, text } => format!("At {}:\n{}", span(caption), verbatim(text)),
        Item::Patch(text) => verbatim(text),
        Item::Entry { mark, name, .. } => format!("- {mark} {}", span(name)),
    }
}

/// A code span that nothing in `text` can close.
fn span(text: &str) -> String {
    match one_line(text) {
        text if text.is_empty() => text,
        text if text.contains('`') => format!("{0} {text} {0}", fence(&text)),
        text => format!("`{text}`"),
    }
}
