//! Confines this process on Linux, and then runs `sh` in its place.

use std::convert::Infallible;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, setns, unshare};
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketType};
use rustix::process::{Resource, Rlimit, getegid, geteuid, getpid, getrlimit, set_child_subreaper, setrlimit};
use tg_base::{Context, Result};

use super::{Entry, MEMORY_MIB};
use crate::process::SH;

/// What is written to these is in no file.
const DEVICES: [&str; 7] =
    ["/dev/full", "/dev/null", "/dev/ptmx", "/dev/pts", "/dev/random", "/dev/urandom", "/dev/zero"];
const SHARED_MEMORY: &str = "/dev/shm";
const NOTHING: Option<&str> = None;

/// With no `writable` folder, it may write wherever the user may.
pub fn enter(entry: &Entry, writable: &[PathBuf], script: &OsStr) -> Result<Infallible> {
    if let Some(process) = entry.network_of.filter(|_| entry.has_namespaces) {
        join_network_of(process).cannot("join the network of the services")?;
    } else if entry.has_namespaces {
        enter_namespaces().cannot("enter a namespace")?;
        start_loopback().cannot("start the loopback interface")?;
    }
    if entry.adopts_daemons {
        set_child_subreaper(Some(getpid())).cannot("adopt the services")?;
    }
    if !writable.is_empty() {
        confine(entry.has_namespaces, writable.to_vec())?;
    }
    Err(Command::new(SH).arg("-c").arg(script).exec()).cannot("start sh")
}

fn confine(has_namespaces: bool, mut writable: Vec<PathBuf>) -> Result<()> {
    if has_namespaces {
        unshare(CloneFlags::CLONE_NEWNS).cannot("enter a namespace")?;
        make_read_only_but(&writable).cannot("make the file system read-only")?;
        // Python's locks between processes lie there.
        let is_private = mount(Some("tmpfs"), SHARED_MEMORY, Some("tmpfs"), MsFlags::empty(), NOTHING).is_ok();
        writable.extend(is_private.then(|| SHARED_MEMORY.into()));
    }
    // Landlock comes last, since it forbids mounts. With read-only mounts, a kernel may lack it.
    deny_writes_but(&writable)
        .or_else(|error| if has_namespaces { Ok(()) } else { Err(error) })
        .cannot("use Landlock")?;
    let limit = getrlimit(Resource::Data).current.unwrap_or(u64::MAX).min(MEMORY_MIB << 20);
    setrlimit(Resource::Data, Rlimit { current: Some(limit), maximum: Some(limit) }).cannot("limit the memory")
}

/// A process that needed no user namespace for its network has none to join.
fn join_network_of(process: u32) -> io::Result<()> {
    let [user, network] = ["user", "net"].map(|kind| format!("/proc/{process}/ns/{kind}"));
    let network = File::open(network)?;
    if std::fs::read_link(&user)? != std::fs::read_link("/proc/self/ns/user")? {
        setns(File::open(user)?, CloneFlags::CLONE_NEWUSER)?;
    }
    Ok(setns(network, CloneFlags::CLONE_NEWNET)?)
}

/// The user stays who they are. As a mapped root, they could read a file of mode 000, and Java would take root's home.
fn enter_namespaces() -> io::Result<()> {
    let (user, group, wanted) = (geteuid(), getegid(), CloneFlags::CLONE_NEWNET);
    if user.is_root() && unshare(wanted).is_ok() {
        return Ok(());
    }
    unshare(wanted | CloneFlags::CLONE_NEWUSER)?;
    std::fs::write("/proc/self/setgroups", "deny")?;
    std::fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
    std::fs::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))
}

/// Does what `ip link set lo up` does, which needs a program that many machines lack.
fn start_loopback() -> io::Result<()> {
    const NEW_LINK: u16 = 16;
    const REQUEST_AND_ACKNOWLEDGE: u16 = 5;
    const LOOPBACK_INDEX: u32 = 1;
    const UP: u32 = 1;
    // A netlink header, then the interface with the flags to set and the mask of those to change.
    let header = [&32_u32.to_ne_bytes()[..], &NEW_LINK.to_ne_bytes(), &REQUEST_AND_ACKNOWLEDGE.to_ne_bytes(), &[0; 8]];
    let interface = [0, LOOPBACK_INDEX, UP, UP].map(u32::to_ne_bytes);
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(&socket, &[header.concat(), interface.concat()].concat(), SendFlags::empty())?;
    let mut answer = [0; 20];
    rustix::net::recv(&socket, &mut answer, RecvFlags::empty())?;
    let [.., a, b, c, d] = answer;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(-error)),
    }
}

/// Unlike Landlock, this also stops a change to a file's mode, owner or times.
fn make_read_only_but(writable: &[PathBuf]) -> io::Result<()> {
    mount(NOTHING, "/", NOTHING, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NOTHING)?;
    let (mounts, here) = (std::fs::read("/proc/self/mounts")?, std::env::current_dir()?);
    for folder in writable {
        mount(Some(folder), folder, NOTHING, MsFlags::MS_BIND, NOTHING)?;
    }
    for line in mounts.lines() {
        let [_, point, _, options, ..] = line.split_str(" ").collect::<Vec<_>>()[..] else { continue };
        let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\134", "\\")];
        let point = escapes.iter().fold(point.to_vec(), |point, (code, byte)| point.replace(code, byte));
        // A user may not drop these from a mount.
        let kept = [("nosuid", MsFlags::MS_NOSUID), ("nodev", MsFlags::MS_NODEV), ("noexec", MsFlags::MS_NOEXEC)];
        let kept = kept.into_iter().filter(|(name, _)| options.split_str(",").any(|option| option == name.as_bytes()));
        let flags = kept.fold(MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY, |all, (_, flag)| all | flag);
        let point: &Path = &point.to_path_lossy();
        // A mount that is hidden or closed to us cannot be changed, nor written to.
        if let Err(error) = mount(NOTHING, point, NOTHING, flags, NOTHING)
            && rustix::fs::access(point, rustix::fs::Access::WRITE_OK).is_ok()
        {
            return Err(error.into());
        }
    }
    // The current folder still lies on the mount that is now read-only.
    std::env::set_current_dir(here)
}

/// Before its third version, Landlock lets a file be truncated. Newer ones also close the user's sockets and processes.
fn deny_writes_but(writable: &[PathBuf]) -> Result<(), RulesetError> {
    let writes = AccessFs::from_write(ABI::V3) | AccessFs::ResolveUnix;
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V3))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?
        .restrict_self()
        .map(drop)
}
