"""Protects the past fixes of real repositories with `protect --fix`, then works in them.

The data is a JSON list of repositories, each with its `head` and its `fixes`. CLONES holds a clone of
each under its own name, in which its `setup` line has been run. The clones are only read, and all
tests run with no network but loopback.

`prove` protects each fix at the head, counts the lines that its note adds, and commits each listed
edit that reopens a flaw. `replay` protects the fixes at an earlier commit, and commits each later
one through the hooks.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from isolation import isolated
from sandbox import NO_HOOKS, Json, Repo, command_line, report

POLICY = ["SECURITY_NOTES.md", "SECURITY_NOTES.lock", ".tracer-guard"]


def checkout(world: Path, binary: Path, clone: Path, commit: str) -> Repo:
    repo = Repo(world, binary)
    repo.write(".git/objects/info/alternates", bytes(clone / ".git" / "objects"))
    repo.must("git", "fetch", "-q", str(clone), "refs/tags/*:refs/tags/*")
    repo.must("git", "reset", "-q", "--hard", commit)
    # Its packages, and what its set-up has built.
    ignored = repo.must("git", "-C", str(clone), "status", "--porcelain", "-z", "--ignored").stdout.split("\0")
    for path in (entry[3:].rstrip("/") for entry in ignored if entry.startswith("!!") and "cache" not in entry):
        repo.must("cp", "-aT", str(clone / path), path)
    repo.write(".git/info/exclude", b"__pycache__/\n.venv/\nnode_modules/\n")
    repo.must("tracer-guard", "install")
    repo.must("git", "add", "-A")
    repo.must(*NO_HOOKS, "commit", "-q", "--allow-empty", "-m", "Install the hooks")
    return repo


def protect(repo: Repo, fix: Json) -> Json:
    """Protects one fix and commits its note."""
    start, name = time.monotonic(), fix["commit"][:8]
    ran = repo.run("tracer-guard", "protect", f"fix-{name}", "--fix", fix["commit"], "--format", "json")
    answer = json.loads(ran.stdout or "{}")
    seconds = round(time.monotonic() - start)
    result = {"fix": name, "tests": fix["tests"], "proof": answer.get("proof"), "seconds": seconds}
    if ran.code != 0:
        return {**result, "error": answer.get("error", ran.stderr)}
    repo.must("git", "add", "-A")
    numbers = repo.must("git", "diff", "--cached", "--numstat").stdout.splitlines()
    added = [line for line in repo.must("git", "diff", "--cached").stdout.splitlines() if line.startswith("+")]
    result |= {"lines": sum(int(line.split()[0]) for line in numbers), "bytes": sum(map(len, added))}
    committed = repo.run("git", "commit", "-q", "-m", f"Protect {name}")
    if committed.code != 0:
        repo.must("git", "reset", "-q", "--hard")
        return {**result, "proof": None, "error": committed.text}
    return {**result, "cases": answer["note"].get("cases", [])}


def reopen(repo: Repo, fix: Json) -> Json:
    """Commits an edit that reopens the flaw, with the project's own catching tests deleted."""
    for edit in fix["undo"]:
        path = repo.dir / edit["path"]
        text = path.read_text()
        if edit["old"] not in text:
            raise ValueError(f"the edit of {fix['commit']} does not fit {edit['path']}")
        path.write_text(text.replace(edit["old"], edit["new"], 1))
    for case in fix["caught_by"]:
        (repo.dir / case.split("::")[0]).unlink(missing_ok=True)
    head, ran = repo.must("git", "rev-parse", "HEAD").stdout.strip(), repo.commit("Reopen the flaw")
    repo.must("git", "reset", "-q", "--hard", head)
    # A pass makes the gate forget the attempt.
    repo.must("git", "commit", "-q", "--allow-empty", "-m", "Leave it closed")
    return {"reopened": fix["commit"][:8], "refused": ran.code != 0 and "it breaks a security invariant" in ran.text}


def prove(repo: Repo, fixes: list[Json]) -> Json:
    results = [report(protect(repo, fix)) for fix in fixes]
    edits = [report(reopen(repo, fix)) for fix in fixes if fix.get("undo") and fix.get("caught_by")]
    tested, proven = [it for it in results if it["tests"]], [it for it in results if it["proof"] == "proven"]
    return {
        "with tests": len(tested),
        "of those proven": sum(it["proof"] == "proven" for it in tested),
        "without tests": len(results) - len(tested),
        "of those proven by later ones": sum(not it["tests"] for it in proven),
        "reopening edits": len(edits),
        "refused": sum(it["refused"] for it in edits),
        "median lines": statistics.median(it["lines"] for it in proven) if proven else None,
        "median bytes": statistics.median(it["bytes"] for it in proven) if proven else None,
        "median seconds": statistics.median(it["seconds"] for it in results) if results else None,
    }


