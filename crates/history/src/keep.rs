//! Chooses the undo to store and the cases to keep.

use std::collections::BTreeSet;

use crate::inquiry::Evidence;
use tg_gate::Result;
use tg_gate::search::Outcome;
use tg_policy::CaseName;

use crate::examine::Finding;
use crate::lab::{Lab, UNNAMED};
use crate::suite::Age;
use crate::tries::{LONG_PATCH, Tried};

/// Of the cases that came after the fix, no more than this many are kept.
const MAX_LATER: usize = 8;
/// A control that the fix brought along is worth so many more lines.
const OWN_CONTROL: usize = 10;
const LONG_COPY: usize = 100;
/// What names a file that is kept whole, where the runner names no case.
const WHOLE_FILE: &str = "*";

/// The cases to keep from one lab, by their reported names.
#[derive(Default)]
struct Choice {
    guards: BTreeSet<String>,
    controls: BTreeSet<String>,
}

/// Where the fix `is_mixed` with other work, a case of its own that passes under the undo may be that work's.
pub fn evidence(labs: &[&Lab<'_>], tried: &[Tried], is_mixed: bool) -> Result<Evidence> {
    let caught: Vec<&Tried> = tried.iter().filter(|tried| tried.outcome() == Outcome::Caught).collect();
    let is_fatal = |tried: &Tried| tried.findings.iter().flatten().any(|found| !found.fatal.is_empty());
    let trips_own = |tried: &Tried| {
        tried.findings[0].iter().flat_map(|found| &found.guards).any(|name| labs[0].known[name].age == Age::Own)
    };
    let clarity = |tried: &Tried| tried.findings[0].as_ref().map(|found| found.clarity);
    // Of equals, the first is the most faithful.
    let length = |tried: &Tried| tried.candidate.size.max(LONG_PATCH);
    let stored =
        caught.iter().copied().min_by_key(|tried| (!trips_own(tried), is_fatal(tried), clarity(tried), length(tried)));
    let mut evidence =
        Evidence { undo: stored.map(|tried| tried.candidate.edits.clone()).unwrap_or_default(), ..Evidence::default() };
    let guards_in = |(at, lab): (usize, &&Lab<'_>)| {
        let findings = caught.iter().filter_map(|tried| tried.findings[at].as_ref());
        guards(lab, stored.and_then(|tried| tried.findings[at].as_ref()), findings)
    };
    let (mut all, mut has_a_control) = (labs.iter().enumerate().map(guards_in).collect::<Vec<_>>(), false);
    drop_long_repeats(labs, &caught, &mut all);
    for (at, lab) in labs.iter().enumerate() {
        let finding = stored.and_then(|tried| tried.findings[at].as_ref());
        let mut choice = Choice { guards: std::mem::take(&mut all[at]), ..Choice::default() };
        if let Some(found) = finding.filter(|_| !choice.guards.is_empty() && !has_a_control) {
            choice.controls = controls(lab, found, &choice.guards, is_mixed);
            has_a_control = !choice.controls.is_empty() || !found.passing.is_disjoint(&choice.guards);
        }
        let (carved, mut as_tried) = (lab.pick_of(&(&choice.guards | &choice.controls)), lab.pick.clone());
        as_tried.retain(|file, _| carved.contains_key(file));
        evidence.copies.extend(lab.copies(&carved)?);
        evidence.uncarved.extend(lab.copies(&as_tried)?);
        evidence.cases.extend(names(lab, &choice.guards));
        evidence.fatal.extend(finding.iter().flat_map(|found| found.fatal.clone()));
        if finding.is_some_and(|found| found.hangs && !found.fatal.is_empty()) {
            evidence.hangs_after = u32::try_from(tg_gate::patience(lab.elapsed).as_secs()).ok();
        }
        evidence.guards.extend(choice.guards.into_iter().filter(|name| name != UNNAMED));
        evidence.controls.extend(choice.controls);
    }
    Ok(evidence)
}

/// What a person named or pinned, and else every case that fails under an undo that counts.
fn guards<'a>(lab: &Lab<'_>, stored: Option<&Finding>, all: impl Iterator<Item = &'a Finding>) -> BTreeSet<String> {
    if !lab.note.cases.is_empty() || !lab.note.tests.is_empty() {
        let is_control =
            |name: &String| lab.known[name].place.is_none() && stored.is_some_and(|found| !found.guards.contains(name));
        return lab
            .known
            .iter()
            .filter(|(name, known)| known.age == Age::Own && !is_control(name))
            .map(|(name, _)| name.clone())
            .collect();
    }
    let (mut guards, mut later): (BTreeSet<String>, BTreeSet<String>) = all
        .filter(|found| found.outcome == Outcome::Caught)
        .flat_map(|found| found.guards.clone())
        .partition(|name| lab.known[name].age == Age::Own);
    // Cases that a loop makes are one in their file.
    let mut places: Vec<_> = later
        .iter()
        .map(|name| (stored.is_none_or(|found| !found.guards.contains(name)), lab.known[name].place))
        .collect();
    places.sort_unstable();
    places.dedup();
    places.truncate(MAX_LATER);
    later.retain(|name| places.iter().any(|(_, place)| *place == lab.known[name].place));
    guards.extend(later);
    guards.iter().filter(|name| !encloses(lab, name, &guards)).cloned().collect()
}

