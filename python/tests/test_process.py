"""etymon inside a Python process: threads, Ctrl-C and forks, and the command that the wheel holds."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import run

import etymon

pytestmark = pytest.mark.usefixtures("in_lab")

COMMAND = Path(sys.executable).with_name("etymon")
# Each would take many minutes.
LONG_JOBS: dict[str, Callable[[Path], object]] = {
    "identify": lambda out: etymon.Identifier().write_parquet(["static"] * 10_000, out / "table"),
    "embed": lambda _: etymon.embed(code=[Path("toolkit.c").read_text()] * 20_000, language="c"),
    "scan": lambda _: etymon.scan(["toolkit.c"] * 200_000),
    "decompile": lambda _: etymon.decompile(["greet.pyc"] * 500_000),
    "fill": lambda _: etymon.fill(code=["55 ?? ?? ?? 5d c3"] * 200_000),
}


def is_idle() -> bool:
    before = time.process_time()
    time.sleep(0.1)
    return time.process_time() - before < 0.002


@pytest.mark.parametrize("job", LONG_JOBS)
def test_ctrl_c_ends_the_call_and_its_work(job: str, tmp_path: Path) -> None:
    def press_once_busy() -> None:
        # This thread runs at all only because the call has released the interpreter's lock.
        while time.process_time() < start + 0.5:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    start = time.process_time()
    threading.Thread(target=press_once_busy, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        LONG_JOBS[job](tmp_path)
    assert any(is_idle() for _ in range(100))
    assert time.process_time() - start < 3
    assert list(tmp_path.iterdir()) == []
    assert etymon.identify("toolkit")["functions"]


def every_job() -> list[object]:
    return [
        etymon.identify("stripped"),
        etymon.diff("flawed", "fixed"),
        etymon.decompile("greet.pyc"),
        etymon.embed("toolkit.c").vectors.tolist(),
        etymon.embed("stripped").vectors.tolist(),
        etymon.scan("flaws.c"),
        etymon.fill(code="55 ?? ?? ?? 5d c3"),
    ]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_and_other_threads_get_the_same() -> None:
    expected = every_job()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(every_job).get(timeout=60) == expected
    with ThreadPoolExecutor(2) as threads:
        calls = [threads.submit(every_job) for _ in range(2)]
        assert [call.result() for call in calls] == [expected] * 2


@pytest.mark.parametrize(
    "line", ["identify stripped damaged", "embed flaws.c --format parquet", "diff", "--version"]
)
def test_the_wheel_holds_the_command(line: str) -> None:
    ours = subprocess.run([COMMAND, *line.split()], capture_output=True, check=False)
    theirs = run(*line.split())
    assert vars(ours) | {"args": theirs.args} == vars(theirs)


def test_ctrl_c_ends_the_command() -> None:
    line = [str(COMMAND), "identify", *["static"] * 10_000]
    with subprocess.Popen(line, stdout=subprocess.PIPE) as command:
        assert command.stdout and command.stdout.read(1)
        command.send_signal(signal.SIGINT)
        assert command.wait(timeout=60) == -signal.SIGINT
