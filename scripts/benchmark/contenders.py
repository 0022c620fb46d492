"""The ways to do a job: each of etymon's interfaces, and other programs."""

import base64
import http.client
import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.parse
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from .inputs import Input
from .measure import Failed, Missing, Usage, Words, find, run, started

REQUIREMENTS = "pip install -r scripts/benchmark/requirements.txt"
# From what a run printed and the folder that it worked in, to the number of its results.
Counter = Callable[[bytes, Path], int]


@dataclass(frozen=True)
class Trial:
    etymon: Path
    cache: Path
    input: Input
    folder: Path

    def words(self, template: str) -> list[str]:
        return [word.format(**self.input.words) for word in template.split()]


@dataclass(frozen=True)
class Contender(ABC):
    _: KW_ONLY
    name: str
    is_peer: bool = False
    # Sizes that would take it too long.
    skips: tuple[str, ...] = ()

    @abstractmethod
    def time(self, trial: Trial) -> dict[str, Usage]:
        """One run. Its figures are under its name, or under the name of each of its steps."""


@dataclass(frozen=True)
class Command(Contender):
    """A whole process. With `less`, what it costs beyond a run with those arguments."""

    arguments: str
    count: Counter
    program: str | Path = ""
    install: str = "cargo build --release"
    less: str = ""
    worst_status: int = 0
    _: KW_ONLY
    name: str = "command"

    def time(self, trial: Trial) -> dict[str, Usage]:
        program = find(self.program or trial.etymon, self.install)
        words = [program, *trial.words(self.arguments)]
        usage, printed = run(words, trial.folder, self.worst_status)
        usage.results = self.count(printed, trial.folder)
        if self.less:
            least, _ = run([program, *trial.words(self.less)], trial.folder)
            usage.wall -= least.wall
            usage.cpu -= least.cpu
        return {self.name: usage}


@dataclass(frozen=True)
class Call(Contender):
    """`module.function arguments...` of `calls`, in a new interpreter. It times its own steps."""

    line: str
    needs: str = "etymon"
    _: KW_ONLY
    name: str = "Python"

    def time(self, trial: Trial) -> dict[str, Usage]:
        for module in self.needs.split():
            if not importlib.util.find_spec(module):
                raise Missing(module, "pip install ." if module == "etymon" else REQUIREMENTS)
        words = [sys.executable, "-m", "benchmark.calls", *trial.words(self.line)]
        whole, _ = run(words, trial.folder)
        steps = json.loads((trial.folder / "steps.json").read_text())
        if list(steps) == [""]:
            return {self.name: Usage(**steps[""] | {"peak": whole.peak})}
        # The process's peak is of no single step.
        return {name: Usage(**step) for name, step in steps.items()}


@dataclass(frozen=True)
class Server(Contender):
    """A new `etymon serve`, from the upload to the last byte of the report."""

    job: str
    paths: str = "{path}"
    _: KW_ONLY
    name: str = "server"

    def time(self, trial: Trial) -> dict[str, Usage]:
        usage, upload = Usage(), as_upload(trial.words(self.paths))
        with started([trial.etymon, "serve"], trial.folder, usage) as it:
            assert it.stdout
            url = urllib.parse.urlsplit(it.stdout.readline().decode().strip())
            if url.hostname != "127.0.0.1":
                raise Failed("the server printed no address")
            connection = http.client.HTTPConnection(url.netloc)

            def ask(method: str, path: str, body: bytes | None = None) -> bytes:
                connection.request(method, url.path + path, body)
                answer = connection.getresponse()
                if answer.status != 200:
                    raise Failed(f"HTTP {answer.status}: {answer.read().decode()}")
                return answer.read()

            start = time.perf_counter()
            report = json.loads(ask("POST", f"reports?job={self.job}", upload))
            page = ask("GET", f"report?id={report['id']}")
            wall = time.perf_counter() - start
            connection.close()
            os.killpg(it.pid, signal.SIGINT)
        packed = page.partition(b'id="contents">')[2].partition(b"<")[0]
        if errors := json.loads(zlib.decompress(base64.b64decode(packed)))["errors"]:
            raise Failed(errors[0])
        return {self.name: Usage(wall, usage.cpu, usage.peak)}


def as_upload(paths: list[str]) -> bytes:
    files = {
        f"{number}/{file.name}": file.read_bytes()
        for number, path in enumerate(map(Path, paths))
        for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    }
    listing = json.dumps([{"name": name, "size": len(it)} for name, it in files.items()])
    return b"".join([listing.encode(), b"\n", *files.values()])


@dataclass(frozen=True)
class Mcp(Contender):
    """A new `etymon mcp`, from the call of a tool to its last page."""

    tool: str
    arguments: dict[str, object]
    options: str = ""
    # The first page's count of results.
    count: str = "total"
    _: KW_ONLY
    name: str = "MCP"

    def time(self, trial: Trial) -> dict[str, Usage]:
        text = re.sub(
            r"\{(\w+)\}",
            lambda it: json.dumps(str(trial.input.words[it[1]]))[1:-1],
            json.dumps(self.arguments),
        )
        usage, arguments = Usage(), json.loads(text) | {"limit": 1000}
        words: Words = [trial.etymon, "mcp", trial.cache, *trial.words(self.options)]
        with started(words, trial.folder, usage) as it:
            assert it.stdin
            client = {"name": "benchmark", "version": "1"}
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
            request(it, "initialize", hello)
            it.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
            start, pages = time.perf_counter(), list[Any]()
            while not pages or arguments["cursor"]:
                result = request(it, "tools/call", {"name": self.tool, "arguments": arguments})
                if result.get("isError") or result["structuredContent"].get("errors"):
                    raise Failed(result["content"][0]["text"][:300])
                pages.append(result["structuredContent"])
                arguments["cursor"] = pages[-1].get("next_cursor")
            wall = time.perf_counter() - start
        return {self.name: Usage(wall, usage.cpu, usage.peak, pages[0][self.count])}


def request(server: subprocess.Popen[bytes], method: str, parameters: object) -> Any:
    assert server.stdin and server.stdout
    message = {"jsonrpc": "2.0", "id": time.monotonic_ns(), "method": method, "params": parameters}
    server.stdin.write(json.dumps(message).encode() + b"\n")
    server.stdin.flush()
    answer = json.loads(server.stdout.readline() or "{}")
    if "result" not in answer:
        raise Failed(f"no result of {method}: {answer}")
    return answer["result"]
