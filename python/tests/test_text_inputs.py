"""Text means the same however an editor, a spreadsheet or a shell has saved it."""

import json
from collections.abc import Callable
from pathlib import Path

import pytest
from conftest import run

FORMS: dict[str, Callable[[str], bytes]] = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "marked": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
}
RECIPE = """vocabulary = 9
ngrams = 1
weighting = "counts"
hidden = []
dimensions = 2
schedule = { steps = 1, batch = 2, learning_rate = 0.1, weight_decay = 0.0, validate_every = 1 }
"""
CORPUS = "".join(f"café a{n % 7} b{n % 9} c{n % 11}\n" for n in range(99))
TABLE = 'id,language,code\na,c,"int f() { return 1; }"\nb,c,"int g() { return 2; }"\n'
RECORDS = "".join(json.dumps({"language": "c", "code": f"int f{n}() {{}}"}) + "\n" for n in (1, 2))
# A file's name and text, a command that reads it, and the forms that it refuses.
INPUTS = [
    ("recipe.toml", RECIPE, "train autoencoder corpus -o models --recipe recipe.toml", []),
    ("corpus", CORPUS, "train word2vec corpus -o vectors --dim 2 --threads 1", ["utf-16"]),
    ("cases", "55 ?? ?? ?? 5d c3\n55 48 89 e5 ?? c3\n", "fill --batch cases --top 1", []),
    ("questions", ": size\nrax eax\nrbx ebx\n", "eval analogies questions", []),
    ("records.jsonl", RECORDS, "corpus tokens records.jsonl", ["cr"]),
]


@pytest.fixture(autouse=True)
def desk(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("corpus").write_text(CORPUS)


def outcome(name: str, content: bytes, command: str) -> tuple[int, bytes, bytes]:
    Path(name).write_bytes(content)
    done = run(*command.split())
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("name", "text", "command", "refused"), INPUTS, ids=[it[0] for it in INPUTS]
)
def test_each_form_is_read_alike_or_refused(name: str, text: str, command: str, refused) -> None:
    plain = outcome(name, text.encode(), command)
    assert plain[0] == 0
    for form, save in FORMS.items():
        found = outcome(name, save(text), command)
        assert (found[0] == 2 and name.encode() in found[2]) if form in refused else found == plain


def test_a_mistake_in_a_recipe_is_reported_with_its_line() -> None:
    said = outcome("recipe.toml", RECIPE.replace("= 2\n", '= "2"\n').encode(), INPUTS[0][2])[2]
    assert b"recipe.toml: line 5: invalid type" in said


@pytest.mark.parametrize("version", ["3.7", "2.7", "3.99", "3"])
def test_a_version_of_python_that_is_not_read_is_told_from_a_missing_file(version: str) -> None:
    said = run("corpus", "bytecode", "-o", "pairs", "--python", version).stderr.decode()
    assert f"--python: {version} is none of 3.8, 3.9" in said


@pytest.mark.parametrize("titles", ["sep=,\n", "Export of 3 May\n\n"])
def test_titles_above_a_table_are_passed_over(titles: str) -> None:
    status, out, said = outcome("t.csv", f"{titles}{TABLE}c,c,\n".encode(), "corpus tokens t.csv")
    assert (status, out.count(b"return")) == (1, 2)
    assert f"line {4 + len(titles.splitlines())}: has no code".encode() in said


@pytest.mark.parametrize(("name", "text"), [("A.PY", "def f(): pass"), ("A.JSONL", RECORDS)])
def test_an_extension_may_be_in_capitals(name: str, text: str) -> None:
    lower, upper = (
        outcome(it, text.encode(), f"corpus tokens {it}") for it in (name.lower(), name)
    )
    assert upper == lower
    assert upper[0] == 0
