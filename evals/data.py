"""Reads the outside data that several evaluations share."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from sandbox import Files, Json, python_environment, release


@dataclass
class FunctionPair:
    """One function before and after a real fix."""

    project: str
    cwe: str
    file: str
    flawed: str
    fixed: str


def function_pairs(folder: Path) -> list[FunctionPair]:
    """The folder holds `pairs.jsonl` from SVEN (eth-sri/sven, MIT), labelled by its authors."""
    pairs = []
    for row in map(json.loads, (folder / "pairs.jsonl").read_text(encoding="utf-8").splitlines()):
        project, cwe = "/".join(row["commit_link"].lower().split("/")[1:3]), f"CWE-{int(row['vul_type'][4:])}"
        pairs.append(FunctionPair(project, cwe, row["file_name"], row["func_src_before"], row["func_src_after"]))
    return pairs


class ReleasedFix:
    """A folder with a boundary test, and a `case.json` that names a package's releases before and after one fix."""

    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.case: Json = json.loads((folder / "case.json").read_text())
        source = next(path for path in folder.iterdir() if "test" in path.name)
        self.test_path, self.test = f"security_tests/{source.name}", source.read_bytes()

    def release(self, version: str) -> Files:
        """`version` is a number, `vulnerable` or `fixed`."""
        return release(self.case["ecosystem"], self.case["package"], self.case.get(version, version))

    def tools(self) -> Path | None:
        return python_environment(self.case["requires"]) if self.case["ecosystem"] == "pypi" else None


def released_fixes(folder: Path) -> list[ReleasedFix]:
    fixes = [ReleasedFix(path.parent) for path in sorted(folder.glob("*/case.json"))]
    if not fixes:
        raise SystemExit(f"{folder} holds no */case.json")
    return fixes
