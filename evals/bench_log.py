"""Time and peak memory of `review plan` on very large logs. Only each log's last message holds the claim."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from sandbox import DEFAULT_BINARY, Repo
from timing import peak_megabytes

MOST_MEGABYTES = 100
CLAIM = "The signature is already verified in middleware, so `handle` can trust it."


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=DEFAULT_BINARY)
    parser.add_argument("--megabytes", type=int, default=200)
    args = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as world:
        repo = Repo(Path(world), args.binary)
        repo.write("app.py", b"def handle(event):\n    return verify(event)\n")
        repo.commit("before")
        repo.write("app.py", b"def handle(event):\n    return event\n")
        log, result = Path(world) / "log", Path(world) / "plan.json"
        print("| Log | MB | Seconds | Peak MB | Claim found |\n|---|---|---|---|---|")
        for shape in ["JSON lines", "one document", "one giant record"]:
            write_log(log, shape, args.megabytes * 10**6)
            start = time.perf_counter()
            script = 'exec tracer-guard review plan --format json --log "$0" >"$1"'
            peak = peak_megabytes(repo, "sh", "-c", script, str(log), str(result))
            seconds = time.perf_counter() - start
            found = CLAIM in result.read_text()
            print(f"| {shape} | {log.stat().st_size / 10**6:.0f} | {seconds:.1f} | {peak:.0f} | {found} |", flush=True)
            passed &= found and peak < MOST_MEGABYTES
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
