"""Measures whether `reflect recall` finds a repair of the same weakness, beside ChromaDB with all-MiniLM-L6-v2.

Each flawed function is a query, with no CWE given. The memory holds the fixes of all other projects. Both
searches are scored in two ways: by rank alone, and with the best repair of each weakness first, as the
product orders the answer to a piece of code. Exits with 1 if the product is under 85%.
"""

from __future__ import annotations

import difflib
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from data import FunctionPair, function_pairs
from sandbox import DOWNLOADS, command_line, python_environment, temporary_repo

TARGET = 0.85
TOP = 3
VOTERS = 3
MEMORY = ".tracer-guard/memory"
CHROMA = ["chromadb==1.5.9", "tokenizers==0.22.2", "huggingface_hub"]
# Documents with their scores, best first.
Scored = list[tuple[int, float]]


def patch(pair: FunctionPair) -> str:
    return "\n".join(difflib.unified_diff(pair.flawed.splitlines(), pair.fixed.splitlines(), lineterm=""))


def entry(cwe: str, file: str, diff: str) -> bytes:
    """An entry with no prose, so that only the code can be matched."""
    values = {"version": 1, "cwe": cwe, "invariant": "", "flaw": "", "files": [file]}
    values |= {"verified_by": "the data set", "time": "", "patch": diff}
    return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items()).encode()


def ours(pairs: list[FunctionPair], binary: Path) -> tuple[list[list[int]], list[list[int]]]:
    """For each pair, the others as the product orders them, and by their score alone."""
    entries = [entry(pair.cwe, pair.file, patch(pair)) for pair in pairs]
    shown: dict[int, list[int]] = {}
    by_score: dict[int, list[int]] = {}
    with temporary_repo(binary) as repo:
        for at, text in enumerate(entries):
            repo.write(f"{MEMORY}/{at}.toml", text)
        for project in sorted({pair.project for pair in pairs}):
            own = [at for at, pair in enumerate(pairs) if pair.project == project]
            for at in own:
                (repo.dir / MEMORY / f"{at}.toml").unlink()
            for at in own:
                recall = ["tracer-guard", "reflect", "recall", "--file", "-", "--limit", "30", "--format", "json"]
                answer = json.loads(repo.run(*recall, stdin=pairs[at].flawed).stdout)
                if answer["damaged"]:
                    raise RuntimeError(answer["damaged"])
                scores = {
                    int(Path(hit["id"]).stem): hit["score"] for hit in answer["results"] if hit["kind"] == "repair"
                }
                shown[at], by_score[at] = list(scores), sorted(scores, key=scores.__getitem__, reverse=True)
            for at in own:
                repo.write(f"{MEMORY}/{at}.toml", entries[at])
    return [shown[at] for at in sorted(shown)], [by_score[at] for at in sorted(by_score)]


def chroma(pairs: list[FunctionPair], documents: list[str]) -> list[Scored]:
    python = python_environment(CHROMA) / "python"
    given = {"documents": documents, "queries": [p.flawed for p in pairs], "projects": [p.project for p in pairs]}
    command = [python, Path(__file__).with_name("recall_chroma.py"), DOWNLOADS / "minilm"]
    done = subprocess.run(command, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True)
    orders: list[Scored] = json.loads(done.stdout)
    return orders


def one_of_each(pairs: list[FunctionPair], order: Scored) -> list[int]:
    """The best of each weakness, ordered as the product does: by the sum of its best few."""
    kinds: dict[str, Scored] = {}
    for at, score in order:
        kinds.setdefault(pairs[at].cwe, []).append((at, score))
    return [kind[0][0] for kind in sorted(kinds.values(), key=lambda kind: -sum(score for _, score in kind[:VOTERS]))]


def commonest(pairs: list[FunctionPair]) -> list[list[int]]:
    """A baseline that reads no code: one repair for each weakness that other projects in the language have most."""
    example = {pair.cwe: at for at, pair in enumerate(pairs)}

    def answer(query: FunctionPair) -> list[int]:
        alike = (pair for pair in pairs if pair.file.endswith(".py") == query.file.endswith(".py"))
        counts = Counter(pair.cwe for pair in alike if pair.project != query.project)
        return [example[cwe] for cwe, _ in counts.most_common()]

    return [answer(pair) for pair in pairs]


def share(pairs: list[FunctionPair], orders: list[list[int]]) -> float:
    hits = (any(pairs[at].cwe == pair.cwe for at in order[:TOP]) for pair, order in zip(pairs, orders, strict=True))
    return sum(hits) / len(pairs)


def main() -> int:
    parser = command_line(__doc__)
    parser.add_argument("data", type=Path, help="the folder with pairs.jsonl")
    parser.add_argument("--no-chroma", action="store_true", help="measure the product alone")
    arguments = parser.parse_args()
    pairs = function_pairs(arguments.data)
    shown, by_score = ours(pairs, arguments.binary)
    print(f"{len(pairs)} queries\n\n| Search | Best of each weakness first | By rank alone |\n|---|---|---|")
    print(f"| `reflect recall` | {share(pairs, shown):.1%} | {share(pairs, by_score):.1%} |", flush=True)
    stored = {"the patches": [patch(pair) for pair in pairs], "the whole flawed functions": [p.flawed for p in pairs]}
    for name, documents in {} if arguments.no_chroma else stored.items():
        orders = chroma(pairs, documents)
        spread = [one_of_each(pairs, order) for order in orders]
        ranked = [[at for at, _ in order] for order in orders]
        print(f"| ChromaDB, over {name} | {share(pairs, spread):.1%} | {share(pairs, ranked):.1%} |")
    print(f"| No search: the language's commonest weaknesses | {share(pairs, commonest(pairs)):.1%} | |")
    return int(share(pairs, shown) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
