"""What the benchmarks share: large repositories, and timing of whole commands."""

from __future__ import annotations

import statistics
import sys
import time
from pathlib import Path

from sandbox import Repo

PROTECTED = "app/auth.py"
TEST = "security_tests/test_auth.py"
FILES_PER_FOLDER = 100


def filler(number: int) -> str:
    """The path of one of a large repository's ordinary files."""
    folder = number // FILES_PER_FOLDER
    return f"src/p{folder // 30}/m{folder}/f{number}.py"


def large_repo(world: Path, binary: Path, files: int) -> Repo:
    """A packed repository of small files, with one invariant whose test is `true`. No hook is installed."""
    repo = Repo(world, binary)
    repo.must("git", "config", "gc.auto", "0")
    repo.must("git", "config", "maintenance.auto", "false")
    contents = {filler(number): f"def f{number}(x):\n    return x + {number}\n" for number in range(files)}
    contents |= {PROTECTED: "def allow(token):\n    return token == 'secret'\n", TEST: "# stands in for a test\n"}
    stream = "commit refs/heads/main\ncommitter eval <eval@example.invalid> 0 +0000\ndata 0\n"
    stream += "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in contents.items())
    if (imported := repo.run("git", "fast-import", "--quiet", stdin=stream)).code != 0:
        raise RuntimeError(imported.text)
    repo.must("git", "reset", "-q", "--hard")
    note = ["--invariant", "Only the token gets in.", "--reason", "Anyone can call.", "--run", "true"]
    repo.must("tracer-guard", "protect", "auth", "--files", PROTECTED, "--tests", TEST, *note)
    repo.commit("protect")
    return repo


def change(repo: Repo, path: str) -> None:
    """Stages content that no earlier commit had, so that no cached result applies."""
    repo.write(path, f"# {time.time_ns()}\n".encode())
    repo.must("git", "add", path)


def timed(repo: Repo, *words: str, stdin: str = "", codes: tuple[int, ...] = (0,)) -> tuple[float, str]:
    """Milliseconds and output of a command that must exit with one of these codes."""
    start = time.perf_counter()
    ran = repo.run(*words, stdin=stdin)
    elapsed = (time.perf_counter() - start) * 1000
    if ran.code not in codes:
        raise RuntimeError(f"{' '.join(words)} failed:\n{ran.text}")
    return elapsed, ran.stdout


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
