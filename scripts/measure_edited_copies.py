#!/usr/bin/env python3
"""How well `etymon embed` finds a real function again after it was renamed and edited.

Usage: measure_edited_copies.py ETYMON FUNCTIONS.jsonl [MODEL...]

FUNCTIONS.jsonl has a function a record, as `etymon corpus source` writes them. Each copy has new
names for the function and for the variables that it assigns to, one statement less and one more.
It needs NumPy.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

POOL = 1000
FEWEST_LINES = 10
THRESHOLDS = (0.8, 0.85, 0.9)
STRING_OR_WORD = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?:\.|->)?\w+""")
SIMPLE_STATEMENT = re.compile(r"(\s+)[\w.>\[\]-]+(?: = [^(]*| = .*\)|\(.*\))(;?)")


def edited(record, chance):
    """The copy, or None if the function has no two statements to edit."""
    lines = record["code"].splitlines()
    matches = [SIMPLE_STATEMENT.fullmatch(line) for line in lines]
    simple = [
        at
        for at, match in enumerate(matches)
        if match and lines[at].count("(") == lines[at].count(")") and lines[at][-1] not in ",[{"
        if match[2] or record["language"] == "python" or lines[at].endswith(";")
    ]
    if len(lines) < FEWEST_LINES or len(simple) < 2:
        return None
    lost, before_new = chance.sample(simple, 2)
    end = "" if record["language"] == "python" else ";"
    lines[lost] = matches[lost][1] + (end or "pass")
    lines[before_new] += f"\n{matches[before_new][1]}note_progress(7){end}"
    assigned = re.findall(r"(?<![\w.>])([a-z]\w*) = ", record["code"])
    names = {name: f"renamed{number}" for number, name in enumerate([record["name"], *assigned])}
    return STRING_OR_WORD.sub(lambda word: names.get(word[0], word[0]), "\n".join(lines))


def vectors(etymon, model, language, codes):
    with tempfile.TemporaryDirectory() as folder:
        records, matrix = Path(folder, "records.jsonl"), Path(folder, "vectors.npy")
        records.write_text("".join(json.dumps({"code": code}) + "\n" for code in codes))
        options = ["--language", language, "--model", model, "--npy", matrix]
        subprocess.run([etymon, "embed", records, *options], check=True, stdout=subprocess.DEVNULL)
        rows = np.load(matrix)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)


def main():
    etymon, path, *models = sys.argv[1:]
    chance, pairs = random.Random(0), defaultdict(dict)
    for line in Path(path).read_text().splitlines():
        record = json.loads(line)
        if copy := edited(record, chance):
            pairs[record["language"]][record["code"]] = copy
    print("language, functions, model, original is nearest, cosine at least", *THRESHOLDS)
    for language, copies in sorted(pairs.items()):
        originals = chance.sample(sorted(copies), min(POOL, len(copies)))
        for model in models or ["source", "tfidf"]:
            rows = vectors(etymon, model, language, originals + [copies[it] for it in originals])
            cosines = rows[len(originals) :] @ rows[: len(originals)].T
            own = cosines.diagonal()
            shares = [own >= cosines.max(axis=1), *(own >= least for least in THRESHOLDS)]
            print(language, len(originals), model, *(f"{share.mean():.3f}" for share in shares))


if __name__ == "__main__":
    main()
