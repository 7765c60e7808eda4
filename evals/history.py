"""Measures how often `reflect check` flags ordinary history.

Each release is checked against the one before it: the fixed and later releases of the replay cases, and
C libraries as their Rust bindings bundle them. Only functions that exist on both sides count, and every
flag counts as a false alarm. Exits with 1 if more than 5% of a group are flagged.
"""

from __future__ import annotations

import json
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from data import released_fixes
from sandbox import DOWNLOADS, Files, Json, command_line, temporary_repo

LIMIT = 0.05
LIBRARIES = ["libgit2-sys:0.16.2,0.18.1", "curl-sys:0.4.72,0.4.74"]


@dataclass
class Tally:
    modified: int = 0
    flagged: int = 0
    findings: list[Json] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        self.modified += other.modified
        self.flagged += other.flagged
        self.findings += other.findings

    def __str__(self) -> str:
        return f"{self.flagged} of {self.modified} modified functions ({self.flagged / max(self.modified, 1):.1%})"


def bundled_c(crate: str, version: str) -> Files:
    folder = DOWNLOADS / f"crate-{crate}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "lib.rs").touch()
    manifest = '[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n[dependencies]\n'
    (folder / "Cargo.toml").write_text(f'{manifest}{crate} = "={version}"\n')
    command = ["cargo", "metadata", "--format-version=1"]
    listed = json.loads(subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout)
    root = next(Path(package["manifest_path"]).parent for package in listed["packages"] if package["name"] == crate)
    return {str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*.[ch]")}


def compare(old: Files, new: Files, binary: Path) -> Tally:
    """A function is on both sides if the change and its reverse both list it. Its file may have moved."""
    with temporary_repo(binary) as repo:
        forward, backward = repo.self_check(old, new), repo.self_check(new, old)

    def key(entry: Json) -> tuple[str, str]:
        path = entry["path"]
        return (path if path in old and path in new else Path(path).name, entry["symbol"])

    before = {key(function) for function in backward["functions"]}
    modified = {key(function) for function in forward["functions"]} & before
    findings = [finding for finding in forward["findings"] if key(finding) in modified]
    return Tally(len(modified), len({key(finding) for finding in findings}), findings)


def series(name: str, releases: dict[str, Files], binary: Path) -> Tally:
    total = Tally()
    for old, new in pairwise(releases):
        tally = compare(releases[old], releases[new], binary)
        print(f"  {name} {old} to {new}: {tally}", flush=True)
        total.add(tally)
    return total


def replayed(data: Path, binary: Path) -> Tally:
    total, seen = Tally(), set[tuple[str, str, str]]()
    for fix in released_fixes(data):
        case = fix.case
        for step in pairwise([case["fixed"], *case["later"]]):
            if (case["package"], *step) not in seen:
                seen.add((case["package"], *step))
                releases = {version: fix.release(version) for version in step}
                total.add(series(case["package"], releases, binary))
    return total


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("data", type=Path, help="the folder of replay cases")
    parser.add_argument("--libraries", nargs="*", default=LIBRARIES, metavar="CRATE:VERSION,VERSION")
    parser.add_argument("--show", action="store_true", help="print each finding")
    arguments = parser.parse_args()
    groups = {"replay": replayed(arguments.data, arguments.binary)}
    for library in arguments.libraries:
        crate, versions = library.split(":")
        releases = {version: bundled_c(crate, version) for version in versions.split(",")}
        groups[crate] = series(crate, releases, arguments.binary)
    for name, tally in groups.items():
        print(f"{name}: {tally}", dict(Counter(finding["rule"] for finding in tally.findings).most_common()))
        for finding in tally.findings if arguments.show else []:
            print("  {path}:{line} {symbol} {cwe} {rule}: {message!r}".format(**finding))
    return int(any(not tally.modified or tally.flagged > LIMIT * tally.modified for tally in groups.values()))


if __name__ == "__main__":
    sys.exit(main())
