//! A value is passed on unchanged: a call that may have cleaned it left, or a secret in it is no longer deleted.

use tg_lang::Span;

use super::loss::Loss;
use super::moved::Signature;
use super::pair::Pair;
use super::version::{MAX_CHANGES, Version};
use super::vocabulary::{VAGUE, WORDS};

pub fn losses(pair: &Pair<'_>) -> Vec<Loss> {
    let gone = pair.old.surplus_names(&pair.new).take(MAX_CHANGES);
    gone.filter_map(|at| unwrapped(pair, at)).chain(kept_secret(pair)).collect()
}

/// Where these texts follow each other, with commas left out.
fn find(version: &Version<'_>, texts: &[&str]) -> Option<usize> {
    version.places(texts.first()?).iter().copied().take(MAX_CHANGES).find(|start| {
        let here = version.tokens[*start..].iter().map(|token| token.text).filter(|text| *text != ",");
        here.take(texts.len()).eq(texts.iter().copied())
    })
}

/// `use(clean(x))` became `use(x)`, or `x.replace(…)` became `x`.
fn unwrapped(pair: &Pair<'_>, at: usize) -> Option<Loss> {
    let old = &pair.old.tokens;
    let given = old.arguments(at).filter(|given| given.len() < 60 && WORDS.cleaners.has(old[at].text))?;
    let call = old.expression_at(at);
    let is_left = |cut: Span, kept: Span| {
        let parts = [cut.start.saturating_sub(4)..cut.start, kept, cut.end..old.len().min(cut.end + 2)];
        let texts: Vec<&str> = parts.into_iter().flatten().map(|at| old[at].text).filter(|text| *text != ",").collect();
        find(&pair.new, &texts).filter(|_| find(&pair.old, &texts).is_none())
    };
    let mut values = old.split_at_marks(&given, &[","]).into_iter().filter(|part| !pair.old.values(part).is_empty());
    let is_method = old.follows(at, &[".", "?."]);
    let now = values
        .find_map(|value| is_left(call.clone(), value))
        .or_else(|| is_method.then(|| is_left(at - 1..call.end, 0..0))?)?;
    let message =
        format!("`{}` cleaned or bounded a value, which now goes on as it came. Put it back.", old.quote(&call));
    let loss = Loss::new("cleaning-removed", VAGUE, now, message)
        .unless_moved(Signature::of_name(old[at].text, &WORDS.cleaners));
    (pair.only_loses() && !pair.gained_any(&WORDS.cleaners)).then_some(loss)
}

/// `del headers["Authorization"]` left.
fn kept_secret(pair: &Pair<'_>) -> Option<Loss> {
    let deleted = |version: &Version<'_>| -> Vec<Span> {
        let tokens = &version.tokens;
        let deletions = (0..tokens.len()).filter(|at| WORDS.deletions.has(tokens[*at].text));
        let secret = |at: usize| {
            (at + 1..tokens.len())
                .take(6)
                .find(|next| tokens[*next].line == tokens[at].line && WORDS.secrets.has(tokens[*next].text))
        };
        deletions.filter_map(|at| Some(at..secret(at)? + 1)).collect()
    };
    let gone = deleted(&pair.old).pop().filter(|_| pair.arrived_names.is_empty() && deleted(&pair.new).is_empty())?;
    let message =
        format!("`{}` kept a secret from going further. It is gone. Put it back.", pair.old.tokens.quote(&gone));
    let signature = Signature::of_name(pair.old.tokens[gone.end - 1].text, &WORDS.secrets);
    let loss = Loss::new("redaction-removed", 200, pair.place_of(gone.end), message).unless_moved(signature);
    pair.mostly_stays(&(gone.end..usize::MAX)).then_some(loss)
}
