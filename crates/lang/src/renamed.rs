//! Rewrites a file so that it names renamed modules by their new names.

mod paths;
mod python;

use std::collections::BTreeMap;
use std::ops::Range;

use tg_policy::RepoPath;

use crate::language::Language;

/// A stretch of a file, and the text that takes its place.
type Replacement = (Range<usize>, String);

/// The files that were renamed on the way to a tree.
pub struct Renames<'a> {
    /// The new path of each, by its old one.
    pub moves: &'a BTreeMap<RepoPath, RepoPath>,
    /// Whether that tree has a file at this path.
    pub exists: &'a dyn Fn(&RepoPath) -> bool,
}

impl Renames<'_> {
    /// `None` if nothing changes. A name that still leads somewhere in the tree is left alone, since that is what the
    /// project's own code gets by it. Every line keeps its number.
    pub fn applied_to(&self, path: &RepoPath, source: &[u8]) -> Option<Vec<u8>> {
        let replacements = match (Language::of(path).map(Language::family), path.extension()?) {
            (Some(Language::Python), _) => python::replacements(self, path, source),
            (Some(Language::JavaScript), _) | (_, "rb" | "php" | "sh") => paths::replacements(self, path, source),
            _ => return None,
        };
        let mut text = source.to_vec();
        for (range, new) in replacements.iter().rev() {
            text.splice(range.clone(), new.bytes());
        }
        (!replacements.is_empty()).then_some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `moves` are pairs as `old>new`, and the tree has the new files and the `others`.
    #[track_caller]
    fn rewrites(moves: &str, others: &str, path: &str, cases: &[(&str, &str)]) {
        let pairs = moves.split(' ').filter_map(|pair| pair.split_once('>'));
        let moves: BTreeMap<RepoPath, RepoPath> = pairs.map(|(old, new)| (old.into(), new.into())).collect();
        let exists = |file: &RepoPath| moves.values().any(|new| new == file) || others.split(' ').any(|it| file.is(it));
        for (before, after) in cases {
            let text = Renames { moves: &moves, exists: &exists }.applied_to(&path.into(), before.as_bytes());
            assert_eq!(text.map_or(String::new(), |text| String::from_utf8(text).unwrap()), *after, "{before}");
        }
    }

    #[test]
    fn each_form_of_a_python_import_follows_its_module() {
        let cases = [
            ("from app.old import a, b as c", "from app.sub.new import a, b as c"),
            ("from app.old import *", "from app.sub.new import *"),
            ("from app import (\n x,\n old,\n)\ny", "from app import x; from app.sub import new as old\n\n\n\ny"),
            ("import os, app.old as o", "import os, app.sub.new as o"),
            ("import app.old\napp.old.f(app.older)", "import app.sub.new\napp.sub.new.f(app.older)"),
            ("from ..old import a", "from app.sub.new import a"),
            ("def f():\n    from .. import old as o", "def f():\n    from app.sub import new as o"),
            ("mock.patch('app.old.f')", "mock.patch('app.sub.new.f')"),
            ("send('app.old.f')", ""),
            ("import old", ""),
        ];
        let packages = "src/app/__init__.py src/app/tests/__init__.py";
        rewrites("src/app/old.py>src/app/sub/new.py", packages, "src/app/tests/test_a.py", &cases);
        rewrites("old.py>src/new.py", "", "test_a.py", &[("import old", "import new as old")]);
        rewrites("app/json.py>app/new.py", "", "tests/test_a.py", &[("import json", "")]);
    }

    #[test]
    fn a_path_follows_its_file() {
        let cases = [
            ("require('../src/lib/auth')", "require('../src/core/check')"),
            ("import a from \"../src/lib/auth.js\"", "import a from \"../src/core/check.js\""),
            ("import a from '@/lib/auth'", "import a from '@/core/check'"),
            ("require(join(__dirname, '..', 'src', 'lib', 'auth'))", "require(join(__dirname, '../src/core/check'))"),
            ("require(__dirname + '/../src/lib/auth')", "require(__dirname + '/../src/core/check')"),
            ("require(`${__dirname}/../src/lib/auth`)", "require(`${__dirname}/../src/core/check`)"),
            ("get('/lib/auth'); require('./auth'); require('auth'); send('lib/auth')", ""),
        ];
        rewrites("src/lib/auth.ts>src/core/check.ts", "", "test/a.test.ts", &cases);
        rewrites("lib/a/index.js>lib/b.js", "", "t.js", &[("require('./lib/a')", "require('./lib/b')")]);
        let scripts = [(". ./app/a.sh", ". ./new/b.sh"), (". \"$ROOT/app/a.sh\"", ". \"$ROOT/new/b.sh\"")];
        rewrites("app/a.sh>new/b.sh", "", "tests/t.sh", &scripts);
    }

    #[test]
    fn a_name_that_still_leads_somewhere_is_left_alone() {
        rewrites("lib/auth.js>lib/auth/core.js", "lib/auth/index.js", "t.js", &[("require('./lib/auth')", "")]);
        rewrites("app/a.py>app/a/core.py", "app/a/__init__.py", "t.py", &[("from app.a import f", "")]);
    }
}
