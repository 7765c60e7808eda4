//! The test files that may guard a fix, and how each of their cases stands to it.

mod far;
pub mod focus;
mod near;

use std::collections::{BTreeMap, BTreeSet};

use crate::inquiry::Inquiry;
use bstr::ByteSlice;
use tg_base::text::{closest, has_word};
use tg_gate::execute::carving;
use tg_gate::{Error, Result, longest_word};
use tg_git::{Entry, Files, Oid, Repo};
use tg_lang::{
    Language, SourceFile, TestCase, TestFile, is_carved, is_prose, is_test_file, kept, may_hold_inline_tests,
};
use tg_policy::{CaseName, RepoPath, harness, is_expected_output, is_policy_file};
use tg_run::presets;

use crate::fix::{Step, is_benchmark, read};
use crate::locate::followed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    /// The fix added or changed it, or a person named it.
    Own,
    Later,
    /// It stood as it does now before the fix, and so it passed with the flaw.
    Elder,
}

pub struct Source {
    pub path: RepoPath,
    pub entry: Entry,
    pub text: String,
    /// `None` if it cannot be carved.
    pub parsed: Option<TestFile>,
    /// Of each parsed case.
    pub ages: Vec<Age>,
    /// The files through which the cases of its mixins run. They are kept whole.
    pub heirs: Files,
    /// The cases on which undos are tried. `None` is all of them.
    pub focus: Option<BTreeSet<usize>>,
    /// The cases that an earlier run has shown to matter.
    pub noticing: BTreeSet<usize>,
    /// For a file that cannot be carved: the cases that were named.
    named: Vec<String>,
    /// Its text before and after the fix.
    versions: [String; 2],
}

/// The cases that a fix added or changed.
struct Written {
    file: Option<RepoPath>,
    titles: Vec<Vec<String>>,
}

pub struct Suite<'a> {
    pub inquiry: &'a Inquiry<'a>,
    pub steps: &'a [Step],
}

fn may_hold_cases(path: &RepoPath) -> bool {
    let is_helper = harness::steers(path.name()) || path.name().starts_with(b"__init__.") || is_expected_output(path);
    !is_helper
        && !is_benchmark(path)
        && !is_prose(path)
        && !is_policy_file(path)
        && (may_hold_inline_tests(path) || (is_test_file(path) && harness::is_code(path)))
}

fn parse(repo: &Repo, tree: Oid, path: &RepoPath) -> Result<Option<TestFile>> {
    Ok(TestFile::parse(path, &read(repo, repo.file(tree, path)?)?))
}

fn has(file: Option<&TestFile>, case: &TestCase) -> bool {
    file.is_some_and(|file| file.cases.iter().any(|other| other.shape == case.shape))
}

/// Takes out the files that start programs, if another has a case of the fix's own.
pub fn take_slow(own: &mut Vec<Source>) -> Vec<Source> {
    let has_a_quick_one = own.iter().any(|source| !source.starts_programs() && !source.own().is_empty());
    own.extract_if(.., |source| has_a_quick_one && source.starts_programs()).collect()
}

impl Source {
    pub fn own(&self) -> BTreeSet<usize> {
        (0..self.ages.len()).filter(|case| self.ages[*case] == Age::Own).collect()
    }

    /// The cases without which the file would be of no use.
    pub fn due(&self) -> BTreeSet<usize> {
        &self.own() | &self.noticing
    }

    /// Whether its cases start programs. Such a file spends its time waiting, often for minutes.
    pub fn starts_programs(&self) -> bool {
        ["multiprocessing", "subprocess", "child_process", "os/exec"].iter().any(|word| self.text.contains(word))
    }

    pub fn is_program(&self, title: &str) -> bool {
        self.path.name().split_str(".").next() == Some(title.as_bytes())
    }

    /// For a file that cannot be carved, by the title in a report.
    pub fn age_of(&self, title: &str) -> Age {
        // A test program, as CTest runs one, is a single case with the name of its file.
        if self.is_program(title) {
            return if self.versions[0] == self.versions[1] && self.named.is_empty() { Age::Later } else { Age::Own };
        }
        match self.versions.each_ref().map(|text| text.contains(title)) {
            _ if self.named.iter().any(|named| title.ends_with(named.as_str())) => Age::Own,
            [true, _] => Age::Elder,
            [false, true] if self.named.is_empty() => Age::Own,
            _ => Age::Later,
        }
    }

