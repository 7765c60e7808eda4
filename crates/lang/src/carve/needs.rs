//! Which units must stay for some cases to run as before.

use std::collections::BTreeSet;

use super::units::{Role, Unit, lineage};

/// For each unit, whether it stays. `asked` are the names that other files use.
/// A unit that `is_left_out` never stays for its own sake.
pub fn of(units: &[Unit], cases: &[usize], asked: &[String], is_left_out: &dyn Fn(&Unit) -> bool) -> Vec<bool> {
    let mut stays = vec![false; units.len()];
    let mut used: BTreeSet<&String> = asked.iter().collect();
    let mut next: Vec<usize> = cases.iter().flat_map(|&case| heirs(units, case).into_iter().chain([case])).collect();
    // A case stays whole, even one that holds others.
    next.extend((0..units.len()).filter(|&unit| lineage(units, unit).any(|at| cases.contains(&at))));
    loop {
        for at in next.iter().flat_map(|&unit| lineage(units, unit)) {
            if !std::mem::replace(&mut stays[at], true) {
                used.extend(&units[at].uses);
            }
        }
        // Most units count only once the one around them stays. An import's entry brings its statement along.
        let is_in_reach = |at| {
            let mut gates = lineage(units, at).filter(|&at| !units[at].is_exposed).filter_map(|at| units[at].parent);
            gates.find(|&around| !units[around].is_import).is_none_or(|around| stays[around])
        };
        let is_needed = |unit: &Unit| {
            (unit.role == Role::Always || unit.defines.iter().any(|name| used.contains(name))) && !is_left_out(unit)
        };
        next = (0..units.len()).filter(|&at| !stays[at] && is_needed(&units[at]) && is_in_reach(at)).collect();
        if next.is_empty() {
            return stays;
        }
    }
}

/// The other units that run a case: classes that inherit it, and calls of the function that declares it.
pub fn heirs(units: &[Unit], case: usize) -> BTreeSet<usize> {
    let overrides = |unit: &Unit| unit.children.iter().any(|&child| units[child].title == units[case].title);
    let mut found = BTreeSet::new();
    let mut next = vec![case];
    while let Some(from) = next.pop() {
        let names: Vec<&String> = lineage(units, from).flat_map(|at| &units[at].defines).collect();
        for (at, unit) in units.iter().enumerate() {
            if unit.inherits.iter().any(|name| names.contains(&name)) && !overrides(unit) && found.insert(at) {
                next.push(at);
            }
        }
    }
    found
}
