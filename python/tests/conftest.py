"""Programs that a compiler makes for the tests, and the command that Python must agree with."""

import json
import os
import py_compile
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import pytest

# A shell's background job ignores Ctrl-C, and so would every process that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "crates/etymon-cli/tests"
FIX = "if (length >= sizeof packet->name) return -77;"


def run(*arguments: object) -> subprocess.CompletedProcess[bytes]:
    words = [os.environ["ETYMON"], *map(str, arguments)]
    return subprocess.run(words, capture_output=True, check=False)


def printed(*arguments: object) -> list[Any]:
    """The documents that the command prints."""
    done = run(*arguments, "--format", "json")
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.fixture(scope="session")
def lab(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """`static` holds much of the C library. `flawed` and `fixed` differ by the fix in `fixes.jsonl`."""
    folder = tmp_path_factory.mktemp("lab")
    shutil.copy(FIXTURES / "binaries/fixtures/toolkit.c", folder)
    shutil.copy(FIXTURES / "scan/fixtures/flaws.c", folder)
    flawed = (FIXTURES / "known/fixtures/packet.c").read_text()
    texts = {"flawed": flawed, "fixed": flawed.replace("/* FIX */", FIX)}
    for name, text in texts.items():
        (folder / f"{name}.c").write_text(text)
    before, after = (it[it.index("int read_name") : it.index("int main")] for it in texts.values())
    pair = {"cve": "CVE-2099-0001", "before": before, "after": after}
    (folder / "fixes.jsonl").write_text(json.dumps(pair))
    (folder / "greet.py").write_text("def greet(name):\n    return f'hello, {name}'\n")
    py_compile.compile(str(folder / "greet.py"), str(folder / "greet.pyc"), doraise=True)
    (folder / "damaged").write_bytes(b"\x7fELF" + bytes(20))
    script = """
        gcc -O2 toolkit.c -o toolkit; strip toolkit -o stripped; gcc -O2 -c toolkit.c; ar rc lib.a *.o
        gcc -O2 flawed.c -o flawed; gcc -O2 fixed.c -o fixed; gcc -O2 -static -s fixed.c -o static"""
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


@pytest.fixture
def in_lab(lab: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(lab)
