"""What is stored survives a kill, a full disk and a second writer, and nothing is left lying about.

A limit on the size of files stands in for a full disk. If its signal is not ignored, it kills the
process in the middle of a write.
"""

import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

import pytest
from conftest import printed, run

RECIPE = """vocabulary = 64
ngrams = 1
weighting = "counts"
hidden = []
dimensions = 4
schedule = {{ steps = {}, batch = 8, learning_rate = 0.01, weight_decay = 0.0, validate_every = 10 }}
"""
TRAIN = "train autoencoder corpus.txt -o models --recipe short.toml"


@pytest.fixture(autouse=True)
def desk(lab: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(shutil.copytree(lab, tmp_path / "desk"))
    chance = random.Random(0)
    lines = (" ".join(f"w{chance.randrange(50)}" for _ in range(9)) for _ in range(200))
    Path("corpus.txt").write_text("\n".join(lines))
    Path("short.toml").write_text(RECIPE.format(200))
    Path("endless.toml").write_text(RECIPE.format(10**9))
    main = next(it for it in printed("identify", "toolkit")[0]["functions"] if it["name"] == "main")
    Path("names").write_text(f"{main['address']} entry")


def start(command: str, **options: Any) -> subprocess.Popen[str]:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    words = [os.environ["ETYMON"], *command.split()]
    return subprocess.Popen(words, text=True, **streams | options)


def finish(process: subprocess.Popen[str]) -> tuple[int, str]:
    said = process.communicate()[1]
    return process.returncode, said


def with_room(size: int, command: str, *, kills: bool = False) -> tuple[int, str]:
    def limit() -> None:
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if kills else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return finish(start(command, preexec_fn=limit))


def do(command: str) -> list[Any]:
    return printed(*command.split())


def stored(folder: str = ".") -> dict[Path, bytes]:
    files = (it for it in Path(folder).rglob("*") if it.is_file() and it.name[-5:] != ".lock")
    return {it: it.read_bytes() for it in files}


def hits() -> list[tuple[str, str | None]]:
    found = do("search toolkit.o --function main --index index")[0]["functions"][0]["hits"]
    return sorted((hit["path"], hit["name"]) for hit in found if hit["similarity"] > 0.9)


@pytest.mark.parametrize("kills", [False, True])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("index add index toolkit", "index add index toolkit --library other"),
        ("index add index toolkit", "index add index flawed"),
        ("index add index toolkit", "index add index fixes.jsonl"),
        ("feedback flaws.c:greet_120 true", "feedback flaws.c:echo_134 false"),
        (TRAIN, f"{TRAIN} --seed 1"),
        ("train word2vec corpus.txt -o w.bin", "train word2vec corpus.txt -o w.bin --dim 8"),
        ("embed flaws.c --npy vectors", "embed toolkit.c --npy vectors"),
    ],
)
def test_a_write_that_is_cut_short_changes_nothing(first: str, second: str, kills: bool) -> None:
    assert finish(start(first))[0] == 0
    before = stored()
    status, said = with_room(random.Random(second).randrange(1, 300), second, kills=kills)
    assert status == -signal.SIGXFSZ if kills else status in (1, 2) and "File too large" in said
    assert stored() == before
    assert finish(start(second))[0] == 0
    assert stored() != before


def test_a_full_disk_stops_neither_a_search_nor_a_removal() -> None:
    do("index add index toolkit flawed fixed")
    assert with_room(0, "index remove index flawed") == (0, "")
    status, said = with_room(0, "search toolkit.o --function main --index index")
    assert (status, said[:8]) == (0, "warning:")
    assert [it["path"] for it in do("index list index")] == ["fixed", "toolkit"]
    assert hits() == [("toolkit", "main")]


def test_entries_count_as_added_when_only_their_table_has_no_room() -> None:
    command = "index add index toolkit flawed fixed"
    do(command)
    largest = max(map(len, stored("index/references").values()))
    shutil.rmtree("index")
    status, said = with_room(largest, command)
    assert (status, said[:8]) == (0, "warning:")
    assert hits() == [("toolkit", "main")]


def test_a_sample_that_was_killed_while_getting_names_is_listed_once() -> None:
    do("index add index stripped")
    [(path, sample)] = stored("index/samples").items()
    do("index add index stripped --names names")
    # The state between writing the reference and removing the sample.
    path.write_bytes(sample)
    shutil.rmtree("index/search")
    assert [it["kind"] for it in do("index list index")] == ["reference"]
    assert hits() == [("stripped", "entry")]
    do("index remove index stripped")
    assert stored("index") == {}


def test_writers_and_readers_at_once_all_succeed() -> None:
    do("index add index stripped flawed")
    commands = [
        "index add index stripped --names names",
        "index add index stripped --library-version 2",
        "index add index toolkit fixed fixes.jsonl",
        "index remove index flawed",
        "index list index",
        "identify stripped --no-builtin --index index",
        "search toolkit.o --function main --index index",
    ]
    assert [finish(it) for it in [start(it) for it in commands]] == [(0, "")] * len(commands)
    listed = {it["path"]: (it["kind"], it["version"]) for it in do("index list index")}
    assert listed.keys() == {"stripped", "toolkit", "fixed", "fixes.jsonl"}
    assert listed["stripped"] == ("reference", "2")


def test_a_run_killed_again_and_again_gives_the_same_model() -> None:
    do(TRAIN)
    whole = stored("models")
    shutil.rmtree("models")
    chance = random.Random(0)
    for _ in range(5):
        with start(TRAIN) as training:
            for _ in range(chance.randrange(2, 5)):
                training.stderr.readline()
            training.kill()
    do(TRAIN)
    assert {it: it.read_bytes() for it in Path("models").glob("*autoencoder*")} == whole


def test_a_second_run_of_one_model_in_one_folder_is_refused() -> None:
    with start(TRAIN.replace("short", "endless")) as training:
        training.stderr.readline()
        status, said = finish(start(TRAIN))
        training.kill()
    assert status == 2
    assert "models: another run is training `autoencoder`" in said


def test_rewriting_the_answers_keeps_their_permissions_and_every_character() -> None:
    answers = Path("etymon-feedback.jsonl")
    do("feedback flaws.c:greet_120 true --note café")
    answers.chmod(0o600)
    do("feedback flaws.c:echo_134 false")
    assert answers.stat().st_mode & 0o777 == 0o600

    saved_by_notepad = answers.read_text().encode("cp1252")
    answers.write_bytes(saved_by_notepad)
    assert b"save it as UTF-8" in run("feedback", "flaws.c:drop_415", "true").stderr
    assert answers.read_bytes() == saved_by_notepad
