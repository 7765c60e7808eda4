//! `node --test`, vitest and jest.

use serde_json::Value;
use tg_base::text::quote;
use tg_policy::RepoPath;

use super::{Project, REPORT, above, absolute, arguments, enter, route, unreadable};
use crate::error::{NoPreset, Result};

const CONFIG_EXTENSIONS: [&str; 7] = ["js", "mjs", "cjs", "ts", "mts", "cts", "json"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    Node,
    Vitest,
    Jest,
}

impl Runner {
    fn imported_by(source: &str) -> Option<Self> {
        let imports = |module: &str| ['"', '\''].iter().any(|mark| source.contains(&format!("{mark}{module}{mark}")));
        let modules = [("node:test", Self::Node), ("vitest", Self::Vitest), ("@jest/globals", Self::Jest)];
        modules.into_iter().find(|(module, _)| imports(module)).map(|(_, runner)| runner)
    }
}

/// A folder, and its package.json if it has one.
struct Package {
    dir: RepoPath,
    manifest: Value,
}

impl Package {
    fn at(project: &Project<'_>, dir: RepoPath) -> Result<Self> {
        let path = dir.join(b"package.json");
        let manifest = match project.read(&path)?.as_str() {
            "" => Value::Null,
            text => serde_json::from_str(text).map_err(|error| unreadable(&path, &error.to_string()))?,
        };
        Ok(Self { dir, manifest })
    }

    fn script(&self) -> Vec<String> {
        self.manifest["scripts"]["test"].as_str().and_then(shlex::split).unwrap_or_default()
    }

    fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|kind| !self.manifest[kind][name].is_null())
    }

    /// The runners that are set up here; first the one that `npm test` starts.
    fn runners(&self, project: &Project<'_>) -> Result<Vec<Runner>> {
        let (mut started, mut present) = (Vec::new(), Vec::new());
        for (name, runner) in [("vitest", Runner::Vitest), ("jest", Runner::Jest)] {
            let mut set_up = self.depends_on(name) || !self.manifest[name].is_null();
            for extension in CONFIG_EXTENSIONS {
                set_up |= project.has(&self.dir, &format!("{name}.config.{extension}"))?;
            }
            started.extend(self.script().iter().any(|word| word.split('/').any(|part| part == name)).then_some(runner));
            present.extend(set_up.then_some(runner));
        }
        Ok([started, present].concat())
    }

    /// The configuration file that `npm test` names, as a flag.
    fn config(&self) -> String {
        let words = self.script();
        let mut runner = words.iter().skip_while(|word| !word.contains("jest") && !word.contains("vitest"));
        let joined = runner.clone().find_map(|word| word.strip_prefix("--config="));
        let apart = runner.find(|word| matches!(word.as_str(), "--config" | "-c")).and_then(|_| runner.next());
        joined.or(apart.map(String::as_str)).map_or(String::new(), |file| format!(" --config {}", quote(file)))
    }

    /// Enters the folder and finds programs as `npm test` does. `npx` would download a missing one.
    fn start(&self) -> String {
        let homes = above(&self.dir.join(b"node_modules"));
        let bins: Vec<String> =
            homes.iter().map(|home| absolute(&self.dir, &home.join(b"node_modules/.bin"))).collect();
        format!("{}PATH=\"{}:$PATH\" ", enter(&self.dir), bins.join(":"))
    }
}

pub fn command(project: &Project<'_>, files: &[&RepoPath]) -> Result<String> {
    let tests = project.without_helpers(files, |_, source| declares_cases(source))?;
    let imported = Runner::imported_by(&project.read(tests[0])?);
    let packages: Vec<Package> =
        above(tests[0]).into_iter().map(|dir| Package::at(project, dir)).collect::<Result<_>>()?;
    let mut found = None;
    for package in &packages {
        let fits = |runner: &Runner| imported.is_none_or(|imported| imported == *runner);
        found = found.or(package.runners(project)?.into_iter().find(fits).map(|runner| (runner, package)));
    }
    let nearest = packages.iter().find(|package| !package.manifest.is_null()).or(packages.last());
    match found.or(imported.zip(nearest)) {
        Some((Runner::Node, package)) => node(package, &tests, packages.iter().any(|any| any.depends_on("tsx"))),
        Some((Runner::Vitest, package)) => vitest(project, package, &tests),
        Some((Runner::Jest, package)) => Ok(jest(package, &tests)),
        None => Err(NoPreset::NoNodeRunner(tests[0].clone()).into()),
    }
}

fn declares_cases(source: &str) -> bool {
    source.lines().any(|line| {
        let line = line.trim_start().trim_start_matches("await ").trim_start_matches("void ");
        line.split_once(['(', '.']).is_some_and(|(name, _)| matches!(name, "test" | "it" | "describe" | "suite"))
    })
}

fn node(package: &Package, tests: &[&RepoPath], has_tsx: bool) -> Result<String> {
    let dir = &package.dir;
    // From node 21 on, --test takes globs. Without it, node runs one file by its name and reports the same.
    let mode = match tests.iter().find(|test| route(dir, test).contains(['*', '?', '[', '{', '(', '\\'])) {
        None => " --test",
        Some(_) if tests.len() == 1 => "",
        Some(test) => return Err(NoPreset::NameIsAGlob((*test).clone()).into()),
    };
    let typed = tests.iter().any(|test| test.extension().is_some_and(|extension| extension.contains("ts")));
    Ok(format!(
        "{}node{}{mode} --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination={REPORT} {}",
        enter(dir),
        if typed && has_tsx { " --import tsx" } else { "" },
        arguments(dir, tests)
    ))
}

fn vitest(project: &Project<'_>, package: &Package, tests: &[&RepoPath]) -> Result<String> {
    let dir = &package.dir;
    // vitest runs every file whose path contains an argument, in any letter case.
    let wanted: Vec<String> = tests.iter().map(|test| route(dir, test).to_lowercase()).collect();
    let mut words = vec![arguments(dir, tests)];
    for path in project.repo.files_under(project.tree, dir)?.keys().filter(|path| !tests.contains(path)) {
        let name = route(dir, path);
        if wanted.iter().any(|test| name.to_lowercase().contains(test)) && declares_cases(&project.read(path)?) {
            words.push(quote(&format!("--exclude={}", globset::escape(&name))));
        }
    }
    // Its cache only orders the files.
    Ok(format!(
        "{}vitest run {}{} --no-cache --coverage.enabled=false --reporter=default --reporter=junit --outputFile.junit={REPORT}",
        package.start(),
        words.join(" "),
        package.config()
    ))
}

fn jest(package: &Package, tests: &[&RepoPath]) -> String {
    let modules = package.script().iter().any(|word| word.contains("--experimental-vm-modules"));
    format!(
        "{}{}jest{} --ci --coverage=false --watchman=false --json --outputFile={REPORT} --runTestsByPath {}",
        package.start(),
        if modules { "NODE_OPTIONS=\"--experimental-vm-modules $NODE_OPTIONS\" " } else { "" },
        package.config(),
        arguments(&package.dir, tests)
    )
}
