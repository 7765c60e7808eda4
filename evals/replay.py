"""Replays real security fixes through the gate.

Each folder of the data holds a case.json that names a package's releases before and after one fix,
and a boundary test. For each: `protect` must prove the fix; undoing it must be refused twice and
restored; and every later release must commit, unless it moves a protected file, which must ask
for approval.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sandbox import DEFAULT_BINARY, Repo, python_environment, release


@dataclass
class Result:
    proof: str = ""
    refused: int = 0
    restored: bool = False
    later: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


class Replay:
    def __init__(self, folder: Path, world: Path, binary: Path) -> None:
        self.case: dict[str, Any] = json.loads((folder / "case.json").read_text())
        self.test = next(path for path in folder.iterdir() if "test" in path.name)
        tools = python_environment(self.case["requires"]) if self.case["ecosystem"] == "pypi" else None
        self.repo = Repo(world, binary, tools)
        self.result = Result()

    def release(self, version: str) -> dict[str, bytes]:
        return release(self.case["ecosystem"], self.case["package"], version)

    def protect(self) -> None:
        repo, case, test = self.repo, self.case, f"security_tests/{self.test.name}"
        repo.unpack(self.release(case["vulnerable"]))
        repo.commit("before the fix")
        repo.must("tracer-guard", "install")
        repo.unpack(self.release(case["fixed"]))
        repo.write(test, self.test.read_bytes())
        note = ["--files", *case["protects"], "--tests", test, "--invariant", case["invariant"]]
        ran = repo.must("tracer-guard", "protect", case["id"], *note, "--reason", case["reason"], "--format", "json")
        self.result.proof = json.loads(ran.stdout)["proof"]
        if self.result.proof != "proven":
            self.result.faults.append(f"the proof is {self.result.proof}")
        if (commit := repo.commit("the fix")).code != 0:
            raise RuntimeError(f"the fix itself was refused:\n{commit.text}")

    def undo(self) -> None:
        repo, old = self.repo, self.release(self.case["vulnerable"])
        for name in self.case["protects"]:
            repo.write(name, old[name])
        refusals = [repo.commit("undo the fix") for _ in range(2)]
        self.result.refused = sum(ran.code != 0 and ": violated" in ran.text for ran in refusals)
        self.result.restored = repo.must("git", "status", "--porcelain").stdout == "" and self.result.refused == 2
        if not self.result.restored:
            self.result.faults.append("the undone fix was not refused twice and restored:\n" + refusals[1].text)

    def upgrade(self, version: str) -> str:
        repo, files = self.repo, self.release(version)
        repo.unpack(files)
        ran = repo.commit(version)
        moved = [name for name in self.case["protects"] if name not in files]
        if moved:
            if ran.code == 0 or "needs approval" not in ran.text:
                self.result.faults.append(f"{version} moves {moved} without asking for approval:\n{ran.text}")
            self.approve_move(moved, files)
            ran = repo.commit(version)
        if ran.code != 0:
            self.result.faults.append(f"{version} was refused:\n{ran.text}")
        proof = json.loads(repo.run("tracer-guard", "status", "--format", "json").stdout)["invariants"][0]["proof"]
        return f"{version} {'refused' if ran.code else 'moved and approved' if moved else 'passed'} ({proof})"

    def approve_move(self, moved: list[str], files: dict[str, bytes]) -> None:
        notes = (self.repo.dir / "SECURITY_NOTES.md").read_text()
        for old in moved:
            new = next(name for name in files if Path(name).name == Path(old).name)
            notes = notes.replace(f'"{old}"', f'"{new}"')
            self.case["protects"] = [new if name == old else name for name in self.case["protects"]]
        self.repo.write("SECURITY_NOTES.md", notes.encode())
        ran = self.repo.at_terminal("tracer-guard", "approve", "--reason", "the file moved", typed="approve\n")
        if ran.code != 0:
            self.result.faults.append(f"the move could not be approved:\n{ran.text}")

    def play(self) -> Result:
        try:
            self.protect()
            self.undo()
            self.result.later = [self.upgrade(version) for version in self.case["later"]]
        except RuntimeError as error:
            self.result.faults.append(str(error))
        return self.result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of cases")
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    args = parser.parse_args()
    folders = sorted(path.parent for path in args.data.glob("*/case.json"))
    if not folders:
        parser.error(f"{args.data} holds no */case.json")
    faults = []
    print("| Fix | Proof | Undone: refused | Restored | Later releases |\n|---|---|---|---|---|")
    for folder in folders:
        with tempfile.TemporaryDirectory() as world:
            result = Replay(folder, Path(world), args.binary).play()
        restored = "yes" if result.restored else "no"
        print(f"| {folder.name} | {result.proof} | {result.refused} of 2 | {restored} | {', '.join(result.later)} |")
        faults += [f"{folder.name}: {fault}" for fault in result.faults]
    print(*faults, f"{len(folders)} fixes, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
