//! Finds the ignored output of a build that JavaScript tests import, and writes the step that makes it anew.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tg_base::text::quote;
use tg_policy::{Globs, RepoPath};

use super::package::Package;
use super::{Project, above, enter};
use crate::error::Result;

/// The first that a package has builds it. The later ones often lint too.
const SCRIPTS: [&str; 5] = ["build", "compile", "pretest", "prepare", "prepack"];
const EXTENSIONS: [&str; 9] = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "json"];
const MAX_FILES: usize = 500;

struct Search<'a> {
    project: &'a Project<'a>,
    /// The folders of the tree's packages, by name.
    named: BTreeMap<String, RepoPath>,
    seen: BTreeSet<RepoPath>,
    unread: Vec<RepoPath>,
    /// Each package's folder and outputs, after those that it depends on.
    builds: Vec<(RepoPath, BTreeSet<String>)>,
}

/// The start of a command that runs in the root. Empty if `tests` import no built output.
pub fn step(project: &Project<'_>, packages: &[Package], tests: &[&RepoPath]) -> Result<String> {
    let unread: Vec<RepoPath> = tests.iter().copied().cloned().collect();
    let (named, seen) = (names(project, packages)?, unread.iter().cloned().collect());
    let mut search = Search { project, named, seen, unread, builds: Vec::new() };
    while let Some(file) = search.unread.pop().filter(|_| search.seen.len() < MAX_FILES) {
        for specifier in imports(&project.read(&file)?) {
            search.import(&file, specifier)?;
        }
    }
    let mut step = Vec::new();
    for (dir, outputs) in search.builds {
        let Some(script) = script(&Package::at(project, dir.clone())?) else { continue };
        // An earlier run's output or the work tree's may lie here, and with its record tsc would write nothing.
        let outputs: Vec<String> = outputs.iter().map(|output| quote(&format!("./{output}"))).collect();
        let (enter, outputs) = (enter(&dir), outputs.join(" "));
        step.push(format!(
            "({enter}rm -rf {outputs} ./*.tsbuildinfo; npm run -s --no-update-notifier {script}) || exit; "
        ));
    }
    Ok(step.concat())
}

fn script(package: &Package) -> Option<&'static str> {
    SCRIPTS.into_iter().find(|name| package.manifest["scripts"][name].is_string())
}

/// A package may import itself by name, and in a workspace the others.
fn names(project: &Project<'_>, above: &[Package]) -> Result<BTreeMap<String, RepoPath>> {
    let mut folders = Vec::new();
    for package in above {
        if !package.manifest["workspaces"].is_null() || project.has(&package.dir, "pnpm-workspace.yaml")? {
            let manifests = project.repo.files_matching(project.tree, &Globs::new(["**/package.json"])?)?;
            folders = manifests.keys().map(RepoPath::parent).collect();
        }
    }
    folders.extend(above.iter().rev().map(|package| package.dir.clone()));
    // A fixture's package.json may be malformed on purpose.
    let packages = folders.into_iter().filter_map(|dir| Package::at(project, dir).ok());
    Ok(packages.filter_map(|package| Some((package.manifest["name"].as_str()?.to_owned(), package.dir))).collect())
}

/// The quoted words after `from`, `import` and `require`. The examples in comments are left out.
pub fn imports(source: &str) -> impl Iterator<Item = &str> {
    source.match_indices(['"', '\'']).filter_map(|(at, mark)| {
        let before = source[..at].trim_end().trim_end_matches('(');
        let is_import = ["from", "import", "require"].iter().any(|word| before.ends_with(word));
        let line = source[..at].rsplit('\n').next().unwrap_or_default().trim_start();
        (is_import && !["* ", "//"].iter().any(|start| line.starts_with(start)))
            .then(|| source[at + 1..].split(mark).next())
            .flatten()
    })
}

