//! Our own files, in the cache and in the git folder, are damaged or cannot be written.

use crate::support::Repo;
use crate::support::tiny::{self, CODE, WEAKENED};

const CACHE: &str = "../home/.cache/tracer-guard";
const BOTH: &str = "../home/.cache/tracer-guard .git/tracer-guard";

/// A bad change is refused, then restored and kept, and a good one passes. `prefix` stands before git.
#[track_caller]
fn assert_gate_works(repo: &Repo, prefix: &str) {
    let (good, commit) = (repo.read(CODE), format!("{prefix} git commit -qam x"));
    repo.write(CODE, WEAKENED);
    // The damage may have cost the count of the first attempt.
    if !repo.run(&commit).fails().says("auth: violated").text().contains("Restored") {
        repo.run(&commit).fails().says("Restored");
    }
    assert_eq!(repo.read(CODE), good);
    repo.append(CODE, "# harmless\n");
    repo.run(&commit).ok();
    repo.run("tracer-guard log").ok().says("saved rescue");
}

/// Has left every kind of file: snapshots, results, locks, a log and a count of attempts.
fn used() -> Repo {
    let repo = tiny::protected_with_snapshots();
    repo.append(CODE, "# harmless\n");
    repo.commit().ok();
    let good = repo.read(CODE);
    repo.write(CODE, WEAKENED);
    repo.commit().fails();
    repo.write(CODE, good);
    repo
}

fn survives(places: &str, damage: &str) {
    let repo = used();
    repo.sh(&format!(
        "find {places} -type f >../files; test -s ../files; while read -r file; do {damage}; done <../files"
    ));
    assert_gate_works(&repo, "");
}

#[test]
fn garbage_in_every_file() {
    survives(BOTH, "printf '\\377\\0{[garbage' >\"$file\"");
}

#[test]
fn every_file_cut_short() {
    survives(BOTH, "truncate -s $(($(wc -c <\"$file\") / 2)) \"$file\"");
}

#[test]
fn a_folder_in_place_of_every_file_of_the_cache() {
    survives(CACHE, "rm \"$file\"; mkdir -p \"$file/folder\"");
}

#[test]
fn a_file_in_place_of_the_caches_folders_at_each_depth() {
    for depth in [0, 2, 4] {
        let repo = used();
        repo.sh(&format!(
            "find {CACHE} -mindepth {depth} -maxdepth {depth} -type d >../folders; test -s ../folders
             while read -r folder; do rm -r \"$folder\"; echo file >\"$folder\"; done <../folders"
        ));
        assert_gate_works(&repo, "");
    }
}

#[test]
fn an_obstacle_in_the_git_folder_is_named_and_lets_nothing_in() {
    let repo = tiny::protected();
    repo.sh("rm -r .git/tracer-guard; echo file >.git/tracer-guard");
    repo.write(CODE, WEAKENED);
    repo.commit().fails().says("cannot create").says(".git/tracer-guard");
}

#[test]
fn a_snapshot_whose_clock_is_at_the_end_of_time() {
    let repo = used();
    repo.sh("find \"$HOME/.cache\" -name state.json | xargs sed -i 's/\\(secs_since_epoch\":\\)[0-9]*/\\19223372036854775807/'");
    assert_gate_works(&repo, "");
}

/// Takes from root its right to write anywhere.
fn bound_by_permissions(repo: &Repo) -> &'static str {
    if repo.sh("id -u") == "0" { "setpriv --bounding-set=-dac_override,-fowner" } else { "" }
}

#[test]
fn a_cache_that_is_read_only_in_whole_or_in_part() {
    for part in ["", "/*/*"] {
        let repo = used();
        let (bound, cache) = (bound_by_permissions(&repo), "\"$HOME\"/.cache/tracer-guard");
        repo.sh(&format!("chmod -R a-w {cache}{part}"));
        repo.run(&format!("cd {cache}/*/results; {bound} touch probe")).fails().says("Permission denied");
        assert_gate_works(&repo, bound);
        assert_eq!(repo.sh(&format!("chmod -R u+w {cache}; ls \"$TMPDIR\"")), "");
    }
}
