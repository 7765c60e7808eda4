//! Advisories in the OSV format, and the commits to which they lead.

use std::collections::BTreeSet;

use serde::Deserialize;
use tg_gate::Result;

use super::signs::Sign;
use super::{Clue, Finder, Source};

#[derive(Clone, Debug, Deserialize)]
pub struct Advisory {
    id: String,
    aliases: Option<Vec<String>>,
    summary: Option<String>,
    details: Option<String>,
    withdrawn: Option<String>,
    affected: Option<Vec<Affected>>,
    references: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Affected {
    package: Option<Package>,
    ranges: Option<Vec<Range>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Package {
    name: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

#[derive(Clone, Debug, Deserialize)]
struct Event {
    introduced: Option<String>,
    fixed: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Reference {
    #[serde(rename = "type", default)]
    kind: String,
    url: String,
}

impl Advisory {
    fn packages(&self) -> impl Iterator<Item = String> {
        self.affected.iter().flatten().filter_map(|affected| Some(affected.package.as_ref()?.name.to_lowercase()))
    }

    /// Commits, or else versions.
    fn events(&self, are_commits: bool) -> impl Iterator<Item = &Event> {
        let ranges = self.affected.iter().flatten().flat_map(|affected| affected.ranges.iter().flatten());
        ranges.filter(move |range| (range.kind == "GIT") == are_commits).flat_map(|range| &range.events)
    }

    /// What follows one of these parts in the address of a reference.
    fn linked<'a>(&'a self, parts: &'a [&str]) -> impl Iterator<Item = &'a str> {
        let references = self.references.iter().flatten().filter(|reference| reference.kind != "INTRODUCED");
        let rests = references.filter_map(|it| parts.iter().find_map(|part| Some(it.url.rsplit_once(part)?.1)));
        rests.filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next())
    }

    fn commits(&self) -> impl Iterator<Item = &str> {
        let is_the_flaw = |id: &&str| self.events(true).any(|event| event.introduced.as_deref() == Some(id));
        let linked = self.linked(&["/commit/", "/commits/"]).filter(move |id| !is_the_flaw(id));
        self.events(true).filter_map(|event| event.fixed.as_deref()).chain(linked)
    }

    fn clue(&self, commit: usize) -> Clue {
        let text = self.summary.clone().or_else(|| self.details.clone()).unwrap_or_default();
        let advisories = std::iter::once(&self.id).chain(self.aliases.iter().flatten()).cloned().collect();
        Clue { commit, source: Source::Advisory, sign: Sign::Sure, advisories, text }
    }
}

impl Finder<'_> {
    /// Also the ids of those that concern this project, and lead nowhere. A database may hold other projects' too.
    pub(super) fn of_advisories(&self, advisories: &[Advisory]) -> Result<(Vec<Clue>, Vec<String>)> {
        let advisories: Vec<&Advisory> = advisories.iter().filter(|it| it.withdrawn.is_none()).collect();
        let commits = |advisory: &Advisory| advisory.commits().filter_map(|id| self.graph.abbreviated(id)).collect();
        let commits: Vec<BTreeSet<usize>> = advisories.iter().map(|advisory| commits(advisory)).collect();
        let mut ours: BTreeSet<String> = advisories.iter().flat_map(|advisory| advisory.packages()).collect();
        if ours.len() > 1 {
            let placed = advisories.iter().zip(&commits).filter(|(_, commits)| !commits.is_empty());
            let folder = self.repo.root.file_name().map(|name| name.to_string_lossy().to_lowercase());
            ours = placed.flat_map(|(advisory, _)| advisory.packages()).chain(folder).collect();
        }
        let (mut clues, mut unplaced) = (Vec::new(), Vec::new());
        for (advisory, named) in advisories.into_iter().zip(commits) {
            if named.is_empty()
                && advisory.packages().next().is_some()
                && !advisory.packages().any(|it| ours.contains(&it))
            {
                continue;
            }
            let found = self.place(advisory, &named)?;
            unplaced.extend(found.is_empty().then(|| advisory.id.clone()));
            clues.extend(found);
        }
        Ok((clues, unplaced))
    }

    /// By the first of these that leads to code: its commits, its id in a message, its pull requests, its first fixed release.
    fn place(&self, advisory: &Advisory, named: &BTreeSet<usize>) -> Result<Vec<Clue>> {
        let ids = advisory.clue(0).advisories;
        let mut backported = BTreeSet::new();
        for id in advisory.commits().filter(|id| id.len() >= 7 && self.graph.abbreviated(id).is_none()) {
            let message = self.repo.find_commit(id)?.map(|commit| self.repo.message(commit)).transpose()?;
            let subject = message.as_deref().and_then(|message| message.lines().next());
            backported.extend((0..self.graph.len()).find(|at| Some(self.graph.subject(*at)) == subject));
        }
        let mentioning = ids.iter().flat_map(|id| self.graph.citing(id)).collect();
        let numbered = advisory.linked(&["/pull/", "/issues/"]).flat_map(|number| self.graph.citing(number));
        let mut released = BTreeSet::new();
        for version in advisory.events(false).filter_map(|event| event.fixed.as_deref()) {
            for tag in [format!("refs/tags/{version}"), format!("refs/tags/v{version}")] {
                released.extend(self.repo.find_commit(&tag)?.and_then(|commit| self.graph.position(commit)));
            }
        }
        let mut alike = BTreeSet::new();
        for release in released {
            alike.extend(self.most_alike(&advisory.clue(release))?);
        }
        for commits in [named | &backported, mentioning, numbered.collect(), alike] {
            let mut clues = Vec::new();
            for clue in commits.into_iter().map(|commit| advisory.clue(commit)) {
                clues.extend((!self.trace(&clue)?.is_empty()).then_some(clue));
            }
            if !clues.is_empty() {
                return Ok(clues);
            }
        }
        Ok(Vec::new())
    }
}