/// The paths in a `main` or `exports`, less the type declarations.
fn targets(value: &Value) -> Vec<&str> {
    match value {
        Value::String(path) => vec![path],
        Value::Array(choices) => choices.iter().flat_map(targets).collect(),
        Value::Object(map) => map.iter().filter(|(key, _)| *key != "types").flat_map(|(_, to)| targets(to)).collect(),
        _ => Vec::new(),
    }
}

impl Search<'_> {
    fn import(&mut self, file: &RepoPath, specifier: &str) -> Result<()> {
        if !specifier.starts_with('.') {
            let name_parts = 1 + usize::from(specifier.starts_with('@'));
            let name = specifier.split('/').take(name_parts).collect::<Vec<_>>().join("/");
            let Some(dir) = self.named.get(&name).cloned() else { return Ok(()) };
            self.package(&dir)?;
            return self.file(&dir.resolve(&specifier[name.len()..]), false);
        }
        let path = file.parent().resolve(specifier);
        if self.project.has(&path, "package.json")? {
            self.package(&path)?;
        }
        // TypeScript names a source file by its output's extension.
        self.file(&path, file.extension().is_some_and(|extension| extension.contains("ts")))
    }

    fn package(&mut self, dir: &RepoPath) -> Result<()> {
        if !self.seen.insert(dir.join(b"package.json")) {
            return Ok(());
        }
        let manifest = Package::at(self.project, dir.clone())?.manifest;
        for name in manifest["dependencies"].as_object().into_iter().flat_map(|all| all.keys()) {
            self.named.get(name).cloned().map_or(Ok(()), |other| self.package(&other))?;
        }
        let entries = ["main", "exports"].into_iter().flat_map(|key| targets(&manifest[key]));
        entries.map(|entry| dir.resolve(entry)).try_for_each(|path| self.file(&path, false))
    }

    fn file(&mut self, path: &RepoPath, from_typescript: bool) -> Result<()> {
        let text = path.lossy();
        let stem = text.rsplit_once('.').filter(|_| from_typescript).map_or(&*text, |(stem, _)| stem);
        let stems = [text.clone(), stem.to_owned(), path.join(b"index").lossy()];
        let spelled = stems.iter().flat_map(|stem| EXTENSIONS.map(|extension| format!("{stem}.{extension}")));
        for file in std::iter::once(text.clone()).chain(spelled).map(|file| RepoPath::from(file.as_str())) {
            if self.project.repo.file(self.project.tree, &file)?.is_some() {
                self.unread.extend(self.seen.insert(file.clone()).then_some(file));
                return Ok(());
            }
        }
        if self.seen.insert(path.clone()) { self.missing(path) } else { Ok(()) }
    }

    /// The output is the outermost part of `path` that the tree lacks, if git ignores it.
    fn missing(&mut self, path: &RepoPath) -> Result<()> {
        let Project { repo, tree } = *self.project;
        for output in path.ancestors().chain([path.clone()]).filter(|output| !output.is_root()) {
            if repo.entry(tree, &output)?.is_some() {
                continue;
            }
            // A rule for a folder needs something inside to match.
            let is_ignored = repo.ignored(&[output.clone(), output.join(b"index.js")]).is_ok_and(|all| !all.is_empty());
            if !is_ignored || output.name() == b"node_modules" {
                return Ok(());
            }
            for dir in above(&output) {
                if script(&Package::at(self.project, dir.clone())?).is_some() {
                    let way = dir.route_to(&output);
                    match self.builds.iter_mut().find(|(known, _)| *known == dir) {
                        Some((_, outputs)) => outputs.extend([way]),
                        None => self.builds.push((dir, [way].into())),
                    }
                    break;
                }
            }
            break;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_example_in_a_comment_imports_nothing() {
        let source = "/**\n * import { a } from 'own';\n */\n// require('old')\nimport * as b from './b';";
        assert_eq!(imports(source).collect::<Vec<_>>(), ["./b"]);
    }
}
