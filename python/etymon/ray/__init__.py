"""Embeds, identifies or indexes any number of files on a Ray cluster.

`paths` are files, and folders whose every file is taken. All nodes must see them, and the output,
under the same names. A task gets `threads` cores, and at most `workers` tasks run at once.
"""

import os

from etymon import Embedder, Identifier, Index, _native
from etymon._types import Language, OnError, Path, Paths, Unit
from etymon.ray._parts import Failure, Report, absolute, find, listed
from etymon.ray._run import Work, run

__all__ = ["Failure", "Report", "embed", "identify", "index"]


def _states(paths: list[Path | None]) -> object:
    """Changes when any of these files does, or one in these folders."""
    return find([path for path in paths if path and os.path.exists(path)])[0]


def embed(
    paths: Paths,
    output: Path,
    *,
    model: Path | None = None,
    context: bool = True,
    vocabulary: Path | None = None,
    language: Language | None = None,
    per: Unit | None = None,
    threads: int = 1,
    workers: int | None = None,
    part_bytes: int | None = None,
) -> Report:
    """Writes the table of `etymon embed` as Parquet files in the folder `output`."""
    model = absolute(model) if model and os.path.exists(model) else model
    vocabulary = vocabulary and absolute(vocabulary)

    def load() -> Work:
        embedder = Embedder(model, context=context, vocabulary=vocabulary, threads=threads)
        return lambda files, table, on_error: embedder.write_parquet(
            files, table, language=language, per=per, on_error=on_error
        )

    settings = ["embed", model, context, language, per, _states([model, vocabulary])]
    return run(load, paths, output, settings, threads, workers, part_bytes)


def identify(
    paths: Paths,
    output: Path,
    *,
    indexes: Paths = (),
    builtin: bool = True,
    signatures: Paths = (),
    min_confidence: float = _native.MIN_CONFIDENCE,
    models: Path | None = None,
    threads: int = 1,
    workers: int | None = None,
    part_bytes: int | None = None,
) -> Report:
    """Writes the table of `etymon identify` as Parquet files in the folder `output`."""
    locations = [absolute(index) for index in listed(indexes)]
    flirt = [absolute(path) for path in listed(signatures)]
    models = models and absolute(models)

    def load() -> Work:
        identifier = Identifier(
            indexes=locations,
            builtin=builtin,
            signatures=flirt,
            min_confidence=min_confidence,
            models=models,
            threads=threads,
        )
        return lambda files, table, on_error: identifier.write_parquet(
            files, table, on_error=on_error
        )

    # What an index holds, and not its address: not even a hash of a password belongs in the output.
    held = [
        sorted((it["sha256"], it["library"], str(it["version"]), it["functions"]) for it in entries)
        for entries in (Index(location, models=models).list() for location in locations)
    ]
    settings = ["identify", held, builtin, min_confidence, _states([*flirt, models])]
    return run(load, paths, output, settings, threads, workers, part_bytes)


def index(
    paths: Paths,
    location: Path,
    *,
    library: str | None = None,
    version: str | None = None,
    models: Path | None = None,
    threads: int = 1,
    workers: int | None = None,
    part_bytes: int | None = None,
) -> Report:
    """Adds binaries to an index, which is a folder or "postgres://..."."""
    target = Index(absolute(location), models=models and absolute(models), threads=threads)

    def add(files: list[str], _table: str, on_error: OnError) -> int:
        return len(target.add(files, library=library, version=version, on_error=on_error))

    def load() -> Work:
        target.add([])
        return add

    return run(load, paths, None, None, threads, workers, part_bytes)
