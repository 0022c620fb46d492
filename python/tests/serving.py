"""A real `etymon serve`, for the tests of the server and of its pages."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serve(folder: Path, *arguments: str) -> Iterator[str]:
    """Gives the address that it prints. It works in `folder`, with `tmp` there for uploads."""
    uploads = folder / "tmp"
    uploads.mkdir(exist_ok=True)
    with subprocess.Popen(
        [os.environ["ETYMON"], "serve", *arguments],
        cwd=folder,
        env={**os.environ, "TMPDIR": str(uploads)},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
            assert [path for path in uploads.rglob("*") if path.is_file()] == []
        finally:
            server.terminate()
    assert (server.returncode, list(uploads.iterdir())) == (0, [])
