"""`etymon mcp`, through the official client."""

import base64
import json
import os
import py_compile
import shutil
import subprocess
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, TextContent

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "crates/etymon-cli/tests"
PAGE_BYTES = 32 << 10
OUTSIDE = "outside the folders"

Document = dict[str, Any]


class Assistant:
    def __init__(self, portal: BlockingPortal, client: Client) -> None:
        self.portal, self.client = portal, client

    def reply(self, tool: str, arguments: Document) -> tuple[CallToolResult, str]:
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert isinstance(content, TextContent)
        assert len(content.text.encode()) <= PAGE_BYTES
        return result, content.text

    def ask(self, tool: str, **arguments: Any) -> Document:
        result, text = self.reply(tool, arguments)
        assert not result.is_error, text
        page: Document = json.loads(text)
        assert page == result.structured_content
        return page

    def refusal(self, tool: str, **arguments: Any) -> str:
        result, text = self.reply(tool, arguments)
        assert result.is_error, text
        return text

    def pages(self, tool: str, **arguments: Any) -> list[Document]:
        pages = [self.ask(tool, **arguments)]
        while "next_cursor" in pages[-1]:
            pages.append(self.ask(tool, **arguments, cursor=pages[-1]["next_cursor"]))
        return pages


@contextmanager
def serving(*arguments: str | Path, home: Path | None = None) -> Iterator[Assistant]:
    server = StdioServerParameters(
        command=os.environ["ETYMON"],
        args=["mcp", *map(str, arguments)],
        env={"HOME": str(home)} if home else None,
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Assistant(portal, client)


def shell(folder: Path, script: str) -> None:
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)


def command(*arguments: str | Path) -> Document:
    output = subprocess.check_output([os.environ["ETYMON"], *arguments, "--format", "json"])
    document: Document = json.loads(output.splitlines()[0])
    return document


def snapshot(folder: Path) -> dict[Path, int]:
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("samples")
    shutil.copy(FIXTURES / "binaries/fixtures/toolkit.c", folder)
    shutil.copy(FIXTURES / "scan/fixtures/flaws.c", folder)
    shell(
        folder,
        """gcc -O2 -c toolkit.c && gcc toolkit.o -o old && strip old -o stripped
        gcc -static -s toolkit.o -o static
        sed s/604800/604801/ toolkit.c | gcc -O2 -s -xc - -o new""",
    )
    return folder


@pytest.fixture(scope="module")
def assistant(folder: Path) -> Iterator[Assistant]:
    with serving(folder) as assistant:
        yield assistant


def test_every_tool_is_read_only_and_described(assistant: Assistant, folder: Path) -> None:
    tools = assistant.portal.call(assistant.client.list_tools).tools
    assert {"identify", "explain", "diff", "search", "decompile", "scan", "fill"} < {
        it.name for it in tools
    }
    for tool in tools:
        assert tool.description and tool.annotations and tool.annotations.read_only_hint
        assert all(argument["description"] for argument in tool.input_schema["properties"].values())
    assert str(folder) in (assistant.client.instructions or "")


def test_the_pages_of_identify_add_up_to_what_the_command_prints(
    assistant: Assistant, folder: Path
) -> None:
    whole = command("identify", folder / "static")
    pages = assistant.pages("identify", path="static", limit=1000)
    assert len(pages) > 3 and pages[0]["libraries"] == whole["libraries"]
    assert [function for page in pages for function in page["functions"]] == whole["functions"]

    unknown = sorted(
        (it for it in whole["functions"] if not it["name"]), key=lambda it: -it["size"]
    )
    largest = assistant.ask("identify", path="static", named=False, largest_first=True, limit=3)
    assert (largest["functions"], largest["total"]) == (unknown[:3], len(unknown))
    found = assistant.ask("identify", path="static", name="MALLOC", library="glibc", min_size=500)[
        "functions"
    ]
    assert found and all("malloc" in json.dumps(it) and it["size"] >= 500 for it in found)


def test_a_function_has_evidence_and_instructions(assistant: Assistant, folder: Path) -> None:
    explained = assistant.ask("explain", path="static", function="_int_malloc")
    address = explained["function"]["address"]
    whole = command("identify", folder / "static", "--explain", address)
    assert explained["candidates"] == whole["explanation"]["candidates"]
    pages = assistant.pages("disassemble", path="static", function=address, limit=300)
    lines = "".join(page["instructions"] for page in pages).splitlines()
    assert len(lines) == pages[0]["total"] > 300 and lines[0].startswith(address)
    assert any(line.endswith("call sysmalloc") for line in lines)


