"""Divides files into parts. The same files always give the same parts, so a run can be repeated."""

import hashlib
import json
import os
import pathlib
from collections.abc import Iterator
from typing import NamedTuple

from etymon import _native
from etymon._types import Path, Paths
from etymon.errors import Error

# By default there are about this many parts, of a size within these bounds. Ray leaves a
# worker idle for about 0.2 s between two, so they must not be small.
_PARTS = 16
_LEAST_BYTES, _MOST_BYTES = 1 << 20, 32 << 20
# What opening a file costs, as bytes, so that tiny files do not all land in one part.
_BYTES_PER_FILE = 4 << 10


class Failure(NamedTuple):
    """A file, or a record in one, that gave no rows."""

    path: str
    cause: str


class Report(NamedTuple):
    """`rows` are those of the whole table, or the entries that the files have in the index."""

    files: int
    rows: int
    failures: list[Failure]


class Receipt(NamedTuple):
    """What came of one part."""

    rows: int
    failures: list[Failure]

    @classmethod
    def read(cls, text: str) -> "Receipt":
        rows, failures = json.loads(text)
        return cls(rows, [Failure(*failure) for failure in failures])


class File(NamedTuple):
    path: str
    size: int
    modified: int


def listed(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, (str, os.PathLike)) else list(paths)


def absolute(location: Path) -> str:
    """Workers have another working folder. A URL is left as it is."""
    return os.fspath(location) if "://" in os.fspath(location) else os.path.abspath(location)


def find(paths: Paths) -> tuple[list[File], list[Failure]]:
    """Each file once, however often it is named. Links inside folders are not followed."""
    files, failures = set(), set()

    def fail(error: OSError) -> None:
        failures.add(Failure(error.filename, error.strerror or str(error)))

    def under(root: str) -> Iterator[str]:
        for folder, _, names in os.walk(root, onerror=fail):
            found = (os.path.join(folder, name) for name in names)
            yield from (path for path in found if not os.path.islink(path))

    for root in {os.path.realpath(local(path)) for path in listed(paths)}:
        for path in under(root) if os.path.isdir(root) else [root]:
            try:
                status = os.stat(path)
                files.add(File(path, status.st_size, status.st_mtime_ns))
            except OSError as error:
                fail(error)
    return sorted(files), sorted(failures)


def local(path: Path) -> Path:
    if "://" in os.fspath(path):
        raise ValueError(
            "files and tables must be in folders that every node has mounted, not URLs"
        )
    return path


def divide(files: list[File], part_bytes: int | None) -> list[list[str]]:
    """The largest part comes first, so that no worker is left alone with it at the end."""
    usual = min(max(sum(file.size for file in files) // _PARTS, _LEAST_BYTES), _MOST_BYTES)
    parts: list[list[str]] = []
    sizes: list[int] = []
    for file in files:
        size = file.size + _BYTES_PER_FILE
        if not parts or sizes[-1] + size > (part_bytes or usual):
            parts.append([])
            sizes.append(0)
        parts[-1].append(file.path)
        sizes[-1] += size
    return [part for _, part in sorted(zip(sizes, parts), reverse=True)]


class Table(NamedTuple):
    """A folder of Parquet files. Readers pass over the names that begin with `_` or `.`."""

    folder: pathlib.Path

    def claim(self, plan: object) -> None:
        """Refuses a folder with anything in it but parts of the same plan, since rows could repeat."""
        digest = hashlib.sha256(json.dumps([_native.VERSION, plan], default=str).encode())
        receipts = self.folder / "_done"
        marker = receipts / f"plan-{digest.hexdigest()[:32]}"
        self.folder.mkdir(parents=True, exist_ok=True)
        if not marker.exists() and any(self.folder.iterdir()):
            raise Error(f"{self.folder}: holds something else, or a run on other files or options")
        receipts.mkdir(exist_ok=True)
        marker.touch()

    def part(self, number: int) -> str:
        return str(self.folder / f"part-{number:06}.parquet")

    def scratch(self, number: int) -> str:
        return str(self.folder / f".tmp-{number}")

    def receipt(self, number: int) -> Receipt | None:
        """None unless the part is done, and still there."""
        if not self._receipt_file(number).exists():
            return None
        receipt = Receipt.read(self._receipt_file(number).read_text())
        return receipt if receipt.rows == 0 or os.path.exists(self.part(number)) else None

    def complete(self, number: int, receipt: Receipt) -> None:
        if receipt.rows == 0:
            # Nothing replaced what an earlier attempt may have written.
            pathlib.Path(self.part(number)).unlink(missing_ok=True)
        unfinished = pathlib.Path(self.scratch(number))
        unfinished.write_text(json.dumps(receipt))
        unfinished.replace(self._receipt_file(number))

    def _receipt_file(self, number: int) -> pathlib.Path:
        return self.folder / "_done" / f"part-{number:06}.json"

    def tidy(self) -> None:
        """Removes what killed workers left half written."""
        for leftover in self.folder.glob(".tmp*"):
            leftover.unlink()
