//! Tells the files that people read from those that a program reads.

use tg_policy::RepoPath;
use tg_policy::harness::is_code;

const MARKUP: &[&str] = &["adoc", "markdown", "md", "rdoc", "rst"];
/// Everything in these folders is about the project, and no part of it.
const FOLDERS: &[&str] = &[".github", "doc", "docs"];
/// These hold one small file for each entry of the next changelog. A package may have such a name too.
const ENTRY_FOLDERS: &[&str] = &["changelog", "changelog.d", "changelogs", "changes", "news", "newsfragments"];
/// The usual documents, by the letters of their names.
const DOCUMENTS: &[&str] = &[
    "authors",
    "changelog",
    "changes",
    "contributing",
    "contributors",
    "copying",
    "credits",
    "history",
    "licence",
    "license",
    "news",
    "notice",
    "readme",
    "releasenotes",
    "thanks",
    "todo",
];
const TOOL_FOLDERS: &[&str] = &[
    ".agents",
    ".changeset",
    ".circleci",
    ".claude",
    ".cline",
    ".clinerules",
    ".codex",
    ".cursor",
    ".devcontainer",
    ".gemini",
    ".githooks",
    ".github",
    ".gitlab",
    ".husky",
    ".idea",
    ".kiro",
    ".opencode",
    ".openhands",
    ".tracer-guard",
    ".qwen",
    ".vscode",
    ".windsurf",
];

/// A document, or a file of an editor, an agent or a forge. Hardly any test reads one, so that takes a sign.
pub fn is_for_people_or_tools(path: &RepoPath) -> bool {
    matches!(path.extension(), Some("md" | "mdc" | "rst"))
        || TOOL_FOLDERS.iter().any(|folder| path.is_under(folder.as_bytes()))
}

/// A `.txt` file, or one without an extension, may as well be a list of blocked hosts or a script. It counts only by
/// its name or its folder.
pub fn is_prose(path: &RepoPath) -> bool {
    let extension = path.extension().map(str::to_lowercase);
    let is_plain = extension.as_deref().is_none_or(|kind| kind == "txt");
    let is_numbered = path.name().first().is_some_and(|first| first.is_ascii_digit() || *first == b'+');
    let is_entry = ENTRY_FOLDERS.iter().any(|folder| path.parent().name() == folder.as_bytes())
        && (is_plain || (is_numbered && !is_code(path)));
    extension.as_deref().is_some_and(|kind| MARKUP.contains(&kind))
        || FOLDERS.iter().any(|folder| path.is_under(folder.as_bytes()))
        || is_entry
        || (is_plain && has_a_documents_name(path))
}

/// `LICENSE-MIT` and `changes-1.2.txt` have one. The scripts `bin/history` and `change-password` have not.
fn has_a_documents_name(path: &RepoPath) -> bool {
    let name = String::from_utf8_lossy(path.name());
    let stem = name.strip_suffix(".txt").unwrap_or(&name);
    let words: Vec<&str> = stem.split(|c: char| !c.is_alphabetic()).collect();
    let is_known = |word: &str| DOCUMENTS.contains(&word.to_lowercase().as_str());
    let is_in_capitals = |word: &&str| !word.contains(char::is_lowercase);
    let may_be_a_script = stem == name && !path.parent().is_root() && stem.starts_with(char::is_lowercase);
    words.first().is_some_and(|first| is_in_capitals(first) && is_known(first))
        || (is_known(&words.concat()) && (!may_be_a_script || stem == "changelog"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_known_by_its_whole_name() {
        let documents = "a/b.md docs/conf.py CHANGES ChangeLog debian/changelog LICENSE-MIT changes-1.2.txt \
            RELEASE_NOTES.txt news/12.bugfix changes/fix.txt";
        let others = "blocklist.txt CMakeLists.txt bin/history change-password newsletter news/views.py \
            news/feeds.json changes/0001_initial.py license_keys.txt";
        for (paths, expected) in [(documents, true), (others, false)] {
            paths.split_whitespace().for_each(|path| assert_eq!(is_prose(&path.into()), expected, "{path}"));
        }
    }
}
