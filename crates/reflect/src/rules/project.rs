//! A project's own rules.

use tg_base::{Context, files, text};
use tg_git::{Oid, Repo};
use tg_policy::RepoPath;

use super::rule::{self, Rule};
use super::vocabulary::Vocabulary;
use crate::error::{Error, Result};

const FOLDER: &str = ".tracer-guard/rules";
const MAX_BYTES: u64 = 1 << 20;

fn is_rule_file(path: &RepoPath) -> bool {
    path.parent().is(FOLDER) && path.extension().is_some_and(|end| end.eq_ignore_ascii_case("toml"))
}

fn bad(file: &str, cause: &str) -> Error {
    Error::BadRuleFile { file: file.to_owned(), fault: text::one_line(cause) }
}

fn check_size(file: &str, bytes: u64) -> Result<()> {
    if bytes > MAX_BYTES { Err(bad(file, "it is larger than the limit of 1 MiB")) } else { Ok(()) }
}

fn parse(file: &str, bytes: &[u8]) -> Result<Vec<Rule>> {
    let text = std::str::from_utf8(bytes).map_err(|_| bad(file, "it is not UTF-8 text"))?;
    rule::parse(text).map_err(|cause| bad(file, &cause))
}

/// The base's rules, and then the work tree's. So a change can add a rule but cannot take one away.
///
/// A file that is not as in the base must also pass its own examples.
pub fn load(repo: &Repo, base: Oid, vocabulary: &Vocabulary) -> Result<Vec<Rule>> {
    let folder = RepoPath::from(FOLDER);
    let (mut rules, mut committed) = (Vec::new(), Vec::new());
    for (path, entry) in repo.files_under(base, &folder)?.into_iter().filter(|(path, _)| is_rule_file(path)) {
        let file = format!("{} (as committed)", path.lossy());
        check_size(&file, repo.size(entry.id)?)?;
        let bytes = repo.blob(entry.id)?;
        // One that never worked holds no rule to keep. It is named below, until it is corrected.
        if let Ok(parsed) = parse(&file, &bytes) {
            rules.extend(parsed);
            committed.push(bytes);
        }
    }
    let dir = folder.under(&repo.root);
    let mut paths = Vec::new();
    for entry in files::optional(dir.read_dir()).cannot_at("read", &dir)?.into_iter().flatten() {
        paths.push(folder.join(entry.cannot_at("read", &dir)?.file_name().as_encoded_bytes()));
    }
    paths.sort();
    for path in paths.iter().filter(|path| is_rule_file(path)) {
        let (file, place) = (path.lossy(), path.under(&repo.root));
        let meta = files::stat(&place)?.filter(std::fs::Metadata::is_file);
        check_size(&file, meta.ok_or_else(|| bad(&file, "it is not a regular file"))?.len())?;
        let Some(bytes) = files::read(&place)?.filter(|bytes| !committed.contains(bytes)) else { continue };
        for rule in parse(&file, &bytes)? {
            if let Some(cause) = super::examples::failures(&rule, vocabulary).first() {
                return Err(bad(&file, cause));
            }
            rules.push(rule);
        }
    }
    Ok(rules)
}
