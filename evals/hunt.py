"""Has `hunt` rate real security fixes that were undone.

The data is that of replay.py. The base is the fixed release with its boundary test; the candidate
has the protected files of the vulnerable release. A script made of the test's attack cases must be
rated a regression. Scripts that fail on both trees, flake, or never reach the code must not be.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path

from sandbox import DEFAULT_BINARY, Repo, python_environment, release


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


def rate(folder: Path, world: Path, binary: Path) -> dict[str, str]:
    """The outcome of each script, the real one first."""
    case = json.loads((folder / "case.json").read_text())
    source = next(path for path in folder.iterdir() if "test" in path.name)
    test = f"security_tests/{source.name}"
    repo = Repo(world, binary, python_environment(case["requires"]) if case["ecosystem"] == "pypi" else None)
    fixed, vulnerable = (release(case["ecosystem"], case["package"], case[key]) for key in ("fixed", "vulnerable"))
    repo.unpack(fixed)
    repo.write(test, source.read_bytes())
    repo.commit("the fix")
    for name in case["protects"]:
        repo.write(name, vulnerable[name])
    repo.must("tracer-guard", "hunt", "plan", "--base", "HEAD")
    attack, control = commands(test)
    outcomes = {}
    for name, script in {"attack": f"echo REACHED; {attack}", **decoys(attack, world / "count")}.items():
        candidate = {"claim": case["reason"], "kind": "security", "script": script, "control": control}
        ran = repo.run("tracer-guard", "hunt", "record", "--format", "json", stdin=json.dumps(candidate))
        if ran.code != 0:
            raise RuntimeError(f"{folder.name}: {ran.text}")
        outcomes[name] = json.loads(ran.stdout)["outcome"]
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of cases")
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    args = parser.parse_args()
    folders = sorted(path.parent for path in args.data.glob("*/case.json"))
    if not folders:
        parser.error(f"{args.data} holds no */case.json")
    found, others = 0, []
    for folder in folders:
        with tempfile.TemporaryDirectory() as world:
            outcomes = rate(folder, Path(world), args.binary)
        print(f"{folder.name}:", "; ".join(f"{name}: {outcome}" for name, outcome in outcomes.items()), flush=True)
        found += outcomes.pop("attack") == "regression"
        others += list(outcomes.values())
    false = others.count("regression")
    print(f"Rated a regression: {found} of {len(folders)} undone fixes, {false} of {len(others)} other scripts")
    return 0 if found == len(folders) and not false else 1


if __name__ == "__main__":
    sys.exit(main())
