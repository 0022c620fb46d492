"""etymon's Python package. Each call is its first, and so loads the models."""

import warnings

import etymon
from etymon._types import Engine

from . import timed

warnings.simplefilter("error", etymon.InputWarning)


def identify(path: str) -> None:
    timed(lambda: len(etymon.identify(path)["functions"]))


def index_add(path: str) -> None:
    timed(lambda: len(etymon.Index("it").add(path)))


def diff(old: str, new: str) -> None:
    timed(lambda: sum(pair["changed"] for pair in etymon.diff(old, new)["pairs"]))


def search(index: str, query: str, function: str | None = None) -> None:
    def count() -> int:
        found = etymon.Index(index).search(query, function)
        if function:
            return len(found["functions"][0]["hits"])
        return len(found.get("functions") or found["samples"])

    timed(count)


def embed(path: str) -> None:
    import numpy  # noqa: F401  # The call would import it under the clock.

    timed(lambda: len(etymon.embed(path).vectors))


def decompile(path: str, engine: Engine) -> None:
    timed(lambda: sum("checked_with" in it for it in etymon.decompile(path, engine=engine)))


def decompile_unchecked(path: str) -> None:
    timed(lambda: len(etymon.decompile(path, verify=False, output="out")))


def fill(path: str, address: str) -> None:
    timed(lambda: len(etymon.fill(path, at=address, length=5)["candidates"]))


def scan(path: str) -> None:
    timed(lambda: etymon.scan(path)["scanned"])
