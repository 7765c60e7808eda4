"""Times the hooks with real tests, on repositories in which every guarded fix has been adopted.

WORLDS is the folder that `audit.py full --keep` has left. The baseline is one run of all the guarded cases, in the live
test files, by the project's own runner.
Each round times it and each kind of commit, and the ratios are those of the medians.
"""

from __future__ import annotations

import re
import statistics
import tempfile
import time
import tomllib
from collections import defaultdict
from pathlib import Path

from audit import guarded_fixes
from fixes import isolate
from sandbox import Json, Repo, command_line, report
from timing import timed

MOCHA = ["node_modules/.bin/mocha", "--require", "test/support/env", "--exit", "--reporter", "dot"]
# The copied environment's editable install leads to the clone.
PYTEST = ["env", "PYTHONPATH=src", ".venv/bin/python", "-m", "pytest", "-q"]
COMMIT = ["git", "commit", "-q", "-a", "-m", "Edit"]


def notes_of(repo: Repo) -> dict[str, Json]:
    sections = re.findall(r"^## (\S+)\n+```toml\n(.*?)```", (repo.dir / "SECURITY_NOTES.md").read_text(), re.M | re.S)
    lock = tomllib.loads((repo.dir / "SECURITY_NOTES.lock").read_text())["invariants"]
    return {name: {**tomllib.loads(block), "pinned": lock[name]["cases"]} for name, block in sections}


def plain_run(repo: Repo, notes: list[Json]) -> list[str]:
    """The runner's own command for the pinned cases of these notes."""
    files = sorted({case.split("::")[0] for note in notes for case in note["cases"]})
    names = sorted({name for note in notes for name in note["pinned"]})
    if files[0].endswith(".js"):
        titles = (re.sub(r"\W", ".", name.replace("::", " ")) for name in names)
        return [*MOCHA, "--grep", "|".join(f"^{title}$" for title in titles), *files]
    if files[0].endswith(".go"):
        tests = "|".join(sorted({name.split("::")[1].split("/")[0] for name in names}))
        return ["go", "test", "-count=1", "-run", f"^({tests})$", *sorted({f"./{Path(file).parent}" for file in files})]
    if files[0].endswith(".rs"):
        targets = {f"--test={Path(file).stem}" if file.startswith("tests/") else "--lib" for file in files}
        return ["cargo", "test", "--offline", *sorted(targets), "--", "--exact", *names]
    if (repo.dir / "manage.py").exists():
        return [".venv/bin/python", "manage.py", "test", *(name.replace("::", ".") for name in names)]
    ids = {re.sub(r"\.(?=[A-Z]\w*::)|::", ".py::", name.split("[")[0], count=1) for name in names}
    return [*PYTEST, *sorted(re.sub(r"\.(?!py::)", "/", name) for name in ids)]


def edit(repo: Repo, name: str, path: str) -> None:
    """Adds a statement to the function that the note's undo changes, or else to the file's first, if it has one."""
    undo = (repo.dir / ".tracer-guard/canaries" / name / "undo.patch").read_text()
    hunk = re.findall(r"^@@ -(\d+)", undo.partition(f"+++ b/{path}\n")[2].partition("\ndiff ")[0], re.M)
    lines = (repo.dir / path).read_text().splitlines(keepends=True)
    is_python = path.endswith(".py")
    statement = r"\s+(return|if|raise|for) " if is_python else r"\s+(return|if|var|const) "
    starts = [at for at, line in enumerate(lines) if re.match(statement, line) and not lines[at - 1].strip()]
    if not starts:
        starts = [at for at, line in enumerate(lines) if re.match(r"\s+return ", line)]
    if not starts:
        return
    at = min(starts, key=lambda at: abs(at - int(hunk[-1] if hunk else 0)))
    indent = lines[at].removesuffix(lines[at].lstrip())
    lines.insert(at, f"{indent}{'_ =' if is_python else 'void'} {time.time_ns()}{'' if is_python else ';'}\n\n")
    (repo.dir / path).write_text("".join(lines))


def each_alone(repo: Repo, notes: dict[str, Json]) -> float:
    """Each note's cases in a process of their own, as the code is and with its undo."""
    total = 0.0
    for name, note in notes.items():
        command, patch = plain_run(repo, [note]), f".tracer-guard/canaries/{name}/undo.patch"
        total += timed(repo, *command)[0]
        repo.must("git", "apply", patch)
        total += timed(repo, *command, codes=(1, 2, 3, 4, 5))[0]
        repo.must("git", "apply", "-R", patch)
    return total


def snapshots(repo: Repo) -> list[int]:
    """Each test run writes one of these."""
    return sorted(path.stat().st_mtime_ns for path in repo.dir.parent.glob(".cache/tracer-guard/*/*/*/state.json"))


def measure(repo: Repo, rounds: int, unloaded: str) -> Json:
    repo.must("tracer-guard", "install")
    repo.must("tracer-guard", "adopt", *guarded_fixes(repo))
    repo.must("git", "add", "-A")
    times: dict[str, list[float]] = defaultdict(list)
    ran: dict[str, bool] = defaultdict(bool)

    def commit(kind: str) -> None:
        before = snapshots(repo)
        times[kind].append(timed(repo, *COMMIT)[0])
        ran[kind] |= snapshots(repo) != before

    commit("after adopt")
    start, notes = repo.must("git", "rev-parse", "HEAD").stdout.strip(), notes_of(repo)
    owners = {path: name for name, note in notes.items() for path in note["protects"]}
    baseline, remote = plain_run(repo, list(notes.values())), tempfile.mkdtemp(dir=repo.dir.parent)
    repo.must("git", "init", "-q", "--bare", remote)
    (Path(remote) / "objects/info/alternates").write_text(str(repo.dir / ".git/objects"))
    repo.must("git", "-C", remote, "update-ref", "refs/heads/main", start)
    repo.must(*baseline)
    for _ in range(rounds):
        times["baseline"].append(timed(repo, *baseline)[0])
        with (repo.dir / unloaded).open("a") as file:
            file.write(f"unused = {time.time_ns()}\n")
        commit("unloaded source")
        name = next(iter(notes))
        edit(repo, name, notes[name]["protects"][0])
        commit("one protected file")
        for path, name in owners.items():
            edit(repo, name, path)
        commit("every protected file")
        times["pre-push"].append(timed(repo, "git", "push", "-q", remote, "HEAD:main")[0])
    times["verify"].append(timed(repo, "tracer-guard", "verify", "--base", start)[0])
    repo.must("git", "reset", "-q", "--hard", start)
    alone = each_alone(repo, notes)
    median = {kind: statistics.median(samples) for kind, samples in times.items()}
    against = {kind: alone if kind in ("pre-push", "verify") else median["baseline"] for kind in median}
    figures = {kind: {"ms": round(ms), "ratio": round(ms / against[kind], 2)} for kind, ms in median.items()}
    return {"notes": len(notes), "each alone, ms": round(alone), **figures, "ran tests": ran}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("worlds", type=Path)
    parser.add_argument("repositories", nargs="+", metavar="NAME=FILE", help="with a source file that no case loads")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    isolate()
    for name, unloaded in (word.split("=") for word in arguments.repositories):
        repo = Repo(arguments.worlds.resolve() / name, arguments.binary)
        audited = repo.must("git", "rev-parse", "HEAD").stdout.strip()
        try:
            report({"repository": name, **measure(repo, arguments.rounds, unloaded)})
        finally:
            repo.must("git", "reset", "-q", "--hard", audited)


if __name__ == "__main__":
    main()
