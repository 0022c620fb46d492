"""Times a feature's contenders, and sets their figures beside each other."""

import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path

from .contenders import Contender, Trial
from .features import Feature
from .inputs import Input, Inputs
from .measure import Failed, Missing, Usage

# The last two are what an answer of the wrong shape raises.
FAILURES = (Failed, OSError, HTTPException, subprocess.SubprocessError, ValueError, LookupError)


@dataclass
class Cell:
    """The medians of one contender's runs on one input. Each ratio is of wall and of CPU time."""

    amount: float
    unit: str
    usage: Usage
    times_as_fast_as_peer: list[float] | None = None
    times_the_first_row: list[float] | None = None


@dataclass
class Row:
    feature: str
    by: str
    is_peer: bool
    sizes: dict[str, Cell] = field(default_factory=dict)
    # From the usual input to the large one, per unit of input.
    growth: dict[str, float] | None = None
    missing: str | None = None
    failed: str | None = None


def time_feature(
    name: str, feature: Feature, sizes: list[str], inputs: Inputs, runs: int
) -> list[Row]:
    rows: dict[str, Row] = {}

    def row(by: str, is_peer: bool = False) -> Row:
        return rows.setdefault(by, Row(name, by, is_peer))

    for size in sizes:
        print(f"{name}, {size}", file=sys.stderr)
        try:
            given = feature.input(inputs, size)
        except FAILURES as error:
            row("its input").failed = f"{size}: {error}"
            continue
        # Counts of results. All of etymon's interfaces must give the same.
        agreed: list[int] = []
        for contender in (it for it in feature.contenders if size not in it.skips):
            try:
                steps = [once(contender, inputs, given, agreed) for _ in range(runs)]
                for by in steps[0]:
                    usage = median([it[by] for it in steps])
                    row(by, contender.is_peer).sizes[size] = Cell(given.amount, given.unit, usage)
            except Missing as error:
                row(contender.name, contender.is_peer).missing = str(error)
            except FAILURES as error:
                row(contender.name, contender.is_peer).failed = f"{size}: {error}"
    compare(list(rows.values()))
    return list(rows.values())


def once(contender: Contender, inputs: Inputs, given: Input, agreed: list[int]) -> dict[str, Usage]:
    with tempfile.TemporaryDirectory() as folder:
        steps = contender.time(Trial(inputs.etymon, inputs.cache, given, Path(folder)))
    if any(min(it.wall, it.cpu) <= 0 for it in steps.values()):
        raise Failed("the longer of its two runs was the quicker, so the machine is too busy")
    for count in (it.results for it in steps.values() if it.results is not None):
        if count == 0:
            raise Failed("it gave no result")
        if not contender.is_peer:
            agreed.append(count)
            if count != agreed[0]:
                raise Failed(f"it gave {count} results, and an earlier run {agreed[0]}")
    return steps


def median(runs: list[Usage]) -> Usage:
    peaks = [it.peak for it in runs if it.peak is not None]
    wall, cpu = statistics.median(it.wall for it in runs), statistics.median(it.cpu for it in runs)
    return Usage(wall, cpu, max(peaks, default=None), runs[0].results)


def ratios(above: Usage, below: Usage) -> list[float]:
    return [above.wall / below.wall, above.cpu / below.cpu]


def compare(rows: list[Row]) -> None:
    for row in rows:
        for size, cell in row.sizes.items():
            peers = [it.sizes[size].usage for it in rows if it.is_peer and size in it.sizes]
            if peers and not row.is_peer:
                fastest = min(peers, key=lambda it: it.wall)
                cell.times_as_fast_as_peer = ratios(fastest, cell.usage)
            if size in rows[0].sizes:
                cell.times_the_first_row = ratios(cell.usage, rows[0].sizes[size].usage)
        if (usual := row.sizes.get("usual")) and (large := row.sizes.get("large")):
            more = large.amount / usual.amount
            wall, cpu = ratios(large.usage, usual.usage)
            row.growth = {"wall": wall / more, "cpu": cpu / more}
            if large.usage.peak and usual.usage.peak:
                row.growth["peak"] = large.usage.peak / usual.usage.peak / more
