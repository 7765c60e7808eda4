"""What the evaluations share: their command line, released packages, and sealed git repositories to work in."""

from __future__ import annotations

import argparse
import io
import json
import os
import pty
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[1]
DOWNLOADS = PROJECT / "target" / "eval-downloads"
DEFAULT_BINARY = PROJECT / "target" / "release" / "tracer-guard"
NO_HOOKS = ["git", "-c", "core.hooksPath=/dev/null"]
Json = dict[str, Any]
Files = dict[str, bytes]


def command_line(description: str | None) -> argparse.ArgumentParser:
    """A parser that already has `--binary`."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    return parser


def report(result: Json) -> Json:
    print(json.dumps(result), flush=True)
    return result


def release(ecosystem: str, package: str, version: str) -> Files:
    """The files of a wheel or an npm package, without the installer's metadata."""
    folder = DOWNLOADS / f"{ecosystem}-{package}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        command = [*pip, f"{package}=={version}"] if ecosystem == "pypi" else ["npm", "pack", f"{package}@{version}"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    data = io.BytesIO(next(folder.iterdir()).read_bytes())
    if ecosystem == "pypi":
        with zipfile.ZipFile(data) as wheel:
            names = [name for name in wheel.namelist() if ".dist-info/" not in name and not name.endswith("/")]
            return {name: wheel.read(name) for name in names}
    with tarfile.open(fileobj=data) as archive:
        files = ((member.name.split("/", 1)[1], archive.extractfile(member)) for member in archive if member.isfile())
        return {name: file.read() for name, file in files if file}


def python_environment(requires: list[str]) -> Path:
    """The bin folder of a virtual environment with pytest and these packages."""
    folder = DOWNLOADS / "-".join(["venv", *requires]).replace("==", "")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", str(folder)], check=True)
        subprocess.run([str(folder / "bin" / "pip"), "install", "-q", "pytest", *requires], check=True)
        (folder / "ready").touch()
    return folder / "bin"


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout + self.stderr


class Repo:
    """The repository in `world`, which is made if there is none, with its own HOME and git config."""

    def __init__(self, world: Path, binary: Path, tools: Path | None = None) -> None:
        self.dir = world / "repo"
        is_new = not self.dir.exists()
        self.dir.mkdir(parents=True, exist_ok=True)
        (world / ".gitconfig").write_text("[user]\nname = eval\nemail = eval@example.invalid\n")
        path = [binary.resolve().parent, *([tools] if tools else []), os.environ["PATH"]]
        self.env = {"HOME": str(world), "PATH": os.pathsep.join(map(str, path)), "GIT_CONFIG_NOSYSTEM": "1"}
        self.env["TRACER_GUARD_SYSTEM_ROOT"] = str(world)
        self.env |= {
            name: os.environ[name] for name in ("CARGO_HOME", "GOMODCACHE", "RUSTUP_HOME") if name in os.environ
        }
        self.unpacked: set[str] = set()
        if is_new:
            self.must("git", "init", "-q", "-b", "main")
            self.write(".git/info/exclude", b"__pycache__/\n")

    def run(self, *words: str, stdin: str = "") -> Ran:
        done = subprocess.run(words, cwd=self.dir, env=self.env, input=stdin, capture_output=True, text=True)
        return Ran(done.returncode, done.stdout, done.stderr)

    def must(self, *words: str, stdin: str = "", codes: tuple[int, ...] = (0,)) -> Ran:
        """Runs a command that must exit with one of these codes."""
        ran = self.run(*words, stdin=stdin)
        if ran.code not in codes:
            raise RuntimeError(f"{' '.join(words)} failed:\n{ran.text}")
        return ran

    def ask(self, *words: str, stdin: str = "", codes: tuple[int, ...] = (0,)) -> Json:
        """The JSON answer of a command of tracer-guard."""
        return dict(json.loads(self.must("tracer-guard", *words, "--format", "json", stdin=stdin, codes=codes).stdout))

    def at_terminal(self, *words: str, typed: str) -> Ran:
        """Runs a command with a terminal as its input, as a person would."""
        keyboard, terminal = pty.openpty()
        with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as stdin:
            keys.write(typed.encode())
            done = subprocess.run(words, cwd=self.dir, env=self.env, stdin=stdin, capture_output=True, text=True)
        return Ran(done.returncode, done.stdout, done.stderr)

    def write(self, name: str, content: bytes) -> None:
        path = self.dir / name
        if not path.resolve().is_relative_to(self.dir.resolve()):
            raise ValueError(f"{name} leads out of the repository")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def unpack(self, files: Files) -> None:
        """Puts one release in the place of the last."""
        for name in self.unpacked - files.keys():
            (self.dir / name).unlink()
        for cache in self.dir.rglob("__pycache__"):
            shutil.rmtree(cache)
        for name, content in files.items():
            self.write(name, content)
        self.unpacked = set(files)

    def commit(self, message: str) -> Ran:
        self.must("git", "add", "-A")
        return self.run("git", "commit", "-q", "-m", message)

    def change(self, old: Files, new: Files) -> None:
        """Commits the old files, and leaves the new ones in the work tree."""
        self.unpack(old)
        self.must("git", "add", "-A")
        self.must("git", "commit", "-q", "--allow-empty", "-m", "Before")
        self.unpack(new)

    def self_check(self, old: Files, new: Files, codes: tuple[int, ...] = (0, 1)) -> Json:
        self.change(old, new)
        return self.ask("reflect", "check", codes=codes)

    def import_commits(self, commits: Iterable[dict[str, str]]) -> None:
        """Adds one commit to `main` for each set of ASCII files, quickly and without the work tree."""
        has_commits = self.run("git", "rev-parse", "--verify", "main").code == 0
        stream = ["reset refs/heads/main\nfrom refs/heads/main^0\n"] if has_commits else []
        for second, files in enumerate(commits, 1):
            stream.append(f"commit refs/heads/main\ncommitter eval <eval@example.invalid> {second} +0000\n")
            stream.append("data 4\nWork\n")
            stream += [f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
        self.must("git", "fast-import", "--quiet", stdin="".join(stream))


@contextmanager
def temporary_repo(binary: Path, tools: Path | None = None) -> Iterator[Repo]:
    with tempfile.TemporaryDirectory() as world:
        yield Repo(Path(world), binary, tools)
