"""Scores `reflect check` on functions before and after a real fix, beside Bandit and Flawfinder.

The folder holds `pairs.jsonl` from SVEN (eth-sri/sven, MIT), labelled by its authors. For tracer-guard a pair counts
when undoing the fix is UNSAFE and making it is SAFE; for a scanner, when it flags the flaw and not the fix.
"""

from __future__ import annotations

import csv
import io
import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from data import function_pairs
from sandbox import Files, Repo, command_line, python_environment, temporary_repo

SCANNERS = ["bandit==1.9.4", "flawfinder==2.0.20"]


@dataclass
class Pair:
    path: str
    language: str
    cwe: str
    flawed: str
    fixed: str


def as_file(function: str, language: str) -> str:
    """A method keeps its indentation inside a class, as its strings may hold lines with none."""
    is_method = language == "Python" and function.lstrip("\r\n")[:1] in (" ", "\t")
    return ("class Owner:\n" if is_method else "") + function + "\n"


def read_pairs(folder: Path) -> list[Pair]:
    pairs = []
    for number, pair in enumerate(function_pairs(folder)):
        suffix = Path(pair.file).suffix.lower()
        language = "Python" if suffix == ".py" else "C/C++"
        flawed, fixed = as_file(pair.flawed, language), as_file(pair.fixed, language)
        pairs.append(Pair(f"pair{number}{suffix}", language, pair.cwe, flawed, fixed))
    return pairs


def unsafe_changes(repo: Repo, old: Files, new: Files) -> set[str]:
    checked = repo.self_check(old, new)
    if checked["unchecked"]:
        raise RuntimeError(f"not checked: {checked['unchecked']}")
    return {finding["path"] for finding in checked["findings"]}


def scanned(repo: Repo, tools: Path, files: Files) -> Counter[str]:
    """How often Bandit (medium and up) or Flawfinder (its default level) warns of each file."""

    def output(tool: str, *words: str) -> str:
        return subprocess.run([tools / tool, *words], cwd=repo.dir, capture_output=True, text=True).stdout

    repo.unpack(files)
    python = [path for path in files if path.endswith(".py")]
    bandit = json.loads(output("bandit", "-q", "-ll", "-f", "json", *python))["results"]
    flawfinder = csv.DictReader(io.StringIO(output("flawfinder", "--csv", *sorted(files.keys() - python))))
    paths = [[row["filename"] for row in bandit], [row["File"] for row in flawfinder]]
    if not all(paths):
        raise RuntimeError("a scanner gave no warning at all")
    return Counter(Path(path).name for found in paths for path in found)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the pairs that do not count")
    args = parser.parse_args()
    pairs = read_pairs(args.folder)
    flawed = {pair.path: pair.flawed.encode() for pair in pairs}
    fixed = {pair.path: pair.fixed.encode() for pair in pairs}
    tools = python_environment(SCANNERS)
    with temporary_repo(args.binary) as repo:
        undone, made = unsafe_changes(repo, fixed, flawed), unsafe_changes(repo, flawed, fixed)
        before, after = scanned(repo, tools, flawed), scanned(repo, tools, fixed)

    def row(language: str, group: str) -> None:
        paths = {pair.path for pair in pairs if pair.language == language and group in (pair.cwe, "all")}
        counts = [len(paths & found) for found in (undone - made, made, before.keys() - after, set(before - after))]
        if paths:
            cells = " | ".join(f"{count} ({count / len(paths):.0%})" for count in counts)
            print(f"| {language} | {group} | {len(paths)} | {cells} |")

    print(
        "| Language | Pairs of | Pairs | tracer-guard | Fix called UNSAFE | Scanner | Scanner warns less of the fix |"
    )
    print("|---" * 7 + "|")
    groups = [*sorted({pair.cwe for pair in pairs}, key=lambda cwe: int(cwe[4:])), "all"]
    for language in ("Python", "C/C++"):
        for group in groups:
            row(language, group)
    if args.misses:
        for pair in pairs:
            if pair.path not in undone - made:
                print(pair.path, pair.cwe, "fix called UNSAFE" if pair.path in made else "flaw missed")


if __name__ == "__main__":
    main()
