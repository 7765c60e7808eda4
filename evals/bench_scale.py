"""Shows how our cost grows: with a cold snapshot, with `inputs`, with many invariants and with a long push.

Every test is `true`, so the times are our own. Exits with 1 if a command's peak memory reaches 100 MB.
"""

from __future__ import annotations

import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from sandbox import NO_HOOKS, Repo, command_line
from timing import PROTECTED, TEST, change, filler, large_repo, peak_megabytes, timed

MAX_MEGABYTES = 100
COMMIT = ("git", "commit", "-qm", "edit")
Row = tuple[str, float, float]


def measure(repo: Repo, name: str, prepare: Callable[[], object], *words: str, rounds: int = 5) -> Row:
    """The median time. One more run gives the peak memory, and warms what `prepare` leaves in place."""
    prepare()
    megabytes = peak_megabytes(repo, *words)
    samples = []
    for _ in range(rounds):
        prepare()
        samples.append(timed(repo, *words)[0])
    return name, statistics.median(samples), megabytes


def note(name: str, protects: str, run: str, more: str = "") -> str:
    values = f'invariant = "It holds."\nreason = "It must."\nprotects = ["{protects}"]\ntests = ["{TEST}"]'
    return f'\n## {name}\n\n```toml\n{values}\nrun = "{run}"\n{more}```\n'


def pin(repo: Repo, notes: list[str]) -> None:
    """Replaces the repository's notes, out of the hooks' sight."""
    repo.must("git", "rm", "-q", "SECURITY_NOTES.md", "SECURITY_NOTES.lock")
    repo.must(*NO_HOOKS, *COMMIT[1:])
    repo.write("SECURITY_NOTES.md", "".join(notes).encode())
    repo.must("tracer-guard", "pin")
    repo.must("tracer-guard", "install")
    repo.must("git", "add", "-A")
    repo.must(*COMMIT)


def snapshots(repo: Repo, files: int) -> Iterator[Row]:
    def cold() -> None:
        shutil.rmtree(repo.dir.parent / ".cache")
        change(repo, PROTECTED)

    for how, more in [("whole tree", ""), ("`inputs` of 100 files", f'inputs = ["{Path(filler(0)).parent}"]\n')]:
        pin(repo, [note("auth", PROTECTED, "true", more)])
        yield measure(repo, f"{files:,} files, {how}, cold snapshot", cold, *COMMIT, rounds=3)
        yield measure(repo, f"{files:,} files, {how}, warm", lambda: change(repo, PROTECTED), *COMMIT)


def touch(repo: Repo, files: int) -> None:
    for number in range(files):
        repo.write(filler(number), f"# {time.time_ns()}\n".encode())
    repo.must("git", "add", "-A")


def invariants(repo: Repo, count: int) -> Iterator[Row]:
    name = f"{count:,} invariants"
    pin(repo, [note(f"n{number}", filler(number), "true") for number in range(count)])
    yield measure(repo, f"{name}, none touched", lambda: change(repo, PROTECTED), *COMMIT)
    yield measure(repo, f"{name}, one touched", lambda: touch(repo, 1), *COMMIT)
    yield measure(repo, f"{name}, all touched, one command", lambda: touch(repo, count), *COMMIT)


def commands(repo: Repo, count: int) -> Iterator[Row]:
    pin(repo, [note(f"n{number}", filler(number), f"true {number}") for number in range(count)])
    yield measure(repo, f"{count:,} invariants, all touched, a command each", lambda: touch(repo, count), *COMMIT)


def push(repo: Repo, commits: int) -> Iterator[Row]:
    def add_commits() -> None:
        repo.import_commits({PROTECTED: f"# {time.time_ns()}\n"} for _ in range(commits))

    repo.must("git", "init", "-q", "--bare", "../remote")
    repo.must("git", "remote", "add", "origin", "../remote")
    repo.must("git", "push", "-q", "origin", "main")
    for how in ("no hook", "our hook"):
        yield measure(repo, f"push of {commits:,} commits, {how}", add_commits, "git", "push", "-q", "origin", "main")
        repo.must("tracer-guard", "install")


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=["snapshots", "invariants", "commands", "push"])
    args = parser.parse_args()
    cases: list[tuple[int, Callable[[Repo, int], Iterator[Row]], int]] = [
        *((files, snapshots, files) for files in (1_000, 100_000)),
        *((1_000, case, count) for count in (10, 100, 1_000) for case in (invariants, commands)),
        *((1_000, push, commits) for commits in (100, 1_000)),
    ]
    print("| Case | Median, ms | Peak, MB |\n|---|---|---|")
    peak = 0.0
    for files, case, size in (case for case in cases if args.only in (None, case[1].__name__)):
        with large_repo(args.binary, files) as repo:
            for name, milliseconds, megabytes in case(repo, size):
                print(f"| {name} | {milliseconds:,.0f} | {megabytes:.0f} |", flush=True)
                peak = max(peak, megabytes)
    return int(peak >= MAX_MEGABYTES)


if __name__ == "__main__":
    sys.exit(main())
