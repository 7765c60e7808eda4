"""Checks the scope of `review plan`: against Python's own parser on agents' patches, and on released fixes."""

from __future__ import annotations

import argparse
import ast
import json
import tempfile
from collections import defaultdict
from pathlib import Path

from sandbox import DEFAULT_BINARY, Repo, release

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Functions(ast.NodeTransformer):
    """Takes each function out of the tree, and keeps what it says itself under its dotted name."""

    def __init__(self, source: bytes) -> None:
        self.scope: list[str] = []
        self.found: dict[str, list[str]] = defaultdict(list)
        self.visit(ast.parse(source))

    def visit(self, node: ast.AST) -> ast.AST | None:
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            return self.generic_visit(node)
        self.scope.append(node.name)
        self.generic_visit(node)
        if isinstance(node, FUNCTIONS):
            self.found[".".join(self.scope)].append(ast.dump(node))
        self.scope.pop()
        return None


def scope(repo: Repo) -> list[dict[str, str]]:
    plan = json.loads(repo.must("tracer-guard", "review", "plan", "--format", "json").stdout)
    return list(plan["symbols"])


def python_files(repo: Repo) -> dict[str, bytes]:
    return {str(path.relative_to(repo.dir)): path.read_bytes() for path in repo.dir.rglob("*.py")}


def judge_patch(case: Path, repo: Repo) -> tuple[set[str], set[str]]:
    """The functions that changed by `ast`, and by the plan."""
    data = json.loads(case.read_text())
    repo.unpack({path: text.encode() for path, text in data["before"].items() if text is not None})
    repo.must("git", "add", "-A")
    repo.must("git", "commit", "-q", "--allow-empty", "-m", "before")
    before = python_files(repo)
    if (applied := repo.run("git", "apply", "-", stdin=data["patch"])).code != 0:
        raise RuntimeError(f"{case.name}: {applied.text}")
    after = python_files(repo)
    expected, parsed = set(), set()
    for path in before.keys() | after.keys():
        try:
            old, new = (Functions(side.get(path, b"")).found for side in (before, after))
        except SyntaxError:
            print(f"{case.stem}: Python cannot parse {path}, so it is left out")
            continue
        parsed.add(path)
        expected |= {f"{path}::{name}" for name in old.keys() | new.keys() if old[name] != new[name]}
    functions = [found for found in scope(repo) if found["kind"] in ("function", "method") and found["path"] in parsed]
    return expected, {f"{found['path']}::{found['name']}" for found in functions}


def judge_fix(case: Path, repo: Repo) -> tuple[set[str], set[str]]:
    """The symbols that a fix is known to change, and those in the plan. Python's carry their module."""
    data = json.loads(case.read_text())
    repo.unpack(release(data["ecosystem"], data["package"], data["vulnerable"]))
    repo.commit("vulnerable")
    repo.unpack(release(data["ecosystem"], data["package"], data["fixed"]))
    names = set()
    for found in (found for found in scope(repo) if found["path"] in data["protects"]):
        module = found["path"].removesuffix(".py").replace("/", ".")
        names.add(f"{module}.{found['name']}" if data["ecosystem"] == "pypi" else found["name"])
    # A case may name the function around the one that changed, while the plan names the innermost.
    for outer in set(data["symbols"]) - names:
        if inner := {name for name in names if name.startswith(f"{outer}.")}:
            print(f"{case.parent.name}: {outer} counts by {', '.join(sorted(inner))}")
            names = (names - inner) | {outer}
    return set(data["symbols"]), names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", type=Path, help="a folder of JSON files with `before` and `patch`")
    parser.add_argument("fixes", type=Path, help="a folder of cases, as for replay.py")
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    args = parser.parse_args()
    passed = True
    for judge, cases, floor in [
        (judge_patch, sorted(args.patches.glob("*.json")), 0.99),
        (judge_fix, sorted(args.fixes.glob("*/case.json")), 1.0),
    ]:
        total = hits = extra = 0
        for case in cases:
            with tempfile.TemporaryDirectory() as world:
                expected, found = judge(case, Repo(Path(world), args.binary))
            total, hits, extra = total + len(expected), hits + len(expected & found), extra + len(found - expected)
            for name in sorted(expected - found):
                print(f"{case}: missed {name}")
        others = "false positives" if judge is judge_patch else "others in the same files"
        print(f"{len(cases)} cases: {hits} of {total} symbols in scope, and {extra} {others}")
        passed &= total > 0 and hits >= floor * total
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