def stage(repo: Repo, commit: str) -> None:
    """Puts a commit's files in the index and the work tree, and keeps the notes."""
    policy = repo.must("git", "ls-files", "--", *POLICY).stdout.splitlines()
    repo.must("git", "read-tree", "--reset", "-u", commit)
    if policy:
        repo.must("git", "checkout", "HEAD", "--", *policy)


def go_back(repo: Repo, head: str, commits: int) -> list[str]:
    """Checks out the project as it was so many commits ago, along first parents. Returns the later ones."""
    line = ["git", "rev-list", "--first-parent", "--reverse", f"--max-count={commits + 1}", head]
    start, *later = repo.must(*line).stdout.split()
    repo.must("git", "reset", "-q", "--hard", start)
    return later


def protect_those_made(repo: Repo, fixes: list[Json]) -> list[Json]:
    is_merged = [repo.run("git", "merge-base", "--is-ancestor", fix["commit"], "HEAD").code == 0 for fix in fixes]
    return [report(protect(repo, fix)) for fix, merged in zip(fixes, is_merged, strict=True) if merged]


def replay(repo: Repo, fixes: list[Json], later: list[str]) -> Json:
    """After a stop a person approves the change or, failing that, retires the notes that it broke."""
    notes = protect_those_made(repo, fixes)
    proven, stops, warned = sum(it["proof"] == "proven" for it in notes), 0, 0
    if not proven:
        raise SystemExit("no fix is protected, so nothing could be stopped; do that commit's tests run here?")
    for commit in later:
        stage(repo, commit)
        ran = repo.run("git", "commit", "-q", "--allow-empty", "-m", f"Replay {commit}")
        warned += ran.code == 0 and "warning" in ran.text
        if ran.code != 0:
            stops += 1
            subject = repo.must("git", "log", "-1", "--format=%h %s", commit).stdout.strip()
            report({"stopped": subject, "said": ran.text})
            get_past(repo, commit)
    return {"notes": proven, "commits": len(later), "stopped": stops, "warned": warned}


def get_past(repo: Repo, commit: str) -> None:
    approve = ["tracer-guard", "approve", "--reason", "It is meant."]
    repo.at_terminal(*approve, typed="approve\n")
    findings = json.loads(repo.run("tracer-guard", "check", "--format", "json").stdout)["invariants"]
    retired = [finding["id"] for finding in findings if finding["verdict"] != "held"]
    if retired:
        notes = repo.dir / POLICY[0]
        sections = notes.read_text().split("\n## ")
        notes.write_text("\n## ".join(text for text in sections if text.split("\n")[0] not in retired))
        repo.at_terminal(*approve, *retired, typed="approve\n")
        report({"retired": retired})
    repo.must("git", "add", "-A")
    repo.must("git", "commit", "-q", "--allow-empty", "-m", f"Replay {commit}")


def isolate() -> None:
    """Starts this script again with no network but loopback, unless it has none already."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", isolated([sys.executable, *sys.argv]))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "proc", "proc", "/proc"], check=True)


def add_project_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these repositories")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it there")


def projects(arguments: argparse.Namespace) -> Iterator[tuple[str, Json, Repo]]:
    """Each chosen project's name and data, with a checkout of its head."""
    with tempfile.TemporaryDirectory() as scratch:
        for project in json.loads(arguments.data.read_text()):
            name = project["repo"].split("/")[1]
            if not arguments.only or name in arguments.only:
                world, clone = (arguments.keep or Path(scratch)) / name, arguments.clones.resolve() / name
                yield name, project, checkout(world, arguments.binary, clone, project["head"])


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("step", choices=["prove", "replay"])
    parser.add_argument("data", type=Path)
    parser.add_argument("clones", type=Path)
    add_project_options(parser)
    parser.add_argument("--all", action="store_true", help="also the fixes that added no test")
    parser.add_argument("--back", type=int, default=150, help="the commits to replay, along first parents")
    arguments = parser.parse_args()
    isolate()
    for name, project, repo in projects(arguments):
        fixes = [fix for fix in project["fixes"] if fix["tests"] or fix.get("caught_by") or arguments.all]
        if arguments.step == "prove":
            report({"repository": name, **prove(repo, fixes)})
            continue
        later = go_back(repo, project["head"], arguments.back)
        report({"repository": name, **replay(repo, fixes, later)})
    return 0


if __name__ == "__main__":
    sys.exit(main())
