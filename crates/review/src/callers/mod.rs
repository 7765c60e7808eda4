//! Who calls a symbol, and where a name is defined.

mod corpus;
mod lookup;
mod mentions;
mod resolve;
mod target;

use std::collections::{BTreeMap, BTreeSet};

use tg_base::parallel;
use tg_git::{Oid, Repo};
use tg_lang::{FILE, MODULE, SourceFile, enclosing, is_test_file, modules, split_name};
use tg_policy::RepoPath;

use self::corpus::{Corpus, File};
use self::target::{Match, Target};
use super::model::{Caller, Site, key};
use crate::error::Result;

/// For one symbol, how many files are read that name its module or class too, and how many others.
const MAX_RELATED_FILES: usize = 2000;
const MAX_OTHER_FILES: usize = 100;
/// How often a symbol is followed through an export under another name.
const MAX_RENAMES: usize = 3;
/// For one name, how many files are read that seem to define it.
const MAX_DEFINING_FILES: usize = 30;

/// Searches one tree. Each file is indexed once and parsed at most once, however often it is asked.
pub struct Finder<'a> {
    repo: &'a Repo,
    tree: Oid,
    corpus: Option<Corpus<'a>>,
    limits: [usize; 2],
    /// The symbols, as `path::name`, whose name is so common that some files were not searched.
    pub incomplete: BTreeSet<String>,
}

impl<'a> Finder<'a> {
    pub fn new(repo: &'a Repo, tree: Oid) -> Self {
        Self { repo, tree, corpus: None, limits: [MAX_RELATED_FILES, MAX_OTHER_FILES], incomplete: BTreeSet::new() }
    }

    /// One that reads every file with the name in it, however long that takes.
    pub fn exhaustive(repo: &'a Repo, tree: Oid) -> Self {
        Self { limits: [usize::MAX; 2], ..Self::new(repo, tree) }
    }

    fn corpus(&mut self) -> Result<&Corpus<'a>> {
        let corpus = self.corpus.take().map_or_else(|| Corpus::new(self.repo, self.tree), Ok)?;
        Ok(self.corpus.insert(corpus))
    }

    /// All callers of each `(path, name)`, in the same order. A symbol is not its own caller.
    pub fn callers(&mut self, symbols: &[(&RepoPath, &str)]) -> Result<Vec<Vec<Caller>>> {
        let (mut all, limits) = (Vec::new(), self.limits);
        for (path, name) in symbols {
            let corpus = self.corpus()?;
            let (callers, complete) = match Target::new(corpus, path, name)? {
                Some(target) => search(corpus, &target, limits)?,
                None => (Vec::new(), true),
            };
            if !complete {
                self.incomplete.insert(key(path, name));
            }
            all.push(callers);
        }
        Ok(all)
    }

    /// The functions, methods and classes with each of these bare names, in the same order.
    pub fn definitions(&mut self, names: &[&str]) -> Result<Vec<Vec<Site>>> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let corpus = self.corpus()?;
        parallel::map(names, |name| sites(corpus, name)).into_iter().collect()
    }
}

fn sites(corpus: &Corpus<'_>, name: &str) -> Result<Vec<Site>> {
    let bare = split_name(name).1;
    let mut sites = Vec::new();
    let mut parsed = 0;
    for file in corpus.with_word(bare) {
        if parsed == MAX_DEFINING_FILES {
            break;
        }
        if mentions::may_define(file.language, corpus.source(file)?, bare) {
            parsed += 1;
            let definitions = corpus.code(file)?.into_iter().flat_map(SourceFile::definitions);
            sites.extend(
                definitions
                    .filter(|found| {
                        found.name.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
                    })
                    .map(|found| Site { path: file.path.clone(), name: found.name.clone(), lines: found.lines }),
            );
        }
    }
    Ok(sites)
}

