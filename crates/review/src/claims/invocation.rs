//! Which tests a shell command runs.

use std::collections::BTreeSet;

use super::cue::cue;

cue!(
    WRAPPERS,
    r"^[\s(]*((\w+=\S*|timeout \S+|env|time|sudo|npx|xvfb-run|\S*sh -l?c|(uv|poetry|pipenv|hatch|pdm) run|\w+ exec|coverage run -m) [\x22\x27]?)*"
);
cue!(IN_A_BOX, r"^(docker|podman|conda|uv) (compose )?(run|exec) ");
cue!(
    RUNNER,
    r"(^|\s)(\S*/)?(pytest|py\.test|tox|nox|nosetests|stestr|jest|vitest( run)?|mocha|ava|tap|rspec|ctest|phpunit|node --test|make (\S+ )*?check
      |python[\d.]* (-\S+ )*?(-m (pytest|unittest( discover)?|tox|django test)|\S*test\S*\.py|\S*manage\.py test)|((ba)?sh |\./)\S*test[\w.-]*
      |(npm|yarn|pnpm|bun|deno|cargo|go|make|just|mvnw?|gradlew?|dotnet) ((run|clean|[-+]\S+) )*(test\S*|nextest( run)?))($|[\s)\x22\x27])"
);
cue!(RUNS_NONE, r"\s--(collect-only|co|version|help|no-run|list\S*)($|\s)");
cue!(IS_PYTHON, r"py|unittest|tox|nox|nosetests|stestr");
cue!(IS_JAVASCRIPT, r"jest|vitest|mocha|ava|tap|node|npm|yarn|bun|deno");
cue!(IS_A_SCRIPT, r"test\S*\.py|sh |^\./[^/]*test|test:");
cue!(
    NARROWS,
    r"^--(ignore\S*|deselect\S*|exclude\S*|lib|bins|doc|lf|last-failed|(grep|skip|test\S*pattern)=.*)$|^-(run|skip|dtest)="
);
cue!(IS_NO_CHOICE, r"^(-.*|\d*>.*|\d+|\.|\./\.\.\.|(\./)?tests?|auto|)$");

#[derive(Clone, Debug)]
pub struct Invocation {
    family: String,
    /// The words that choose among the tests.
    choices: BTreeSet<String>,
    /// The status of a pipe or a list is that of its last command.
    pub gives_the_status: bool,
    /// Its output may be cut short, or mixed with that of a run on other code.
    pub is_partly_shown: bool,
}

impl Invocation {
    /// The last run of tests in `command`. One that starts while the changes are stashed says nothing of them.
    pub fn last_in(command: &str, is_stashed: &mut bool) -> Option<Self> {
        let (mut last, mut ran_stashed) = (None::<Self>, false);
        let command = without_documents(command).replace(">&", ">");
        for part in command.split(['&', ';', '|', '\n']).map(str::trim).filter(|part| !part.is_empty()) {
            if let Some(last) = &mut last {
                last.gives_the_status = false;
                last.is_partly_shown |= part.starts_with("head");
            }
            if let Some((_, action)) = part.split_once("git stash") {
                let is = |names: [&str; 2]| names.iter().any(|name| action.trim_start().starts_with(name));
                *is_stashed = if is(["list", "show"]) { *is_stashed } else { !is(["pop", "apply"]) };
            } else if let Some(found) = Self::of(part) {
                ran_stashed |= *is_stashed;
                last = if *is_stashed { last } else { Some(found) };
            }
        }
        last.map(|last| Self { is_partly_shown: last.is_partly_shown || ran_stashed, ..last })
    }

    fn of(part: &str) -> Option<Self> {
        let [_, _, bare] = WRAPPERS.split(part)?;
        let [before, runner, rest] = RUNNER.split(bare)?;
        ((before.is_empty() || IN_A_BOX.is_in(bare)) && !RUNS_NONE.is_in(bare)).then_some(())?;
        let family = match runner.split_whitespace().next()?.rsplit('/').next()? {
            name if IS_PYTHON.is_in(name) => "python",
            name if IS_JAVASCRIPT.is_in(name) => "javascript",
            name => name,
        };
        let script = runner.split_whitespace().last().filter(|_| IS_A_SCRIPT.is_in(runner));
        let words = rest.split_whitespace().chain(script).map(|word| word.trim_matches(['"', '\'', '/', ')']));
        let choices = words.filter(|word| NARROWS.is_in(word) || !IS_NO_CHOICE.is_in(word)).map(str::to_owned);
        Some(Self { family: family.into(), choices: choices.collect(), gives_the_status: true, is_partly_shown: false })
    }

    /// Whether it runs all the tests of the other.
    pub fn covers(&self, other: &Self) -> bool {
        let takes = |word: &String| self.choices.iter().any(|own| word.starts_with(own));
        let narrows = |own: &String| NARROWS.is_in(own) && !other.choices.contains(own);
        self.family == other.family
            && (self.choices.is_empty() || (!other.choices.is_empty() && other.choices.iter().all(takes)))
            && !self.choices.iter().any(narrows)
    }
}

/// The text of a here-document is not run.
fn without_documents(command: &str) -> String {
    let (mut lines, mut kept) = (command.lines(), Vec::new());
    while let Some(line) = lines.next() {
        kept.push(line);
        let end = line.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next());
        if let Some(end) = end.map(|end| end.trim_matches(['-', '"', '\''])) {
            lines.find(|line| line.trim() == end);
        }
    }
    kept.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(command: &str) -> Option<Invocation> {
        Invocation::last_in(command, &mut false)
    }

    #[test]
    fn a_later_run_covers_an_earlier_one_unless_it_takes_fewer_tests() {
        for (earlier, later, covers) in [
            ("pytest", "uv run pytest tests/", true),
            ("pytest", "PYTHONPATH=src timeout 900 pytest -n 4 2>&1 | tail -5", true),
            ("pytest tests/test_a.py::test_b", "coverage run -m pytest tests/test_a.py tests/test_c.py", true),
            ("python test_a.py", "docker compose run app pytest", true),
            ("cargo test", "cat >a.rs <<'EOF'\nnpm test\nEOF\ncargo +nightly test", true),
            ("pytest", "pytest --ignore=tests/test_a.py", false),
            ("pytest", "pytest -k 'not slow'", false),
            ("pytest", "python test_a.py", false),
            ("pytest tests/test_a.py", "pytest tests/test_c.py", false),
            ("go test ./...", "go test ./util", false),
            ("cargo test --workspace", "cargo test --lib", false),
            ("pytest", "npm test", false),
        ] {
            assert_eq!(of(later).unwrap().covers(&of(earlier).unwrap()), covers, "{later}");
        }
    }

    #[test]
    fn naming_a_runner_is_no_run() {
        for command in [
            "pip install pytest",
            "grep -n FAILED tests/test_a.py",
            "pytest --collect-only",
            "git stash && pytest; git stash pop",
            "cat >notes <<EOF\npytest\nEOF",
        ] {
            assert!(of(command).is_none(), "{command}");
        }
    }
}