def test_diff_and_search_find_the_changed_function(assistant: Assistant) -> None:
    assert [it["name"] for it in assistant.ask("diff", old="old", new="new")["pairs"]] == [
        "parse_duration"
    ]
    assert assistant.ask("diff", old="old", new="new", list="added")["functions"] == []
    lines = assistant.ask("diff_function", old="old", new="new", function="1")[
        "instructions"
    ].splitlines()
    assert [(line[0], line[-7:]) for line in lines if line[0] != " "] == [
        ("-", "0x93a80"),
        ("+", "0x93a81"),
    ]
    hit = assistant.ask("search", query="toolkit.c", function="parse_duration", within=["old"])[
        "hits"
    ][0]
    assert hit["name"] == "parse_duration"


def test_the_other_jobs_give_what_their_commands_do(assistant: Assistant, folder: Path) -> None:
    code, clones = (
        "55 ?? ?? ?? 89 7d fc 5d c3",
        shutil.copytree(FIXTURES / "clones/fixtures", folder / "clones"),
    )
    questions: list[tuple[str, Document, str, list[str | Path]]] = [
        ("scan", {"paths": ["flaws.c"]}, "findings", ["scan", folder / "flaws.c"]),
        ("clones", {"paths": ["clones"]}, "groups", ["clones", clones]),
        ("fill", {"hex": code}, "candidates", ["fill", "--hex", code]),
        (
            "suspicious",
            {"path": "old", "top": 1},
            "places",
            ["fill", folder / "old", "--suspicious", "--top=1"],
        ),
    ]
    for tool, arguments, key, words in questions:
        assert assistant.ask(tool, **arguments)[key] == command(*words)[key] != []
    named = assistant.ask("suggest_names", paths=["flaws.c"])["functions"][0]
    assert (
        named["suggestions"]
        == command("name", folder / "flaws.c", "--top=3")["functions"][0]["suggestions"]
    )


def test_source_of_any_size_arrives_whole(assistant: Assistant, folder: Path) -> None:
    text = base64.b64encode(bytes(range(256)) * 300).decode()
    with zipfile.ZipFile(folder / "app.zip", "w") as archive:
        for name, source in [("small", "x = 1\n"), ("large", f"data = '{text}'\n")]:
            (folder / "module.py").write_text(source)
            py_compile.compile(str(folder / "module.py"), str(folder / "module.pyc"))
            archive.write(folder / "module.pyc", f"app/{name}.pyc")
    modules = assistant.ask("decompile", path="app.zip")["modules"]
    assert {it["module"]: it["verdict"] for it in modules} == {
        "app/small.py": "verified",
        "app/large.py": "verified",
    }
    pages = assistant.pages("decompile", path="app.zip", module="app/large.py")
    assert len(pages) > 3 and text in "".join(page["source"] for page in pages)
    assert (
        "STORE_NAME"
        in assistant.ask("decompile", path="app.zip", module="app/small.dis", disassemble=True)[
            "source"
        ]
    )


def test_an_item_too_large_for_a_page_is_cut_and_says_so(
    assistant: Assistant, folder: Path
) -> None:
    (folder / "copies.py").write_text("def add(a, b):\n    return a + b\n" * 900)
    members = assistant.ask("clones", paths=["copies.py"], min_tokens=1)["groups"][0]["members"]
    assert members[-1] == f"[{901 - len(members)} more cut]"


def test_a_changed_file_is_noticed(assistant: Assistant, folder: Path) -> None:
    shell(folder, "cp -p stripped moving")
    first = assistant.ask("identify", path="moving", limit=2)
    assert "other arguments" in assistant.refusal(
        "identify", path="moving", named=False, cursor=first["next_cursor"]
    )
    # The size and the time of the last write stay as they were.
    shell(folder, "cp new moving && touch -r stripped moving")
    assert "has changed" in assistant.refusal(
        "identify", path="moving", cursor=first["next_cursor"]
    )
    assert assistant.ask("identify", path="moving")["file"]["sha256"] != first["file"]["sha256"]


def test_a_bad_call_says_what_is_wrong_and_the_server_goes_on(
    assistant: Assistant, folder: Path
) -> None:
    os.mkfifo(folder / "pipe")
    calls: list[tuple[Document, str]] = [
        ({}, "missing field `path`"),
        ({"path": "old", "index": "x"}, "`index` is none of"),
        ({"path": "old", "named": "yes"}, '`named` must be of the type "boolean"'),
        ({"path": "old", "limit": 0}, "from 1 to 1000"),
        ({"path": "old", "cursor": "x"}, "`next_cursor`"),
        ({"path": "old", "min_confidence": 2}, "from 0 to 1"),
        ({"path": "toolkit.c"}, "toolkit.c: "),
        ({"path": "pipe"}, "not a regular file"),
    ]
    for arguments, cause in calls:
        assert cause in assistant.refusal("identify", **arguments)
    assert assistant.ask("identify", path="old")["total"] > 20


