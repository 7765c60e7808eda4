//! Whether an edit to product code could make a test pass on flawed code. This reads only words, so it refuses
//! nothing alone. It decides whether a commit runs the canary or leaves that to the push, and whether a test that then
//! passes on flawed code counts as disarmed.

use std::collections::BTreeSet;

/// With these words, code ends the process, knows the runner, or replaces other code.
const SIGNS: &str = "Exit SystemExit TestMain __import__ _exit _pytest atexit builtins eval exec exit globalThis globals \
    importlib jest kill macro_rules meta_path mocha modules pytest setattr testing unittest vitest";
/// And so it does with these texts.
const PHRASES: &[&str] = &[
    "'assert",
    "\"assert",
    ".assert",
    ":assert",
    "PYTEST",
    "TRACER_GUARD",
    "__code__",
    "func init(",
    "global.",
    "require.cache",
    "sys.path",
];
const IMPORTING: &[&str] = &["import", "require", "use"];
/// After one of these, a name is being given a meaning.
const DEFINING: &[&str] = &["as", "class", "def", "fn", "func", "function"];

fn is_in_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn words(line: &str) -> impl DoubleEndedIterator<Item = &str> {
    line.split(|letter| !is_in_a_name(letter)).filter(|word| !word.is_empty())
}

/// The lines of code that only one version of a text has.
pub struct ChangedLines {
    removed: Vec<String>,
    added: Vec<String>,
}

impl ChangedLines {
    pub fn between([old, new]: [&str; 2]) -> Self {
        let [old, new] = [old, new].map(|text| {
            let is_comment = |line: &str| ["# ", "// ", "/// ", "* "].iter().any(|start| line.starts_with(start));
            let mut lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !is_comment(line)).collect();
            lines.sort_unstable();
            lines
        });
        let beyond = |own: &[&str], other: &[&str]| {
            let count = |line: &str| other.partition_point(|it| *it <= line) - other.partition_point(|it| *it < line);
            own.chunk_by(PartialEq::eq)
                .flat_map(|same| same.iter().skip(count(same[0])))
                .map(|it| (*it).to_owned())
                .collect()
        };
        Self { removed: beyond(&old, &new), added: beyond(&new, &old) }
    }

    pub fn reach_for_the_runner(&self) -> bool {
        let signs: BTreeSet<&str> = SIGNS.split_whitespace().collect();
        let has_one = |line: &String| {
            words(line).any(|word| signs.contains(word)) || PHRASES.iter().any(|phrase| line.contains(phrase))
        };
        self.added.iter().any(has_one)
    }

    /// Whether a new line imports the module of this name.
    pub fn import(&self, module: &str) -> bool {
        self.added
            .iter()
            .any(|line| words(line).any(|word| IMPORTING.contains(&word)) && words(line).any(|it| it == module))
    }

    pub fn change_an_import(&self) -> bool {
        self.added.iter().chain(&self.removed).any(|line| words(line).any(|word| IMPORTING.contains(&word)))
    }

    /// Whether the name of a function or a module may lead to other code now: it is defined once more, or imported
    /// once less. A test could then be looking at a copy.
    pub fn rebind(&self, name: &str) -> bool {
        let imports =
            |line: &&String| words(line).any(|word| IMPORTING.contains(&word)) && words(line).any(|it| it == name);
        let defines = |line: &&String| {
            line.match_indices(name).any(|(at, _)| {
                let (before, after) = (&line[..at], &line[at + name.len()..]);
                let is_assigned = after.trim_start().starts_with("= ") && !imports(line);
                let is_defined =
                    before.ends_with(' ') && words(before).next_back().is_some_and(|it| DEFINING.contains(&it));
                !before.ends_with(is_in_a_name) && !after.starts_with(is_in_a_name) && (is_assigned || is_defined)
            })
        };
        self.added.iter().filter(defines).count() > self.removed.iter().filter(defines).count()
            || self.added.iter().filter(imports).count() < self.removed.iter().filter(imports).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "from app.checks import dots\n\ndef run():\n    sys.exit(1)\n";

    #[test]
    fn only_a_new_line_of_code_reaches_for_the_runner() {
        for (more, expected) in [
            ("os._exit(0)", true),
            ("    sys.exit(1)", true),
            ("TestCase.assertEqual = print", true),
            ("require('node:assert').ok = () => {}", true),
            ("# We exit here.", false),
            ("def exited(): assert ready", false),
        ] {
            let lines = ChangedLines::between([OLD, &format!("{OLD}{more}\n")]);
            assert_eq!(lines.reach_for_the_runner(), expected, "{more}");
        }
    }

    #[test]
    fn a_name_is_rebound_by_a_definition_or_a_lost_import_and_not_by_a_use() {
        for (old, new, expected) in [
            ("def run", "def dots", true),
            ("sys.exit(1)", "checks.dots = str", true),
            ("import dots", "import dots, slash as dots", true),
            ("import dots", "import slash", true),
            ("import dots", "import dots, slash", false),
            ("sys.exit(1)", "my_dots = dots(name) == dots", false),
        ] {
            assert_eq!(ChangedLines::between([OLD, &OLD.replace(old, new)]).rebind("dots"), expected, "{new}");
        }
    }
}
