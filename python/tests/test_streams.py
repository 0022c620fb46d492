"""Standard output and standard error, on a full disk and on a pipe that nobody reads."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.usefixtures("in_lab")

COMMANDS = [
    "identify stripped",
    "identify stripped --format parquet",
    "diff flawed fixed --format html",
    "decompile greet.pyc",
    "scan flaws.c --format sarif",
    "embed flaws.c",
    "name flaws.c",
    "corpus tokens flaws.c",
]


@pytest.fixture
def full() -> Iterator[int]:
    with open("/dev/full", "wb") as device:
        yield device.fileno()


@pytest.fixture
def closed() -> Iterator[int]:
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def into(command: str, **streams: int) -> subprocess.CompletedProcess[bytes]:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([os.environ["ETYMON"], *command.split()], check=False, **streams)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_an_error_and_a_closed_pipe_is_none(command: str, full, closed) -> None:
    done = into(command, stdout=full)
    assert done.returncode == 2
    assert b"error: standard output: No space left" in done.stderr
    assert into(command, stdout=closed).returncode == 0


@pytest.mark.parametrize("broken", ["full", "closed"])
def test_a_log_that_cannot_be_written_costs_no_work(broken: str, request, tmp_path: Path) -> None:
    log = request.getfixturevalue(broken)
    assert into(f"train word2vec toolkit.c -o {tmp_path}/vectors", stderr=log).returncode == 0
    assert (tmp_path / "vectors").exists()
    assert b"def greet" in into("decompile greet.pyc", stderr=log).stdout
    assert into("identify missing stripped", stderr=log).returncode == 1
    assert into("feedback missing.c:1 true", stderr=log).returncode == 2


def test_the_matrix_is_written_though_nobody_reads_its_rows(closed: int, tmp_path: Path) -> None:
    (tmp_path / "many.c").write_text("int f(int a) { return a; }\n" * 5000)
    assert into(f"embed {tmp_path}/many.c --npy {tmp_path}/v.npy", stdout=closed).returncode == 0
    assert len(np.load(tmp_path / "v.npy")) == 5000
