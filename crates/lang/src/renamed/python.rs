//! For Python, which names a module with dots.

use tg_policy::RepoPath;
use tree_sitter::Node;

use super::{Renames, Replacement};
use crate::language::Parsed;
use crate::walk::{Visit, text, walk};

/// The functions that take the name of a module, or of something in it, as a string.
const TAKE_NAMES: [&str; 6] = ["patch", "setattr", "delattr", "import_module", "importorskip", "__import__"];

struct File<'a> {
    renames: &'a Renames<'a>,
    path: &'a RepoPath,
    source: &'a [u8],
}

pub fn replacements(renames: &Renames<'_>, path: &RepoPath, source: &[u8]) -> Vec<Replacement> {
    let (file, mut found) = (File { renames, path, source }, Vec::new());
    let Some(parsed) = Parsed::of(path, source) else { return found };
    walk(parsed.tree.root_node(), |node, above| {
        let new = file.rewritten(node, above);
        let visit = if new.is_some() || node.kind() == "import_from_statement" { Visit::Skip } else { Visit::Children };
        found.extend(new.map(|new| (node.byte_range(), new)));
        visit
    });
    found
}

/// The path of a module's file, less `.py` or `/__init__.py`.
fn stem(file: &RepoPath) -> Option<RepoPath> {
    Some(file.lossy().strip_suffix(".py")?.trim_end_matches("/__init__").into())
}

impl File<'_> {
    fn rewritten(&self, node: Node<'_>, above: &[Node<'_>]) -> Option<String> {
        let written = || text(node, self.source);
        match node.kind() {
            "import_from_statement" => self.import_from(node),
            "dotted_name" => {
                let (old, new) = (written(), self.new_name(&written())?);
                let binds_its_name = above.last()?.kind() == "import_statement" && !old.contains('.');
                Some(if binds_its_name { format!("{new} as {old}") } else { new })
            }
            // After `import a.b`, the module is spelled out at each use.
            "attribute" if bstr::ByteSlice::contains_str(self.source, format!("import {}", written())) => {
                self.new_name(&written())
            }
            "string_content" => {
                let function = above.iter().rev().nth(2)?.child_by_field_name("function")?;
                TAKE_NAMES.iter().find(|name| text(function, self.source).ends_with(**name))?;
                let name = written();
                let mut ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]).rev();
                ends.find_map(|end| Some(self.new_name(&name[..end])? + &name[end..]))
            }
            _ => None,
        }
    }

    /// One statement for each module from which its names now come.
    fn import_from(&self, statement: Node<'_>) -> Option<String> {
        let from = statement.child_by_field_name("module_name")?;
        let module = text(from, self.source);
        let (mut staying, mut statements) = (Vec::new(), Vec::new());
        for item in statement.named_children(&mut statement.walk()).filter(|it| *it != from && it.kind() != "comment") {
            let part = |field| text(item.child_by_field_name(field).unwrap_or(item), self.source);
            let (name, alias, dot) = (part("name"), part("alias"), if module.ends_with('.') { "" } else { "." });
            match self.new_name(&format!("{module}{dot}{name}")) {
                Some(new) => statements.push(match new.rsplit_once('.') {
                    Some((package, name)) => format!("from {package} import {name} as {alias}"),
                    None => format!("import {new} as {alias}"),
                }),
                None => staying.push(text(item, self.source)),
            }
        }
        let moved = self.new_name(&module);
        if moved.is_none() && statements.is_empty() {
            return None;
        }
        if !staying.is_empty() {
            statements.insert(0, format!("from {} import {}", moved.as_deref().unwrap_or(&module), staying.join(", ")));
        }
        Some(statements.join("; ") + &"\n".repeat(statement.end_position().row - statement.start_position().row))
    }

    fn has(&self, dir: &RepoPath, name: &str) -> bool {
        (self.renames.exists)(&dir.join(name.as_bytes()))
    }

    /// The nearest folder, from `dir` upwards, that is no package.
    fn outside_packages(&self, mut dir: RepoPath) -> RepoPath {
        while !dir.is_root() && self.has(&dir, "__init__.py") {
            dir = dir.parent();
        }
        dir
    }

    /// If `name` stands for the module at `stem`, the folder from which full names start.
    fn root_for(&self, name: &str, stem: &RepoPath) -> Option<RepoPath> {
        let inner = name.trim_start_matches('.');
        let way = inner.replace('.', "/");
        if let Some(levels_up) = (name.len() - inner.len()).checked_sub(1) {
            let named = self.path.parent().resolve(&("../".repeat(levels_up) + &way));
            return (named == *stem).then(|| self.outside_packages(self.path.parent()));
        }
        let root = name.split('.').fold(stem.clone(), |dir, _| dir.parent());
        // A single word is more likely a library than a file in some folder that need not be searched.
        let is_searched = name.contains('.')
            || self.path.is_under(root.as_bytes())
            || matches!(root.name(), b"src" | b"lib")
            || ["pyproject.toml", "setup.py", "manage.py"].iter().any(|marker| self.has(&root, marker));
        let is_package = !root.is_root() && self.has(&root, "__init__.py");
        (root.resolve(&way) == *stem && is_searched && !is_package).then_some(root)
    }

    /// The full name of a module that has moved, unless its old name still leads somewhere.
    fn new_name(&self, name: &str) -> Option<String> {
        let new = self.renames.moves.iter().find_map(|(old, new)| {
            let (old_stem, new) = (stem(old)?, stem(new)?);
            let root = self.root_for(name, &old_stem)?;
            let as_file = format!("{}.py", old_stem.lossy());
            if self.has(&old_stem, "__init__.py") || (self.renames.exists)(&as_file.as_str().into()) {
                return None;
            }
            let sources = root.join(b"src");
            let root = match new.parent() {
                dir if !dir.is_under(root.as_bytes()) => self.outside_packages(dir),
                dir if dir.is_under(sources.as_bytes()) && !name.starts_with("src.") => self.outside_packages(sources),
                _ => root,
            };
            Some(root.route_to(&new).replace('/', "."))
        });
        new.filter(|new| new != name)
    }
}
