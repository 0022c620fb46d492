"""Runs a process under the clock, and refuses the figures of one that failed."""

import ctypes
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).parents[1]
ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTHONPATH": str(SCRIPTS),
}
PR_SET_CHILD_SUBREAPER = 36
Words = Sequence[str | Path]


class Failed(Exception):
    """A run that gives no figures, and why."""


class Missing(Failed):
    def __init__(self, name: str, install: str) -> None:
        super().__init__(f"no {name}; install it with `{install}`")


@dataclass
class Usage:
    """Seconds, MiB, and how many results the run gave."""

    wall: float = 0
    cpu: float = 0
    peak: float | None = None
    results: int | None = None


def find(program: str | Path, install: str) -> str:
    if path := shutil.which(program, path=ENVIRONMENT["PATH"]):
        return path
    raise Missing(str(program), install)


def cpu_seconds(who: int = resource.RUSAGE_CHILDREN) -> float:
    return sum(resource.getrusage(who)[:2])


@contextmanager
def started(
    words: Words, folder: Path, usage: Usage, worst_status: int = 0, stdout: int = subprocess.PIPE
) -> Iterator[subprocess.Popen[bytes]]:
    """A process that works in `folder`. Leaving waits for its end, and fills in `usage`."""
    errors, peak = folder / "stderr", folder / "peak"
    # A direct child would inherit this process's peak as its own.
    watcher: Words = [find("time", "apt-get install time"), "--quiet", "-f%M", "-o", peak]
    # Orphans come to this process, so that their time counts too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with errors.open("wb") as stderr:
        cpu, start = cpu_seconds(), time.perf_counter()
        process = subprocess.Popen(
            [*watcher, *words],
            cwd=folder,
            env=ENVIRONMENT,
            stderr=stderr,
            process_group=0,
            stdin=subprocess.PIPE,
            stdout=stdout,
        )
    with process:
        try:
            yield process
            process.communicate()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            raise
    usage.wall = time.perf_counter() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    usage.cpu = cpu_seconds() - cpu
    if not 0 <= process.returncode <= worst_status:
        last = errors.read_text(errors="replace").strip().rpartition("\n")[2]
        line = shlex.join(map(str, [Path(words[0]).name, *words[1:3]]))
        raise Failed(f"`{line}` ended with status {process.returncode}: {last}")
    usage.peak = int(peak.read_text()) / 1024


def run(words: Words, folder: Path, worst_status: int = 0) -> tuple[Usage, bytes]:
    """What a whole process cost, and what it printed."""
    usage, printed = Usage(), folder / "stdout"
    with printed.open("wb") as stdout, started(words, folder, usage, worst_status, stdout.fileno()):
        pass
    return usage, printed.read_bytes()
