//! Cuts a tree's test file down to some of its cases.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use tg_git::{Edit, Entry, Oid, Repo};
use tg_lang::{TestFile, is_test_file, kept};
use tg_policy::RepoPath;

use crate::error::Result;
use crate::inspect::text::text_of;

/// The file with only these cases, what they need, and what the files that are loaded with it need.
pub fn carved(repo: &Repo, tree: Oid, file: &TestFile, cases: &BTreeSet<usize>) -> Result<Vec<u8>> {
    Ok(file.carve(cases, &neighbours(repo, tree, &file.path)?))
}

/// Go compiles all the test files of a package together. Where `copy` takes the place of a file whose newer helpers the
/// others use, this is a file beside it that has those.
pub(crate) fn newer_helpers(repo: &Repo, tree: Oid, path: &RepoPath, copy: Entry) -> Result<Option<Edit>> {
    let (Some(stem), Some(live)) = (path.name().strip_suffix(b"_test.go"), repo.file(tree, path)?) else {
        return Ok(None);
    };
    let parse = |entry: Entry| Ok::<_, crate::Error>(TestFile::parse(path, &repo.blob(entry.id)?));
    let (Some(live), Some(kept)) = (parse(live)?, parse(copy)?) else { return Ok(None) };
    let Some(helpers) = live.helpers_beyond(&kept, &neighbours(repo, tree, path)?) else { return Ok(None) };
    // The end of a name may say which platform the file is for.
    let beside = path.parent().join(&[b"tracer_guard_", stem, b"_test.go"].concat());
    Ok(Some((beside, Some(Entry { id: repo.write_blob(&helpers)?, ..copy }))))
}

/// The texts of the files that are loaded with this one.
fn neighbours(repo: &Repo, tree: Oid, path: &RepoPath) -> Result<Vec<String>> {
    let mut neighbours = Vec::new();
    if matches!(path.extension(), Some("go" | "java")) {
        let is_beside = |other: &RepoPath| other != path && other.parent() == path.parent() && is_test_file(other);
        let files = repo.files_under(tree, &path.parent())?.into_iter();
        neighbours
            .extend(files.filter(|(other, _)| is_beside(other) && tg_policy::harness::is_code(other)).map(|it| it.1));
    }
    for folder in path.ancestors().chain([RepoPath::default()]).filter(|_| path.extension() == Some("py")) {
        neighbours.extend(repo.file(tree, &folder.join(b"conftest.py"))?);
    }
    neighbours.into_iter().map(|entry| text_of(repo, entry)).collect()
}

/// One file that holds all of several kept copies of `path`, and no line that none of them has. It is carved from the
/// live file, so there is none once that has changed in what they keep.
pub(crate) fn merged(repo: &Repo, tree: Oid, path: &RepoPath, copies: &[Entry]) -> Result<Option<Entry>> {
    let live = repo.file(tree, path)?.map(|entry| repo.blob(entry.id)).transpose()?;
    let (Some(live), Some(first)) = (live.and_then(|text| TestFile::parse(path, &text)), copies.first()) else {
        return Ok(None);
    };
    let texts = copies.iter().map(|copy| repo.blob(copy.id)).collect::<Result<Vec<_>, _>>()?;
    let cases = texts.iter().filter_map(|text| TestFile::parse(path, text)).flat_map(|file| file.cases);
    let titles: BTreeSet<Vec<String>> = cases.map(|case| case.titles).collect();
    let wanted = (0..live.cases.len()).filter(|case| titles.contains(&live.cases[*case].titles)).collect();
    let all = carved(repo, tree, &live, &wanted)?;
    // An import may list the names of several copies on one line.
    let words =
        |text: &'_ [u8]| text.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::to_vec).collect::<Vec<_>>();
    let known_words: BTreeSet<Vec<u8>> = texts.iter().flat_map(|text| words(text)).collect();
    let known: BTreeSet<&[u8]> = texts.iter().flat_map(|text| text.lines().map(<[u8]>::trim_ascii)).collect();
    let is_known = |line: &[u8]| {
        known.contains(line) || (line.starts_with(b"use ") && words(line).iter().all(|it| known_words.contains(it)))
    };
    let is_faithful = all.lines().map(<[u8]>::trim_ascii).all(is_known)
        && texts.iter().all(|text| kept::stands_in(path, text, &all, &[]));
    Ok(if is_faithful { Some(Entry { id: repo.write_blob(&all)?, ..*first }) } else { None })
}
