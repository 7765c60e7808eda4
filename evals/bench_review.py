"""Times `review plan` for a 20-file patch in a large repository whose files call one another."""

from __future__ import annotations

import argparse
import json
import random
import tempfile
from pathlib import Path

from sandbox import DEFAULT_BINARY, Repo
from timing import filler, peak_megabytes, summary, timed

PATCHED_FILES = 20
IMPORTS = 5
HELPERS = 12
# Every class has these methods, so a change to one cannot be narrowed by its name.
COMMON = ["get", "run"]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as world:
        repo = Repo(Path(world), args.binary)
        repo.must("git", "config", "gc.auto", "0")
        contents = {filler(number): module(number, args.files) for number in range(args.files)}
        stream = "commit refs/heads/main\ncommitter eval <eval@example.invalid> 0 +0000\ndata 0\n"
        stream += "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in contents.items())
        timed(repo, "git", "fast-import", "--quiet", stdin=stream)
        repo.must("git", "reset", "-q", "--hard")
        for index in range(PATCHED_FILES):
            path = filler(args.files * index**2 // PATCHED_FILES**2)
            text = contents[path].replace("  # check", " and value != ''")
            repo.write(path, (text.replace("  # run", " or None") if index % 5 == 1 else text).encode())
        repo.must("git", "status", "--short")
        plan = ["tracer-guard", "review", "plan", "--format", "json"]
        runs = [timed(repo, *plan) for _ in range(args.runs)]
        symbols = json.loads(runs[0][1])["symbols"]
        if len({symbol["path"] for symbol in symbols}) != PATCHED_FILES:
            raise RuntimeError("the plan does not cover the patch")
        size = sum(map(len, contents.values())) / 1e6
        callers = sum(len(symbol["callers"]) for symbol in symbols)
        print(
            "| Files | MB of source | Symbols | Callers | Median ms | 95th percentile | Peak MB |\n" + "|---" * 7 + "|"
        )
        times = summary([elapsed for elapsed, _ in runs])
        print(
            f"| {args.files} | {size:.0f} | {len(symbols)} | {callers} | {times} | {peak_megabytes(repo, *plan):.0f} |"
        )


if __name__ == "__main__":
    main()
