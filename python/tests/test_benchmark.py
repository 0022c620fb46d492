"""The benchmark, on one small input that is already in its cache."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from conftest import FIXTURES, ROOT, printed

FLAWS = FIXTURES / "scan/fixtures/flaws.c"


def benchmark(folder: Path, etymon: object) -> tuple[int, str, dict[str, Any]]:
    """Its exit status, its table and its rows. No peer is on its path."""
    for name in "source-small", "bin":
        (folder / name).mkdir()
    shutil.copy(FLAWS, folder / "source-small")
    (folder / "bin/time").symlink_to(shutil.which("time") or "")
    words = [sys.executable, "-m", "scripts.benchmark", "scan", "--sizes=small", "--runs=2"]
    words += [f"--etymon={etymon}", f"--cache={folder}", f"--json={folder}/rows.json"]
    environment = os.environ | {"PATH": str(folder / "bin")}
    done = subprocess.run(
        words, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    rows = json.loads((folder / "rows.json").read_text())["rows"]
    return done.returncode, done.stdout, {row["by"]: row for row in rows}


def test_times_each_interface_and_names_a_missing_peer(tmp_path: Path) -> None:
    status, table, rows = benchmark(tmp_path, os.environ["ETYMON"])
    assert (status, list(rows)) == (0, ["command", "Python", "server", "MCP", "flawfinder"])
    functions = printed("scan", FLAWS)[0]["scanned"]
    usages = [rows[by]["sizes"]["small"]["usage"] for by in list(rows)[:4]]
    assert [usage["results"] for usage in usages] == [functions, functions, None, functions]
    assert all(usage[figure] > 0 for usage in usages for figure in ("wall", "cpu", "peak"))
    assert [line.count("|") for line in table.splitlines()[:8]] == [6] * 8
    assert "- scan, flawfinder: no flawfinder; install it with `pip install" in table


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo no luck >&2; exit 2", "ended with status 2: no luck"), ("", "it gave no result")],
)
def test_a_run_that_fails_gives_no_figures(tmp_path: Path, script: str, cause: str) -> None:
    broken = tmp_path / "broken"
    broken.write_text(f"#!/bin/sh\n{script}\n")
    broken.chmod(0o755)
    status, table, rows = benchmark(tmp_path, broken)
    assert status == 1
    assert rows["command"]["failed"].endswith(cause) and cause in table
    assert [by for by, row in rows.items() if row["sizes"]] == ["Python"]
    assert [by for by, row in rows.items() if row["failed"]] == ["command", "server", "MCP"]
