//! Watches the processes that a scenario's test starts.

use std::time::{Duration, Instant};

use super::Repo;

/// Waits for a child that ignores polite signals. The child creates `$WORLD/started`. In the sandbox, the test ends at once.
pub const HANG: &str = r#"touch "$WORLD/unconfined" || exit 0
trap '' TERM INT HUP
python3 -c 'import fcntl, os, time
os.chdir(os.environ["WORLD"])
alive = open("alive", "w")
fcntl.flock(alive, fcntl.LOCK_EX)
open("started", "w")
time.sleep(1800)' &
wait"#;

#[track_caller]
pub fn wait_for(what: &str, done: impl Fn() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_mins(10), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The child of [`HANG`] holds a lock for as long as it lives.
#[track_caller]
pub fn assert_ends(repo: &Repo) {
    assert!(repo.world.join("started").exists());
    let lock = std::fs::File::open(repo.world.join("alive")).unwrap();
    wait_for("the test's child to end", || lock.try_lock().is_ok());
}
