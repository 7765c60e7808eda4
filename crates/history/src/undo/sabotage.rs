//! Makes the functions that an undo changes fail at once. The cases that then fail are those that run through them.

use tg_lang::Language;

use super::{Splice, Texts, apply, graft};
use crate::code::Code;

/// Nothing for a language in which one such failure would end the whole run.
pub fn of(versions: &[[Code; 2]]) -> Texts {
    let mut texts = Texts::new();
    for [today, undone] in versions {
        let is_changed = |now: &&tg_lang::Definition| {
            undone
                .functions
                .iter()
                .all(|other| other.name != now.name || undone.key(other.bytes.clone()) != today.key(now.bytes.clone()))
        };
        let bodies = today.functions.iter().filter(is_changed).filter_map(|function| graft::body(today, function));
        let splices: Vec<Splice> = bodies.filter_map(|body| failure(today, body.start_byte())).collect();
        texts.extend((!splices.is_empty()).then(|| (today.path.clone(), apply(today, splices.iter().collect()).bytes)));
    }
    texts
}

fn failure(code: &Code, body: usize) -> Option<Splice> {
    let statement = match code.language()? {
        Language::Python => {
            let lead = &code.bytes[code.line_start(body)..body];
            let gap = if lead.trim_ascii().is_empty() { [b"\n", lead].concat() } else { b"; ".to_vec() };
            return Some((body..body, [b"raise RuntimeError()".as_slice(), &gap].concat()));
        }
        Language::JavaScript => " if (Date.now()) throw new Error();",
        Language::Java => " if (true) throw new Error();",
        Language::Rust => " assert!(std::hint::black_box(false));",
        _ => return None,
    };
    (code.bytes.get(body) == Some(&b'{')).then(|| (body + 1..body + 1, statement.into()))
}
