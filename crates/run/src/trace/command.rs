//! Whether a command's own text starts a program that could read the project and not report it.

/// Words of `sh` that stand before a command.
const LEADS: &[&str] = &["!", "{", "do", "else", "env", "exec", "if", "then"];
const READ_NOTHING: &[&str] = &[
    "}", ":", "cd", "done", "echo", "exit", "export", "false", "fi", "for", "mkdir", "printf", "set", "shift", "true",
];
const REPORTERS: &[&str] = &["jest", "mocha", "node", "pytest", "python", "python3", "tap", "tape", "vitest"];

/// It splits at every separator, also inside quotes. A piece that is misread so counts as an unknown program.
pub fn starts_only_reporters(command: &str) -> bool {
    let is_harmless = |piece: &str| {
        let is_lead = |word: &&str| LEADS.contains(word) || word.contains('=');
        let mut words = piece.split_whitespace().skip_while(is_lead).map(|word| word.trim_matches(['"', '\'']));
        let name = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
        let reports = |word: &str| REPORTERS.contains(&name(word).as_str()) || name(word).starts_with("python3.");
        match words.next() {
            Some("sh") => {
                words.next() == Some("$TRACER_GUARD_SCRIPTS/environment.sh") && words.nth(2).is_some_and(reports)
            }
            Some(word) => READ_NOTHING.contains(&word) || reports(word),
            None => true,
        }
    };
    let text = command.replace("2>&1", "").replace(">&2", "");
    !text.contains('<') && text.split([';', '&', '|', '\n', '(', ')', '`']).all(is_harmless)
}

#[cfg(test)]
mod tests {
    use super::starts_only_reporters;

    #[test]
    fn any_other_program_may_read_anything() {
        for command in [
            r#"set -- a.py; cd ./app || exit; for f; do shift; set -- "$@" ./"${f#app/}"; done; A="$PWD" python3 -m pytest "$@""#,
            r#"TRACER_GUARD_FILES=$(printf '%s\n' "$@") node_modules/.bin/mocha "$@" 2>&1"#,
            r#"sh "$TRACER_GUARD_SCRIPTS/environment.sh" uv . python3 -m pytest"#,
        ] {
            assert!(starts_only_reporters(command), "{command}");
        }
        for command in [
            "make && pytest",
            "pytest; grep x app/*",
            "A=$(cat a) pytest",
            "sh run.sh",
            "node <a.js",
            "env A=1 go test",
        ] {
            assert!(!starts_only_reporters(command), "{command}");
        }
    }
}
