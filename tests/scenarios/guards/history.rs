use super::*;

#[test]
fn a_guard_outlasts_a_squash_a_dirty_work_tree_and_a_shallow_clone() {
    let repo = fixed();
    repo.sh("git switch -qc fix");
    repo.commit().ok();
    repo.append(CODE, "\n\nRETRIES = 1\n");
    repo.sh(&format!("tracer-guard protect {ID} --fix HEAD --tripwire && tracer-guard protect tested --fix HEAD"));
    repo.replace(CODE, "RETRIES = 1", "RETRIES = 2");
    repo.commit().ok();
    repo.replace(CODE, "    return 200", "    return 200  # Accepted.");
    repo.commit().ok();
    repo.sh("git switch -q main && git merge -q --squash fix && git commit -qm Squashed && git branch -qD fix");
    for (name, depth) in [("full", ""), ("shallow", "--depth 1")] {
        repo.sh(&format!("git clone -q {depth} \"file://$PWD\" ../{name}"));
        let clone = repo.sibling(name);
        clone.replace(CODE, "RETRIES = 2", "RETRIES = 3");
        clone.run("tracer-guard check").ok();
        exempt_the_partner(&clone);
        judged(&clone, "guard-changed");
    }
}

#[test]
fn a_guard_that_was_rewritten_and_moved_since_its_fix_is_found() {
    let repo = fixed();
    repo.commit().ok();
    repo.sh("git tag fix");
    repo.replace(CODE, CHECK, "    if compare(expected(body), signature) is False:\n        raise Denied\n");
    repo.commit().ok();
    repo.sh(&format!("git mv {CODE} payments/events.py"));
    repo.commit().ok();
    repo.run("tracer-guard protect signed --fix fix --tripwire").ok().says("protects: payments/events.py");
    repo.commit().ok();
    repo.replace("payments/events.py", "if compare", "if signature and compare");
    judged(&repo, "guard-changed");
}

#[test]
fn a_gitignore_that_hides_the_stored_files_gets_the_lines_that_show_them() {
    let repo = fixed();
    repo.commit().ok();
    repo.write(".gitignore", "__pycache__/\r\n.*\r\n*.toml");
    repo.run("tracer-guard protect signed --fix HEAD --tripwire").ok().says(".gitignore");
    assert!(repo.read(".gitignore").starts_with("__pycache__/\r\n.*\r\n*.toml\r\n"));
    repo.commit().ok();
    repo.run("git ls-files .tracer-guard && tracer-guard check --all").ok().says("guard.toml");
}
