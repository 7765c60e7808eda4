"""Times the commits that people really made, through the hooks.

DATA and CLONES are as for fixes.py. The fixes with tests are protected at an earlier commit, and each later one is
committed again. Its time is set against one plain run of all the guarded cases on the same files, with the build that
this takes. A commit that is stopped, or that changes the runner's settings or the packages, is counted apart.
"""

from __future__ import annotations

import re
import statistics
from collections import defaultdict
from pathlib import Path

from bench_notes import notes_of, plain_run
from fixes import add_project_options, get_past, go_back, isolate, projects, protect_those_made, stage
from sandbox import Json, Repo, command_line, report
from timing import timed

HARNESS = re.compile(
    r"(^|/)(conftest\.py|setup\.cfg|tox\.ini|package\.json|go\.(mod|sum)|Makefile|\.npmrc|[^/]*\.(toml|lock))$"
    r"|requirements|test/(support|fixtures)/"
)
# The live files may have lost or changed a case, which changes little of what a run costs.
ANY_CODE = tuple(range(256))


def summary(ratios: list[float]) -> Json:
    ordered = sorted(ratios)
    slow = ordered[min(len(ordered) - 1, len(ordered) * 95 // 100)]
    figures = {"mean": statistics.mean(ordered), "95th percentile": slow, "most": ordered[-1]}
    return {"commits": len(ordered), **{name: round(value, 2) for name, value in figures.items()}}


def measure(repo: Repo, later: list[str]) -> Json:
    ratios: dict[str, list[float]] = defaultdict(list)
    plain: list[float] = []
    for commit in later:
        stage(repo, commit)
        changed = repo.must("git", "diff", "--cached", "--name-only").stdout.splitlines()
        plain.append(timed(repo, *plain_run(repo, list(notes_of(repo).values())), codes=ANY_CODE)[0])
        head = repo.must("git", "rev-parse", "HEAD").stdout
        took = timed(repo, "git", "commit", "-q", "--allow-empty", "-m", f"Replay {commit}", codes=(0, 1))[0]
        kind = "harness" if any(map(HARNESS.search, changed)) else "ordinary"
        if repo.must("git", "rev-parse", "HEAD").stdout == head:
            kind = "stopped"
            get_past(repo, commit)
        ratios[kind].append(took / plain[-1])
        if kind == "ordinary" and took > 1.3 * plain[-1]:
            report({"slow": commit[:8], "ratio": round(took / plain[-1], 2), "changed": changed[:5]})
    kinds = {kind: summary(each) for kind, each in ratios.items()}
    return {"notes": len(notes_of(repo)), "plain ms": round(statistics.median(plain)), **kinds}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("clones", type=Path)
    add_project_options(parser)
    parser.add_argument("--back", type=int, default=40, help="the commits to replay, along first parents")
    arguments = parser.parse_args()
    isolate()
    for name, project, repo in projects(arguments):
        later = go_back(repo, project["head"], arguments.back)
        protect_those_made(repo, [fix for fix in project["fixes"] if fix["tests"] or fix.get("caught_by")])
        report({"repository": name, **measure(repo, later)})


if __name__ == "__main__":
    main()
