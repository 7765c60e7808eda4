//! Tells the hits that a change brings from those that were there before.

use std::collections::HashSet;

use tg_lang::SourceFile;

use super::hits::Hit;

type IsSame<'a> = &'a dyn Fn(&Hit<'_>, &Hit<'_>) -> bool;

/// Each old hit accounts for at most one new one, the likeliest first.
pub fn brought<'a>(mut old: Vec<Hit<'_>>, mut new: Vec<Hit<'a>>, side: &SourceFile) -> Vec<Hit<'a>> {
    let symbols: HashSet<&str> = side.definitions().iter().map(|found| found.name.as_str()).collect();
    let same_function = |old: &Hit<'_>, new: &Hit<'_>| old.symbol == new.symbol;
    let same_text = |old: &Hit<'_>, new: &Hit<'_>| old.outline == new.outline;
    let same_value = |old: &Hit<'_>, new: &Hit<'_>| {
        if old.root.is_empty() { old.rule.id == new.rule.id } else { old.root == new.root || old.label == new.label }
    };
    let may_be_renamed = |old: &Hit<'_>, new: &Hit<'_>| same_function(old, new) || !symbols.contains(old.symbol);
    let no_worse = |old: &Hit<'_>, new: &Hit<'_>| old.is_untrusted || !new.is_untrusted;
    let passes: [IsSame<'_>; 5] = [
        &|old, new| same_function(old, new) && same_text(old, new) && same_value(old, new),
        // Moved to another function.
        &|old, new| same_text(old, new) && same_value(old, new),
        // Reworded, or fixed in part.
        &|old, new| may_be_renamed(old, new) && same_value(old, new),
        // The value goes by another name.
        &|old, new| same_text(old, new) && no_worse(old, new),
        &|old, new| may_be_renamed(old, new) && no_worse(old, new) && is_gone(old, new.symbol, side),
    ];
    for is_same in passes {
        new.retain(|hit| {
            let twin = old.iter().position(|before| before.rule.cwe == hit.rule.cwe && is_same(before, hit));
            twin.map(|index| old.remove(index)).is_none()
        });
    }
    new
}

/// Whether the name of an old hit's value is no longer in a function.
fn is_gone(old: &Hit<'_>, symbol: &str, side: &SourceFile) -> bool {
    let is_break = |c: char| !c.is_alphanumeric() && c != '_';
    let function = side.definitions().iter().find(|found| found.name == symbol);
    let text = String::from_utf8_lossy(function.map_or(&side.bytes, |found| side.text_of(found)));
    old.label.split(is_break).any(|name| !name.is_empty() && !text.split(is_break).any(|word| word == name))
}
