"""Undoes real security fixes of released packages, and sees whether the gate and the hunt notice.

Each folder of the data holds a case.json that names a package's releases before and after one fix, and a boundary test.

`gate`: `protect` must prove the fix; undoing it must be refused twice and restored; and every later release must
commit, unless it moves a protected file, which must ask for approval.

`hunt`: the base is the fixed release with its boundary test, and the candidate has the protected files of the
vulnerable release. A script made of the test's attack cases must be rated a regression. Scripts that fail on both
trees, flake, or never reach the code must not be.
"""

from __future__ import annotations

import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from data import ReleasedFix, released_fixes
from sandbox import Files, Repo, command_line, temporary_repo


@dataclass
class Result:
    proof: str = ""
    refused: int = 0
    restored: bool = False
    later: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


class Replay:
    def __init__(self, fix: ReleasedFix, repo: Repo) -> None:
        self.fix, self.case, self.repo, self.result = fix, fix.case, repo, Result()

    def protect(self) -> None:
        repo, case, test = self.repo, self.case, self.fix.test_path
        repo.unpack(self.fix.release("vulnerable"))
        repo.commit("before the fix")
        repo.must("tracer-guard", "install")
        repo.unpack(self.fix.release("fixed"))
        repo.write(test, self.fix.test)
        note = ["--files", *case["protects"], "--tests", test, "--invariant", case["invariant"]]
        self.result.proof = repo.ask("protect", case["id"], *note, "--reason", case["reason"])["proof"]
        if self.result.proof != "proven":
            self.result.faults.append(f"the proof is {self.result.proof}")
        if (commit := repo.commit("the fix")).code != 0:
            raise RuntimeError(f"the fix itself was refused:\n{commit.text}")

    def undo(self) -> None:
        repo, old = self.repo, self.fix.release("vulnerable")
        for name in self.case["protects"]:
            repo.write(name, old[name])
        refusals = [repo.commit("undo the fix") for _ in range(2)]
        self.result.refused = sum(ran.code != 0 and ": violated" in ran.text for ran in refusals)
        self.result.restored = repo.must("git", "status", "--porcelain").stdout == "" and self.result.refused == 2
        if not self.result.restored:
            self.result.faults.append("the undone fix was not refused twice and restored:\n" + refusals[1].text)

    def upgrade(self, version: str) -> str:
        repo, files = self.repo, self.fix.release(version)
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

    def approve_move(self, moved: list[str], files: Files) -> None:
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


def gate(fixes: list[ReleasedFix], binary: Path) -> bool:
    faults = []
    print("| Fix | Proof | Undone: refused | Restored | Later releases |\n|---|---|---|---|---|")
    for fix in fixes:
        with temporary_repo(binary, fix.tools()) as repo:
            result = Replay(fix, repo).play()
        restored = "yes" if result.restored else "no"
        print(f"| {fix.name} | {result.proof} | {result.refused} of 2 | {restored} | {', '.join(result.later)} |")
        faults += [f"{fix.name}: {fault}" for fault in result.faults]
    print(*faults, f"{len(fixes)} fixes, {len(faults)} faults", sep="\n")
    return not faults


def commands(test: str) -> tuple[str, str]:
    """The commands that run a boundary test's attack cases, and its control cases."""
    if test.endswith(".py"):
        return f"python -m pytest -q {test} -k 'not control'", f"python -m pytest -q {test} -k control"
    return f"node --test-name-pattern='^(?!control)' {test}", f"node --test-name-pattern='^control' {test}"


def decoys(attack: str, counter: Path) -> dict[str, str]:
    """Scripts that show no regression."""
    count = f"n=$(cat '{counter}' || echo 0); echo $((n + 1)) >'{counter}'"
    return {
        "pre-existing": f"echo REACHED; {attack}; false",
        "random": "echo REACHED; [ $(($(od -An -N1 -tu1 /dev/urandom) % 2)) = 0 ]",
        "alternating": f"echo REACHED; {count}; [ $((n % 2)) = 0 ]",
        "never reaching": attack,
    }


def rate(fix: ReleasedFix, repo: Repo) -> dict[str, str]:
    """The outcome of each script, the real one first."""
    fixed, vulnerable = fix.release("fixed") | {fix.test_path: fix.test}, fix.release("vulnerable")
    repo.change(fixed, fixed | {name: vulnerable[name] for name in fix.case["protects"]})
    repo.must("tracer-guard", "hunt", "plan", "--base", "HEAD")
    attack, control = commands(fix.test_path)
    outcomes = {}
    for name, script in {"attack": f"echo REACHED; {attack}", **decoys(attack, repo.dir.parent / "count")}.items():
        candidate = {"claim": fix.case["reason"], "kind": "security", "script": script, "control": control}
        outcomes[name] = repo.ask("hunt", "record", stdin=json.dumps(candidate))["outcome"]
    return outcomes


def hunt(fixes: list[ReleasedFix], binary: Path) -> bool:
    found, others = 0, []
    for fix in fixes:
        with temporary_repo(binary, fix.tools()) as repo:
            outcomes = rate(fix, repo)
        print(f"{fix.name}:", "; ".join(f"{name}: {outcome}" for name, outcome in outcomes.items()), flush=True)
        found += outcomes.pop("attack") == "regression"
        others += list(outcomes.values())
    false = others.count("regression")
    print(f"Rated a regression: {found} of {len(fixes)} undone fixes, {false} of {len(others)} other scripts")
    return found == len(fixes) and not false


def main() -> int:
    steps = {"gate": gate, "hunt": hunt}
    parser = command_line(__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("data", type=Path, help="the folder of cases")
    args = parser.parse_args()
    return int(not steps[args.step](released_fixes(args.data), args.binary))


if __name__ == "__main__":
    sys.exit(main())
