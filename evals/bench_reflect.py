"""Times `reflect check` on one edited file in a large repository, and `reflect recall` over a large memory."""

from __future__ import annotations

import json
import random
import resource

from recall import MEMORY, entry
from sandbox import Repo, command_line
from timing import large_repo, summary, timed

CWES = ["CWE-22", "CWE-78", "CWE-79", "CWE-89", "CWE-125", "CWE-190", "CWE-416", "CWE-476", "CWE-787"]
# For each language: a function of 10 lines with `#` for its number, and an edit to it that is a flaw.
SOURCES = {
    "app/views.py": (
        'def view_#(request, db, limit=10):\n    """Lists one kind of row."""\n    name = request.args.get("name")\n'
        "    if not name or len(name) > limit:\n        raise ValueError(name)\n"
        '    rows = db.execute("SELECT id FROM t# WHERE name = ?", (name,))\n'
        '    shown = [row["id"] for row in rows if row]\n    return {"rows": shown, "name": name}\n\n\n',
        ('= ?", (name,)', '= " + name'),
    ),
    "app/views.ts": (
        "export async function view#(req: Request, db: Pool): Promise<Page> {\n  const name = req.query.name;\n"
        "  if (!name || name.length > LIMIT) {\n    throw new RangeError(name);\n  }\n"
        "  const rows = await db.query('SELECT id FROM t# WHERE name = ?', [name]);\n"
        "  const shown = rows.filter(Boolean).map((row) => row.id);\n  return { rows: shown, name };\n}\n\n",
        ("= ?', [name]", "= ' + name"),
    ),
    "app/packet.c": (
        "int keep_#(struct packet *p, const char *from, size_t n)\n{\n\tif (n > sizeof(p->data))\n\t\treturn -1;\n"
        "\tmemcpy(p->data, from, n);\n\tp->length = n;\n\tp->sum = checksum(p->data, n, #);\n\treturn 0;\n}\n\n",
        ("\tif (n > sizeof(p->data))\n\t\treturn -1;\n", ""),
    ),
}


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(repo: Repo, label: str, runs: int, key: str, expected: int, *words: str, stdin: str = "") -> None:
    """Prints a row for a command, whose answer must have at least this many items under `key`."""
    times, start = [], cpu_seconds()
    for _ in range(runs):
        elapsed, answer = timed(repo, "tracer-guard", "reflect", *words, "--format", "json", stdin=stdin, codes=(0, 1))
        if len(json.loads(answer)[key]) < expected:
            raise RuntimeError(f"unexpected answer for {label}: {answer}")
        times.append(elapsed)
    cells = summary(times) if runs > 1 else f"{times[0]:.1f} | "
    print(f"| {label} | {cells} | {(cpu_seconds() - start) * 1000 / runs:.1f} |", flush=True)


def code(chance: random.Random, lines: int) -> str:
    """Code whose words are as unevenly common as real ones are."""

    def name() -> str:
        return "_".join(f"w{int(20_000 ** chance.random())}" for _ in range(chance.randint(1, 2)))

    return "".join(f"    {name()} = {name()}.{name()}({name()})\n" for _ in range(lines))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--lines", type=int, nargs="+", default=[500, 2000], help="sizes of the edited file")
    parser.add_argument("--repairs", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=50)
    args = parser.parse_args()
    print("| Command | Median ms | 95th percentile | Mean CPU ms |\n|---|---|---|---|")
    with large_repo(args.binary, args.files) as repo:
        for lines in args.lines:
            for path, (function, (safe, flawed)) in SOURCES.items():
                text = "".join(function.replace("#", str(number)) for number in range(lines // 10))
                repo.write(path, text.encode())
                repo.commit("safe")
                middle = len(text) // 2
                repo.write(path, (text[:middle] + text[middle:].replace(safe, flawed, 1)).encode())
                measure(repo, f"`check {path}`, {lines} lines", args.runs, "findings", 1, "check", path)
        chance = random.Random(1)
        for number in range(args.repairs):
            repair = entry(chance.choice(CWES), f"src/f{number}.py", code(chance, 20))
            repo.write(f"{MEMORY}/{number}.toml", repair)
        words, function = ["recall", "w7", "w300", "w5000"], code(chance, 40)
        measure(repo, f"the first `recall`, which indexes {args.repairs} repairs", 1, "results", 3, *words)
        measure(repo, "`recall` of three words", args.runs, "results", 3, *words)
        measure(repo, "`recall` of 40 lines of code", args.runs, "results", 3, "recall", "--file", "-", stdin=function)


if __name__ == "__main__":
    main()
