"""An index of your own."""

from __future__ import annotations

import builtins
import os
from typing import TYPE_CHECKING

from etymon import _native
from etymon._types import Address, Arch, OnError, Path, Paths, Texts

if TYPE_CHECKING:
    from etymon import documents


class Index:
    """A folder, or a database given as text: "postgres://...".

    It holds nothing open, and `identify` and `scan` take it among their `indexes`.
    """

    def __init__(
        self, location: Path, *, models: Path | None = None, threads: int | None = None
    ) -> None:
        self._location = os.fspath(location)
        self._shared = {"location": self._location, "models": models, "threads": threads}

    def __fspath__(self) -> str:
        return self._location

    def add(
        self,
        paths: Paths,
        *,
        library: str | None = None,
        version: str | None = None,
        names: Path | None = None,
        debug_file: Path | None = None,
        arch: Arch | None = None,
        base: Address | None = None,
        defines: Texts = (),
        on_error: OnError | None = None,
    ) -> builtins.list[documents.Entry]:
        """Adds binaries, source, fix pairs or folders of them, and makes the index if need be."""
        return _native.index_add({**locals(), **self._shared})

    def list(self, *, on_error: OnError | None = None) -> builtins.list[documents.Entry]:
        """The entries, by library."""
        return _native.index_list({**locals(), **self._shared})

    def remove(
        self, targets: Texts, *, on_error: OnError | None = None
    ) -> builtins.list[documents.Entry]:
        """Removes the entries with these libraries, paths or hashes, as `list` gives them."""
        return _native.index_remove({**locals(), **self._shared})

    def search(
        self,
        query: Path,
        function: Address | None = None,
        *,
        top: int = 10,
        min_similarity: float | None = None,
        tree: Path | None = None,
        defines: Texts = (),
    ) -> documents.Search:
        """Finds a function of a binary or source file, or the samples that share a program's code.

        `function` is a name, an address, or a line of source as text, such as "12".
        """
        return _native.search({**locals(), **self._shared})
