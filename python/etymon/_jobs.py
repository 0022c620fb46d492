"""The jobs that give a document. The native module reads their arguments by name, from `locals()`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, overload

from etymon import _native
from etymon._types import Address, Arch, Engine, Language, OnError, Path, Paths, Texts

if TYPE_CHECKING:
    from etymon import documents


class Identifier:
    """The models and indexes of `identify`, loaded once for any number of files."""

    def __init__(
        self,
        *,
        indexes: Paths = (),
        builtin: bool = True,
        signatures: Paths = (),
        min_confidence: float = _native.MIN_CONFIDENCE,
        arch: Arch | None = None,
        base: Address | None = None,
        debug_file: Path | None = None,
        models: Path | None = None,
        threads: int | None = None,
    ) -> None:
        self._native = _native.Identifier(locals())
        self._threads = threads

    def identify(self, path: Path, *, explain: Address | None = None) -> documents.Identification:
        """Names the functions of one binary."""
        return self._native.identify({**locals(), "threads": self._threads})

    def write_parquet(self, paths: Paths, file: Path, *, on_error: OnError | None = None) -> int:
        """Saves a table with a row for each function of the binaries, and gives its length."""
        return self._native.write_parquet({**locals(), "threads": self._threads})


def identify(
    path: Path,
    *,
    explain: Address | None = None,
    indexes: Paths = (),
    builtin: bool = True,
    signatures: Paths = (),
    min_confidence: float = _native.MIN_CONFIDENCE,
    arch: Arch | None = None,
    base: Address | None = None,
    debug_file: Path | None = None,
    models: Path | None = None,
    threads: int | None = None,
) -> documents.Identification:
    """Names the functions of a stripped binary, and finds the libraries in it."""
    return _native.Identifier(locals()).identify(locals())


def diff(
    old: Path,
    new: Path,
    *,
    show: Address | None = None,
    names: Path | None = None,
    arch: Arch | None = None,
    base: Address | None = None,
    models: Path | None = None,
    threads: int | None = None,
) -> documents.Diff:
    """Pairs the functions of two builds, and ranks what changed.

    `show` lists one pair side by side: a name, an address, or a rank as text, such as "1".
    """
    return _native.diff(locals())


def decompile(
    paths: Paths,
    *,
    output: Path | None = None,
    force: bool = False,
    verify: bool = True,
    pythons: Paths = (),
    disassemble: bool = False,
    engine: Engine = "auto",
    clean: bool = False,
    model: Path | None = None,
    adapter: Path | None = None,
    on_error: OnError | None = None,
    threads: int | None = None,
) -> list[documents.Module]:
    """Recovers the source of each module in files, folders and archives of Python bytecode.

    A module holds its `source`, unless that was written under the folder `output`.
    """
    return _native.decompile(locals())


def scan(
    paths: Paths,
    *,
    top: int = 20,
    all: bool = False,
    since: str | None = None,
    model: Path | None = None,
    feedback: Path | None = None,
    indexes: Paths = (),
    builtin: bool = True,
    language: Language | None = None,
    source_root: Path | None = None,
    models: Path | None = None,
    on_error: OnError | None = None,
    threads: int | None = None,
) -> documents.Scan:
    """Ranks functions by how likely they are to be vulnerable, and finds copies of known flaws.

    `since` is a git revision: functions that it has as they are now are left out.
    """
    return _native.scan(locals())


@overload
def fill(
    path: Path,
    *,
    at: Address,
    length: int,
    references: Paths = ...,
    write: Path | None = ...,
    top: int = ...,
    model: Path = ...,
    seed: int = ...,
    threads: int | None = ...,
) -> documents.Filling: ...
@overload
def fill(  # type: ignore[overload-overlap]  # A string is an iterable of strings.
    *, code: str, top: int = ..., model: Path = ..., seed: int = ..., threads: int | None = ...
) -> documents.Filling: ...
@overload
def fill(
    *,
    code: Iterable[str],
    top: int = ...,
    model: Path = ...,
    seed: int = ...,
    on_error: OnError | None = ...,
    threads: int | None = ...,
) -> list[documents.Filling | None]: ...
def fill(
    path: Path | None = None,
    *,
    code: Texts | None = None,
    at: Address | None = None,
    length: int | None = None,
    references: Paths = (),
    write: Path | None = None,
    top: int = 5,
    model: Path = _native.FILL_MODEL,
    seed: int = 0,
    on_error: OnError | None = None,
    threads: int | None = None,
) -> documents.Filling | list[documents.Filling | None] | None:
    """Proposes the x86-64 instructions that belong in a hole.

    The hole is the `length` bytes `at` an address of a binary, or the `??` in `code` such as
    "55 ?? ?? ?? 5d c3". Several functions give a list, with None for each one that failed.
    """
    if code is None and path is not None and at is not None and length is not None:
        return _native.fill_file(locals())
    if code is None or references or any(it is not None for it in (path, at, length, write)):
        raise TypeError("fill() takes either a path with `at` and `length`, or `code`")
    answers = _native.fill_code(locals())
    return answers[0] if isinstance(code, str) else answers


def suspicious(
    path: Path, *, top: int = 10, model: Path = _native.FILL_MODEL, threads: int | None = None
) -> documents.Suspicions:
    """Ranks the places in an x86-64 binary that look least like a compiler's work."""
    return _native.suspicious(locals())
