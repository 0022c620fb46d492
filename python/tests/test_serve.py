"""What the server refuses."""

import json
import os
import subprocess
from collections.abc import Iterable, Iterator
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from serving import serve

ETYMON = os.environ["ETYMON"]
SOURCE = b"void greet(const char *name) { char line[32]; strcpy(line, name); puts(line); }\n"


@pytest.fixture
def address(tmp_path: Path) -> Iterator[str]:
    with serve(tmp_path, "--max-upload", "1") as address:
        yield address


def ask(
    url: str, body: bytes | Iterable[bytes] | None = None, headers: dict[str, str] | None = None
) -> tuple[int, str]:
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=60)
    method = "GET" if body is None else "POST"
    connection.request(method, f"{parts.path}?{parts.query}", body, headers or {})
    with connection.getresponse() as response:
        answer = response.status, response.read().decode()
    connection.close()
    return answer


def upload(*files: tuple[str, bytes]) -> bytes:
    names = json.dumps([{"name": name, "size": len(data)} for name, data in files])
    return b"".join([names.encode(), b"\n", *(data for _, data in files)])


def test_it_listens_only_on_loopback(address: str) -> None:
    port = f":{urlsplit(address).port:04X}"
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    sockets = [line.split()[1] for line in tables.splitlines()]
    assert {socket for socket in sockets if socket.endswith(port)} == {f"0100007F{port}"}


def test_every_path_needs_the_token(address: str, tmp_path: Path) -> None:
    root, token, _ = address.rsplit("/", 2)
    assert ask(f"{address}reports", upload(("a.c", SOURCE))) == (200, '{"id":1}')
    (tmp_path / "other").mkdir()
    with serve(tmp_path / "other") as other:
        other_token = other.split("/")[-2]
    for path in ["", "report?id=1", "reports", "progress", "feedback"]:
        assert ask(address + path)[0] == 200
        for wrong in ["", f"{token[:-1]}/", f"{token}0/", f"{other_token}/"]:
            status, text = ask(f"{root}/{wrong}{path}")
            assert status == 403 and token not in text


def test_other_hosts_and_origins_are_refused(address: str) -> None:
    port = urlsplit(address).port
    assert ask(address, headers={"Host": f"localhost:{port}"})[0] == 200
    assert ask(address, headers={"Origin": f"http://127.0.0.1:{port}"})[0] == 200
    for headers in [
        {"Host": f"other.example:{port}"},
        {"Host": f"localhost.other.example:{port}"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]:
        assert ask(address, headers=headers)[0] == 403
        assert ask(f"{address}reports", upload(("a.c", SOURCE)), headers)[0] == 403
    assert ask(f"{address}reports") == (200, "[]")


def test_an_upload_past_the_limit_is_refused(address: str) -> None:
    refusal = (413, "the upload is over 1 MiB; --max-upload raises that")
    assert ask(f"{address}reports", b"", {"Content-Length": str(1 << 40)}) == refusal
    assert ask(f"{address}reports", iter([bytes((1 << 20) + 1)])) == refusal


def test_a_bad_upload_gets_its_cause_and_leaves_nothing(address: str, tmp_path: Path) -> None:
    for body, cause in [
        (upload(("../../../a.c", SOURCE)), "../../../a.c: is no plain name"),
        (upload((str(tmp_path / "a.c"), SOURCE)), "is no plain name"),
        (upload(("a.c", SOURCE), ("a.c", SOURCE)), "a.c: File exists"),
        (upload(("a.c", SOURCE))[:-1], "is cut short"),
        (upload(("a.c", SOURCE)) + b"x", "is longer than its files"),
        (upload(), "must have from 1"),
        (b"\x7fELF", "list of files"),
        (upload(("app", b"#!/bin/sh\ntouch ran\n")), "app: the file is a script"),
        (upload(("a.pyc", b"")), "a.pyc: "),
    ]:
        status, text = ask(f"{address}reports", body)
        assert status == 422 and cause in text and "etymon-uploads" not in text
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_only_a_finding_of_the_report_can_be_answered(address: str, tmp_path: Path) -> None:
    ask(f"{address}reports", upload(("a.c", SOURCE)))
    for report, cause in [(1, "is no finding"), (2, "is not among the last")]:
        body = json.dumps({"report": report, "key": "0" * 16, "label": True}).encode()
        status, text = ask(f"{address}feedback", body, {"Content-Type": "application/json"})
        assert status == 422 and cause in text
    assert not (tmp_path / "etymon-feedback.jsonl").exists()


def test_an_index_without_fixes_and_raw_dumps_serve_every_job(tmp_path: Path) -> None:
    (tmp_path / "a.c").write_bytes(SOURCE)
    subprocess.run([ETYMON, "index", "add", "index", "a.c"], cwd=tmp_path, check=True)
    with serve(tmp_path, "--index", str(tmp_path / "index")) as address:
        assert ask(f"{address}reports", upload(("a.c", SOURCE)))[0] == 200
    code = bytes.fromhex("554889e5897dfc8b45fc83c0015dc3")
    with serve(tmp_path, "--arch", "x86_64", "--base", "0x1000") as address:
        dumps = upload(("old/r.bin", code), ("new/r.bin", code))
        assert ask(f"{address}reports?job=diff", dumps)[0] == 200
    refused = subprocess.run(
        [ETYMON, "serve", "--index", "nowhere"], capture_output=True, timeout=60, check=False
    )
    assert refused.returncode == 2 and b"nowhere" in refused.stderr


@pytest.mark.parametrize(
    "command",
    ["scan a.c --format html", "decompile --format json", "identify a.c --signatures", "embed"],
)
def test_an_address_in_the_wrong_place_keeps_its_password(command: str, tmp_path: Path) -> None:
    (tmp_path / "a.c").write_bytes(SOURCE)
    arguments = [ETYMON, *command.split(), "postgres://user:s3cret@127.0.0.1:1/db"]
    run = subprocess.run(arguments, cwd=tmp_path, capture_output=True, check=False)
    assert b"user:***" in run.stderr and b"s3cret" not in run.stdout + run.stderr
