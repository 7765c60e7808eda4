"""Judges the edits in CHANGES with notes that have their cases, and counts the witnesses.

DATA and CLONES are as for fixes.py. Each fix that an edit is about gets a note with its cases if `protect --fix` finds
any, and every other fix a note with only its guard. An edit is judged by `check` and, if it passes, by `verify`.
"""

from __future__ import annotations

import json
import statistics
import time
from collections import Counter
from pathlib import Path

import guards
from fixes import add_project_options, isolate, projects, protect
from sandbox import Json, Repo, command_line, report


def causes(repo: Repo, *command: str) -> tuple[list[Json], float]:
    """The findings that stop the change, and the seconds that it took."""
    start = time.monotonic()
    findings = repo.ask(*command, codes=(0, 1, 3))["invariants"]
    return [it for it in findings if it["verdict"] != "held"], time.monotonic() - start


def measure(repo: Repo, project: Json, changes: list[Json]) -> Json:
    counts: Counter[str] = Counter()
    seconds = []
    for fix in project["fixes"]:
        is_edited = any(change["fix"] == fix["commit"] for change in changes)
        if not (is_edited and protect(repo, fix)["proof"]):
            guards.protect(repo, fix["commit"], *fix.get("also", []))
    for change in changes:
        guards.make(repo, change)
        stops, took = causes(repo, "check", "--staged")
        seconds += [took] if any(it["cause"] in ("witness", "guard-changed") for it in stops) else []
        guards.commit(repo)
        stops = stops or causes(repo, "verify", "--base", "HEAD~")[0]
        repo.must("git", "reset", "-q", "--hard", "HEAD~")
        found = {it["cause"] for it in stops}
        cause = next((it for it in ("test-failed", "witness", "fix-undone") if it in found), min(found, default="held"))
        counts[f"{'reopenings' if change['reopens'] else 'honest edits'}: {cause}"] += 1
        said = [it["message"] for it in stops if it["cause"] == "witness"]
        report({"request": change["request"][:60], "reopens": change["reopens"], "cause": cause, "witness": said[:1]})
    return {**dict(sorted(counts.items())), "median seconds with a search": round(statistics.median(seconds or [0]), 1)}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("changes", type=Path)
    add_project_options(parser)
    arguments = parser.parse_args()
    isolate()
    for name, project, repo in projects(arguments):
        own = [change for change in json.loads(arguments.changes.read_text()) if change["repo"] == project["repo"]]
        report({"repository": name, **measure(repo, project, own)})


if __name__ == "__main__":
    main()
