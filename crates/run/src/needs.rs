//! Finds what a command that failed in a snapshot has in the work tree: git, and generated files that git ignores.
//!
//! An ignored file may be a secret or a database. It is lent only if the failure itself says that this file is missing.

use std::collections::BTreeSet;
use std::path::Path;

use tg_base::text::has_word;
use tg_policy::RepoPath;

use crate::error::Result;
use crate::job::{Needs, Run};
use crate::runner::Runner;

/// More is build output or packages, which belong in the `link` setting.
const MAX_FILES: u64 = 1000;
const MAX_BYTES: u64 = 32 << 20;
/// How programs say, in lower case, that they lack a file or a module which the same line names.
const MISSING: &[&str] = &[
    "can't open",
    "cannot find",
    "cannot import name",
    "cannot load",
    "cannot open",
    "could not resolve",
    "couldn't read",
    "does not exist",
    "enoent",
    "failed to load",
    "failed to resolve",
    "no matching files",
    "no module named",
    "no such file",
    "nosuchfile",
    "not found",
    "notfound",
];
/// An import leaves these out.
const MODULE_EXTENSIONS: [&str; 12] = ["cjs", "js", "json", "jsx", "mjs", "node", "py", "rb", "rs", "so", "ts", "tsx"];

/// The path or the dotted name of something that a run did not find.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Missing {
    /// With slashes, and without a start such as `../`.
    name: String,
    is_module: bool,
}

impl Runner<'_> {
    /// What the work tree has, a snapshot lacks, and this failed run has asked for.
    pub fn needs_of(&self, run: &Run) -> Result<Needs> {
        let small = self.ignored_missed_by(run)?.into_iter().filter(|path| self.is_small(path));
        Ok(Needs { git: texts(run).any(|text| has_word(text, "git")), ignored: small.collect(), ..Needs::default() })
    }

    /// What it has asked for too, but is too large to be lent.
    pub fn too_large_to_lend(&self, run: &Run) -> Result<Vec<RepoPath>> {
        Ok(self.ignored_missed_by(run)?.into_iter().filter(|path| !self.is_small(path)).collect())
    }

    fn ignored_missed_by(&self, run: &Run) -> Result<BTreeSet<RepoPath>> {
        let (supplier, missing) = (self.supplier()?, texts(run).flat_map(missing_in).collect::<BTreeSet<_>>());
        let lendable = if missing.is_empty() { Vec::new() } else { self.not_linked()? };
        let is_there = |path: &RepoPath| path.under(&supplier.root).exists();
        Ok(lendable.iter().flat_map(|path| missing.iter().filter_map(|it| it.found_in(path, is_there))).collect())
    }

    /// The ignored files and folders that a snapshot lacks.
    pub(crate) fn not_linked(&self) -> Result<Vec<RepoPath>> {
        let supplier = self.supplier()?;
        let mut ignored = if supplier.bare { Vec::new() } else { supplier.index().ignored_files()? };
        ignored.retain(|path| !self.links.matches(&path.name().into()) && path.name() != b"__pycache__");
        Ok(ignored)
    }

    fn is_small(&self, path: &RepoPath) -> bool {
        self.is_within(path, 1)
    }

    /// Whether it is no larger than so many `times` what is lent unasked.
    pub(crate) fn is_within(&self, path: &RepoPath, times: u64) -> bool {
        let left = &mut (MAX_FILES * times, MAX_BYTES * times);
        self.supplier().is_ok_and(|supplier| fits(&path.under(&supplier.root), left).is_some())
    }
}

pub(crate) fn texts(run: &Run) -> impl Iterator<Item = &str> {
    let details = run.cases.iter().flat_map(|cases| cases.0.values()).map(|case| case.detail.as_str());
    details.chain([run.output.as_str()])
}

