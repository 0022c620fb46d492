"""Each function gives what the command prints, in the types that it declares."""

import json
import pickle
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import printed, run

import etymon
from etymon import documents

pytestmark = pytest.mark.usefixtures("in_lab")

HOLE = "55 ?? ?? ?? 89 7d fc 8b 45 fc 5d c3"


def check(value: Any, declared: Any) -> None:
    """Fails on a key that is not declared, one that is missing, and a value of another type."""
    kind, parts = typing.get_origin(declared), typing.get_args(declared)
    if typing.is_typeddict(declared):
        fields = typing.get_type_hints(declared)
        assert declared.__required_keys__ <= value.keys() <= fields.keys(), declared
        for key in value:
            check(value[key], fields[key])
    elif kind in (types.UnionType, typing.Union):
        check(value, parts[value is None])
    elif kind is typing.Literal:
        assert value in parts
    elif kind in (list, dict):
        assert type(value) is kind
        for item in value if kind is list else value.values():
            check(item, parts[-1])
    else:
        assert declared is Any or type(value) is declared


def test_identify() -> None:
    found = etymon.identify(Path("static"))
    assert "glibc" in [library["name"] for library in found["libraries"]]
    address = next(it["address"] for it in found["functions"] if it["name"] == "getenv")
    explained = etymon.Identifier(min_confidence=0.5).identify("static", explain=int(address, 16))
    assert [found] == printed("identify", "static")
    assert [explained] == printed(
        "identify", "static", "--explain", address, "--min-confidence", 0.5
    )
    for result in found, explained, etymon.identify("lib.a"):
        check(result, documents.Identification)


def test_diff() -> None:
    result = etymon.diff("flawed", "fixed", show="read_name")
    assert result["pairs"][0]["name"] == "read_name"
    assert [result] == printed("diff", "flawed", "fixed", "--show", "read_name")
    check(result, documents.Diff)
    check(etymon.diff("flawed", "toolkit"), documents.Diff)


def test_decompile(tmp_path: Path) -> None:
    modules = etymon.decompile("greet.pyc")
    assert modules == printed("decompile", "greet.pyc")
    assert modules[0]["verdict"] == "verified"
    check(modules, list[documents.Module])
    [written] = etymon.decompile(["greet.pyc"], output=tmp_path, verify=False)
    assert written["verdict"] == "unchecked"
    assert (tmp_path / "greet.py").read_text() == modules[0]["source"]
    neural = etymon.decompile("greet.pyc", engine="neural", clean=True)
    assert neural == printed("decompile", "greet.pyc", "--engine", "neural", "--clean")
    assert {function["engine"] for function in neural[0]["functions"]} == {"neural"}


def test_scan(tmp_path: Path) -> None:
    index = etymon.Index(tmp_path / "index")
    check(index.add("fixes.jsonl"), list[documents.Entry])
    result = etymon.scan(iter(["flaws.c", "flawed.c"]), indexes=index, all=True)
    assert result["findings"][0]["known"][0]["flaw"] == "CVE-2099-0001"
    assert [result] == printed(
        "scan", "flaws.c", "flawed.c", "--all", "--index", tmp_path / "index"
    )
    assert [etymon.scan(["toolkit.c", "flaws.c"])] == printed("scan", "toolkit.c", "flaws.c")
    check(result, documents.Scan)


def test_fill(tmp_path: Path) -> None:
    answer = etymon.fill(code=HOLE)
    assert answer["candidates"][0]["asm"] == "mov rbp, rsp"
    assert [answer] == printed("fill", "--hex", HOLE)
    with pytest.warns(etymon.InputWarning, match=r"code\[0\]: there is no hole"):
        assert etymon.fill(code=["c3", HOLE]) == [None, answer]

    at = next(it["address"] for it in etymon.identify("fixed")["functions"] if it["name"] == "main")
    mended = etymon.fill("fixed", at=at, length=4, references="fixed", write=tmp_path / "copy")
    assert [mended] == printed("fill", "fixed", "--at", at, "--bytes", 4, "--reference", "fixed")
    assert (tmp_path / "copy").read_bytes() == Path("fixed").read_bytes()
    check(mended, documents.Filling)
    places = etymon.suspicious("fixed")
    assert [places] == printed("fill", "fixed", "--suspicious")
    check(places, documents.Suspicions)


