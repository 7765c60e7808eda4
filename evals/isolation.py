"""Linux namespaces in which a client reaches only loopback, and sees none of the user's files or processes."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
# Not all of /etc: clients read machine-wide settings there.
SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs"]
DEVICES = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"]
WORLD = Path("/world")


def isolated(words: list[str]) -> list[str]:
    """The command as the first process of new namespaces. All that it starts ends with it."""
    return ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--ipc", "--fork", "--kill-child", *words]


def require_isolation() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"] or os.getpid() != 1:
        raise SystemExit(f"refusing to run a client outside namespaces of its own (interfaces: {interfaces})")


def enter(world: Path, programs: dict[str, Path]) -> None:
    """Makes a new root: `world` as WORLD, and read-only the system's programs, Python, node and `programs`."""
    require_isolation()
    root = world / "root"

    def run(*words: str | Path) -> None:
        subprocess.run(words, check=True, env={"PATH": SYSTEM_PATH})

    def bind(source: Path, name: str, options: str) -> None:
        target = root / name.lstrip("/")
        (target if source.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
        if not target.exists():
            target.touch()
        run("mount", "-o", options, source, target)

    root.mkdir()
    run("ip", "link", "set", "lo", "up")
    run("mount", "-t", "tmpfs", "none", root)
    for name in [*SYSTEM, sys.base_prefix]:
        if Path(name).exists():
            bind(Path(name), name, "bind,ro")
    for name, source in {**programs, "/opt/bin/node": Path(shutil.which("node") or "node")}.items():
        bind(source, name, "bind,ro")
    for name in DEVICES:
        bind(Path(name), name, "bind")
    bind(world, str(WORLD), "bind")
    for name in ["tmp", "proc", "dev/pts", "dev/shm"]:
        (root / name).mkdir(exist_ok=True)
    run("mount", "-t", "proc", "proc", root / "proc")
    run("mount", "-t", "devpts", "-o", "newinstance,ptmxmode=666", "none", root / "dev/pts")
    (root / "dev/ptmx").symlink_to("pts/ptmx")
    (root / "dev/fd").symlink_to("/proc/self/fd")
    (root / "etc/passwd").write_text(f"root:x:0:0::{WORLD}/home:/bin/bash\n")
    (root / "etc/hosts").write_text("127.0.0.1 localhost\n")
    os.chroot(root)
    os.chdir(WORLD)
