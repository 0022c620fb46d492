#!/usr/bin/env python3
"""What does a call through `etymon mcp` cost, beside the command that does the same?

Usage: benchmark_mcp.py OLD NEW SOURCE_FOLDER PYC_FOLDER [RUNS], with two builds of a large program.
Each call goes to a new server through the official client, and fetches every page. CPU time is
all of the server's, from its start to its exit, but leaves out its Python interpreters: judge
`decompile` by wall time. The least of the runs counts.
"""

import asyncio
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

ETYMON = os.environ.get("ETYMON", f"{Path(__file__).resolve().parent.parent}/target/release/etymon")


def cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command(words: list[str]) -> tuple[float, float]:
    before, start = cpu(), time.perf_counter()
    subprocess.run([ETYMON, *words, "--format=json"], capture_output=True, check=True)
    return cpu() - before, time.perf_counter() - start


async def call(folders: list[str], tool: str, arguments: dict[str, Any]) -> tuple[float, ...]:
    before, times, cursor = cpu(), list[float](), None
    async with Client(StdioServerParameters(command=ETYMON, args=["mcp", *folders])) as client:
        await client.list_tools()
        start = time.perf_counter()
        while cursor or not times:
            result = await client.call_tool(tool, arguments | {"limit": 1000, "cursor": cursor})
            assert result.structured_content, result.content
            times.append(time.perf_counter() - start)
            cursor = result.structured_content.get("next_cursor")
    return cpu() - before, times[0], times[-1], len(times)


def main(output: str) -> None:
    old, new, source, bytecode = (str(Path(it).resolve()) for it in sys.argv[1:5])
    runs = int(sys.argv[5]) if sys.argv[5:] else 5
    folders = [os.path.dirname(old), os.path.dirname(new), source, bytecode]
    jobs: list[tuple[dict[str, Any], list[str]]] = [
        ({"path": new}, ["identify", new]),
        ({"old": old, "new": new}, ["diff", old, new]),
        ({"paths": [source]}, ["scan", source]),
        ({"path": bytecode}, ["decompile", bytecode, "-o", output, "--force"]),
    ]
    for arguments, words in jobs:
        rows = [
            command(words) + asyncio.run(call(folders, words[0], arguments)) for _ in range(runs)
        ]
        own_cpu, own_wall, server_cpu, first, last, pages = map(min, zip(*rows))
        print(
            f"{words[0]}: CPU {own_cpu:.2f} s, and {server_cpu / own_cpu:.2f} times that by MCP. "
            f"Wall {own_wall:.2f} s, and {first / own_wall:.2f} times that to the first page, "
            f"{last / own_wall:.2f} to the last of {pages}."
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