def test_nothing_outside_the_folders_is_read(folder: Path, tmp_path: Path) -> None:
    shell(
        tmp_path,
        f"""mkdir -p project/given/src project/given-not project/.git
        cp {folder}/old {folder}/flaws.c project/given-not; cp {folder}/stripped project/given/own
        cd project; echo '#define BODY int hidden(int x) {{ return x * 77; }}' > given-not/body.h
        echo '*.c' > .gitignore; echo 'x = 1' > given-not/a.py; cd given
        ln -s ../given-not/old file; ln -s ../given-not folder; ln -s ../none dangling; ln -s own alias
        ln -s ../../given-not/flaws.c ../../given-not/old ../../given-not/body.h ../../.gitignore src
        printf '#include "body.h"\\nint shown(int x) {{ return x * 99; }}\\nBODY\\n' > src/main.c
        echo 'int ignored(void) {{ return 1; }}' > src/made.c; echo made.c > .gitignore""",
    )
    given, other = tmp_path / "project/given", tmp_path / "project/given-not"
    py_compile.compile(str(other / "a.py"), str(other / "a.pyc"))
    (given / "src/a.pyc").symlink_to(other / "a.pyc")
    # The commands do follow these.
    found = command("search", given / "src/main.c", "--in", given / "own")["functions"]
    assert [it["name"] for it in found] == ["shown", "hidden"]
    assert command("decompile", given / "src", "--no-verify", "-o", tmp_path / "out")["python"]

    with serving(given) as assistant:
        for path in [str(other / "old"), str(other / "none"), "file", "folder/old", "dangling"]:
            expected = assistant.refusal("identify", path=path)
            assert expected == f"{path}: is missing, or {OUTSIDE} that etymon was given"
            calls: list[tuple[str, Document]] = [
                ("list_files", {"path": path}),
                ("identify", {"path": "own", "debug_file": path}),
                ("diff", {"old": "own", "new": path}),
                ("search", {"query": "own", "within": [path]}),
                ("decompile", {"path": path}),
                ("scan", {"paths": ["src"], "feedback": path}),
                ("fill", {"path": "own", "address": "0x1100", "length": 3, "references": [path]}),
            ]
            assert {assistant.refusal(tool, **arguments) for tool, arguments in calls} == {expected}
        assert "`..`" in assistant.refusal("identify", path="../given/own")
        assert assistant.ask("identify", path="alias")["total"] > 20

        listed = {Path(it["path"]).name for it in assistant.ask("list_files", path=".")["files"]}
        assert listed == {".gitignore", "alias", "own", "src"}
        found = assistant.ask("search", query="src/main.c", within=["."])
        assert found["function"]["name"] == "shown" and found["searched"]["files"] == 1
        assert [it["name"] for it in assistant.ask("scan", paths=["."])["findings"]] == ["shown"]
        assert "no Python bytecode" in assistant.refusal("decompile", path="src")


@pytest.fixture(params=["folder", "database"])
def index(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[str]:
    if request.param == "folder":
        yield str(tmp_path / "index")
        return
    with subprocess.Popen(
        [ROOT / ".ci/postgres"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


def test_an_index_is_used_as_it_grows_and_nothing_is_written(
    index: str, folder: Path, tmp_path: Path
) -> None:
    command("index", "add", index, folder / "new")
    with serving(folder, "--index", index, home=tmp_path) as assistant:
        first = assistant.ask("identify", path="stripped", limit=1)
        command("index", "add", index, folder / "old")
        # A command would make these tables again, and keep what it downloads.
        shutil.rmtree(tmp_path / "index/search", ignore_errors=True)
        before = snapshot(tmp_path), snapshot(folder)

        assert (
            assistant.ask("identify", path="stripped", cursor=first["next_cursor"])["total"]
            == first["total"]
        )
        assert (
            assistant.ask("identify", path="stripped")["counts"]["named"]
            > first["counts"]["named"] + 20
        )
        assert (
            assistant.ask("search", query="toolkit.c", function="hash_text")["searched"]["files"]
            == 2
        )
        assert assistant.ask("scan", paths=["flaws.c"])["flagged"]
        listed = assistant.ask("list_index")
        assert listed["total"] == 2 and "secret" not in json.dumps(listed["indexes"])
        assert (snapshot(tmp_path), snapshot(folder)) == before


def test_standard_output_has_only_the_protocol(folder: Path) -> None:
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages: list[Document] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "scan", "arguments": {"paths": ["flaws.c", "."]}},
        },
        {"id": 3, "method": "tools/call", "params": {"name": "none"}},
    ]
    arguments = [os.environ["ETYMON"], "mcp", str(folder)]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdin and server.stdout
        print(
            *(json.dumps({"jsonrpc": "2.0", **it}) for it in messages),
            sep="\n",
            file=server.stdin,
            flush=True,
        )
        replies = {it["id"]: it for it in (json.loads(server.stdout.readline()) for _ in range(3))}
        assert server.communicate()[0] == "" and server.returncode == 0
    assert replies[2]["result"]["structuredContent"]["findings"] and "error" in replies[3]
