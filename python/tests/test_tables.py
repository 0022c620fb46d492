"""`--format parquet`, read by pyarrow and DuckDB, holds what the JSON does."""

import hashlib
import json
import os
import subprocess
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import printed, run

import etymon

pytestmark = pytest.mark.usefixtures("in_lab")

# Version 1 of each table. A column may be added, but never changed.
COLUMNS = {
    "embed": "path sha256 address size:int64 member section id label line:int64 end_line:int64 "
    "name model vector:floats",
    "identify": "path sha256 arch address size:int64 member section name demangled "
    "other_names:strings origin library confidence:float match modified:bool in_place_of model",
    "scan": "path sha256 address member section id line:int64 end_line:int64 name rank:int64 "
    "score:float flagged:bool cwe class rule key answer:bool unfixed:strings fixed:strings model",
}
TYPES = {
    "": "string",
    "floats": "list<element: float not null>",
    "strings": "list<element: string not null>",
}


def table(file: Path, job: str, *arguments: object, status: int = 0) -> list[dict[str, Any]]:
    """The rows, once both readers are seen to agree on them."""
    done = run(job, *arguments, "--format", "parquet")
    assert done.returncode == status, done.stderr
    file.write_bytes(done.stdout)
    read = pq.read_table(file)
    columns = [column.partition(":") for column in COLUMNS[job].split()]
    types = [(name, TYPES.get(kind, kind)) for name, _, kind in columns]
    assert [(field.name, str(field.type)) for field in read.schema] == types
    assert pq.read_metadata(file).metadata[b"etymon.schema"] == f"etymon.{job}.table/1".encode()
    rows: list[dict[str, Any]] = read.to_pylist()
    assert duckdb.read_parquet(str(file)).fetchall() == [tuple(row.values()) for row in rows]
    for path, sha256 in {(row["path"], row["sha256"]) for row in rows}:
        assert sha256 == hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return rows


def assert_same(rows: list[dict[str, Any]], documents: list[dict[str, Any]], *skipped: str) -> None:
    assert len(rows) == len(documents) > 0
    for row, document in zip(rows, documents):
        for column in row.keys() - {"sha256", *skipped}:
            value, expected = row[column], document.get(column)
            if isinstance(value, float):
                assert value == np.float32(expected)
            else:
                assert value == expected or (expected is None and value in ([], False)), column


def test_embed(tmp_path: Path) -> None:
    records = tmp_path / "records.jsonl"
    records.write_text(json.dumps({"id": 7, "label": "é", "language": "c", "code": "int f();"}))
    paths = ["lib.a", "stripped", "flaws.c", records]
    rows, lines = table(tmp_path / "t", "embed", *paths), printed("embed", *paths)
    assert_same(rows, lines, "vector")
    vectors = [[it["vector"] for it in each] for each in (rows, lines)]
    assert np.allclose(vectors[0], vectors[1], atol=1e-5)


def test_a_long_table_is_written_in_groups(tmp_path: Path) -> None:
    paths = ["flaws.c"] * 12
    flags = ["--model", "ids", "--length", 65536]
    (tmp_path / "t").write_bytes(run("embed", *paths, *flags, "--format", "parquet").stdout)
    printed("embed", *paths, *flags, "--npy", tmp_path / "v.npy")
    assert pq.read_metadata(tmp_path / "t").num_row_groups > 1
    column = pq.read_table(tmp_path / "t")["vector"]
    assert np.array_equal(np.stack(column.to_numpy()), np.load(tmp_path / "v.npy"))


def test_identify(tmp_path: Path) -> None:
    rows = table(tmp_path / "t", "identify", "static", "damaged", "lib.a", status=1)
    results = printed("identify", "static", "lib.a")
    assert_same(rows, [it["file"] | f for it in results for f in it["functions"]], "model")
    [model] = {row["model"] for row in rows}
    assert model.startswith("functions-") and "+matcher-" in model
    assert any(row["other_names"] for row in rows)

    with pytest.warns(etymon.InputWarning, match="damaged"):
        saved = etymon.Identifier().write_parquet(["static", "damaged", "lib.a"], tmp_path / "u")
    assert saved == len(rows) and (tmp_path / "u").read_bytes() == (tmp_path / "t").read_bytes()
    assert table(tmp_path / "t", "identify", "damaged", status=2) == []
    with pytest.raises(etymon.Error, match="damaged"):
        etymon.Identifier().write_parquet("damaged", tmp_path / "u")
    assert pq.read_metadata(tmp_path / "u").num_rows == saved


def test_scan(tmp_path: Path) -> None:
    index = tmp_path / "index"
    printed("index", "add", index, "fixes.jsonl")
    printed(
        "index", "add", index, "--before", "flawed", "--after", "fixed", "--cve", "CVE-2099-0001"
    )
    arguments = ["flaws.c", "flawed.c", "fixed.c", "flawed", "--all", "--index", index]
    rows, [scan] = table(tmp_path / "t", "scan", *arguments), printed("scan", *arguments)
    findings = [finding | {"model": scan["model"]} for finding in scan["findings"]]
    assert_same(rows, findings, "unfixed", "fixed")
    for column, paths in ("unfixed", {"flawed.c", "flawed"}), ("fixed", {"fixed.c"}):
        assert {row["path"] for row in rows if row[column] == ["CVE-2099-0001"]} == paths


@pytest.mark.parametrize("job", COLUMNS)
def test_a_terminal_is_refused_and_a_closed_pipe_is_no_error(job: str) -> None:
    line = [os.environ["ETYMON"], job, "stripped", "--format", "parquet"]
    for (ours, theirs), status, message in (os.openpty(), 2, b"not text"), (os.pipe(), 0, b""):
        if status == 0:
            os.close(ours)
        done = subprocess.run(line, stdout=theirs, stderr=subprocess.PIPE, check=False)
        assert done.returncode == status and message in done.stderr
        os.close(theirs)
