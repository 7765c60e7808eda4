//! Runs `sh` text with a time limit and bounded output, and leaves no process behind.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use tg_base::{Context, Result, text};

use crate::cores::Core;

const HEAD_BYTES: usize = 8 << 10;
const TAIL_BYTES: usize = 56 << 10;
const QUIET_FOR: Duration = Duration::from_secs(1);
/// How often to look whether a command is only waiting.
const TICK: Duration = Duration::from_millis(200);
/// How long to wait for output from a daemon that left the group but kept our pipe.
const DRAIN: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(i32),
    Signal,
    TimedOut,
}

pub struct Finished {
    pub ending: Ending,
    /// Standard output and error together; of a long one, its start and its end.
    pub output: String,
}

pub struct Shell<'a> {
    pub command: Command,
    /// Named on standard error if the command takes more than a second.
    pub label: Option<&'a str>,
    pub(crate) core: Option<&'a Core<'a>>,
    timeout: Duration,
}

impl Shell<'_> {
    pub fn new(script: &str, dir: &Path, timeout: Duration) -> Self {
        let mut command = Command::new(SH);
        command.args(["-c", script]);
        Self::of(command, dir, timeout)
    }

    /// For a program that starts `sh` itself.
    pub(crate) fn of(mut command: Command, dir: &Path, timeout: Duration) -> Self {
        command.current_dir(dir).env("PWD", dir).stdin(Stdio::null());
        Self { command, label: None, core: None, timeout }
    }

    pub fn run(mut self) -> Result<Finished> {
        let (output, writer) = Capture::start()?;
        self.command.stderr(writer.try_clone().cannot("create a pipe")?).stdout(writer);
        Ok(Finished { ending: self.wait()?, output: output.text() })
    }

    /// As [`Shell::run`], but standard error is returned apart from the output.
    pub fn run_with_errors_apart(mut self) -> Result<(Finished, String)> {
        let ((output, out), (errors, err)) = (Capture::start()?, Capture::start()?);
        self.command.stdout(out).stderr(err);
        Ok((Finished { ending: self.wait()?, output: output.text() }, errors.text()))
    }

    fn wait(self) -> Result<Ending> {
        let Self { mut command, mut label, core, timeout } = self;
        let (mut child, group) = Group::spawn(&mut command).cannot("start sh")?;
        // The command holds our ends of the pipe; while they are open, it never closes.
        drop(command);

        let (exited, has_exited) = mpsc::channel();
        thread::spawn(move || exited.send(child.wait()));

        let (mut counted, mut last_look) = (Duration::ZERO, Instant::now());
        let status = loop {
            let ended = has_exited.recv_timeout(TICK.min(timeout.saturating_sub(counted)));
            if !matches!(ended, Err(mpsc::RecvTimeoutError::Timeout)) {
                break ended;
            }
            core.inspect(|core| core.follow(group.id()));
            let passed = std::mem::replace(&mut last_look, Instant::now()).elapsed();
            counted += core.map_or(passed, |core| core.share_of(passed));
            if counted >= timeout {
                break ended;
            }
            if let Some(label) = label.take_if(|_| counted >= QUIET_FOR) {
                let _ = writeln!(io::stderr(), "tracer-guard: running {} …", text::one_line(label));
            }
        };
        drop(group);
        Ok(match status {
            Ok(status) => status.cannot("wait for sh")?.code().map_or(Ending::Signal, Ending::Exit),
            Err(_) => Ending::TimedOut,
        })
    }
}

/// A thread that empties a pipe.
struct Capture {
    captured: Arc<Mutex<Bounded>>,
    drained: mpsc::Receiver<io::Result<()>>,
}

impl Capture {
    fn start() -> Result<(Self, io::PipeWriter)> {
        let (reader, writer) = io::pipe().cannot("create a pipe")?;
        let captured = Arc::new(Mutex::new(Bounded::default()));
        let (sink, (done, drained)) = (Arc::clone(&captured), mpsc::channel());
        thread::spawn(move || done.send(capture(reader, &sink)));
        Ok((Self { captured, drained }, writer))
    }

    fn text(self) -> String {
        let _ = self.drained.recv_timeout(DRAIN);
        self.captured.lock().unwrap_or_else(PoisonError::into_inner).text()
    }
}

fn capture(mut reader: impl Read, sink: &Mutex<Bounded>) -> io::Result<()> {
    let mut buffer = vec![0; TAIL_BYTES];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(()),
            read => sink.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..read]),
        }
    }
}

#[derive(Default)]
struct Bounded {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Bounded {
    fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn text(&self) -> String {
        let gap = if self.dropped == 0 { String::new() } else { format!("\n[{} bytes left out]\n", self.dropped) };
        let (front, back) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), front, back].concat()).into_owned()
    }
}

pub const SH: &str = if cfg!(unix) { "/bin/sh" } else { "sh" };

/// A command with all that it starts. Dropping this kills them.
#[cfg(unix)]
struct Group(Child);

#[cfg(unix)]
impl Group {
    /// The group's leader is a watchdog that waits on a pipe from us. However we end, by Ctrl-C or
    /// by `kill -9`, the pipe closes and the watchdog kills the group.
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        use std::os::unix::process::CommandExt;
        let mut watchdog = Command::new(SH);
        watchdog.args(["-c", "trap '' HUP INT TERM TTIN TTOU; read _; kill -s KILL 0"]);
        let group =
            Self(watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?);
        Ok((command.process_group(group.id().cast_signed()).spawn()?, group))
    }

    fn id(&self) -> u32 {
        self.0.id()
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

#[cfg(windows)]
struct Group(u32);

#[cfg(windows)]
impl Group {
    fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let child = command.spawn()?;
        let group = Self(child.id());
        Ok((child, group))
    }

    fn id(&self) -> u32 {
        self.0
    }
}

#[cfg(windows)]
impl Drop for Group {
    fn drop(&mut self) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.0.to_string()]).output();
    }
}
