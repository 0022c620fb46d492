"""`etymon.ray` on a local cluster, with one worker and with two, of one thread each."""

import functools
from pathlib import Path

import local_ray

from . import timed


def run(name: str, folder: str) -> None:
    with local_ray.cluster(2):
        import etymon.ray

        def rows(paths: list[Path], output: str, **options: int) -> int:
            return int(getattr(etymon.ray, name)(paths, Path(output).resolve(), **options).rows)

        # Starts both workers, which a long run pays for only once.
        rows(
            sorted(Path(folder).iterdir(), key=lambda it: it.stat().st_size)[:2], "0", part_bytes=1
        )
        for workers, step in enumerate(["one worker", "two workers"], 1):
            timed(functools.partial(rows, [Path(folder)], step, workers=workers), step)
