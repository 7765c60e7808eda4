"""Times `git commit` with no hook, two empty ones, prek, lefthook and ours, interleaved in one repository.

Each tool runs `true` when the protected file is staged. Exits with 1 if our hooks add more than their
target, as a share of what prek adds.
"""

from __future__ import annotations

import random
import statistics
import sys
from pathlib import Path

from sandbox import Repo, command_line, python_environment
from timing import PROTECTED, change, filler, large_repo, timed

PEERS = ["prek==0.6.1", "lefthook==2.2.2"]
TARGETS = {1_000: (0.5, 1.5), 100_000: (0.25, 1.0)}
WARM_UPS = 3

PREK = f"""repos:
- repo: local
  hooks:
  - {{id: boundary, name: boundary, entry: "true", language: system, files: ^{PROTECTED}$, pass_filenames: false}}
"""
LEFTHOOK = f"""no_auto_install: true
pre-commit:
  commands:
    boundary: {{glob: {PROTECTED}, run: "true"}}
"""


def install_all(repo: Repo) -> dict[str, Path]:
    """Gives each tool a hooks folder of its own."""
    tools = python_environment(PEERS)
    # lefthook's own program, without the Python launcher of its package.
    lefthook = next(path for path in tools.parent.glob("lib/*/site-packages/lefthook/bin/*/lefthook"))
    lefthook.chmod(0o755)
    repo.env["LEFTHOOK_BIN"] = str(lefthook)
    repo.write(".pre-commit-config.yaml", PREK.encode())
    repo.write("lefthook.yml", LEFTHOOK.encode())
    repo.commit("configure the peers")
    hooks = repo.dir / ".git" / "hooks"
    folders = {"none": hooks.rename(hooks.with_name("none"))}
    folders["empty"] = hooks.with_name("hooks-empty")
    for hook in ("pre-commit", "prepare-commit-msg"):
        repo.write(f".git/hooks-empty/{hook}", b"#!/bin/sh\n")
        (folders["empty"] / hook).chmod(0o755)
    for name, program in [("prek", tools / "prek"), ("lefthook", lefthook)]:
        repo.must(str(program), "install")
        folders[name] = hooks.rename(hooks.with_name(f"hooks-{name}"))
    repo.must("tracer-guard", "install")
    repo.must("git", "add", "-A")
    repo.must("git", "commit", "-qm", "install")
    return folders | {"ours": hooks}


def medians(repo: Repo, folders: dict[str, Path], path: str, rounds: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in folders}
    order = random.Random(0)
    for _ in range(WARM_UPS + rounds):
        for name in order.sample(list(folders), len(folders)):
            change(repo, path)
            samples[name].append(timed(repo, "git", "-c", f"core.hooksPath={folders[name]}", "commit", "-qm", name)[0])
    return {name: statistics.median(times[WARM_UPS:]) for name, times in samples.items()}


def require_that_all_run(repo: Repo, folders: dict[str, Path]) -> None:
    """A hook that is never reached would look fast."""
    for name in ("prek", "lefthook", "ours"):
        change(repo, PROTECTED)
        said = repo.must("git", "-c", f"core.hooksPath={folders[name]}", "commit", "-qm", name).text
        tree = repo.must("git", "rev-parse", "HEAD^{tree}").stdout.strip()
        ran = (
            tree in repo.must("tracer-guard", "log", "--format", "json").stdout
            if name == "ours"
            else "boundary" in said
        )
        if not ran:
            raise RuntimeError(f"the hook of {name} did not run:\n{said}")


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("--files", type=int, nargs="+", choices=list(TARGETS), default=list(TARGETS))
    args = parser.parse_args()
    print("| Files | Commit touches | No hook, ms | Empty hooks | prek | lefthook | Ours | Our share | Target |")
    print("|---" * 9 + "|")
    missed = False
    for files in args.files:
        with large_repo(args.binary, files) as repo:
            folders = install_all(repo)
            require_that_all_run(repo, folders)
            cases = [("nothing protected", filler(0)), ("a protected file", PROTECTED)]
            for (touches, path), target in zip(cases, TARGETS[files], strict=True):
                ms = medians(repo, folders, path, rounds=100 if files <= 1_000 else 40)
                share = (ms["ours"] - ms["none"]) / (ms["prek"] - ms["none"])
                missed |= share > target
                times = " | ".join(f"{time:.1f}" for time in ms.values())
                print(f"| {files:,} | {touches} | {times} | {share:.2f} | {target} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