/// Whether one of the `guards` is nested in this case, which would then bring all its other cases along.
fn encloses(lab: &Lab<'_>, name: &str, guards: &BTreeSet<String>) -> bool {
    let span = |name: &str| {
        let (file, case) = lab.known[name].place?;
        Some((file, &lab.sources[file].parsed.as_ref()?.cases[case?].bytes))
    };
    span(name).is_some_and(|(file, outer)| {
        let mut spans = guards.iter().filter_map(|guard| span(guard));
        spans.any(|(other, inner)| other == file && inner != outer && outer.contains(&inner.start))
    })
}

/// Leaves out a file whose copy would be long, if each undo is caught in another file too.
fn drop_long_repeats(labs: &[&Lab<'_>], caught: &[&Tried], guards: &mut [BTreeSet<String>]) {
    let mut files = Vec::new();
    for (at, lab) in labs.iter().enumerate().filter(|(_, lab)| lab.note.cases.is_empty()) {
        files.extend(
            lab.pick_of(&guards[at]).iter().map(|(file, cases)| (lab.sources[*file].lines(cases.as_ref()), at, *file)),
        );
    }
    files.sort_unstable();
    for (_, at, file) in files.into_iter().rev().filter(|(lines, ..)| *lines > LONG_COPY) {
        let is_here = |name: &String| labs[at].known[name].place.is_some_and(|(other, _)| other == file);
        let is_caught_elsewhere = |tried: &&Tried| {
            let mut found = tried
                .findings
                .iter()
                .zip(&*guards)
                .enumerate()
                .filter_map(|(lab, (found, kept))| Some((lab, found.as_ref()?, kept)));
            found.any(|(lab, found, kept)| found.guards.intersection(kept).any(|name| lab != at || !is_here(name)))
        };
        if caught.iter().all(is_caught_elsewhere) {
            guards[at].retain(|name| !is_here(name));
        }
    }
}

/// The case that passes under the undo, runs through the fixed code, and adds the fewest lines.
fn controls(lab: &Lab<'_>, found: &Finding, guards: &BTreeSet<String>, is_mixed: bool) -> BTreeSet<String> {
    let pick = lab.pick_of(guards);
    let is_kept_anyway = |name: &&String| lab.pick_of(guards.iter().chain([*name])) == pick;
    let passing = found.passing.iter().filter(|name| !guards.contains(*name) && !encloses(lab, name, guards));
    let mut controls: BTreeSet<String> = passing
        .clone()
        .filter(is_kept_anyway)
        .filter(|name| lab.known[*name].place.is_none_or(|(_, case)| case.is_some()))
        .cloned()
        .collect();
    if !controls.is_empty() || !found.passing.is_disjoint(guards) {
        return controls;
    }
    let cost = |name: &String| {
        let known = &lab.known[name];
        let (file, case) =
            known.place.filter(|(file, _)| pick.contains_key(file) && !(is_mixed && known.age == Age::Own))?;
        let lines = lab.sources[file].lines(lab.pick_of(guards.iter().chain([name])).get(&file)?.as_ref());
        let distance =
            pick[&file].iter().flatten().filter_map(|guard| Some(guard.abs_diff(case?))).min().unwrap_or_default();
        // Where it is not known what runs through the code, a neighbour is the likeliest to.
        Some((
            !found.through.contains(name),
            if found.through.is_empty() { distance } else { 0 },
            lines + if known.age == Age::Own { 0 } else { OWN_CONTROL },
        ))
    };
    controls.extend(passing.filter_map(|name| Some((cost(name)?, name))).min().map(|(_, name)| name.clone()));
    controls
}

fn names(lab: &Lab<'_>, guards: &BTreeSet<String>) -> BTreeSet<CaseName> {
    let mut names = BTreeSet::new();
    for guard in guards {
        for (file, cases) in lab.pick_of([guard]) {
            let source = &lab.sources[file];
            let titles: Vec<String> = match source.parsed.as_ref().zip(cases) {
                Some((parsed, cases)) => cases.into_iter().map(|case| parsed.name(case)).collect(),
                None if guard == UNNAMED => vec![WHOLE_FILE.into()],
                None => Vec::from_iter(guard.rsplit("::").next().map(str::to_owned)),
            };
            names.extend(titles.into_iter().map(|case| CaseName { file: source.path.clone(), case }));
        }
    }
    names
}
