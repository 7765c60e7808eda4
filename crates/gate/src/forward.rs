//! Leads the old path of a renamed module to its new one in a snapshot, so that a kept copy runs as it is.

use tg_git::{Edit, Entry, Mode, Oid, Repo};
use tg_policy::RepoPath;

use crate::error::Result;

/// A link would make Python load the file twice, under two names. `§` is the way from this file's folder to the module.
const PYTHON: &str = "import importlib, os, sys
path = os.path.normpath(os.path.join(os.path.dirname(os.path.abspath(__file__)), §))
roots = [root for root in map(os.path.abspath, sys.path) if path.startswith(root + os.sep)]
root = max(roots, key=lambda root: (not os.path.exists(root + '/__init__.py'), len(root)))
sys.modules[__name__] = importlib.import_module(os.path.relpath(path, root).replace(os.sep, '.'))
";

/// For each move whose old path is free in `tree`. A compiler would take the file for a second one, so it gets none.
pub fn edits<'a>(
    repo: &Repo,
    tree: Oid,
    moves: impl IntoIterator<Item = (&'a RepoPath, &'a RepoPath)>,
) -> Result<Vec<Edit>> {
    let mut edits = Vec::new();
    for (old, new) in moves {
        let way = tg_run::presets::route(&old.parent(), new);
        let (mode, text) = match old.extension() {
            _ if repo.entry(tree, old)?.is_some() => continue,
            // pytest would load such a file unasked.
            Some("py") if old.name() != b"conftest.py" => {
                let module = way.trim_end_matches(".py").trim_end_matches("__init__");
                (Mode::File, PYTHON.replace('§', &serde_json::Value::from(module).to_string()))
            }
            Some("js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx" | "rb" | "php" | "sh") => {
                (Mode::Symlink, way)
            }
            _ => continue,
        };
        edits.push((old.clone(), Some(Entry { mode, id: repo.write_blob(text.as_bytes())? })));
    }
    Ok(edits)
}
