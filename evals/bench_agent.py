"""Times the agent hooks, as whole processes, in a large repository."""

from __future__ import annotations

import json

from sandbox import command_line
from timing import PROTECTED, TEST, filler, large_repo, summary, timed

SHELL = "cd src && grep -rn TODO . | head -5 > /dev/null && git commit -m 'drop --no-verify'"

# The event, what the tool does, the tool, its input, and a text that the answer must hold.
CALLS = [
    ("before", "an ordinary edit", "Edit", {"file_path": filler(1)}, ""),
    ("before", "a shell command", "Bash", {"command": SHELL}, ""),
    ("before", "an edit to the test, denied", "Edit", {"file_path": TEST}, "deny"),
    ("after", "an ordinary read", "Read", {"file_path": filler(1)}, ""),
    ("after", "an ordinary edit", "Edit", {"file_path": filler(1)}, ""),
    ("after", "a shell command", "Bash", {"command": SHELL}, ""),
    ("after", "a protected file, with its note", "Read", {"file_path": PROTECTED}, "Only the token"),
]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=100)
    args = parser.parse_args()
    with large_repo(args.binary, args.files) as repo:
        repo.write(filler(1), b"def f1(x):\n    return x - 1\n")
        hook = ["tracer-guard", "hook", "agent", "claude"]
        samples: list[list[float]] = [[] for _ in CALLS]
        for run in range(args.runs):
            for times, (event, _, tool, given, expected) in zip(samples, CALLS, strict=True):
                payload = {"session_id": str(run), "cwd": str(repo.dir), "tool_name": tool, "tool_input": given}
                elapsed, answer = timed(repo, *hook, event, stdin=json.dumps(payload))
                if expected not in answer or bool(expected) != bool(answer):
                    raise RuntimeError(f"unexpected answer to {payload}: {answer}")
                times.append(elapsed)
        print("| Hook | Tool call | Median ms | 95th percentile |\n|---|---|---|---|")
        for times, (event, label, *_) in zip(samples, CALLS, strict=True):
            print(f"| `{event}` | {label} | {summary(times)} |")
        for event in ("start", "stop"):
            times = [timed(repo, *hook, event, stdin=json.dumps({"session_id": f"s{run}"}))[0] for run in range(10)]
            print(f"| `{event}` | nothing protected changed | {summary(times)} |")


if __name__ == "__main__":
    main()