    /// Whether the fix wrote this case anew, and did not just change it.
    pub fn is_added(&self, case: usize) -> bool {
        let title = self.parsed.as_ref().and_then(|file| file.cases[case].titles.last());
        title.is_some_and(|title| !has_word(&self.versions[0], title))
    }

    /// Whether this case still stands as the fix left it.
    pub fn is_as_written(&self, case: usize) -> bool {
        let written = TestFile::parse(&self.path, self.versions[1].as_bytes());
        self.parsed.as_ref().is_some_and(|file| has(written.as_ref(), &file.cases[case]))
    }

    /// The length of its copy, more or less.
    pub fn lines(&self, cases: Option<&BTreeSet<usize>>) -> usize {
        self.parsed
            .as_ref()
            .zip(cases)
            .map_or(self.text.lines().count(), |(file, cases)| file.carve(cases, &[]).lines().count())
    }

    /// The file with only these cases, or with all. Of a Rust source file, that is its module of tests.
    pub fn copy(&self, repo: &Repo, tree: Oid, cases: Option<&BTreeSet<usize>>) -> Result<Entry> {
        let Some(parsed) = &self.parsed else { return Ok(self.entry) };
        let carved = carving::carved(repo, tree, parsed, cases.unwrap_or(&(0..parsed.cases.len()).collect()))?;
        let is_whole = cases.is_none() && !kept::is_module(&self.path, &carved);
        Ok(if is_whole { self.entry } else { Entry { id: repo.write_blob(&carved)?, ..self.entry } })
    }
}

