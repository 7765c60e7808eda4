"""Scores `reflect check` on real commits of public repositories.

COMMITS is a file of JSON lines, each with a `repo`, a `commit`, its `language`, its source `files`, and a `kind`: `fix`
or `ordinary`. CLONES holds each repository under its own name. A fix is caught if undoing its files is flagged and
making it is not. An ordinary commit is flagged if it has any finding.

With --semgrep, a clone of semgrep/semgrep-rules, Semgrep is scored instead. It flags a change that adds a warning of
some security rule.
"""

from __future__ import annotations

import json
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sandbox import DEFAULT_BINARY, Files, Json, command_line, python_environment, report, temporary_repo

# The rules were developed on these. The others are only ever counted.
SEEN = {"gogs", "node-tar", "fiber", "curl", "parse-server", "libexpat"}
SEMGREP = "semgrep==1.190.0"


def name_of(case: Json) -> str:
    return str(case["repo"].split("/")[1])


def versions(clones: Path, case: Json) -> tuple[Files, Files]:
    def at(commit: str) -> Files:
        git = ["git", "-C", str(clones / name_of(case)), "cat-file", "blob"]
        read = {path: subprocess.run([*git, f"{commit}:{path}"], capture_output=True) for path in case["files"]}
        return {path: done.stdout for path, done in read.items() if done.returncode == 0}

    old, new = at(case["commit"] + "^"), at(case["commit"])
    if old == new:
        raise SystemExit(f"{case['repo']} lacks the change of {case['commit']}")
    return old, new


def findings(binary: Path, old: Files, new: Files) -> list[Json]:
    with temporary_repo(binary) as repo:
        return list(repo.self_check(old, new, codes=(0, 1, 3))["findings"])


def scored(case: Json, made: list[Json], undone: list[Json]) -> Json:
    counts = bool(undone and not made) if case["kind"] == "fix" else bool(made)
    return {**case, "counts": counts, "made": made, "undone": undone}


def judge(clones: Path, binary: Path, case: Json) -> Json:
    old, new = versions(clones, case)
    return scored(case, findings(binary, old, new), findings(binary, new, old) if case["kind"] == "fix" else [])


def is_a_rule(file: Path) -> bool:
    return "security" in file.parts and ".test" not in file.suffixes


def by_semgrep(clones: Path, rules: Path, cases: list[Json]) -> list[Json]:
    languages = {case["language"] for case in cases}
    files = [file for name in languages for file in (rules.resolve() / name).rglob("*.yaml") if is_a_rule(file)]
    tools = python_environment([SEMGREP])
    with temporary_repo(DEFAULT_BINARY, tools) as repo:
        for number, case in enumerate(cases):
            for side, version in zip(("old", "new"), versions(clones, case), strict=True):
                for path, content in version.items():
                    repo.write(f"{number}/{side}/{path}", content)
        repo.write(".semgrepignore", b"")
        scan = ["semgrep", "scan", "--json", "--metrics=off", "--disable-version-check"]
        warnings = json.loads(repo.must(*scan, *(f"--config={file}" for file in files)).stdout)["results"]
    counts: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for warning in warnings:
        counts[Path(warning["path"]).parts[:2]][warning["check_id"]] += 1

    def added(number: int, before: str, after: str) -> list[Json]:
        return [{"rule": rule} for rule in counts[str(number), after] - counts[str(number), before]]

    return [scored(case, added(at, "old", "new"), added(at, "new", "old")) for at, case in enumerate(cases)]


def table(results: list[Json], group: Callable[[Json], str]) -> None:
    counts: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        counts[group(result)][result["kind"]].append(result["counts"])
    for name, kinds in sorted(counts.items()):
        shares = {kind: f"{sum(each)} of {len(each)} ({sum(each) / len(each):.1%})" for kind, each in kinds.items()}
        report({"": name, "fixes caught": shares.get("fix"), "ordinary flagged": shares.get("ordinary")})


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("commits", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--half", choices=["seen", "unseen"], help="only these repositories")
    parser.add_argument("--details", type=Path, help="write each result of the seen half to this file")
    parser.add_argument("--semgrep", type=Path, metavar="RULES")
    arguments = parser.parse_args()

    def half(case: Json) -> str:
        return "seen" if name_of(case) in SEEN else "unseen"

    cases = [json.loads(line) for line in arguments.commits.read_text().splitlines()]
    cases = [case for case in cases if arguments.half in (None, half(case))]
    if arguments.semgrep:
        results = by_semgrep(arguments.clones, arguments.semgrep, cases)
    else:
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(lambda case: judge(arguments.clones, arguments.binary, case), cases))
    if arguments.details:
        arguments.details.write_text(json.dumps([result for result in results if half(result) == "seen"]))
    table(results, half)
    table(results, lambda _: "all")
    table(results, lambda result: str(result["language"]))


if __name__ == "__main__":
    main()
