//! Lets as many runs compute at once as there are cores. A run that only waits, for a timer, a server or its own time
//! limit, lends its core to the next.

use std::cell::Cell;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

pub struct Cores {
    count: u32,
    /// Below zero once runs that had lent their cores have woken up.
    free: Mutex<isize>,
    freed: Condvar,
}

/// One run's claim on a core.
pub struct Core<'a> {
    cores: &'a Cores,
    is_lent: Cell<bool>,
    /// The processor time of the run at the last look.
    ticks: Cell<u64>,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Self {
            count: u32::try_from(count).unwrap_or(u32::MAX),
            free: Mutex::new(count.cast_signed()),
            freed: Condvar::new(),
        }
    }

    pub fn wait_for_one(&self) -> Core<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(free, |free| *free <= 0).unwrap_or_else(PoisonError::into_inner) -= 1;
        Core { cores: self, is_lent: Cell::new(false), ticks: Cell::new(0) }
    }
}

impl Core<'_> {
    /// Lends the core if this group of processes has been asleep since the last call, and takes it back if not.
    pub fn follow(&self, group: u32) {
        let ticks = ticks_if_asleep(group);
        // A process that polls is charged a tick now and then.
        self.set_lent(ticks.is_some_and(|now| now.abs_diff(self.ticks.replace(now)) <= 1));
    }

    /// How much of this time counts against the run's limit. Runs that have woken up together share the cores, and each
    /// gets on more slowly than it would alone.
    pub fn share_of(&self, time: Duration) -> Duration {
        let Cores { count, free, .. } = self.cores;
        let excess = u32::try_from(-*free.lock().unwrap_or_else(PoisonError::into_inner)).unwrap_or_default();
        if self.is_lent.get() { time } else { time * *count / (count + excess) }
    }

    fn set_lent(&self, is_lent: bool) {
        if self.is_lent.replace(is_lent) != is_lent {
            *self.cores.free.lock().unwrap_or_else(PoisonError::into_inner) += if is_lent { 1 } else { -1 };
            self.cores.freed.notify_one();
        }
    }
}

impl Drop for Core<'_> {
    fn drop(&mut self) {
        self.set_lent(true);
    }
}

/// The processor time that a group of processes has used. `None` if one of them is ready to run, and without `/proc`.
fn ticks_if_asleep(group: u32) -> Option<u64> {
    let (group, mut ticks) = (group.to_string(), 0);
    for entry in std::fs::read_dir("/proc").ok()?.flatten() {
        let stat = std::fs::read_to_string(entry.path().join("stat")).unwrap_or_default();
        // The fields follow the program's name, which may hold anything. `man proc_pid_stat` lists them.
        let fields: Vec<&str> = stat.rsplit_once(") ").map_or("", |(_, fields)| fields).split(' ').collect();
        if let [state, _, its_group, _, _, _, _, _, _, _, _, user, system, ..] = fields[..]
            && its_group == group
        {
            if matches!(state, "R" | "D") {
                return None;
            }
            ticks += user.parse::<u64>().ok()? + system.parse::<u64>().ok()?;
        }
    }
    Some(ticks)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::process::{Ending, Shell};

    #[test]
    fn time_counts_for_less_while_more_runs_compute_than_there_are_cores() {
        let (cores, second) = (Cores::new(1), Duration::from_secs(1));
        let first = cores.wait_for_one();
        first.set_lent(true);
        let other = cores.wait_for_one();
        assert_eq!([&first, &other].map(|core| core.share_of(second)), [second; 2]);
        first.set_lent(false);
        assert_eq!([&first, &other].map(|core| core.share_of(second)), [second / 2; 2]);
    }

    #[test]
    fn a_run_that_waits_lends_its_core() {
        let (cores, dir) = (Cores::new(1), tempfile::tempdir().unwrap());
        let run = |core: Core<'_>, script| {
            let mut shell = Shell::new(script, dir.path(), Duration::from_mins(2));
            shell.core = Some(&core);
            shell.run().unwrap().ending
        };
        assert_eq!(run(cores.wait_for_one(), "mkfifo pipe"), Ending::Exit(0));
        let first = cores.wait_for_one();
        std::thread::scope(|scope| {
            scope.spawn(|| run(cores.wait_for_one(), "echo >pipe"));
            assert_eq!(run(first, "read _ <pipe"), Ending::Exit(0));
        });
        assert_eq!(*cores.free.lock().unwrap(), 1);
    }
}
