"""What the benchmarks share: large repositories, and timing of whole commands."""

from __future__ import annotations

import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox import Repo, temporary_repo

PROTECTED = "app/auth.py"
TEST = "security_tests/test_auth.py"
FILES_PER_FOLDER = 100


def filler(number: int) -> str:
    """The path of one of a large repository's ordinary files."""
    folder = number // FILES_PER_FOLDER
    return f"src/p{folder // 30}/m{folder}/f{number}.py"


@contextmanager
def large_repo(binary: Path, files: int) -> Iterator[Repo]:
    """A packed repository of small files, with one invariant whose test is `true`. No hook is installed."""
    contents = {filler(number): f"def f{number}(x):\n    return x + {number}\n" for number in range(files)}
    contents |= {PROTECTED: "def allow(token):\n    return token == 'secret'\n", TEST: "# stands in for a test\n"}
    note = ["--invariant", "Only the token gets in.", "--reason", "Anyone can call.", "--run", "true"]
    with packed_repo(binary, contents) as repo:
        repo.must("tracer-guard", "protect", "auth", "--files", PROTECTED, "--tests", TEST, *note)
        repo.commit("protect")
        yield repo


@contextmanager
def packed_repo(binary: Path, contents: dict[str, str]) -> Iterator[Repo]:
    with temporary_repo(binary) as repo:
        repo.must("git", "config", "gc.auto", "0")
        repo.must("git", "config", "maintenance.auto", "false")
        repo.import_commits([contents])
        repo.must("git", "reset", "-q", "--hard")
        yield repo


def change(repo: Repo, path: str) -> None:
    """Stages content that no earlier commit had, so that no cached result applies."""
    repo.write(path, f"# {time.time_ns()}\n".encode())
    repo.must("git", "add", path)


def timed(repo: Repo, *words: str, stdin: str = "", codes: tuple[int, ...] = (0,)) -> tuple[float, str]:
    """Milliseconds and output of a command that must exit with one of these codes."""
    start = time.perf_counter()
    ran = repo.must(*words, stdin=stdin, codes=codes)
    return (time.perf_counter() - start) * 1000, ran.stdout


def peak_megabytes(repo: Repo, *words: str) -> float:
    """The largest resident size that a command, or any one process that it started, reached."""
    # A child's peak starts at its parent's size, so the parent must be small.
    launcher = (
        "import os, sys; _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0); "
        "print(usage.ru_maxrss, file=sys.stderr); sys.exit(status != 0)"
    )
    return int(repo.must(sys.executable, "-S", "-c", launcher, *words).stderr.split()[-1]) / 1024


def summary(samples: list[float]) -> str:
    """The median, and the 95th percentile."""
    return f"{statistics.median(samples):.1f} | {statistics.quantiles(samples, n=20)[-1]:.1f}"
