//! No result outlasts the packages that it was found with.

use super::*;

const PUSH: &str = "git push -q ../origin main";

/// `plain` comes from a package that is installed at `place`.
fn with_a_package(place: &str, command: &str) -> Repo {
    let repo = project();
    repo.write(format!("{place}/plain_text.py"), repo.read("lib/text.py"));
    repo.write("lib/text.py", format!("import sys\nsys.path.append('{place}'.replace('..', __import__('os').environ['WORLD']))\nfrom plain_text import plain\n"));
    repo.write("requirements.txt", "plain-text==1\n");
    repo.append(".gitignore", "node_modules/\n");
    weaken(&repo, "dots");
    repo.commit().ok();
    repo.write(CODE, CHECKS);
    repo.write("tests/test_dots.py", format!("from app import checks\n{}", cases("dots", "'..'")));
    repo.sh(&format!(
        "tracer-guard protect dots --files {CODE} --tests tests/test_dots.py --invariant I --reason R {command}"
    ));
    repo.commit().ok();
    repo.sh("git init -q --bare ../origin; tracer-guard check --all");
    repo
}

#[test]
fn a_push_does_not_pass_from_the_cache_once_a_package_has_changed() {
    for (place, command) in
        [("node_modules", ""), ("../elsewhere", ""), ("node_modules", "--run 'PYTHONPATH=. pytest tests/test_dots.py'")]
    {
        let repo = with_a_package(place, command);
        let (outcome, runs) = counted(&repo, &format!("{PUSH} --dry-run"));
        outcome.ok();
        assert_eq!(runs, 0, "{place} {command}");
        repo.replace(&format!("{place}/plain_text.py"), "return name", "return name.replace('..', '.')");
        repo.run(PUSH).fails().says("dots");
    }
}

#[test]
fn a_commit_to_a_list_of_packages_runs_the_cases() {
    let repo = with_a_package("node_modules", "");
    repo.sh("rm -r ~/.cache/tracer-guard");
    repo.replace("node_modules/plain_text.py", "return name", "return name.replace('..', '.')");
    repo.write("requirements.txt", "plain-text==2\n");
    repo.commit().fails().says("requirements.txt");
}

#[test]
fn where_the_packages_are_missing_such_a_commit_only_warns() {
    let repo = with_a_package("node_modules", "");
    repo.sh("rm -r node_modules");
    repo.write("requirements.txt", "plain-text==2\n");
    repo.commit().ok().says("warning");
}
