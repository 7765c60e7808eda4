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
