"""`etymon.ray` on a real cluster of two workers."""

import importlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import local_ray
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

import etymon

BINARIES = ["fixed", "flawed", "lib.a", "stripped", "toolkit"]
# About two of those files.
PART_BYTES = 50_000


@pytest.fixture(scope="module")
def on_ray() -> Iterator[Any]:
    def plant_faults() -> None:
        """Makes a worker die, or meet a bug, on files with certain names."""

        def faulty(method: Any) -> Any:
            def call(self: object, files: list[str], *rest: Any, **options: Any) -> Any:
                endings = {Path(file).suffix: Path(file) for file in files}
                if ".buggy" in endings:
                    raise etymon.InternalError("met a bug in etymon")
                result = method(self, files, *rest, **options)
                # It dies with the work written and not yet reported, which is when rows could repeat.
                if (
                    ".once" in endings
                    and not (dead := endings[".once"].parents[1] / "dead").exists()
                ):
                    dead.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
                if ".fatal" in endings:
                    os.kill(os.getpid(), signal.SIGKILL)
                return result

            return call

        for owner, name in (etymon.Identifier, "write_parquet"), (etymon.Index, "add"):
            setattr(owner, name, faulty(getattr(owner, name)))

    with local_ray.cluster(2, plant_faults):
        yield importlib.import_module("etymon.ray")


@pytest.fixture
def samples(lab: Path, tmp_path: Path) -> Path:
    folder = tmp_path / "samples"
    folder.mkdir()
    for name in [*BINARIES, "damaged"]:
        shutil.copy(lab / name, folder)
    (folder / "link").symlink_to("toolkit")
    return folder


def rows(table: Path) -> list[str]:
    return sorted(map(repr, pq.read_table(table).to_pylist()))


def test_embed_gives_each_row_once_and_a_second_run_only_what_is_missing(
    on_ray: Any, samples: Path
) -> None:
    output, expected = samples / "table", samples.parent / "expected"
    paths = [samples, samples / "toolkit", samples / "absent"]
    report = on_ray.embed(paths, output, part_bytes=PART_BYTES)
    count = etymon.Embedder().write_parquet([samples / name for name in BINARIES], expected)
    assert (report.files, report.rows) == (len(BINARIES) + 1, count)
    assert [Path(failure.path).name for failure in report.failures] == ["absent", "damaged"]
    assert rows(output) == rows(expected)
    assert len(duckdb.read_parquet(f"{output}/*.parquet")) == count

    lost, kept, *_ = sorted(output.glob("*.parquet"))
    lost.unlink()
    written = kept.stat().st_mtime_ns
    assert on_ray.embed(paths, output, part_bytes=PART_BYTES) == report
    assert (rows(output), kept.stat().st_mtime_ns) == (rows(expected), written)
    with pytest.raises(etymon.Error, match="other files or options"):
        on_ray.embed(paths, output, part_bytes=PART_BYTES, context=False)


def test_killed_workers_and_files_that_kill_them_cost_no_other_row(
    on_ray: Any, samples: Path
) -> None:
    output, expected = samples.parent / "table", samples.parent / "expected"
    for name in "fixed.once", "stripped.fatal", "toolkit.buggy":
        shutil.copy(samples / "fixed", samples / name)
    report = on_ray.identify(samples, output, part_bytes=PART_BYTES)
    assert (samples.parent / "dead").exists()
    causes = {Path(path).name: cause.split()[0] for path, cause in report.failures}
    assert causes == {"damaged": "the", "stripped.fatal": "killed", "toolkit.buggy": "met"}
    good = [samples / name for name in [*BINARIES, "fixed.once"]]
    assert report.rows == etymon.Identifier().write_parquet(good, expected)
    assert rows(output) == rows(expected)
    assert not list(output.glob(".*"))


@pytest.fixture(params=["folder", "postgres"])
def location(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[str]:
    if request.param == "folder":
        yield str(tmp_path / "index")
        return
    pipe = subprocess.PIPE
    with subprocess.Popen([ROOT / ".ci/postgres"], stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


def test_an_index_gets_each_file_once(on_ray: Any, samples: Path, location: str, lab: Path) -> None:
    (samples / "fixed").rename(samples / "fixed.once")
    report = on_ray.index(samples, location, part_bytes=PART_BYTES)
    assert (samples.parent / "dead").exists()
    assert [Path(failure.path).name for failure in report.failures] == ["damaged"]
    index = etymon.Index(location)
    assert sorted(Path(entry["path"]).stem for entry in index.list()) == sorted(
        Path(name).stem for name in BINARIES
    )
    hits = index.search(lab / "flawed", "read_name")["functions"][0]["hits"]
    assert [Path(hit["path"]).name for hit in hits if hit["name"] == "read_name"] == ["fixed.once"]

    output = samples.parent / "table"
    on_ray.identify(lab / "stripped", output, indexes=location, builtin=False)
    assert "main" in pq.read_table(output)["name"].to_pylist()
    index.remove(index.list()[0]["path"])
    with pytest.raises(etymon.Error, match="other files or options"):
        on_ray.identify(lab / "stripped", output, indexes=location, builtin=False)