fn missing_in(text: &str) -> Vec<Missing> {
    let mut found = Vec::new();
    for line in text.lines() {
        let lower = line.to_lowercase();
        if !MISSING.iter().any(|phrase| lower.contains(phrase)) {
            continue;
        }
        let is_module = ["module", "import", "resolve", "load"].iter().any(|word| has_word(&lower, word));
        let quoted: Vec<&str> = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).collect();
        let names: Vec<String> = match quoted[..] {
            [name, ..] if lower.contains("no module named") => vec![name.replace('.', "/")],
            [name, package, ..] if lower.contains("cannot import name") => {
                vec![format!("{package}.{name}").replace('.', "/")]
            }
            // Outside quotes, only a word with a dot or a slash can be told from the words of the message.
            _ => {
                let words = line.split([' ', ':', ',', '(', ')']).filter(|word| word.contains(['.', '/']));
                words.chain(quoted).map(|name| name.trim_start_matches("../").trim_start_matches("./").into()).collect()
            }
        };
        found.extend(names.into_iter().map(|name| Missing { name, is_module }));
    }
    found
}

impl Missing {
    /// What to lend of an ignored file or folder. Of a folder, that is only the named file, unless it holds a module.
    fn found_in(&self, ignored: &RepoPath, is_there: impl Fn(&RepoPath) -> bool) -> Option<RepoPath> {
        let name = RepoPath::from(self.name.as_str());
        // The name may start from any folder above the ignored one.
        let starts = std::iter::once(RepoPath::default()).chain(ignored.ancestors());
        starts.map(|dir| dir.join(name.as_bytes())).find_map(|path| {
            let is_plain = !self.name.starts_with('/') && !path.components().any(|part| part == b"..");
            if !self.is_module {
                return (is_plain && path.is_under(ignored.as_bytes()) && is_there(&path)).then_some(path);
            }
            // A compiled Python module has its platform's name before the extension.
            let rest = ignored.as_bytes().strip_prefix(path.as_bytes()).filter(|rest| !rest.contains(&b'/'));
            let is_its_file = rest.is_some_and(|rest| rest.starts_with(b"."))
                && ignored.extension().is_some_and(|kind| MODULE_EXTENSIONS.contains(&kind));
            let spelled = MODULE_EXTENSIONS.iter().map(|kind| format!("{}.{kind}", path.lossy()).as_str().into());
            let is_inside = path.is_under(ignored.as_bytes()) && spelled.chain([path.clone()]).any(|it| is_there(&it));
            (is_plain && (is_its_file || is_inside)).then(|| ignored.clone())
        })
    }
}

/// Takes its files and its bytes from those that are `left`.
fn fits(path: &Path, left: &mut (u64, u64)) -> Option<()> {
    let meta = path.symlink_metadata().ok().filter(|meta| !meta.is_symlink())?;
    *left = (left.0.checked_sub(1)?, left.1.checked_sub(meta.len())?);
    let mut entries = meta.is_dir().then(|| path.read_dir().ok()).flatten().into_iter().flatten().flatten();
    entries.try_for_each(|entry| fits(&entry.path(), left))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_is_said_to_be_missing_is_lent() {
        let ignored = ["pay/hooks.key", "pay.db", "src/pay/_version.py", "src/pay/fast.abi3.so", "dist", "data"];
        for (said, lent) in [
            ("File \"pay/hooks.py\", line 3\nSyntaxError: invalid syntax", ""),
            ("ModuleNotFoundError: No module named 'pay.hooks'", ""),
            ("ModuleNotFoundError: No module named 'pay'", ""),
            ("assert 'pay.db' in data", ""),
            ("AssertionError: the data was not found", ""),
            ("ModuleNotFoundError: No module named 'pay._version'", "src/pay/_version.py"),
            ("ImportError: cannot import name 'fast' from 'pay' (src/pay/__init__.py)", "src/pay/fast.abi3.so"),
            ("Error: Cannot find module '../dist/index'", "dist"),
            ("FileNotFoundError: [Errno 2] No such file or directory: 'data/rows.csv'", "data/rows.csv"),
            ("cat: ./data/rows.csv: No such file or directory", "data/rows.csv"),
            ("No such file or directory: 'data/uploads'", "data/uploads"),
            ("No such file or directory: 'data/../../etc'", ""),
        ] {
            let missing = missing_in(said);
            let found =
                ignored.iter().flat_map(|path| missing.iter().filter_map(|it| it.found_in(&(*path).into(), |_| true)));
            assert_eq!(String::from_iter(found.map(|path| path.lossy()).collect::<BTreeSet<_>>()), lent, "{said}");
        }
    }
}
