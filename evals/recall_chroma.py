"""For `recall.py`: scores the documents of other projects for each query, with ChromaDB and its default model."""

from __future__ import annotations

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path

MODEL = "Xenova/all-MiniLM-L6-v2"
FILES = ["onnx/model.onnx", "config.json", "special_tokens_map.json", "tokenizer.json", "tokenizer_config.json"]


def main() -> None:
    # These are installed only in the environment that `recall.py` makes for this script.
    chromadb, hub = import_module("chromadb"), import_module("huggingface_hub")
    embed = import_module("chromadb.utils.embedding_functions").ONNXMiniLM_L6_V2()
    embed.DOWNLOAD_PATH = Path(sys.argv[1])
    folder = embed.DOWNLOAD_PATH / embed.EXTRACTED_FOLDER_NAME
    folder.mkdir(parents=True, exist_ok=True)
    for name in [*FILES, "vocab.txt"]:
        shutil.copyfile(hub.hf_hub_download(MODEL, name), folder / Path(name).name)
    given = json.load(sys.stdin)
    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))
    memory = client.create_collection("memory", embedding_function=embed)
    ids = [str(at) for at in range(len(given["documents"]))]
    memory.add(ids, documents=given["documents"], metadatas=[{"project": name} for name in given["projects"]])
    orders = []
    for query, project in zip(given["queries"], given["projects"], strict=True):
        others = {"project": {"$ne": project}}
        found = memory.query(query_texts=[query], n_results=len(ids), where=others, include=["distances"])
        # The squared distance of two unit vectors gives their cosine.
        orders.append([(int(at), 1 - far / 2) for at, far in zip(found["ids"][0], found["distances"][0], strict=True)])
    json.dump(orders, sys.stdout)


if __name__ == "__main__":
    main()
