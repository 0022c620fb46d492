"""Jobs that time themselves in an interpreter of their own, so that imports do not count."""

import os
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..measure import Usage, cpu_seconds

STEPS: dict[str, Usage] = {}


def timed(work: Callable[[], int | None], step: str = "", times: int = 1) -> None:
    """Notes the mean cost of `work`, which gives the number of its results."""
    others = living_descendants_cpu()
    cpu, start = cpu_seconds() + cpu_seconds(resource.RUSAGE_SELF), time.perf_counter()
    results = [work() for _ in range(times)]
    wall = time.perf_counter() - start
    cpu = cpu_seconds() + cpu_seconds(resource.RUSAGE_SELF) - cpu
    cpu += living_descendants_cpu() - others
    STEPS[step] = Usage(wall / times, cpu / times, results=results[0])


def living_descendants_cpu() -> float:
    """The seconds of processes such as Ray's and Chromium's, which no one has waited for yet."""
    processes = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rpartition(")")[2].split()
            processes[int(stat.parent.name)] = int(fields[1]), sum(map(int, fields[11:15]))

    def ticks_below(pid: int) -> int:
        children = (it for it in processes.items() if it[1][0] == pid)
        return sum(ticks + ticks_below(child) for child, (_, ticks) in children)

    return ticks_below(os.getpid()) / os.sysconf("SC_CLK_TCK")
