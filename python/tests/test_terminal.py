"""Progress, as a terminal sees it."""

import os
import pty
import shutil
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest

FLAWS = Path(__file__).parents[2] / "crates/etymon-cli/tests/scan/fixtures/flaws.c"
ERASE_LINE = "\x1b[2K"


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("terminal")
    shutil.copy(FLAWS, folder)
    script = "gcc -w -c flaws.c; echo 'a = 1' > a.py; python3 -m compileall -qb a.py"
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


def on_terminal(folder: Path, arguments: str, *, with_output: bool) -> str:
    """What a terminal is sent. It is standard error, and perhaps standard output too."""
    screen, line = pty.openpty()
    termios.tcsetwinsize(line, (24, 100))
    with subprocess.Popen(
        [os.environ["ETYMON"], *arguments.split()],
        cwd=folder,
        env={**os.environ, "TERM": "xterm", "NO_COLOR": "1"},
        stdout=line if with_output else subprocess.DEVNULL,
        stderr=line,
    ):
        os.close(line)
        sent = b""
        with suppress(OSError):  # The program has ended.
            while more := os.read(screen, 1 << 16):
                sent += more
    os.close(screen)
    return sent.decode()


def left_on_screen(sent: str) -> list[str]:
    return [line.split(ERASE_LINE)[-1].strip() for line in sent.split("\r\n")]


@pytest.mark.parametrize(
    ("arguments", "work"),
    [
        ("identify flaws.o missing", "identifying file 1 of 2"),
        ("diff flaws.o flaws.o", "comparing"),
        ("scan flaws.c missing.c", "scanning"),
        ("clones flaws.c", "comparing"),
        ("decompile a.pyc missing.pyc --format json", "decompiling"),
        ("embed flaws.c --npy rows.npy", "embedding"),
        ("name flaws.c", "naming"),
        ("corpus tokens flaws.c", "reading"),
        ("eval names flaws.c", "measuring"),
    ],
)
def test_progress_shows_on_a_terminal_and_leaves_no_trace(
    folder: Path, arguments: str, work: str
) -> None:
    assert work in on_terminal(folder, arguments, with_output=False)
    command = [os.environ["ETYMON"], *arguments.split()]
    piped = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert work not in piped.stderr
    left = left_on_screen(on_terminal(folder, arguments, with_output=True))
    assert {line for line in left if work in line} <= set(piped.stdout.splitlines())
    assert set(piped.stderr.splitlines()) <= set(left)


def test_a_page_is_not_printed_to_a_terminal(folder: Path) -> None:
    sent = on_terminal(folder, "scan flaws.c --format html", with_output=True)
    assert "> report.html" in sent and "<html" not in sent
