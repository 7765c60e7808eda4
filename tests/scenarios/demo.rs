//! The demo tells its story with the real hooks.

use crate::support::Repo;

#[test]
fn the_demo_refuses_twice_restores_and_lets_the_feature_through() {
    let here = Repo::bare_folder();
    let steps = here.run("tracer-guard demo --keep shop --format json").ok().json()["steps"].clone();
    let commits: Vec<_> = steps
        .as_array()
        .unwrap()
        .iter()
        .filter(|step| step["command"].as_str().unwrap().starts_with("git commit"))
        .collect();
    assert_eq!(commits.iter().map(|step| step["exit"].as_i64().unwrap()).collect::<Vec<_>>(), [0, 1, 1, 1, 0]);
    assert_eq!(here.sh("git -C shop status --porcelain"), "");
    here.run("cd shop && tracer-guard rescue show 1").ok().says("-    if not ");
}

#[test]
fn the_demo_leaves_nothing_behind_and_ignores_the_users_hooks() {
    let here = Repo::new();
    here.sh("git config --global core.hooksPath /dev/null");
    let before = here.state();
    here.run("tracer-guard demo").ok().says("one retry is left").says("Restored: payments/webhooks.py");
    assert_eq!(here.state(), before);
    assert_eq!(here.sh("ls -A \"$TMPDIR\"; ls -A \"$HOME\""), ".gitconfig");
}