impl Suite<'_> {
    fn repo(&self) -> &Repo {
        self.inquiry.runner.repo
    }

    fn source(&self, path: &RepoPath, entry: Entry) -> Result<Source> {
        let (repo, bytes) = (self.repo(), read(self.repo(), Some(entry))?);
        let ends = self.steps.first().zip(self.steps.last()).map(|(first, last)| [first.earlier, last.after]);
        let mut versions = [Vec::new(), Vec::new()];
        for (version, tree) in versions.iter_mut().zip(ends.into_iter().flatten()) {
            let renamed =
                || Ok::<_, Error>(repo.renames(tree, self.inquiry.tree)?.into_iter().find(|(_, now)| now == path));
            let old = if repo.file(tree, path)?.is_some() { None } else { renamed()? };
            *version = read(repo, repo.file(tree, old.as_ref().map_or(path, |(old, _)| old))?)?;
        }
        let (parsed, before) = (TestFile::parse(path, &bytes), TestFile::parse(path, &versions[0]));
        let age = |case| if has(before.as_ref(), case) { Age::Elder } else { Age::Later };
        let ages = parsed.iter().flat_map(|file| &file.cases).map(age).collect();
        let [text, versions @ ..] = [&bytes, &versions[0], &versions[1]].map(|text| text.to_str_lossy().into_owned());
        let mut heirs = Files::new();
        for mixin in parsed.iter().flat_map(TestFile::mixins) {
            heirs.extend(self.heir_of(mixin)?.filter(|(other, _)| other != path));
        }
        let (focus, noticing, named) = Default::default();
        Ok(Source { path: path.clone(), entry, text, parsed, ages, heirs, focus, noticing, named, versions })
    }

    /// Those of the files that declare cases.
    pub fn whole(&self, files: &Files) -> Result<Vec<Source>> {
        let mut sources = files.iter().map(|(path, entry)| self.source(path, *entry)).collect::<Result<Vec<_>>>()?;
        sources.retain(|source| source.parsed.is_some());
        Ok(sources)
    }

    /// The shortest test file with a class that inherits from this one.
    fn heir_of(&self, class: &str) -> Result<Option<(RepoPath, Entry)>> {
        let (repo, tree, mut found) = (self.repo(), self.inquiry.tree, Vec::new());
        for path in repo
            .files_with(tree, &[class])?
            .into_iter()
            .filter(|it| it.name().contains_str("test") && may_hold_cases(it))
        {
            let entry = repo.file(tree, &path)?;
            let text = read(repo, entry)?.to_str_lossy().into_owned();
            let mut bases = text.split("\nclass ").skip(1).filter_map(|it| it.split(':').next()?.split_once('('));
            if bases.any(|(_, bases)| has_word(bases, class)) {
                found.extend(entry.map(|entry| (text.len(), path, entry)));
            }
        }
        Ok(found.into_iter().min_by_key(|it| it.0).map(|(_, path, entry)| (path, entry)))
    }

    /// Whether one command can run both files.
    fn run_together(&self, one: &RepoPath, other: &RepoPath) -> bool {
        !self.inquiry.note.run.is_empty() || presets::run_together(self.repo(), self.inquiry.tree, [one, other])
    }

    /// The files of today that hold a case of this name, which `holds` decides.
    fn files_with(&self, name: &str, like: &RepoPath, holds: impl Fn(&TestFile) -> bool) -> Result<Vec<RepoPath>> {
        let (repo, tree, mut found) = (self.repo(), self.inquiry.tree, Vec::new());
        for path in repo.files_with(tree, &Vec::from_iter(longest_word(name)))? {
            let is_alike = may_hold_cases(&path)
                && Language::of(&path).map(Language::family) == Language::of(like).map(Language::family);
            if is_alike && parse(repo, tree, &path)?.as_ref().is_some_and(&holds) {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// The files of the cases that the note names. A case that left its file is looked for in others, then in its copy.
    pub fn named(&self) -> Result<Vec<Source>> {
        let (Inquiry { note, tree, earlier, .. }, mut sources) = (self.inquiry, BTreeMap::new());
        for name in &note.cases {
            let path = note.followed.place(&name.file);
            let holds = |source: &Source| {
                source.parsed.as_ref().map_or(!is_carved(path) || source.text.contains(&name.case), |file| {
                    !file.select(&name.case).is_empty()
                })
            };
            let mut places: Vec<(RepoPath, Entry)> =
                Vec::from_iter(self.repo().file(*tree, path)?.map(|entry| (path.clone(), entry)));
            if let Some(copy) = earlier.get(path) {
                let elsewhere = self.files_with(&name.case, path, |file| !file.select(&name.case).is_empty())?;
                for path in elsewhere {
                    places.extend(self.repo().file(*tree, &path)?.map(|entry| (path, entry)));
                }
                places.push((path.clone(), *copy));
            }
            let mut candidates =
                places.iter().map(|(path, entry)| self.source(path, *entry)).collect::<Result<Vec<_>>>()?;
            let Some(found) = candidates.iter().position(holds) else {
                return Err(no_such_case(name, candidates.first()));
            };
            let found = candidates.swap_remove(found);
            let source = sources.entry(found.path.clone()).or_insert(found);
            let selected = source.parsed.as_ref().map(|file| file.select(&name.case));
            if selected.as_ref().is_some_and(Vec::is_empty) {
                return Err(no_such_case(name, Some(source)));
            }
            source.named.push(name.case.clone());
            selected.into_iter().flatten().for_each(|case| source.ages[case] = Age::Own);
        }
        Ok(sources.into_values().collect())
    }

    /// A few short test files in one language, from different folders where it has several.
    pub fn samples(&self, family: Language, count: usize) -> Result<Vec<Source>> {
        let mut files = Vec::from_iter(self.repo().files_under(self.inquiry.tree, &RepoPath::default())?);
        files.retain(|(path, _)| may_hold_cases(path) && Language::of(path).map(Language::family) == Some(family));
        files.sort_by_cached_key(|(path, entry)| {
            (path.components().count(), self.repo().size(entry.id).unwrap_or_default())
        });
        let (mut folders, mut rest) = (BTreeMap::new(), Vec::new());
        for (path, entry) in files {
            if folders.len() < count && (rest.len() < count || !folders.contains_key(&path.parent())) {
                let source = self.source(&path, entry)?;
                if source.parsed.is_some() && folders.contains_key(&path.parent()) {
                    rest.push(source);
                } else if source.parsed.is_some() {
                    folders.insert(path.parent(), source);
                }
            }
        }
        let mut firsts: Vec<Source> = folders.into_values().collect();
        firsts.sort_by_key(|source| (source.path.components().count(), source.text.len()));
        Ok(firsts.into_iter().chain(rest).take(count).collect())
    }

    /// The test files that the fix changed, and those to which its cases have gone.
    pub fn own(&self) -> Result<Vec<Source>> {
        let (repo, tree, mut sources) = (self.repo(), self.inquiry.tree, BTreeMap::new());
        for (old_path, Written { file, titles }) in self.written()? {
            let is_titled = |case: &TestCase, titles: &[String]| case.titles.last() == titles.last();
            let mut wanted: Vec<(RepoPath, Option<Vec<String>>)> =
                Vec::from_iter(file.clone().map(|file| (file, None)));
            let today = file.as_ref().map(|file| parse(repo, tree, file)).transpose()?.flatten();
            for titles in titles {
                let holds = |file: &TestFile| file.cases.iter().any(|case| is_titled(case, &titles));
                let places = match &today {
                    Some(file) if holds(file) => vec![file.path.clone()],
                    _ => self.files_with(titles.last().map_or("", String::as_str), &old_path, holds)?,
                };
                // A title that many files have, such as `test_it_works`, tells nothing of where it went.
                wanted.extend(<[_; 1]>::try_from(places).ok().map(|[path]| (path, Some(titles))));
            }
            for (path, titles) in wanted {
                let Some(entry) = repo.file(tree, &path)? else { continue };
                if !sources.contains_key(&path) {
                    sources.insert(path.clone(), self.source(&path, entry)?);
                }
                let Some((Source { parsed: Some(file), ages, .. }, titles)) = sources.get_mut(&path).zip(titles) else {
                    continue;
                };
                let shared = |case: &TestCase| case.titles.iter().filter(|title| titles.contains(title)).count();
                let best = file.cases.iter().filter(|case| is_titled(case, &titles)).map(shared).max();
                for (case, age) in file.cases.iter().zip(ages) {
                    if is_titled(case, &titles) && Some(shared(case)) == best {
                        *age = Age::Own;
                    }
                }
            }
        }
        // Of several packages, that with the most of the fix's cases is taken.
        let main = sources.values().rev().max_by_key(|source| source.own().len()).map(|source| source.path.clone());
        Ok(sources
            .into_values()
            .filter(|source| main.as_ref().is_none_or(|main| self.run_together(main, &source.path)))
            .filter(|source| {
                source.parsed.is_some()
                    || !is_carved(&source.path)
                    || source.versions[0] != source.versions[1] && !may_hold_inline_tests(&source.path)
            })
            .collect())
    }

    fn written(&self) -> Result<Vec<(RepoPath, Written)>> {
        let (repo, mut written) = (self.repo(), Vec::new());
        for step in self.steps {
            for change in repo.diff(step.before, step.after)?.into_iter().filter(|change| may_hold_cases(&change.path))
            {
                let (before, after) = (parse(repo, step.before, &change.path)?, parse(repo, step.after, &change.path)?);
                let mut cases: Vec<&TestCase> =
                    after.iter().flat_map(|file| &file.cases).filter(|case| !has(before.as_ref(), case)).collect();
                if let Some((before, after)) = before.as_ref().zip(after.as_ref()).filter(|_| cases.is_empty()) {
                    // The fix may have added a row to a table that a case reads.
                    let carved = |file: &TestFile, case: &TestCase| {
                        let at = file.cases.iter().position(|other| other.titles == case.titles);
                        SourceFile::new(&file.path, &file.carve(&at.into_iter().collect(), &[])).statements()
                    };
                    cases = after.cases.iter().filter(|case| carved(before, case) != carved(after, case)).collect();
                }
                if change.new.is_some() && (after.is_some() || !may_hold_inline_tests(&change.path)) {
                    let file = followed(repo, &change.path, step.after, self.inquiry.tree)?;
                    written.push((
                        change.path,
                        Written { file, titles: cases.into_iter().map(|case| case.titles.clone()).collect() },
                    ));
                }
            }
        }
        Ok(written)
    }
}

fn no_such_case(name: &CaseName, source: Option<&Source>) -> Error {
    let file = source.and_then(|source| source.parsed.as_ref());
    let names: Vec<String> = file.iter().flat_map(|file| (0..file.cases.len()).map(|case| file.name(case))).collect();
    Error::NoSuchCase {
        name: name.clone(),
        near: closest(&name.case, names.iter().map(String::as_str)).map(str::to_owned),
    }
}
