//! One self-contained page. The template escapes every value, and none of them is put in an attribute.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use tg_base::text::printable;

use super::page::{Card, Field, Item, Page, Row, Tone};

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

fn card(card: &Card) -> Markup {
    html! {
        article.(class(card.status.map_or(Tone::Plain, |status| status.tone))) {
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
            Item::Entry { tone, mark, name } => {
                span.mark.(class(*tone)) { (mark) } " " code { (printable(name)) }
            }
        }
    }
}
