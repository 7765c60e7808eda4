//! Which function after a change stands for one before it, and which new ones are copies of it.

use super::{Comparison, Difference, GuardState, Root};
use crate::code::module::{Module, Unit};

/// How alike a new function must be to count as a moved one, and as a copy.
const ALIKE_MOVED: f32 = 0.5;
const ALIKE_COPY: f32 = 0.75;
/// A function of fewer tokens is like many others.
const SMALLEST_COPY: usize = 12;

impl<'c> Comparison<'_, 'c> {
    /// The functions of that name after the change. If there is none, the new function that is most like it.
    pub(super) fn successors(&self, unit: Unit<'c>) -> Vec<Unit<'c>> {
        let after = self.change.after().module(&unit.module.path);
        if after.is_some_and(|after| std::ptr::eq(after, unit.module)) {
            return vec![unit];
        }
        // Overloads share a name, and each old one accounts for the new one that is most like it.
        let mut namesakes: Vec<Unit<'c>> =
            after.into_iter().flat_map(Module::units).filter(|it| it.name() == unit.name()).collect();
        let own = unit.likest(&namesakes).map(|(own, _)| own);
        for other in unit.module.units().filter(|it| it.name() == unit.name() && *it != unit) {
            let taken = other.likest(&namesakes).map(|(taken, _)| taken).filter(|taken| Some(*taken) != own);
            namesakes.retain(|it| Some(*it) != taken);
        }
        if !namesakes.is_empty() {
            return namesakes;
        }
        let new = self.new_units(unit);
        let same_name: Vec<Unit<'c>> = new.iter().copied().filter(|it| it.own_name() == unit.own_name()).collect();
        let likest = unit.likest(&same_name).or_else(|| unit.likest(&new).filter(|(_, alike)| *alike >= ALIKE_MOVED));
        Vec::from_iter(likest.map(|(likest, _)| likest))
    }

    /// The units that the change adds, and that are of this one's kind.
    fn new_units(&self, like: Unit<'c>) -> Vec<Unit<'c>> {
        let is_new = |unit: &Unit<'c>| {
            let old = self.change.before().module(&unit.module.path);
            unit.function.is_some() == like.function.is_some()
                && !old.into_iter().flat_map(Module::units).any(|it| it.name() == unit.name())
        };
        let akin = self.change.after().changed().filter(|module| Module::are_akin(&module.path, &like.module.path));
        akin.flat_map(Module::units).filter(is_new).collect()
    }

    /// A new copy of a function that stays, without its guard.
    pub(super) fn of_copies(&self, root: &Root<'c>) -> Vec<Difference> {
        let (unit, name) = (root.unit, root.unit.own_name());
        let is_named = self
            .change
            .after()
            .changed()
            .any(|it| it.path == unit.module.path || super::near::may_call(it, &unit.module.path, name));
        if unit.function.is_none() || !is_named || unit.telling().len() < SMALLEST_COPY {
            return Vec::new();
        }
        let successors = self.successors(unit);
        let is_copy = |new: &Unit<'c>| {
            let least = if new.own_name() == name { ALIKE_MOVED } else { ALIKE_COPY };
            !successors.contains(new) && unit.likest(&[*new]).is_some_and(|(_, alike)| alike >= least)
        };
        let copies = self.new_units(unit).into_iter().filter(is_copy);
        let undone = copies
            .filter_map(|copy| self.of_pair(root, [unit, copy], &mut Vec::new()))
            .filter(|it| it.state == GuardState::Undone);
        // Only where the callers have left the guarded function is the flaw known to be in use.
        let is_in_use = || self.callers_of(unit).iter().any(|caller| self.drops_the_call(*caller, unit));
        let reworded = |difference: Difference| Difference {
            state: if is_in_use() { GuardState::Undone } else { GuardState::Changed },
            what: format!("is a copy of `{}` without its guard", unit.name()),
            is_in_the_guard: false,
            ..difference
        };
        undone.map(reworded).collect()
    }
}
