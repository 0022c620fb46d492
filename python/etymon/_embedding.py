"""Vectors, as NumPy arrays."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

from etymon import _native
from etymon._types import Language, OnError, Path, Paths, Texts, Unit

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from etymon import documents

_SHIPPED = ("source", "functions", "code2vec", "word2vec")


class Embeddings(NamedTuple):
    """`rows[n]` tells what `vectors[n]` stands for, and which model made it."""

    vectors: NDArray[np.float32]
    rows: list[documents.Embedded]


class Embedder:
    """A model of `embed`, loaded once for any number of inputs."""

    def __init__(
        self,
        model: Path | None = None,
        *,
        context: bool = True,
        vocabulary: Path | None = None,
        threads: int | None = None,
    ) -> None:
        if model is None or (isinstance(model, str) and model in _SHIPPED):
            self._native = _shipped(model, context, threads)
        else:
            self._native = _native.Embedder(locals())
        self._threads = threads

    def embed(
        self,
        paths: Paths | None = None,
        *,
        code: Texts | None = None,
        language: Language | None = None,
        per: Unit | None = None,
        on_error: OnError | None = None,
    ) -> Embeddings:
        """As `etymon.embed`."""
        if (paths is None) == (code is None):
            raise TypeError("embed() takes either paths or `code`")
        arguments = {**locals(), "threads": self._threads}
        embed = self._native.embed_paths if code is None else self._native.embed_code
        return Embeddings(*embed(arguments))

    def write_parquet(
        self,
        paths: Paths,
        file: Path,
        *,
        language: Language | None = None,
        per: Unit | None = None,
        on_error: OnError | None = None,
    ) -> int:
        """Saves a table with a row for each vector, and gives its length. Few are held at once."""
        return self._native.write_parquet({**locals(), "threads": self._threads})


@functools.cache
def _shipped(model: str | None, context: bool, threads: int | None) -> _native.Embedder:
    """A model in a file is not kept like this, since the file may change."""
    return _native.Embedder(locals())


def embed(
    paths: Paths | None = None,
    *,
    code: Texts | None = None,
    language: Language | None = None,
    per: Unit | None = None,
    model: Path | None = None,
    context: bool = True,
    vocabulary: Path | None = None,
    on_error: OnError | None = None,
    threads: int | None = None,
) -> Embeddings:
    """A vector for each function of binaries or source files, or for each text in `code`.

    A text that fails raises an error, so that rows and texts always stay in step.
    """
    embedder = Embedder(model, context=context, vocabulary=vocabulary, threads=threads)
    return embedder.embed(paths, code=code, language=language, per=per, on_error=on_error)
