//! Makes the functions that an undo changes fail at once. The cases that then fail are those that run through them.

use tg_guard::failing_at_once;
use tg_lang::{Definition, Splice, spliced};

use super::{Texts, graft};
use crate::code::Code;

/// Each of the `versions` is a file today and undone. Nothing for a language in which one failure ends the whole run.
pub fn of(versions: &[[Code; 2]]) -> Texts {
    let mut texts = Texts::new();
    for [today, undone] in versions {
        let is_changed = |now: &&Definition| {
            let mut namesakes = undone.functions.iter().filter(|other| other.name == now.name);
            namesakes.all(|other| undone.key(other.bytes.clone()) != today.key(now.bytes.clone()))
        };
        let failure =
            |function| failing_at_once(today.parsed.as_ref()?.language, &today.bytes, graft::body(today, function)?);
        let splices: Vec<Splice> = today.functions.iter().filter(is_changed).filter_map(failure).collect();
        texts.extend((!splices.is_empty()).then(|| (today.path.clone(), spliced(&today.bytes, &splices))));
    }
    texts
}
