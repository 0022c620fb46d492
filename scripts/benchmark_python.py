"""Times each Python function beside its command, and `embed` on one small function.

The command prints to the null device, and writes vectors with --npy, which is its fastest way.
"""

import argparse
import os
import pathlib
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable

import etymon

COMMAND = pathlib.Path(__file__).parents[1] / "target/release/etymon"
SMALL = "int sum(int *a, int n) { int s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }"


def seconds(call: Callable[[], object]) -> tuple[float, float]:
    """On the clock, and of the processor, with that of child processes."""
    start, used = time.perf_counter(), sum(os.times()[:4])
    _result = call()
    return time.perf_counter() - start, sum(os.times()[:4]) - used


def compare(name: str, call: Callable[[], object], line: list[str], runs: int) -> None:
    def command() -> None:
        null = subprocess.DEVNULL
        done = subprocess.run(
            [COMMAND, *line, "--format=json"], stdout=null, stderr=null, check=False
        )
        assert done.returncode < 2, line

    times = [seconds(call) + seconds(command) for _ in range(runs)]
    wall, cpu, their_wall, their_cpu = (statistics.median(each) for each in zip(*times))
    print(
        f"{name:14} {wall:8.2f} {their_wall:9.2f} {wall / their_wall:6.2f}"
        f" {cpu:8.2f} {their_cpu:9.2f} {cpu / their_cpu:6.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="a large binary")
    parser.add_argument("new", help="another build of it")
    parser.add_argument("source", help="a folder of C")
    parser.add_argument("bytecode", help="a folder of .pyc files")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    old, new, source, bytecode = given.old, given.new, given.source, given.bytecode
    warnings.simplefilter("ignore", etymon.InputWarning)

    def small() -> object:
        return etymon.embed(code=SMALL, language="c")

    small()
    print(
        f"one small function: {1e3 * statistics.median(seconds(small)[0] for _ in range(1000)):.2f} ms"
    )
    print("JOB            PYTHON_S COMMAND_S  RATIO      CPU       CPU  RATIO")
    with tempfile.TemporaryDirectory() as folder:
        npy = f"--npy={folder}/vectors.npy"
        jobs: list[tuple[str, Callable[[], object], list[str]]] = [
            ("identify", lambda: etymon.identify(new), ["identify", new]),
            ("diff", lambda: etymon.diff(old, new), ["diff", old, new]),
            ("embed binary", lambda: etymon.embed(new), ["embed", new, npy]),
            ("embed source", lambda: etymon.embed(source), ["embed", source, npy]),
            ("scan", lambda: etymon.scan(source, all=True), ["scan", source, "--all"]),
            ("decompile", lambda: etymon.decompile(bytecode), ["decompile", bytecode]),
        ]
        for name, call, line in jobs:
            compare(name, call, line, given.runs)


if __name__ == "__main__":
    main()
