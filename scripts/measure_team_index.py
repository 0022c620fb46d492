#!/usr/bin/env python3
"""Does a team's index give the answers of an embedded one with the same files?

Usage: measure_team_index.py URL CORPUS REFERENCE_CONFIG[,...] QUERY_CONFIG. URL is an empty
database, such as `.ci/postgres` prints. Some builds of each package of CORPUS go into both indexes,
and another, stripped, is asked about. Times are wall time, the server's work included.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

ETYMON = os.environ.get("ETYMON", Path(__file__).resolve().parent.parent / "target/release/etymon")
SHARING_QUERIES = 8


def timed(*arguments: str | Path) -> tuple[list[Any], float]:
    start = time.perf_counter()
    output = subprocess.check_output([ETYMON, *arguments, "--format=json"])
    return [json.loads(line) for line in output.splitlines()], time.perf_counter() - start


def main(work: Path) -> None:
    url, corpus, reference_configs, query_config = sys.argv[1:]
    os.environ["XDG_CACHE_HOME"] = str(work)
    entries = [json.loads(line) for line in Path(corpus, "corpus.jsonl").read_text().splitlines()]
    references, queries = list[Path](), list[Path]()
    for entry in entries:
        path = Path(corpus, entry["path"])
        if entry["config"] in reference_configs.split(","):
            references.append(path)
        elif entry["config"] == query_config:
            queries.append(work / f"query-{len(queries)}")
            subprocess.run(["strip", path, "-o", queries[-1]], check=True)

    def both(title: str, *arguments: str | Path) -> tuple[list[Any], list[Any]]:
        (folder, folder_time), (team, team_time) = (
            timed(*(index if it == "INDEX" else it for it in arguments))
            for index in (str(work / "index"), url)
        )
        print(f"{title}: {folder_time:.2f} s embedded, {team_time:.2f} s in PostgreSQL")
        return folder, team

    both(f"add {len(references)} files", "index", "add", "INDEX", *references)
    for title in ("first", "second"):
        both(f"{title} identify", "identify", queries[0], "--index", "INDEX")

    counts = Counter[str]()
    for folder, team in zip(*both("identify all", "identify", *queries, "--index", "INDEX")):
        for ours, theirs in zip(folder["functions"], team["functions"], strict=True):
            counts["functions"] += 1
            counts["named by a match"] += ours.get("origin") == "match"
            counts["with the same name"] += ours["name"] == theirs["name"]
    some = queries[:: max(1, len(queries) // SHARING_QUERIES)]
    for folder, team in zip(
        *both(f"shared code of {len(some)}", "search", *some, "--index", "INDEX")
    ):
        shared = {sample["sha256"]: sample["functions"] for sample in team["samples"]}
        for sample in folder["samples"]:
            counts["shared functions"] += sample["functions"]
            counts["found by both"] += min(sample["functions"], shared.get(sample["sha256"], 0))
    print(dict(counts))
    address = folder["samples"][0]["pairs"][0]["query"]["address"]
    both("one function", "search", folder["query"], "-f", address, "--index", "INDEX")
    for (report,) in both("eval search", "eval", "search", "INDEX", "--queries=200"):
        print(report["figures"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
