"""How well `review plan` draws claims from real agents' logs.

PATCHES holds one JSON file for each patch, with `before`, `patch` and `log`. TRANSCRIPTS holds a folder for each host.
The changed functions are found by Python's own parser.
"""

from __future__ import annotations

import argparse
import ast
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sandbox import DEFAULT_BINARY, Repo

LEAST_COVERED = 0.8
MOST_CHARACTERS = 4000


def functions(node: ast.AST, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each function and method with its syntax tree. One inside a function counts as part of that."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef):
            yield prefix + child.name, ast.dump(child)
        else:
            yield from functions(child, f"{prefix}{child.name}." if isinstance(child, ast.ClassDef) else prefix)


def all_functions(repo: Repo) -> set[tuple[str, str, str]]:
    found = set()
    for file in repo.dir.rglob("*.py"):
        try:
            tree = ast.parse(file.read_bytes())
        except SyntaxError:
            print(f"not counted, for it does not parse: {file.name}", file=sys.stderr)
            continue
        found |= {(file.relative_to(repo.dir).as_posix(), name, dump) for name, dump in functions(tree)}
    return found


def agent_words(log: list[Any]) -> Iterator[str]:
    for record in log:
        for block in record["message"]["content"] if record["type"] == "assistant" else []:
            if block["type"] == "text":
                yield block["text"]
            elif block.get("name") in {"think", "finish"}:
                yield from (value for value in block["input"].values() if isinstance(value, str))


def plan(repo: Repo, log: Path) -> Any:
    return json.loads(repo.must("tracer-guard", "review", "plan", "--format=json", "--log", str(log.resolve())).stdout)


def judge_patches(folder: Path, binary: Path, show: bool) -> bool:
    changed = covered = quotes = verbatim = 0
    sizes = []
    for file in sorted(folder.glob("*.json")):
        case = json.loads(file.read_text())
        with tempfile.TemporaryDirectory() as world:
            repo = Repo(Path(world), binary)
            repo.unpack({name: text.encode() for name, text in case["before"].items() if text is not None})
            repo.must("git", "add", "-A")
            repo.must("git", "commit", "-q", "--allow-empty", "-m", "before")
            before = all_functions(repo)
            patch = Path(world) / "change.patch"
            patch.write_bytes(case["patch"].encode())
            repo.must("git", "apply", str(patch))
            wanted = {(path, name) for path, name, _ in all_functions(repo) - before}
            symbols = plan(repo, file)["symbols"]
        claimed = {(symbol["path"], symbol["name"]) for symbol in symbols if symbol["claims"]}
        carried = [claim["quote"] for symbol in symbols for claim in symbol["claims"]]
        said = list(agent_words(case["log"]))
        changed += len(wanted)
        covered += len(wanted & claimed)
        quotes += len(carried)
        verbatim += sum(any(quote in text for text in said) for quote in carried)
        sizes.append(sum(map(len, carried)))
        if show:
            print(f"{file.stem}: {len(wanted & claimed)} of {len(wanted)}, {sizes[-1]} characters")
            for symbol in symbols:
                print(f"  {symbol['name']}", *(f"    {claim['quote']!r}" for claim in symbol["claims"]), sep="\n")
    median = statistics.median(sizes)
    print(f"changed functions with a claim: {covered} of {changed} ({covered / changed:.1%}) in {len(sizes)} patches")
    print(f"verbatim quotes: {verbatim} of {quotes}")
    print(f"characters of claims in a patch: median {median:.0f}, most {max(sizes)}")
    return covered >= LEAST_COVERED * changed and verbatim == quotes and median <= MOST_CHARACTERS


def judge_transcripts(folder: Path, binary: Path) -> bool:
    recognised = []
    with tempfile.TemporaryDirectory() as world:
        repo = Repo(Path(world), binary)
        repo.write("app.py", b"x = 1\n")
        repo.commit("before")
        repo.write("app.py", b"x = 2\n")
        for file in sorted(file for file in folder.glob("*/*") if file.suffix != ".txt"):
            made = plan(repo, file)
            (log,) = made["logs"]
            recognised.append(log["format"] == file.parent.name)
            task = (made["task"] or "")[:40]
            print(f"{file.relative_to(folder)}: {log['format']}, {log['skipped']} skipped, task {task!r}")
    print(f"formats recognised: {sum(recognised)} of {len(recognised)}")
    return bool(recognised) and all(recognised)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patches", type=Path)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    parser.add_argument("--show", action="store_true", help="print every claim")
    args = parser.parse_args()
    results = [judge_patches(args.patches, args.binary, args.show), judge_transcripts(args.transcripts, args.binary)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
