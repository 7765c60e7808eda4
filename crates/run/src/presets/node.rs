//! Which JavaScript runner a project uses, and the commands for `node --test`, vitest and jest.

use tg_base::text::quote;
use tg_policy::RepoPath;

use super::package::{Package, carried, is_program};
use super::{Project, REPORT, above, built, enter_with_arguments, mocha, tap};
use crate::error::{NoPreset, Result};

const CONFIG_EXTENSIONS: [&str; 10] = ["js", "mjs", "cjs", "ts", "mts", "cts", "json", "jsonc", "yml", "yaml"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    Node,
    Vitest,
    Jest,
    Mocha,
    Tape,
    Tap,
}

/// A runner that a package names, that name, and how its config files' names start.
type Named = (Runner, &'static str, &'static str);

const MOCHA: Named = (Runner::Mocha, "mocha", ".mocharc");
const NAMED: [Named; 3] = [(Runner::Vitest, "vitest", "vitest.config"), (Runner::Jest, "jest", "jest.config"), MOCHA];

impl Runner {
    fn imported_by(source: &str) -> Option<Self> {
        let imports = |module: &str| built::imports(source).any(|found| found == module);
        let modules = [
            ("node:test", Self::Node),
            ("vitest", Self::Vitest),
            ("@jest/globals", Self::Jest),
            ("tape", Self::Tape),
            ("tap", Self::Tap),
        ];
        modules.into_iter().find(|(module, _)| imports(module)).map(|(_, runner)| runner)
    }

    /// Those that are set up in `package`; first the one that `npm test` starts.
    fn all_in(project: &Project<'_>, package: &Package) -> Result<Vec<Self>> {
        let (mut started, mut present, script) = (Vec::new(), Vec::new(), package.script_in_full("test"));
        for named @ (runner, name, _) in NAMED {
            let set_up = package.depends_on(name) || is_configured(project, package, named)?;
            started.extend(script.iter().any(|word| is_program(word, name)).then_some(runner));
            present.extend(set_up.then_some(runner));
        }
        Ok([started, present].concat())
    }
}

fn is_configured(project: &Project<'_>, package: &Package, (_, name, config): Named) -> Result<bool> {
    let mut found = !package.manifest[name].is_null();
    for extension in CONFIG_EXTENSIONS {
        found |= project.has(&package.dir, &format!("{config}.{extension}"))?;
    }
    Ok(found)
}

pub fn holds_cases(_: &RepoPath, source: &str) -> bool {
    source.lines().any(|line| {
        let line = line.trim_start().trim_start_matches("await ").trim_start_matches("void ");
        let line = line.strip_prefix("t.").or(line.strip_prefix("tap.")).unwrap_or(line);
        line.split_once(['(', '.'])
            .is_some_and(|(name, _)| matches!(name, "test" | "it" | "describe" | "suite" | "tape"))
    })
}

pub fn command(project: &Project<'_>, tests: &[&RepoPath]) -> Result<String> {
    let source = project.read(tests[0])?;
    let imported = Runner::imported_by(&source);
    let packages: Vec<Package> =
        above(tests[0]).into_iter().map(|dir| Package::at(project, dir)).collect::<Result<_>>()?;
    let mut found = None;
    for package in &packages {
        let fits = |runner: &Runner| imported.is_none_or(|imported| imported == *runner);
        found = found.or(Runner::all_in(project, package)?.into_iter().find(fits).map(|runner| (runner, package)));
    }
    let nearest = packages.iter().find(|package| !package.manifest.is_null()).or(packages.last());
    // A test may get these through a helper.
    let through_helper = [(Runner::Tape, "tape"), (Runner::Tap, "tap")]
        .into_iter()
        .find_map(|(runner, name)| Some(runner).zip(packages.iter().find(|package| package.depends_on(name))));
    let (runner, package) =
        found.or(imported.zip(nearest)).or(through_helper).ok_or_else(|| NoPreset::NoNodeRunner(tests[0].clone()))?;
    let on_disk =
        |name: &str| packages.iter().any(|it| it.dir.join(name.as_bytes()).under(&project.repo.root).exists());
    let is_plug_and_play = on_disk(".pnp.cjs");
    let run = match runner {
        Runner::Node => node(&package.dir, tests, packages.iter().any(|any| any.depends_on("tsx")))?,
        Runner::Vitest => vitest(project, package, tests)?,
        Runner::Jest => jest(package),
        Runner::Mocha => mocha::command(package, is_configured(project, package, MOCHA)?, &source),
        Runner::Tape => tap::tape(package),
        Runner::Tap => tap::tap(package),
    };
    let programs = match runner {
        _ if is_plug_and_play => format!(". {} || exit 127; ", crate::scripts::word("plug-and-play.sh")),
        Runner::Node | Runner::Tape => String::new(),
        _ => package.programs(),
    };
    Ok(format!(
        "{}{}{programs}{run}",
        built::step(project, &packages, tests)?,
        enter_with_arguments(&package.dir, tests)
    ))
}

