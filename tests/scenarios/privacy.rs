//! What a run copies of the user's ignored files, who can read that, and what it can write through.

use crate::support::{Repo, shop, tiny};

fn in_the_cache(repo: &Repo, name: &str) -> String {
    repo.sh(&format!("find \"$HOME/.cache\" \"$TMPDIR\" -name '{name}'"))
}

#[test]
fn a_failure_gets_no_ignored_file_that_it_has_not_asked_for() {
    let repo = shop::protected();
    repo.sh("printf '*.key\\n*.db\\n' >>.git/info/exclude; echo secret | tee payments/webhooks.key >payments.db");
    repo.append(
        shop::CODE,
        "import os; print(os.listdir('.'), os.listdir('payments'))\nraise SyntaxError('webhooks payments')\n",
    );
    repo.run("tracer-guard check --format json")
        .exits(1)
        .says("webhooks.py")
        .lacks("webhooks.key")
        .lacks("payments.db");
    assert_eq!(in_the_cache(&repo, "*.key") + &in_the_cache(&repo, "*.db"), "");
}

#[test]
fn a_generated_file_is_lent_for_one_run() {
    let repo = shop::protected();
    repo.sh("echo _version.py >>.git/info/exclude; echo 'NUMBER = 1' >payments/_version.py");
    repo.append(shop::CODE, "from payments._version import NUMBER\n");
    repo.run("tracer-guard check").ok().says("payments/_version.py, which git ignores");
    assert_eq!(in_the_cache(&repo, "_version.py"), "");
}

#[test]
fn the_cache_is_closed_to_others_even_if_it_was_open() {
    let repo = tiny::protected();
    let open = "find \"$HOME/.cache/tracer-guard\" -mindepth \"$0\" -maxdepth 1 -type d ! -perm 700";
    assert_eq!(repo.sh(&open.replace("\"$0\"", "0")), "");
    repo.sh("chmod -R a+rX \"$HOME/.cache\" && tracer-guard check --all");
    assert_eq!(repo.sh(&open.replace("\"$0\"", "1")), "");
}

#[test]
fn a_test_cannot_write_through_a_linked_package_which_still_finds_its_dependencies() {
    let repo = tiny::protected();
    repo.write("../mono/node_modules/dep/index.js", "module.exports = require('other');");
    repo.write("../mono/packages/other/index.js", "module.exports = 'found';");
    repo.write("../mono/packages/lib/package.json", "{}");
    repo.write("../mono/packages/lib/index.js", "module.exports = require('dep');");
    repo.write("../mono/packages/lib/cli.js", "#!/usr/bin/env node\nconsole.log(require('.'));");
    repo.sh("echo node_modules >>.git/info/exclude; mkdir -p node_modules/.bin; chmod +x ../mono/packages/lib/cli.js
             ln -s ../packages/other ../mono/node_modules/other; ln -s ../../mono/packages/lib node_modules/lib
             ln -s ../lib/cli.js node_modules/.bin/cli");
    tiny::before_test(
        &repo,
        "[ \"$(node_modules/.bin/cli)\" = found ] || exit 9
         for file in .bin/cli lib/index.js lib/new lib/../../node_modules/dep/index.js lib/../../node_modules/other/index.js; do
             echo spoiled >node_modules/$file
         done",
    );
    let state = "find ../mono -type f -exec cksum {} + | sort";
    let before = repo.sh(state);
    for round in ["# one\n", "# two\n"] {
        repo.append(tiny::CODE, round);
        repo.run("tracer-guard check").ok().says("held");
    }
    assert_eq!(repo.sh(state), before);
}
