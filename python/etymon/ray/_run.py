"""Runs the parts with Ray Data, which repeats the task of a worker that dies.

A repeated task replaces its part's file, so it duplicates no row. It first tries each file alone,
since a file that kills its worker would otherwise be tried for ever.
"""

import json
import os
import pathlib
import uuid
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray

from etymon._types import OnError, Path, Paths
from etymon.errors import Error, InternalError
from etymon.ray._parts import Failure, Receipt, Report, Table, divide, find, local

# Takes files and where their table goes, and gives the number of rows.
Work = Callable[[list[str], str, OnError], int]

# How many workers may die on one file alone, and on a part whose files each went well.
_DEATHS_PER_FILE, _DEATHS_PER_PART = 2, 8

# The work of the latest run, so that a worker loads its models once.
_loaded: dict[str, Work] = {}


class _Ledger:
    """Remembers across the deaths of workers what they had begun."""

    def __init__(self) -> None:
        self._begun: Counter[int | str] = Counter()
        self._harmless: set[str] = set()

    def attempts(self, part: int) -> int:
        return self._begun[part]

    def begin(self, part_or_file: int | str) -> int | None:
        """How often it was begun before. None for a file that needs no further trial."""
        self._begun[part_or_file] += 1
        return None if part_or_file in self._harmless else self._begun[part_or_file] - 1

    def clear(self, file: str) -> None:
        self._harmless.add(file)


@dataclass
class _Run:
    name: str
    load: Callable[[], Work]
    table: Table | None
    ledger: Any

    def do(self, number: int, files: list[str]) -> Receipt:
        is_repeat = ray.get(self.ledger.attempts.remote(number)) > 0
        causes = {file: self._trial(number, file) if is_repeat else None for file in files}
        failures = [Failure(file, cause) for file, cause in causes.items() if cause]
        kept = [file for file in files if not causes[file]]
        if ray.get(self.ledger.begin.remote(number)) >= _DEATHS_PER_PART:
            raise Error(f"part {number} keeps failing, though no one file is to blame; add memory")

        def fail(error: Error) -> None:
            failures.append(Failure(error.subject, error.cause))

        try:
            rows = self._work()(kept, self.table.part(number) if self.table else "", fail)
        except InternalError:
            return self.do(number, files)
        receipt = Receipt(rows, failures)
        if self.table:
            self.table.complete(number, receipt)
        return receipt

    def _trial(self, number: int, file: str) -> str | None:
        """Why the file must be left out, if it must."""
        deaths = ray.get(self.ledger.begin.remote(file))
        if deaths is None:
            return None
        if deaths >= _DEATHS_PER_FILE:
            return "killed every worker that tried it, perhaps for lack of memory"
        try:
            self._work()([file], self.table.scratch(number) if self.table else "", lambda _: None)
        except InternalError as bug:
            return str(bug)
        ray.get(self.ledger.clear.remote(file))
        return None

    def _work(self) -> Work:
        if self.name not in _loaded:
            _loaded.clear()
            _loaded[self.name] = self.load()
        return _loaded[self.name]


def _etymon(row: dict[str, Any], run: _Run) -> dict[str, str]:
    """Ray names the stage after this function. Rows go as JSON, since Arrow holds only UTF-8 names."""
    return {"receipt": json.dumps(run.do(*json.loads(row["part"])))}


def _on_cluster(
    items: list[dict[str, str]],
    load: Callable[[], Work],
    table: Table | None,
    threads: int,
    workers: int | None,
) -> list[Receipt]:
    ledger = ray.remote(_Ledger).options(num_cpus=0, max_restarts=-1, max_task_retries=-1).remote()
    try:
        done = ray.data.from_items(items, override_num_blocks=len(items)).map(
            _etymon,
            fn_args=[_Run(uuid.uuid4().hex, load, table, ledger)],
            compute=ray.data.TaskPoolStrategy(size=workers),
            num_cpus=threads,
        )
        return [Receipt.read(row["receipt"]) for row in done.iter_rows()]
    finally:
        ray.kill(ledger)


def run(
    load: Callable[[], Work],
    paths: Paths,
    output: Path | None,
    settings: object,
    threads: int,
    workers: int | None,
    part_bytes: int | None,
) -> Report:
    """`output` is the table's folder, if there is a table, and its rows depend on `settings`."""
    load()  # A bad option fails here, and not on every worker.
    files, failures = find(paths)
    table = Table(pathlib.Path(local(output)).resolve()) if output is not None else None
    if table:
        # The output may lie among the inputs.
        files = [file for file in files if not file.path.startswith(f"{table.folder}{os.sep}")]
        table.claim([settings, files, part_bytes])
    items, receipts = [], []
    for number, part in enumerate(divide(files, part_bytes)):
        if table and (receipt := table.receipt(number)):
            receipts.append(receipt)
        else:
            items.append({"part": json.dumps([number, part])})
    if items:
        receipts += _on_cluster(items, load, table, threads, workers)
    if table:
        table.tidy()
    failures += [failure for receipt in receipts for failure in receipt.failures]
    return Report(len(files), sum(receipt.rows for receipt in receipts), sorted(failures))