/// The flags with which `npm test` has `program` set tests up, as against choosing them or reporting on them.
fn set_up_flags(package: &Package, program: &str) -> String {
    const WITH_VALUE: &str = "--config -c --env --environment --testEnvironment --mode --pool --preset --setupFiles \
        --setupFilesAfterEnv --testTimeout --test-timeout --hookTimeout";
    const SWITCHES: &str = "--dom --forceExit --globals --no-file-parallelism --no-isolate --runInBand";
    carried(&package.call_of(program).after, WITH_VALUE, SWITCHES).iter().flat_map(|flag| [" ", flag]).collect()
}

fn node(dir: &RepoPath, tests: &[&RepoPath], has_tsx: bool) -> Result<String> {
    // From node 21 on, --test takes globs. Without it, node runs one file by its name and reports the same.
    let mode = match tests.iter().find(|test| dir.route_to(test).contains(['*', '?', '[', '{', '(', '\\'])) {
        None => " --test",
        Some(_) if tests.len() == 1 => "",
        Some(test) => return Err(NoPreset::NameIsAGlob((*test).clone()).into()),
    };
    let typed = tests.iter().any(|test| test.extension().is_some_and(|extension| extension.contains("ts")));
    Ok(format!(
        "node{}{mode} --test-reporter=spec --test-reporter-destination=stdout --test-reporter={} --test-reporter-destination={REPORT} \"$@\"",
        if typed && has_tsx { " --import tsx" } else { "" },
        crate::scripts::word("node.cjs"),
    ))
}

fn vitest(project: &Project<'_>, package: &Package, tests: &[&RepoPath]) -> Result<String> {
    let dir = &package.dir;
    // vitest runs every file whose path contains an argument, in any letter case.
    let wanted: Vec<String> = tests.iter().map(|test| dir.route_to(test).to_lowercase()).collect();
    let mut words = vec!["\"$@\"".to_owned()];
    for path in project.repo.files_under(project.tree, dir)?.keys().filter(|path| !tests.contains(path)) {
        let name = dir.route_to(path);
        if wanted.iter().any(|test| name.to_lowercase().contains(test)) && holds_cases(path, &project.read(path)?) {
            words.push(quote(&format!("--exclude={}", globset::escape(&name))));
        }
    }
    // Its cache only orders the files.
    Ok(format!(
        "vitest run {}{} --bail=0 --no-cache --coverage.enabled=false --reporter=default --reporter=junit --outputFile.junit={REPORT}",
        words.join(" "),
        set_up_flags(package, "vitest")
    ))
}

fn jest(package: &Package) -> String {
    let modules = package.script_in_full("test").iter().any(|word| word.contains("--experimental-vm-modules"));
    format!(
        "{}jest{} --ci --bail=0 --coverage=false --watchman=false --json --outputFile={REPORT} --runTestsByPath \"$@\"",
        if modules { "NODE_OPTIONS=\"--experimental-vm-modules $NODE_OPTIONS\" " } else { "" },
        set_up_flags(package, "jest"),
    )
}
