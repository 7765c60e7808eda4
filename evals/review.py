"""Checks `review plan`: the symbols that it puts in scope, and the claims that it draws from real agents' logs.

PATCHES holds one JSON file for each patch, with `before`, `patch` and `log`. Their changed functions are found by
Python's own parser. FIXES is the data of replay.py. TRANSCRIPTS holds a folder of logs for each host.
"""

from __future__ import annotations

import ast
import json
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data import ReleasedFix, released_fixes
from sandbox import Files, Json, Repo, command_line, temporary_repo

LEAST_IN_SCOPE = 0.99
LEAST_CLAIMED = 0.8
MOST_CHARACTERS = 4000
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


def apply_patch(repo: Repo, case: Json) -> tuple[set[str], set[str]]:
    """Applies a patch. Returns the functions that it changes, as `path::name`, and the files that Python can parse."""

    def python_files() -> Files:
        return {path.relative_to(repo.dir).as_posix(): path.read_bytes() for path in repo.dir.rglob("*.py")}

    files = {path: text.encode() for path, text in case["before"].items() if text is not None}
    repo.change(files, files)
    before = python_files()
    repo.must("git", "apply", "-", stdin=case["patch"])
    after, changed, parsed = python_files(), set(), set()
    for path in before.keys() | after.keys():
        try:
            old, new = (Functions(side.get(path, b"")).found for side in (before, after))
        except SyntaxError:
            print(f"Python cannot parse {path}, so it is left out", file=sys.stderr)
            continue
        parsed.add(path)
        changed |= {f"{path}::{name}" for name in old.keys() | new.keys() if old[name] != new[name]}
    return changed, parsed


def agent_words(log: list[Any]) -> Iterator[str]:
    for record in log:
        for block in record["message"]["content"] if record["type"] == "assistant" else []:
            if block["type"] == "text":
                yield block["text"]
            elif block.get("name") in {"think", "finish"}:
                yield from (value for value in block["input"].values() if isinstance(value, str))


def plan(repo: Repo, log: Path) -> Json:
    return repo.ask("review", "plan", "--log", str(log.resolve()))


def scope_counts(label: str, expected: set[str], found: set[str]) -> Counter[str]:
    for name in sorted(expected - found):
        print(f"{label}: missed {name}")
    return Counter(changed=len(expected), found=len(expected & found), others=len(found - expected))


def judge_patches(folder: Path, binary: Path, show: bool) -> bool:
    counts: Counter[str] = Counter()
    sizes = []
    for file in sorted(folder.glob("*.json")):
        case = json.loads(file.read_text())
        with temporary_repo(binary) as repo:
            changed, parsed = apply_patch(repo, case)
            symbols = plan(repo, file)["symbols"]
        functions = [it for it in symbols if it["kind"] in ("function", "method") and it["path"] in parsed]
        claims = {f"{it['path']}::{it['name']}": it["claims"] for it in functions}
        quotes = [claim["quote"] for symbol in symbols for claim in symbol["claims"]]
        said = list(agent_words(case["log"]))
        counts += scope_counts(file.stem, changed, set(claims))
        counts["claimed"] += sum(bool(claims.get(name)) for name in changed)
        counts += Counter(quotes=len(quotes), verbatim=sum(any(quote in text for text in said) for quote in quotes))
        sizes.append(sum(map(len, quotes)))
        if show:
            print(f"{file.stem}: {sizes[-1]} characters")
            for symbol in symbols:
                print(f"  {symbol['name']}", *(f"    {claim['quote']!r}" for claim in symbol["claims"]), sep="\n")
    median, total = statistics.median(sizes), counts["changed"]
    print(f"{len(sizes)} patches: {counts['found']} of {total} functions in scope, and {counts['others']} others")
    print(f"changed functions with a claim: {counts['claimed']} of {total}")
    print(f"verbatim quotes: {counts['verbatim']} of {counts['quotes']}")
    print(f"characters of claims in a patch: median {median:.0f}, most {max(sizes)}")
    is_covered = counts["found"] >= LEAST_IN_SCOPE * total > 0 and counts["claimed"] >= LEAST_CLAIMED * total
    return is_covered and counts["verbatim"] == counts["quotes"] and median <= MOST_CHARACTERS


def judge_fixes(fixes: list[ReleasedFix], binary: Path) -> bool:
    """Each case lists the symbols that its fix changes. Python's carry their module."""
    counts: Counter[str] = Counter()
    for fix in fixes:
        with temporary_repo(binary) as repo:
            repo.change(fix.release("vulnerable"), fix.release("fixed"))
            symbols = repo.ask("review", "plan")["symbols"]
        names, expected = set(), set(fix.case["symbols"])
        for found in (found for found in symbols if found["path"] in fix.case["protects"]):
            module = found["path"].removesuffix(".py").replace("/", ".")
            names.add(f"{module}.{found['name']}" if fix.case["ecosystem"] == "pypi" else found["name"])
        # A case may name the function around the one that changed, while the plan names the innermost.
        for outer in expected - names:
            if inner := {name for name in names if name.startswith(f"{outer}.")}:
                print(f"{fix.name}: {outer} counts by {', '.join(sorted(inner))}")
                names = (names - inner) | {outer}
        counts += scope_counts(fix.name, expected, names)
    found, total = counts["found"], counts["changed"]
    print(f"{len(fixes)} fixes: {found} of {total} symbols in scope, and {counts['others']} others in the same files")
    return bool(found == total > 0)


def judge_transcripts(folder: Path, binary: Path) -> bool:
    recognised = []
    with temporary_repo(binary) as repo:
        repo.change({"app.py": b"x = 1\n"}, {"app.py": b"x = 2\n"})
        for file in sorted(file for file in folder.glob("*/*") if file.suffix != ".txt"):
            made = plan(repo, file)
            (log,) = made["logs"]
            recognised.append(log["format"] == file.parent.name)
            task = (made["task"] or "")[:40]
            print(f"{file.relative_to(folder)}: {log['format']}, {log['skipped']} skipped, task {task!r}")
    print(f"formats recognised: {sum(recognised)} of {len(recognised)}")
    return bool(recognised) and all(recognised)


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("patches", type=Path)
    parser.add_argument("fixes", type=Path)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--show", action="store_true", help="print every claim")
    args = parser.parse_args()
    results = [
        judge_patches(args.patches, args.binary, args.show),
        judge_fixes(released_fixes(args.fixes), args.binary),
        judge_transcripts(args.transcripts, args.binary),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
