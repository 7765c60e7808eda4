//! Which files an import can mean.

use tg_policy::RepoPath;

use crate::language::Language;

/// The parts of the name by which a file is imported: `a/b/__init__.py` is `a`, `b`. In Go it is the folder.
pub fn name(path: &RepoPath) -> Vec<String> {
    let mut parts: Vec<String> = path.lossy().split('/').map(str::to_owned).collect();
    let file = parts.pop().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file.as_str(), |(stem, _)| stem);
    match (Language::of(path).map(Language::family), stem) {
        (Some(Language::Go), _)
        | (Some(Language::Python), "__init__")
        | (Some(Language::JavaScript), "index")
        | (Some(Language::Rust), "mod" | "lib" | "main") => {}
        _ => parts.push(stem.to_owned()),
    }
    parts
}

/// A word that a file which imports this one is likely to hold.
pub fn word(path: &RepoPath) -> Option<String> {
    name(path).pop().or_else(|| Some("require".to_owned()).filter(|_| path.name().starts_with(b"index.")))
}

/// A module, as an import names it.
#[derive(Clone)]
pub struct Module {
    pub parts: Vec<String>,
    /// The parts start at the repository's root. Otherwise they start at some folder on a search path.
    pub is_rooted: bool,
}

impl Module {
    pub fn new(language: Language, from: &RepoPath, written: &str) -> Self {
        let split = |text: &str, at: char| -> Vec<String> {
            text.split(at).filter(|part| !part.is_empty()).map(str::to_owned).collect()
        };
        let mut folder = split(&from.parent().lossy(), '/');
        let (parts, is_rooted) = match language {
            Language::Python if written.starts_with('.') => {
                let dots = written.len() - written.trim_start_matches('.').len();
                folder.truncate(folder.len().saturating_sub(dots - 1));
                ([folder, split(written, '.')].concat(), true)
            }
            Language::JavaScript if written.starts_with('.') => {
                for part in split(written, '/') {
                    match part.as_str() {
                        "." => {}
                        ".." => drop(folder.pop()),
                        _ => folder.push(part),
                    }
                }
                let path = RepoPath::from(folder.join("/").as_str());
                folder.pop_if(|last| last == "index");
                (
                    if Language::of(&path).is_some_and(|found| found.family() == language) {
                        name(&path)
                    } else {
                        folder
                    },
                    true,
                )
            }
            Language::Rust => match written {
                "self" => (name(from), true),
                "super" => (name(from).split_last().map_or(Vec::new(), |(_, above)| above.to_vec()), true),
                "crate" => {
                    folder.truncate(folder.iter().rposition(|part| part == "src").map_or(folder.len(), |at| at + 1));
                    (folder, true)
                }
                _ => (vec![written.to_owned()], false),
            },
            _ if language.row().has_dotted_modules => (split(written, '.'), false),
            _ => (split(written.trim_start_matches(['@', '~', '#']), '/'), false),
        };
        Self { parts, is_rooted }
    }

    pub fn is(&self, language: Language, path: &RepoPath) -> bool {
        let name = name(path);
        match language {
            _ if self.is_rooted => name == self.parts,
            // An import starts with the module's address, which the tree does not show.
            Language::Go => {
                !name.is_empty()
                    && (self.parts.ends_with(&name)
                        || (name.len() > 1 && self.parts.len() > 1 && self.parts.ends_with(&name[1..])))
            }
            _ => name.ends_with(&self.parts),
        }
    }
}
