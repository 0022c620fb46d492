"""Times etymon's features through each interface, beside their peers. See docs/speed.md."""

import argparse
import dataclasses
import json
import os
import sys
from pathlib import Path

from .features import FEATURES, HUGE, SIZES
from .inputs import Inputs
from .measure import SCRIPTS
from .rows import time_feature
from .table import markdown


def is_meant(feature: str, name: str) -> bool:
    return f"{feature}-".startswith(f"{name}-")


def main() -> int:
    known = ", ".join(name + "*" * it.is_slow for name, it in FEATURES.items())
    parser = argparse.ArgumentParser(
        "python -m scripts.benchmark",
        description=__doc__,
        epilog=f"Features: {known}. Those with * run only when named. `search` names all four.",
    )
    target = SCRIPTS.parent / "target"
    parser.add_argument("names", nargs="*", metavar="FEATURE")
    parser.add_argument("--etymon", type=Path, default=target / "release/etymon", metavar="PATH")
    parser.add_argument("--sizes", nargs="+", choices=HUGE, default=SIZES)
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N")
    parser.add_argument("--cache", type=Path, default=target / "benchmark", metavar="FOLDER")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also save every figure here")
    given = parser.parse_args()
    for name in given.names:
        if not any(is_meant(feature, name) for feature in FEATURES):
            parser.error(f"{name} is none of {known}")

    inputs = Inputs(given.cache.resolve(), given.etymon.resolve())
    sizes, rows = [size for size in HUGE if size in given.sizes], []
    for name, feature in FEATURES.items():
        if any(is_meant(name, it) for it in given.names) or not (given.names or feature.is_slow):
            offered = [size for size in sizes if size in feature.sizes]
            rows += time_feature(name, feature, offered, inputs, given.runs)
    print(markdown(rows, sizes))
    if given.json:
        method = {"runs": given.runs, "cores": len(os.sched_getaffinity(0))}
        given.json.write_text(json.dumps(method | {"rows": list(map(dataclasses.asdict, rows))}))
    return any(row.failed for row in rows)


if __name__ == "__main__":
    sys.exit(main())
