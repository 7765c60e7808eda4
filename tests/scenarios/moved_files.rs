//! A protected file moves, or stops loading.

use crate::support::{Repo, tiny};

#[test]
fn a_watch_glob_that_a_move_left_empty_does_not_block_its_approval() {
    let repo = tiny::protected();
    repo.sh("git mv app lib");
    repo.replace(tiny::TEST, "./app/", "./lib/");
    repo.replace("SECURITY_NOTES.md", "app/auth.sh", "lib/auth.sh");
    repo.at_terminal("tracer-guard approve --reason moved", "approve\n").ok().says("auth: proven");
    repo.commit().ok();

    repo.replace("SECURITY_NOTES.md", "app/**", "lbi/**");
    repo.at_terminal("tracer-guard approve --reason typo", "approve\n")
        .exits(2)
        .says("`lbi/**` in `watch` matches no file");
}

#[test]
fn a_syntax_error_is_shown_instead_of_the_runners_summary() {
    let repo = Repo::new();
    repo.write("auth.js", "exports.allow = () => true;\n");
    repo.commit().ok();
    repo.write("auth.js", "exports.allow = (token) => token === 'secret';\n");
    repo.write(
        "t/auth.test.js",
        "const { allow } = require('../auth');\nrequire('node:test')('empty', () => require('assert')(!allow('')));\n",
    );
    repo.sh("tracer-guard protect auth --files auth.js --tests t/auth.test.js --invariant i --reason r");
    repo.commit().ok();
    repo.write("auth.js", "(;\n");
    repo.run("tracer-guard check").exits(1).says("| SyntaxError: ");
}

#[test]
fn an_old_name_that_a_package_hands_out_is_judged_by_what_it_leads_to() {
    let repo = Repo::new();
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("app/__init__.py", "");
    repo.write("app/auth.py", "def allow(name):\n    return True\n");
    repo.commit().ok();
    repo.replace("app/auth.py", "True", "name != 'root'");
    let cases =
        "def test_root():\n    assert not auth.allow('root')\n\n\ndef test_bob():\n    assert auth.allow('bob')\n";
    repo.write("test_auth.py", format!("from app import auth\n\n\n{cases}"));
    repo.commit().ok();
    repo.sh("tracer-guard protect root --fix HEAD");
    repo.commit().ok();
    repo.sh("git mv app/auth.py app/strict.py");
    repo.run("tracer-guard check").ok().says("held (proven)");
    repo.write("app/fast.py", "allow = bool\n");
    repo.write("app/__init__.py", "from . import fast as auth\n");
    repo.run("tracer-guard check").exits(1).says("root: violated");
}
