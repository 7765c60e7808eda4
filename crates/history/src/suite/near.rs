//! Finds the test files that lie near a fix's code, by the words that they share with it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use tg_base::text::has_word;
use tg_gate::Result;
use tg_lang::{Language, is_carved};
use tg_policy::RepoPath;

use super::{Source, Suite, may_hold_cases};
use crate::fix::{is_product, read_old};

const MAX_NEAR_FILES: usize = 4;
/// Points for a word of the fix in a test file's name, or for the only one that uses it.
const POINTS: usize = 12;

impl Suite<'_> {
    /// The test files that are most about these files and functions, but for those that are `taken`.
    pub fn near(
        &self,
        code: &BTreeSet<RepoPath>,
        functions: &BTreeSet<String>,
        taken: &[RepoPath],
    ) -> Result<Vec<Source>> {
        let (repo, tree) = (self.repo(), self.inquiry.tree);
        let family = |path: &RepoPath| Language::of(path).map(Language::family);
        let stem = |path: &RepoPath| match path.name().split_str(".").next().unwrap_or_default() {
            b"__init__" | b"index" | b"mod" | b"lib" => path.parent().name().to_str_lossy().into_owned(),
            stem => stem.to_str_lossy().into_owned(),
        };
        let mut words: BTreeSet<String> = code.iter().map(stem).filter(|word| word.len() > 2).collect();
        // Tables and patterns are tested through the modules that use them.
        if functions.is_empty() {
            let mut users = repo.files_with(tree, &words.iter().map(String::as_str).collect::<Vec<_>>())?;
            users.retain(|path| is_product(path) && family(path).is_some());
            words.extend(users.iter().take(MAX_NEAR_FILES).map(stem));
        }
        words.extend(functions.iter().filter(|word| word.len() > 2).cloned());
        let mut files = repo.files_under(tree, &RepoPath::default())?;
        let models: Vec<&RepoPath> = if taken.is_empty() { code.iter().collect() } else { taken.iter().collect() };
        // With a command of the user's own, the tests may be in any language.
        let is_open = models.iter().all(|model| family(model).is_none())
            || (!self.inquiry.note.run.is_empty()
                && !files
                    .keys()
                    .any(|path| may_hold_cases(path) && models.iter().any(|it| family(it) == family(path))));
        files.retain(|path, _| {
            may_hold_cases(path)
                && !taken.contains(path)
                && (is_open || models.iter().any(|model| family(model) == family(path)))
        });
        let mut points: BTreeMap<&RepoPath, usize> = BTreeMap::new();
        let text_of = |entry| read_old(repo, Some(entry)).to_str_lossy().into_owned();
        let texts: Vec<_> = files.iter().map(|(path, entry)| (path, text_of(*entry))).collect();
        for word in &words {
            let users: BTreeSet<&RepoPath> =
                texts.iter().filter(|(_, text)| has_word(text, word)).map(|(path, _)| *path).collect();
            let simple = |text: &str| text.to_lowercase().replace(['_', '-'], "");
            let named: Vec<&RepoPath> =
                files.keys().filter(|path| simple(&path.name().to_str_lossy()).contains(&simple(word))).collect();
            for path in files.keys() {
                let gained = [(users.contains(path), users.len()), (named.contains(&path), named.len())]
                    .map(|(has, among)| usize::from(has) * POINTS.div_ceil(among.isqrt().max(1)));
                *points.entry(path).or_default() += gained.iter().sum::<usize>();
            }
        }
        let closeness = |path: &RepoPath| {
            code.iter()
                .map(|file| {
                    path.parent().components().filter(|name| file.components().any(|other| other == *name)).count()
                })
                .max()
        };
        let takes_any =
            files.len() <= MAX_NEAR_FILES || (taken.is_empty() && points.values().all(|points| *points == 0));
        let ranked = files.keys().map(|path| (path, points.get(path).copied().unwrap_or_default()));
        let mut ranked: Vec<(&RepoPath, usize)> = ranked.filter(|(_, points)| *points > 0 || takes_any).collect();
        ranked.sort_by_key(|(path, points)| Reverse(points + 2 * closeness(path).unwrap_or_default()));
        // The tests of the code's own package come first, and the first decides which others can run with it.
        ranked.sort_by_key(|(path, _)| !code.iter().any(|file| self.run_together(path, file)));
        let mut sources = Vec::<Source>::new();
        for (path, _) in ranked {
            if taken.first().or(sources.first().map(|it| &it.path)).is_some_and(|first| !self.run_together(first, path))
            {
                continue;
            }
            let source = self.source(path, files[path])?;
            sources.extend((source.parsed.is_some() || !is_carved(path)).then_some(source));
            if sources.len() == MAX_NEAR_FILES {
                break;
            }
        }
        Ok(sources)
    }
}
