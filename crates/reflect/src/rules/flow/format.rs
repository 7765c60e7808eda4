//! Fills in the templates of `printf` and of `str.format`.

use crate::rules::value::{Argument, Origin, Part, Value};

/// One place in a template.
struct Slot<'a> {
    /// How much of the template it takes up.
    length: usize,
    /// A name, a position, or nothing for the next argument.
    key: &'a str,
    /// Arguments that come before its own, as in `%.*s`.
    skipped: usize,
    /// The call that its conversion amounts to.
    conversion: Option<&'static str>,
}

fn percent(text: &str) -> Option<Slot<'_>> {
    let named = text[1..].strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let (key, rest) = named.unwrap_or(("", &text[1..]));
    let letter = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "#-+.*$[]lhzj".contains(c));
    let flags = &rest[..rest.len() - letter.len()];
    let conversion = match letter.chars().next() {
        Some('s' | 'v' | 'r' | 'S') => flags.contains('.').then_some("precision"),
        Some('q' | 'Q' | 'w') => Some("quote"),
        Some('d' | 'i' | 'u' | 'f' | 'g' | 'e' | 'x' | 'X' | 'o' | 'c' | 'p' | 't' | 'b') => Some("int"),
        _ => return None,
    };
    Some(Slot { length: text.len() - letter.len() + 1, key, skipped: flags.matches('*').count(), conversion })
}

fn brace(text: &str) -> Option<Slot<'_>> {
    let (inside, _) = text[1..].split_once('}')?;
    let key = inside.split(['.', '[', '!', ':']).next()?;
    let conversion = is_numeric(inside).then_some("int");
    let slot = Slot { length: inside.len() + 2, key, skipped: 0, conversion };
    key.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(slot)
}

/// Whether a field such as `{n:03d}` takes only numbers.
pub fn is_numeric(field: &str) -> bool {
    field.rsplit_once(':').is_some_and(|(_, spec)| spec.ends_with(['d', 'f', 'x', 'X', '%']))
}

/// `mark` is `%` or `{`, and `byte` is where the arguments start.
pub fn fill(template: &Value, mark: char, arguments: &[Argument], byte: usize) -> Value {
    let positional: Vec<&Argument> = arguments.iter().filter(|argument| argument.keyword.is_empty()).collect();
    let all = || arguments.iter().fold(Value::default(), |all, argument| all.and(argument.value.clone()));
    let (mut filled, mut next, mut slots) = (Value::default(), 0, 0);
    for part in &template.0 {
        let Part::Text(text) = part else {
            filled = filled.and(Value(vec![part.clone()]));
            if matches!(part, Part::Or) {
                next = 0;
            }
            continue;
        };
        let mut rest = &**text;
        while let Some(start) = rest.find(mark) {
            let tail = &rest[start..];
            let is_doubled = tail[1..].starts_with(mark);
            let Some(slot) = (if mark == '%' { percent(tail) } else { brace(tail) }).filter(|_| !is_doubled) else {
                filled = filled.and(Value::text(&rest[..=start]));
                rest = &tail[1 + usize::from(is_doubled)..];
                continue;
            };
            let argument = if slot.key.is_empty() {
                next += slot.skipped + 1;
                positional.get(next - 1).or(positional.last()).copied()
            } else {
                let by_name = || arguments.iter().find(|argument| argument.keyword == slot.key);
                slot.key.parse().map_or_else(|_| by_name(), |index: usize| positional.get(index).copied())
            };
            let mut value = argument.map_or_else(all, |argument| argument.value.clone());
            if argument.is_none() && value.holes().any(|hole| hole.origin != Origin::Untrusted) {
                value = value.map(|hole| hole.label = slot.key.into());
            }
            if let Some(conversion) = slot.conversion {
                value = value.through(conversion, "");
            }
            filled = filled.and(Value::text(&rest[..start])).and(value.spliced(byte + slots));
            slots += 1;
            rest = &tail[slot.length..];
        }
        filled = filled.and(Value::text(rest));
    }
    if slots == 0 && !template.has_text() { filled.and(all().spliced(byte)) } else { filled }
}
