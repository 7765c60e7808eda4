//! One self-contained page. The template escapes every value, also in an attribute.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use tg_base::text::printable;

use super::{Card, Field, Item, Moment, Page, Row, Tone};

const STYLE: &str = include_str!("../../../templates/report/page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

pub fn render(page: &Page) -> String {
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (page.title) ": " (page.headline) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    p.product { (page.title) }
                    h1.(class(page.tone)) { (page.headline) }
                    ul.counts {
                        @for (number, status) in &page.counts {
                            li.(class(if *number == 0 { Tone::Plain } else { status.tone })) {
                                b { (number) } " " (status.name)
                            }
                        }
                    }
                    (fields(&page.intro))
                }
                main {
                    @if !page.timeline.is_empty() { (timeline(&page.timeline)) }
                    @for section in &page.sections {
                        section {
                            h2 { (section.title) }
                            @for one in &section.cards { (card(one)) }
                        }
                    }
                }
                footer { (fields(&page.sources)) }
            }
        }
    };
    markup.into_string() + "\n"
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Bad => "bad",
        Tone::Doubt => "doubt",
        Tone::Good => "good",
        Tone::Plain => "plain",
    }
}

/// A column for each year, with a link to each card.
fn timeline(moments: &[Moment]) -> Markup {
    const MAX_YEARS: u16 = 60;
    let year =
        |moment: &Moment| moment.day.split('-').next().and_then(|year| year.parse::<u16>().ok()).unwrap_or_default();
    let last = moments.iter().map(year).max().unwrap_or_default();
    // A wrong clock must not stretch it.
    let first = moments.iter().map(year).min().unwrap_or_default().max(last.saturating_sub(MAX_YEARS));
    html! {
        section {
            h2 { "Timeline" }
            ol.timeline {
                @for column in first..=last {
                    li {
                        @for moment in moments.iter().filter(|moment| year(moment).max(first) == column) {
                            @let label = printable(&format!("{} {}: {}", moment.day, moment.status.name, moment.subject));
                            a.(class(moment.status.tone)) href={ "#card-" (moment.id) } title=(label) aria-label=(label) {}
                        }
                        span { (column) }
                    }
                }
            }
        }
    }
}

fn card(card: &Card) -> Markup {
    html! {
        article.(class(card.status.map_or(Tone::Plain, |status| status.tone))) id=[(!card.id.is_empty()).then(|| format!("card-{}", card.id))] {
            @if card.status.is_some() || !card.id.is_empty() {
                h3 {
                    @if let Some(status) = card.status { span.badge { (status.name) } " " }
                    code { (printable(&card.subject)) } " "
                    small { (printable(&card.id)) }
                }
            }
            @for row in card.rows.iter().filter(|row| !row.columns.is_empty()) {
                @if let Some(title) = &row.fold {
                    details { summary { (title) } (columns(row)) }
                } @else {
                    (columns(row))
                }
            }
        }
    }
}

fn columns(row: &Row) -> Markup {
    html! { div.row { @for column in &row.columns { (fields(column)) } } }
}

fn fields(fields: &[Field]) -> Markup {
    html! {
        dl {
            @for field in fields {
                dt { (field.label) }
                @for one in &field.items { dd { (item(one)) } }
            }
        }
    }
}

fn item(item: &Item) -> Markup {
    html! {
        @match item {
            Item::Says(tone, words) => p.says.(class(*tone)) { (words) },
            Item::Prose(text) => p.prose { (printable(text)) },
            Item::Quote { text, source } => {
                blockquote.prose { (printable(text)) }
                cite { (printable(source)) }
            }
            Item::Code { caption, text } => {
                @if !caption.is_empty() { cite { (printable(caption)) } }
                pre { code { (printable(text.trim_end())) } }
            }
            Item::Patch(text) => pre { code {
                @for line in printable(text.trim_end()).lines() {
                    @match line.as_bytes() {
                        [b'-', b'-', b'-', ..] | [b'+', b'+', b'+', ..] | [b'@' | b'd' | b'i', ..] => span.plain { (line) },
                        [b'-', ..] => span.bad { (line) },
                        [b'+', ..] => span.good { (line) },
                        _ => (line),
                    }
                    "\n"
                }
            } },
            Item::Entry { tone, mark, name } => {
                span.mark.(class(*tone)) { (mark) } " " code { (printable(name)) }
            }
        }
    }
}