/// The callers, sure ones first, and whether every file was searched.
fn search(
    corpus: &Corpus<'_>,
    target: &Target<'_>,
    [most_related, most_others]: [usize; 2],
) -> Result<(Vec<Caller>, bool)> {
    let mut found: BTreeMap<(RepoPath, usize, String), Match> = BTreeMap::new();
    let mut complete = true;
    let mut words = target.words();
    let mut searched = BTreeSet::new();
    for _ in 0..=MAX_RENAMES {
        let (mut related, mut others): (Vec<&File>, Vec<&File>) = corpus
            .with_any(words.difference(&searched))
            .filter(|file| target.is_visible_in(file))
            .partition(|file| target.is_related(file));
        complete &= related.len() <= most_related && others.len() <= most_others;
        for (files, limit) in [(&mut related, most_related), (&mut others, most_others)] {
            files.sort_by_cached_key(|file| (std::cmp::Reverse(target.nearness(file)), is_test_file(&file.path)));
            files.truncate(limit);
        }
        related.append(&mut others);
        searched.clone_from(&words);
        for (file, result) in
            related.iter().zip(parallel::map(&related, |file| in_file(corpus, target, file, &searched)))
        {
            let InFile { calls, exported_as } = result?;
            words.extend(exported_as);
            for (line, name, verdict) in calls {
                let best = found.entry((file.path.clone(), line, name)).or_insert(verdict);
                *best = verdict.max(*best);
            }
        }
    }
    let mut callers: Vec<Caller> = found
        .into_iter()
        .map(|((path, line, name), verdict)| Caller { path, name, line, guess: verdict != Match::Sure })
        .collect();
    callers.sort_by_key(|caller| caller.guess);
    Ok((callers, complete))
}

#[derive(Default)]
struct InFile {
    /// The line, and the symbol that makes the call.
    calls: Vec<(usize, String, Match)>,
    /// Words by which other files may reach the target through this one.
    exported_as: Vec<String>,
}

fn in_file(corpus: &Corpus<'_>, target: &Target<'_>, file: &File, words: &BTreeSet<String>) -> Result<InFile> {
    let mut result = InFile::default();
    let source = corpus.source(file)?;
    let Some(code) = corpus.code(file)? else {
        let first = words.iter().filter_map(|word| mentions::offsets(source, word).next()).min();
        result.calls.extend(first.map(|at| (mentions::line_at(source, at), FILE.to_owned(), Match::Guess)));
        return Ok(result);
    };
    let mut names: BTreeSet<&str> = target.names().collect();
    for import in code.imports().iter().filter(|import| !import.is_glob()) {
        let is_wanted = import.members.last().is_none_or(|member| member == "default" || words.contains(member));
        if is_wanted && !names.contains(import.local.as_str()) && target.is_imported(file, import)? {
            names.insert(&import.local);
            if import.local == "default" {
                result.exported_as.extend(modules::word(&file.path));
            } else if import.is_exported {
                result.exported_as.push(import.local.clone());
            }
        }
    }
    for mention in names.into_iter().flat_map(|name| mentions::find(code, source, name)) {
        let name = enclosing(code.definitions(), mention.byte).map_or(MODULE, |definition| &definition.name);
        if !target.is(file, name) {
            let verdict = target.judge(file, code, &mention)?;
            if verdict != Match::No {
                result.calls.push((mention.line, name.to_owned(), verdict));
            }
        }
    }
    Ok(result)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository};

    use super::*;

    #[test]
    fn a_caller_is_found_through_an_alias_and_a_namesake_s_is_not() {
        in_a_repository(|| {
            commit(&[
                ("app/auth.py", "def check(x):\n    return check(x)\n"),
                ("app/other.py", "def check(x):\n    pass\ndef own():\n    check(1)\n"),
                ("app/views.py", "from app.auth import check as verify\n# check\ndef page():\n    verify(1)\n"),
                ("web/auth.js", "export function check() {}\n"),
                ("web/main.js", "import * as auth from './auth.js'\nfunction main() { auth.check() }\n"),
            ]);
            let repo = Repo::discover().unwrap();
            let mut finder = Finder::new(&repo, repo.named_tree("HEAD").unwrap());
            let found = finder.callers(&[(&"app/auth.py".into(), "check"), (&"web/auth.js".into(), "check")]).unwrap();
            let sure =
                |path: &str, name: &str, line| [Caller { path: path.into(), name: name.into(), line, guess: false }];
            assert_eq!(found, [sure("app/views.py", "page", 4), sure("web/main.js", "main", 2)]);
            assert_eq!(
                finder.definitions(&["check", "verify"]).unwrap().iter().map(Vec::len).collect::<Vec<_>>(),
                [3, 0]
            );
        });
    }
}
