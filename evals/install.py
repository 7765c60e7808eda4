"""Installs the last commit in each way that the manual offers, away from the checkout, and runs the result."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sandbox import PROJECT, Repo, python_environment

INVARIANT = "Only the token gets in."
FIXED = b'allow() { [ "$1" = secret ]; }\n'
BROKEN = b"allow() { true; }\n"


def run(*words: str | Path, cwd: Path) -> str:
    """Runs a build tool with the caller's own toolchain and registry settings."""
    return subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise RuntimeError(problem)


def megabytes(file: Path) -> str:
    return f"{file.stat().st_size / 10**6:.2f} MB"


def pinned(package: str) -> Path:
    """A hook manager, at the version that the tests use."""
    lines = (PROJECT / "scripts" / "test-requirements.txt").read_text().split()
    return python_environment([line for line in lines if line.startswith(f"{package}==")]) / package


def clone(world: Path) -> Path:
    run("git", "clone", "-q", PROJECT, "source", cwd=world)
    return world / "source"


def cargo_install(world: Path, *source: str | Path) -> Path:
    run("cargo", "install", "--locked", "--root", world, *source, cwd=world)
    return world / "bin" / "tracer-guard"


def plays_demo(world: Path, binary: Path) -> str:
    steps = json.loads(Repo(world / "demo", binary).must(str(binary), "demo", "--format", "json").stdout)["steps"]
    exits = [step["exit"] for step in steps if step["command"].startswith("git commit")]
    require(exits == [0, 1, 1, 0], f"the demo's commits ended with {exits}")
    return f"binary {megabytes(binary)}, {len(steps)} demo steps"


def from_git(world: Path) -> str:
    return plays_demo(world, cargo_install(world, "--git", clone(world).as_uri()))


def from_crate(world: Path) -> str:
    """Cargo verifies the archives by building each from those of the crates below it."""
    target = Path(os.environ["CARGO_TARGET_DIR"])
    run("cargo", "package", "--locked", "--workspace", cwd=clone(world))
    crates = list((target / "package").glob("*.crate"))
    plays_demo(world, target / "debug" / "tracer-guard")
    return f"{len(crates)} crates, {sum(crate.stat().st_size for crate in crates) / 10**6:.2f} MB"


def from_wheel(world: Path) -> str:
    """Also packs the wheel's binary, as the release workflow does."""
    source, tools = clone(world), world / "venv" / "bin"
    run(sys.executable, "-m", "venv", tools.parent, cwd=world)
    run(tools / "pip", "wheel", "-q", "--no-deps", source, cwd=world)
    [wheel] = world.glob("*.whl")
    run(tools / "pip", "install", "-q", "--no-index", wheel, cwd=world)
    run(source / "scripts" / "release-archive", tools / "tracer-guard", "release", cwd=world)
    with tarfile.open(world / "release.tar.gz") as archive:
        for name in ["tracer-guard", "tracer-guard.1", "completions/tracer-guard.bash", "LICENSE-MIT"]:
            require(archive.getmember(f"release/{name}").size > 0, f"the archive's {name} is empty")
    return f"wheel {megabytes(wheel)}, {plays_demo(world, tools / 'tracer-guard')}"


def from_manager(name: str, world: Path) -> str:
    """The hook ids that compile: the manager builds the binary, and no other is on PATH."""
    source, manager, store = clone(world), pinned(name), world / "store"
    repo = Repo(world / "project", manager)
    repo.write("auth.sh", BROKEN)
    repo.commit("the flaw")
    config = {
        "default_install_hook_types": ["pre-commit", "pre-push"],
        "repos": [
            {
                "repo": str(source),
                "rev": run("git", "rev-parse", "HEAD", cwd=source),
                "hooks": [{"id": "tracer-guard"}, {"id": "tracer-guard-push"}],
            }
        ],
    }
    repo.write(".pre-commit-config.yaml", json.dumps(config).encode())
    # Each run looks for the toolchain again.
    rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    settings = {"PRE_COMMIT_HOME": str(store), "PREK_HOME": str(store), "RUSTUP_HOME": rustup}
    repo.env |= settings
    run("env", *(f"{key}={value}" for key, value in settings.items()), manager, "install-hooks", cwd=repo.dir)
    binary = next(store.rglob("bin/tracer-guard"))

    repo.must(name, "install")
    repo.write("auth.sh", FIXED)
    repo.write("test.sh", b". ./auth.sh && allow secret && ! allow ''\n")
    note = ["--invariant", INVARIANT, "--reason", "Anyone can call.", "--run", "sh test.sh"]
    repo.must(str(binary), "protect", "auth", "--files", "auth.sh", "--tests", "test.sh", *note)
    repo.must("git", "add", "-A")
    repo.must("git", "commit", "-m", "the fix")
    repo.must("git", "init", "-q", "--bare", "../remote")
    repo.must("git", "remote", "add", "origin", "../remote")
    repo.must("git", "push", "origin", "main")

    repo.write("auth.sh", BROKEN)
    commit = repo.commit("the flaw again")
    require(commit.code != 0 and INVARIANT in commit.text, f"the commit was not refused:\n{commit.text}")
    repo.must("git", "commit", "--no-verify", "-m", "the flaw again")
    push = repo.run("git", "push", "origin", "main")
    require(push.code != 0 and INVARIANT in push.text, f"the push was not refused:\n{push.text}")
    return "a good commit and push passed; bad ones were refused"


WAYS: dict[str, Callable[[Path], str]] = {
    "git": from_git,
    "crate": from_crate,
    "wheel": from_wheel,
    "pre-commit": partial(from_manager, "pre-commit"),
    "prek": partial(from_manager, "prek"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WAYS, default=list(WAYS))
    parser.add_argument("--target-dir", type=Path, default=PROJECT / "target" / "install", help="shared by the builds")
    args = parser.parse_args()
    os.environ["CARGO_TARGET_DIR"] = str(args.target_dir.resolve())
    passed = True
    print("| Way | Result |\n|---|---|", flush=True)
    for way in args.only:
        with tempfile.TemporaryDirectory() as world:
            try:
                result = WAYS[way](Path(world))
            except (RuntimeError, subprocess.CalledProcessError) as error:
                result, passed = f"FAILED: {error}", False
        print(f"| {way} | {result} |", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
