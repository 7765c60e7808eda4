//! A value goes on as it came: the call that rewrote it is taken off, or a secret in it is no longer deleted.

use super::loss::Loss;
use super::moved::Trace;
use super::pair::{MAX_CHANGES, Pair, Version, arrives};
use super::tokens::{self, Span, whole};
use super::vocabulary::WORDS;

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let gone = pair.old.surplus_names(&pair.new).take(MAX_CHANGES);
    gone.filter_map(|at| unwrapped(pair, at)).chain(kept_secret(pair)).collect()
}

/// Where these texts follow each other, commas apart.
fn find(version: &Version<'_>, texts: &[&str]) -> Option<usize> {
    version.places(texts.first()?).iter().copied().take(MAX_CHANGES).find(|start| {
        let here = version.tokens()[*start..].iter().map(|token| token.text).filter(|text| *text != ",");
        here.take(texts.len()).eq(texts.iter().copied())
    })
}

/// `use(clean(x))` became `use(x)`, or `x.replace(…)` became `x`.
fn unwrapped(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let old = pair.old.tokens();
    let given = tokens::arguments(old, at).filter(|given| given.len() < 60 && WORDS.cleaners.has(old[at].text))?;
    let call = whole(old, at);
    let is_left = |cut: Span, kept: Span| {
        let parts = [cut.start.saturating_sub(4)..cut.start, kept, cut.end..old.len().min(cut.end + 2)];
        let texts: Vec<&str> = parts.into_iter().flatten().map(|at| old[at].text).filter(|text| *text != ",").collect();
        find(&pair.new, &texts).filter(|_| find(&pair.old, &texts).is_none())
    };
    let mut values = tokens::split(old, &given, &[","]).into_iter().filter(|part| !pair.old.values(part).is_empty());
    let is_method = at > 0 && old[at - 1].is_any(&[".", "?."]);
    let now = values
        .find_map(|value| is_left(call.clone(), value))
        .or_else(|| is_method.then(|| is_left(at - 1..call.end, 0..0))?)?;
    (pair.only_loses() && !arrives(pair, &WORDS.cleaners)).then(|| Loss {
        rule: "cleaning-removed",
        cwe: 20,
        at: now,
        message: format!(
            "`{}` cleaned or bounded a value, which now goes on as it came. Put it back.",
            pair.old.body.quote(&call)
        ),
        trace: Some(Trace::of_name(old[at].text, &WORDS.cleaners)),
    })
}

fn kept_secret(pair: &Pair<'_>) -> Option<Loss> {
    let deleted = |version: &Version<'_>| -> Vec<Span> {
        let tokens = version.tokens();
        let deletions = (0..tokens.len()).filter(|at| WORDS.deletions.has(tokens[*at].text));
        let secret = |at: usize| {
            (at + 1..tokens.len())
                .take(6)
                .find(|next| tokens[*next].line == tokens[at].line && WORDS.secrets.has(tokens[*next].text))
        };
        deletions.filter_map(|at| Some(at..secret(at)? + 1)).collect()
    };
    let gone = deleted(&pair.old).pop().filter(|_| pair.arrived_names.is_empty() && deleted(&pair.new).is_empty())?;
    pair.mostly_stays(&(gone.end..usize::MAX)).then(|| Loss {
        rule: "redaction-removed",
        cwe: 200,
        at: pair.place_of(gone.end),
        message: format!("`{}` kept a secret from going further. It is gone. Put it back.", pair.old.body.quote(&gone)),
        trace: Some(Trace::of_name(pair.old.tokens()[gone.end - 1].text, &WORDS.secrets)),
    })
}
