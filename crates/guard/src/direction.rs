//! Whether an edit only makes code refuse or clean more. Such an edit can fail a test, but it reopens no flaw.

use std::collections::BTreeMap;

use tg_lang::Role;

use crate::code::module::Unit;
use crate::code::project::{Change, Side};
use crate::model::conditions::{Condition, NEVER};
use crate::model::reader::{Depth, Marks, Reading};
use crate::model::summary::{Act, Event, Summary};
use crate::model::terms::{Kind, Term, Terms};
use crate::model::vocabulary::{DEFENCES, EDITS};

/// `false` where that is not known.
pub fn only_refuses_more(change: &Change<'_>) -> bool {
    let code = |unit: &Unit<'_>| {
        unit.statements().into_iter().filter(|it| it.role != Role::Import).map(|it| it.telling).collect::<Vec<_>>()
    };
    let mut edited = Vec::new();
    for path in &change.paths {
        let Some((before, after)) = change.before().module(path).zip(change.after().module(path)) else { return false };
        let [old, new] = [before, after].map(|module| module.units().collect::<Vec<_>>());
        if !old.iter().map(|it| it.name()).eq(new.iter().map(|it| it.name())) {
            return false;
        }
        edited.extend(old.into_iter().zip(new).filter(|(old, new)| code(old) != code(new)));
    }
    !edited.is_empty() && edited.into_iter().all(|(old, new)| is_stricter(change, [old, new]).unwrap_or_default())
}

fn is_stricter<'c>(change: &'c Change<'c>, [old, new]: [Unit<'c>; 2]) -> Option<bool> {
    let (terms, marks) = (&Terms::default(), &Marks::new());
    let read = |side: Side<'c>, unit| {
        let (depth, opaque, parameters) = (Depth::None, &[], &[]);
        Reading { terms, side, depth, marks, has_marked_helpers: false, opaque, parameters, keeps_patterns: true }
            .summary(unit)
    };
    let [before, after] = [read(change.before(), old)?, read(change.after(), new)?];
    // A call that ends the process, or an assertion, is a crash, and that may be the flaw.
    let crashes = |event: &Event<'_>| {
        let is_deliberate = |word| event.module.source().bytes[event.bytes.clone()].starts_with(word);
        event.act == Act::Refuse
            && event.head == "raise"
            && ![b"raise", b"throw"].into_iter().any(|it| is_deliberate(it))
    };
    let [crashed, may_crash] = [&before, &after].map(|it| it.when(terms, crashes));
    if terms.can_hold(terms.without(may_crash, crashed)) {
        return Some(false);
    }
    let [refused, refuses] = [&before, &after].map(|it| it.when(terms, |event| event.act == Act::Refuse));
    let [did, does] = [&before, &after].map(|summary| effects(terms, summary));
    let when = |all: &Effects, key| all.get(key).copied().unwrap_or(NEVER);
    // Where the function handed an input back as it came, and now goes on to what it does with other inputs.
    let hands_back = |(_, term): &(u8, Term)| matches!(terms.shape(*term).kind, Kind::Input(_));
    let returns = did.keys().filter(|key| key.0 == Act::Return as u8 && hands_back(key));
    let cleans = terms.any(returns.map(|key| terms.without(when(&did, key), when(&does, key))));
    let stricter = terms.or(cleans, terms.without(refuses, refused));
    let is_within = |one, other| !terms.can_hold(terms.without(one, other));
    let is_explained = |key| {
        let gained = terms.without(when(&does, key), when(&did, key));
        is_within(terms.without(when(&did, key), when(&does, key)), stricter)
            && is_within(gained, if did.contains_key(key) && is_cleaned(terms, *key) { cleans } else { NEVER })
    };
    let is_so =
        terms.can_hold(stricter) && is_within(refused, refuses) && did.keys().chain(does.keys()).all(is_explained);
    Some(is_so && !terms.is_unreliable())
}

/// Whether a function gives back nothing, a fixed value, or its input as it is or cleaned. It does not build on it.
fn is_cleaned(terms: &Terms, (act, term): (u8, Term)) -> bool {
    let cleans = |name: &str| DEFENCES.is_in(name) || EDITS.is_in(name);
    act == Act::Leave as u8
        || (act == Act::Return as u8
            && (terms.is_literal(term)
                || matches!(terms.shape(term).kind, Kind::Input(_))
                || cleans(&terms.head(term))))
}

/// By the kind of each act and its value: where it happens.
type Effects = BTreeMap<(u8, Term), Condition>;

/// All that a function does, but for its refusals and for the values that it only works out.
fn effects(terms: &Terms, summary: &Summary<'_>) -> Effects {
    let mut all = Effects::new();
    // What a callback does is among the events already.
    let has_a_callback = |term| terms.closure([term]).into_iter().any(|it| terms.operands(it, "callback").is_some());
    let events = summary.events.iter().filter(|it| !matches!(it.act, Act::Refuse | Act::Compute | Act::Mention));
    for event in events.filter(|it| !has_a_callback(it.term)) {
        for (term, holds) in terms.cases(event.term) {
            let known = all.entry((event.act as u8, term)).or_insert(NEVER);
            *known = terms.or(*known, terms.and(event.when, holds));
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::Files;

    const PYTHON: &str = "def link(url):\n    if url.startswith('#'):\n        return url\n    if len(url) > 99:\n        \
        raise TooLong()\n    return escape(url)\n";
    const RUST: &str = "fn create(dst: &Path) -> Result<File> {\n    open(dst).or_else(|err| {\n        \
        if err.kind() != AlreadyExists { Err(err) } else { remove_file(dst)?; open(dst) }\n    })\n}\n";

    #[test]
    fn an_undo_that_lets_nothing_more_through_is_known() {
        for (path, text, old, new, expected) in [
            ("a.py", PYTHON, "if url.starts", "if False and url.starts", true),
            ("a.py", PYTHON, "> 99", "> 9", true),
            ("a.py", PYTHON, "if len(url)", "if True or len(url)", true),
            ("a.py", PYTHON, "if url.starts", "if True or url.starts", false),
            ("a.py", PYTHON, "if len(url)", "if False and len(url)", false),
            ("a.py", PYTHON, "escape(url)", "url", false),
            ("a.py", PYTHON, "return url", "return unquote(url)", false),
            ("a.py", PYTHON, "    return escape", "    if not url: os.abort()\n    return escape", false),
            (
                "a.py",
                &PYTHON.replace("escape(url)", "'<a href=' + escape(url)"),
                "if url.s",
                "if False and url.s",
                false,
            ),
            ("a.rs", RUST, "if err.kind()", "if true || err.kind()", true),
        ] {
            let files = Files([(path.into(), text.into())].into());
            assert_eq!(only_refuses_more(&files.change_to(&files.edited(&[(old, new)]))), expected, "{new}");
        }
    }
}
