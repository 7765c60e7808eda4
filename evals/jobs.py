"""Runs the jobs that `install --ci` writes on real repositories, with a harmless pull request and with a weakening.

WORLDS is the folder that `audit.py full --keep` has left. Every guarded fix is adopted. Each job runs in a fresh clone
with a new HOME, and takes the binary from a release on the local disk. It has no network but loopback, so the proposed
set-up command is first run once outside, to gather its packages. This needs PyYAML.
"""

from __future__ import annotations

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from audit import guarded_fixes
from bench_notes import edit, notes_of
from isolation import isolated
from sandbox import NO_HOOKS, PROJECT, Json, Repo, command_line, report


def without_network(*words: str) -> list[str]:
    return isolated(["sh", "-c", 'ip link set lo up && mount -t proc proc /proc && exec "$@"', "sh", *words])


def sh(script: str, folder: Path, **env: str) -> str:
    done = subprocess.run(script, shell=True, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{script} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.strip()


def release(scratch: Path, binary: Path) -> str:
    """A repository with the action, and beside it the files of its release."""
    source, tag = scratch / "source", "v" + sh(f"{binary} --version", scratch).split()[1]
    (source / "scripts").mkdir(parents=True)
    for name in ("action.yml", "Cargo.toml", "scripts/ci-binary"):
        shutil.copy(PROJECT / name, source / name)
    commit = "git -c user.name=eval -c user.email=eval@example.invalid commit -qm Release"
    sh(f"git init -q && git add -A && {commit} && git tag {tag}", source)
    files, name = source / "releases/download" / tag, f"tracer-guard-{tag}-{sh('rustc --print host-tuple', scratch)}"
    files.mkdir(parents=True)
    sh(f"{PROJECT}/scripts/release-archive {binary} {name}", files)
    digest = hashlib.sha256((files / f"{name}.tar.gz").read_bytes()).hexdigest()
    (files / "SHA256SUMS").write_text(f"{digest}  {name}.tar.gz\n")
    return source.as_uri()


def gather(repo: Repo, command: str, scratch: Path) -> dict[str, str]:
    """The variables with which `command` needs no network."""
    clone, wheels, cache = scratch / "gather", scratch / "wheels", str(scratch / "npm")
    sh(f"rm -rf {clone} && git clone -q {repo.dir} {clone}", scratch)
    sh(command, clone, npm_config_cache=cache)
    if (clone / ".venv").exists():
        manifest = clone / "pyproject.toml"
        builders = (
            tomllib.loads(manifest.read_text()).get("build-system", {}).get("requires", []) if manifest.exists() else []
        )
        frozen = sh(".venv/bin/pip freeze --all --exclude-editable", clone)
        (clone / "all.txt").write_text("\n".join([frozen, "wheel", *builders]))
        sh(f".venv/bin/pip wheel -q -r all.txt -w {wheels}", clone)
    registry = {"npm_config_registry": sh("npm config get registry", scratch), "npm_config_cache": cache}
    return {**registry, "npm_config_offline": "true", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}


def add_branches(repo: Repo) -> None:
    name, note = next(iter(notes_of(repo).items()))
    repo.must("git", "switch", "-q", "-C", "harmless", "main")
    edit(repo, name, note["protects"][0])
    repo.must(*NO_HOOKS, "commit", "-q", "-a", "-m", "Edit a protected file")
    repo.must("git", "switch", "-q", "-C", "weakening", "main")
    repo.must("git", "apply", f".tracer-guard/canaries/{name}/undo.patch")
    repo.must("git", "rm", "-q", *{case.split("::")[0] for case in note["cases"]})
    repo.must(*NO_HOOKS, "commit", "-q", "-a", "-m", "Undo a fix, and delete its tests")
    repo.must("git", "switch", "-q", "main")


def run_job(repo: Repo, service: str, head: str, offline: dict[str, str]) -> Json:
    with tempfile.TemporaryDirectory() as home:
        sh(f"git clone -q --bare {repo.dir} project.git && git clone -q {home}/project.git clone", Path(home))
        event = "pull_request" if service == "github" else "merge_request"
        Path(home, "case.json").write_text(json.dumps({"base": "main", "head": head, "event": event, "author": "a"}))
        play = [sys.executable, "-B", str(PROJECT / "tests/scenarios/ci/forge.py"), service, "../case.json"]
        # pyenv chooses the Python by this variable.
        kept = {name: os.environ[name] for name in ("PATH", "PYENV_VERSION") if name in os.environ}
        env, start = {**kept, **offline, "HOME": home}, time.monotonic()
        done = subprocess.run(without_network(*play), cwd=Path(home, "clone"), env=env, capture_output=True, text=True)
    is_right = done.returncode == 0 if head == "harmless" else done.returncode == 1 and ": violated" in done.stdout
    result = {"exit": done.returncode, "right": is_right, "seconds": round(time.monotonic() - start)}
    return result if is_right else {**result, "said": (done.stdout + done.stderr)[-3000:]}


def measure(repo: Repo, services: list[str], source: str, scratch: Path) -> Json:
    repo.must(*without_network("tracer-guard", "adopt", *guarded_fixes(repo)))
    said = [repo.must("tracer-guard", "install", "--ci", service, "--from", source).stdout for service in services]
    setup = said[0].split("otherwise: ")[1].splitlines()[0]
    repo.must("git", "add", "-A")
    repo.must(*NO_HOOKS, "commit", "-q", "-m", "Adopt the fixes, and add the job")
    add_branches(repo)
    offline, heads = gather(repo, setup, scratch), ("harmless", "weakening")
    jobs = {f"{service}, {head}": run_job(repo, service, head, offline) for service in services for head in heads}
    return {"notes": len(notes_of(repo)), "setup": setup, **jobs}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("worlds", type=Path)
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument("--services", nargs="+", choices=["github", "gitlab"], default=["github", "gitlab"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source = release(Path(scratch), arguments.binary.resolve())
        for name in arguments.names:
            repo = Repo(arguments.worlds.resolve() / name, arguments.binary)
            audited = repo.must("git", "rev-parse", "HEAD").stdout.strip()
            try:
                report({"repository": name, **measure(repo, arguments.services, source, Path(scratch))})
            finally:
                repo.must("git", "checkout", "-q", "-f", "-B", "main", audited)


if __name__ == "__main__":
    main()
