"""Measures the time and peak memory of `review plan`.

`patch` plans a 20-file patch in a large repository whose files call one another. `log` reads very large logs, of which
only the last message holds the claim. It exits with 1 if that claim is missed, or the memory reaches 100 MB.
"""

from __future__ import annotations

import json
import random
import sys
import time
from pathlib import Path

from sandbox import command_line, temporary_repo
from timing import filler, packed_repo, peak_megabytes, summary, timed

PATCHED_FILES = 20
IMPORTS = 5
HELPERS = 12
# Every class has these methods, so a change to one cannot be narrowed by its name.
COMMON = ["get", "run"]
MOST_MEGABYTES = 100
CLAIM = "The signature is already verified in middleware, so `handle` can trust it."


def module(number: int, files: int) -> str:
    """About 100 lines. Low numbers are imported most, as a project's core is."""
    chance = random.Random(number)
    used = sorted({int(files * chance.random() ** 2) for _ in range(IMPORTS)} - {number})
    text = "".join(f"from {filler(n)[4:-3].replace('/', '.')} import Service{n}, check_{n}\n" for n in used)
    text += f"\n\ndef check_{number}(value):\n    return value is not None  # check\n\n\nclass Service{number}:\n"
    text += "".join(f"    def {name}(self, key):\n        return self.items[key]  # {name}\n\n" for name in COMMON)
    for helper in range(HELPERS):
        other = used[helper % len(used)]
        call = f"Service{other}().run(item) if check_{other}(item) else None" if helper < len(used) else "str(item)"
        text += f'\ndef step_{number}_{helper}(request, limit=10):\n    """Handles one kind of request."""\n'
        text += "    item = request.get('item')\n    if len(item) > limit:\n        raise ValueError(item)\n"
        text += f"    return {call}\n"
    return text


def large_patch(binary: Path, files: int, rounds: int) -> None:
    contents = {filler(number): module(number, files) for number in range(files)}
    with packed_repo(binary, contents) as repo:
        for index in range(PATCHED_FILES):
            path = filler(files * index**2 // PATCHED_FILES**2)
            text = contents[path].replace("  # check", " and value != ''")
            repo.write(path, (text.replace("  # run", " or None") if index % 5 == 1 else text).encode())
        repo.must("git", "status", "--short")
        plan = ["tracer-guard", "review", "plan", "--format", "json"]
        runs = [timed(repo, *plan) for _ in range(rounds)]
        symbols = json.loads(runs[0][1])["symbols"]
        if len({symbol["path"] for symbol in symbols}) != PATCHED_FILES:
            raise RuntimeError("the plan does not cover the patch")
        size = sum(map(len, contents.values())) / 1e6
        callers = sum(len(symbol["callers"]) for symbol in symbols)
        print(
            "| Files | MB of source | Symbols | Callers | Median ms | 95th percentile | Peak MB |\n" + "|---" * 7 + "|"
        )
        times = summary([elapsed for elapsed, _ in runs])
        print(f"| {files} | {size:.0f} | {len(symbols)} | {callers} | {times} | {peak_megabytes(repo, *plan):.0f} |")


def message(role: str, block: dict[str, str]) -> str:
    return json.dumps({"type": role, "message": {"role": role, "content": [block]}})


def write_log(path: Path, shape: str, size: int) -> None:
    """Turns of a few sentences and 8 kB of tool output; or one record that is all of the size."""
    start, between, end = ('{"log": [', ",", "]}") if shape == "one document" else ("", "\n", "\n")
    output = message("user", {"type": "tool_result", "content": f"{'    total = total + compute(row) ' * 2}\n" * 120})
    with path.open("w") as log:
        log.write(start)
        if shape == "one giant record":
            log.write('{"type": "user", "message": {"content": "')
            log.writelines("x" * 1000 for _ in range(size // 1000))
            log.write('"}}\n')
        for turn in range(0 if shape == "one giant record" else size // len(output)):
            text = f"Step {turn} shows that `handle` returns early when row {turn} is empty. Now let me run the tests."
            log.write(message("assistant", {"type": "text", "text": text}) + between + output + between)
        log.write(message("assistant", {"type": "text", "text": CLAIM}) + end)


def large_logs(binary: Path, megabytes: int) -> bool:
    passed = True
    with temporary_repo(binary) as repo:
        repo.write("app.py", b"def handle(event):\n    return verify(event)\n")
        repo.commit("before")
        repo.write("app.py", b"def handle(event):\n    return event\n")
        log, result = repo.dir.parent / "log", repo.dir.parent / "plan.json"
        print("| Log | MB | Seconds | Peak MB | Claim found |\n|---|---|---|---|---|")
        for shape in ["JSON lines", "one document", "one giant record"]:
            write_log(log, shape, megabytes * 10**6)
            start = time.perf_counter()
            script = 'exec tracer-guard review plan --format json --log "$0" >"$1"'
            peak = peak_megabytes(repo, "sh", "-c", script, str(log), str(result))
            seconds = time.perf_counter() - start
            found = CLAIM in result.read_text()
            print(f"| {shape} | {log.stat().st_size / 10**6:.0f} | {seconds:.1f} | {peak:.0f} | {found} |", flush=True)
            passed &= found and peak < MOST_MEGABYTES
    return passed


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("step", choices=["patch", "log"])
    parser.add_argument("--files", type=int, default=10_000, help="for `patch`")
    parser.add_argument("--runs", type=int, default=10, help="for `patch`")
    parser.add_argument("--megabytes", type=int, default=200, help="for `log`")
    args = parser.parse_args()
    if args.step == "log":
        return int(not large_logs(args.binary, args.megabytes))
    large_patch(args.binary, args.files, args.runs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