def test_index(tmp_path: Path) -> None:
    index = pickle.loads(pickle.dumps(etymon.Index(tmp_path / "index")))
    [entry] = index.add("toolkit", library="tools", version="1.0")
    assert (entry["change"], index.add("toolkit")[0]["change"]) == ("added", "unchanged")
    assert index.list() == printed("index", "list", tmp_path / "index")
    functions = etymon.identify("stripped", indexes=[index], builtin=False)["functions"]
    main = next(it for it in functions if it["name"] == "main")
    assert main["library"] == "tools"

    found = index.search("stripped", int(main["address"], 16))
    assert found["functions"][0]["hits"][0]["name"] == "main"
    assert [found] == printed(
        "search", "stripped", "-f", main["address"], "--index", index.__fspath__()
    )
    for result in found, index.search("stripped"), index.search("toolkit.c"):
        check(result, documents.Search)
    check(index.remove("tools"), list[documents.Entry])
    assert index.list() == []


@pytest.mark.parametrize(
    ("path", "options", "flags"),
    [
        ("lib.a", {}, []),
        ("stripped", {"context": False}, ["--no-context"]),
        ("toolkit.c", {"model": "code2vec"}, ["--model", "code2vec"]),
        ("toolkit.c", {"per": "file"}, ["--per", "file"]),
    ],
)
def test_embed(path: str, options: dict[str, Any], flags: list[str], tmp_path: Path) -> None:
    vectors, rows = etymon.embed(path, **options)
    assert rows == printed("embed", path, *flags, "--npy", tmp_path / "v.npy")
    assert np.array_equal(vectors, np.load(tmp_path / "v.npy"))
    assert vectors.dtype == np.float32 and vectors.flags.writeable
    check(rows, list[documents.Embedded])


def test_a_text_has_the_vector_of_its_file(tmp_path: Path) -> None:
    text = Path("flaws.c").read_text()
    vectors, rows = etymon.embed(code=[text, "", "\ufeff" + text], language="c")
    assert [row["path"] for row in rows] == ["code[0]", "code[1]", "code[2]"]
    assert np.array_equal(vectors[[0, 2]], etymon.embed(["flaws.c"] * 2, per="file").vectors)
    functions = etymon.embed(code=text, language="c", per="function").vectors
    assert np.array_equal(functions, etymon.embed("flaws.c").vectors)
    assert len(etymon.embed(code=[], language="c").vectors) == 0

    terms = tmp_path / "terms.json"
    flags = ["--model", "counts", "--per", "file", "--save-vocabulary", terms]
    counts = json.loads(run("embed", "flaws.c", *flags).stdout)["vector"]
    found = etymon.embed(code=text, language="c", model="counts", vocabulary=terms)
    assert found.vectors.tolist() == [counts]


def test_a_bad_input_costs_no_other() -> None:
    with pytest.warns(etymon.InputWarning, match="^damaged: ") as caught:
        vectors, _ = etymon.embed(["damaged", "stripped"])
    assert caught[0].filename == __file__
    assert np.array_equal(vectors, etymon.embed("stripped").vectors)
    failures: list[etymon.Error] = []
    assert etymon.embed(["damaged", "absent"], on_error=failures.append).rows == []
    assert [failure.subject for failure in failures] == ["damaged", "absent"]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: etymon.identify("absent"), FileNotFoundError, "^absent: No such file"),
        (lambda: etymon.identify("damaged"), etymon.Error, "^damaged: "),
        (lambda: etymon.identify("a\x1b[2J"), etymon.Error, r"^a\\u\{1b\}"),
        (lambda: etymon.scan("absent.c"), FileNotFoundError, "^absent.c: "),
        (lambda: etymon.decompile("damaged"), etymon.Error, "^damaged: "),
        (lambda: etymon.fill(code="c3"), etymon.Error, "there is no hole"),
        (lambda: etymon.embed(["stripped", "flaws.c"]), etymon.Error, "embed them apart"),
        (lambda: etymon.embed("flaws.c", model="tfidf"), etymon.Error, "needs a vocabulary"),
        (lambda: etymon.embed(code="int x;"), ValueError, "'language': is needed"),
        (lambda: etymon.embed(), TypeError, "either paths or `code`"),
        (lambda: etymon.identify("static", min_confidence=2), ValueError, "from 0 to 1"),
        (lambda: etymon.identify("static", threads=-1), ValueError, "'threads'"),
        (lambda: etymon.identify("static", base=0), ValueError, "needs `arch`"),
        (lambda: etymon.identify(7), TypeError, "'path'"),  # type: ignore[arg-type]
    ],
)
def test_errors(call: Callable[[], object], kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=message) as caught:
        call()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), vars(copy)) == (
        caught.type,
        str(caught.value),
        vars(caught.value),
    )
