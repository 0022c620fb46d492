"""Documented limits from both sides, under a cap on memory and on CPU time."""

import importlib.util
import io
import json
import marshal
import os
import resource
import subprocess
import zipfile
from collections.abc import Callable
from pathlib import Path

import pytest

MIB = 1 << 20
HEADER = importlib.util.MAGIC_NUMBER + bytes(12)
MODULE = compile("x = 1", "m", "exec")
PYC = HEADER + marshal.dumps(MODULE)
FUNCTION = "int f(int a) { return g(a) + 1; }"


@pytest.fixture(autouse=True)
def desk(lab: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("app").symlink_to(lab / "stripped")
    write("a.c", FUNCTION)
    write("corpus.txt", "".join(f"a{n % 7} b{n % 9} c{n % 11}\n" for n in range(99)))


def write(name: str, content: str | bytes) -> str:
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def capped(command: str, memory: int = 3 << 30) -> subprocess.CompletedProcess[str]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    words = [os.environ["ETYMON"], "--threads", "1", *command.split()]
    return subprocess.run(words, capture_output=True, text=True, preexec_fn=cap, check=False)


def assembled(lines: str) -> str:
    subprocess.run(["as", write("a.s", f"{lines}\n"), "-o", "a.o"], check=True)
    return "a.o"


def zipped(members: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def nested_archives(depth: int) -> str:
    content = PYC
    for _ in range(depth):
        content = zipped({"inner": content})
    return f"decompile {write('a.zip', content)} --format json"


def nested_constant(depth: int) -> str:
    constant = 1
    # The code object, its constants and the number are three levels.
    for _ in range(depth - 3):
        constant = (constant,)
    data = marshal.dumps(MODULE.replace(co_consts=(constant, None)))
    return f"decompile {write('a.pyc', HEADER + data)} --no-verify"


def wrapper(layers: int) -> str:
    text = "x = 1"
    for _ in range(layers):
        text = 'exec("{}")'.format(text.replace("\\", r"\x5c").replace('"', r"\x22"))
    return f"decompile {write('a.py', text)}"


def headers(depth: int) -> str:
    for level in range(1, depth):
        write(f"{level}.h", f'#include "{level + 1}.h"\n')
    write(f"{depth}.h", "#define DEEP int deep(int *a) { return a[3]; }\n")
    write("a.c", f'#include "1.h"\nDEEP\n{FUNCTION}')
    return "search a.c --function deep --in app"


def functions(count: int) -> str:
    lines = "".join(f".type f{n}, @function\nf{n}: ret\n.size f{n}, 1\n" for n in range(count))
    return f"identify {assembled(lines)} --no-builtin --index {empty_index()}"


def empty_index() -> str:
    Path("index/references").mkdir(parents=True, exist_ok=True)
    return "index"


def record(size: int) -> str:
    line = json.dumps({"language": "c", "code": FUNCTION}).ljust(size - 1) + "\n"
    return f"embed {write('a.jsonl', line)}"


def questions(pairs: int) -> str:
    unknown = "".join(f"a{n} b{n}\n" for n in range(pairs - 2))
    return "eval analogies " + write("q", f": pairs\n{unknown}rax eax\nrbx ebx\n")


def plot(words: int) -> str:
    rows = "".join(f"w{n} {n % 97} {n % 89 + 1}\n" for n in range(words))
    write("v.txt", f"{words} 2\n{rows}")
    return f"words plot --model v.txt --commonest {words} -o map.svg"


def autoencoder(hidden: str) -> str:
    recipe = "vocabulary = 9\nngrams = 1\nweighting = 'counts'\nhidden = []\ndimensions = 2\n"
    recipe += "[schedule]\nsteps = 1\nbatch = 2\nvalidate_every = 1\nlearning_rate = 0.01\nweight_decay = 0.0"
    write("recipe.toml", recipe)
    return f"train autoencoder corpus.txt -o models --recipe recipe.toml --hidden {hidden}"


# The most that is allowed, the command for a size, and what it says past that.
LIMITS: dict[str, tuple[int, Callable[[int], str], str]] = {
    "source": (16 * MIB, lambda n: f"scan {write('a.c', FUNCTION.ljust(n))}", "16 MiB"),
    "source in a folder": (
        2 * MIB,
        lambda n: "embed " + os.path.dirname(write("src/a.c", FUNCTION.ljust(n, "\n"))),
        "1 huge",
    ),
    "mean line": (
        300,
        lambda n: "embed " + os.path.dirname(write("src/a.c", f"{FUNCTION:{n - 1}}\n" * 10)),
        "1 minified",
    ),
    "record": (32 * MIB, record, "line 1: is longer than the limit of 32 MiB"),
    "headers": (64, headers, "has no function `deep`"),
    "functions": (53_333, functions, "over 53333 functions"),
    "hole": (32, lambda n: f"fill --hex 55{'??' * n}5dc3", "the limit is 1 to 32"),
    "function with a hole": (
        MIB,
        lambda n: "fill --batch " + write("cases", "55??????".ljust(2 * n - 2, "9") + "c3"),
        "limit of 1 MiB",
    ),
    "diffusion steps": (
        1000,
        lambda n: f"fill --hex 55??????5dc3 --model diffusion --samples 1 --steps {n}",
        "1..=1000",
    ),
    "archives in archives": (4, nested_archives, "inside 4 others"),
    "marshal depth": (256, nested_constant, "more than 256 deep"),
    "wrapper layers": (500, wrapper, "more than 500 layers"),
    "hits": (10_000, "search a.c --in app --top {}".format, "1..=10000"),
    "n-grams": (8, "embed a.c --model tfidf --ngrams {}".format, "1 to 8"),
    "terms": (65_536, "embed a.c --model tfidf --terms {}".format, "1 to 65536"),
    "ids": (65_536, "embed a.c --model ids --length {}".format, "1 to 65536"),
    "dimensions": (16_384, "train word2vec corpus.txt -o w.bin --dim {}".format, "1 to 16384"),
    "window": (1000, "train word2vec corpus.txt -o w.bin --window {}".format, "1 to 1000"),
    "negatives": (1000, "train word2vec corpus.txt -o w.bin --negative {}".format, "1 to 1000"),
    "questions": (1000, questions, "limit of 1000000 questions"),
    "plotted words": (10_000, plot, "at most 10000 words"),
    "layers": (6, lambda n: autoencoder(",".join("4" * (n - 1))), "at most 6 layers"),
    "units": (16_384, lambda n: autoencoder(str(n)), "1 to 16384 units"),
    "passes": (
        1000,
        lambda n: f"passes apply a.c -o ir --memory-limit 2048 --sequence {','.join(['sroa'] * n)}",
        "limit of 1000 passes",
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_limit_works_and_one_more_is_refused(name: str) -> None:
    most, command, refusal = LIMITS[name]
    within = capped(command(most))
    assert within.returncode == 0, within.stderr
    past = capped(command(most + 1))
    assert past.returncode == 2
    assert refusal in past.stderr


@pytest.mark.parametrize(
    ("gibibytes", "command"),
    [
        (4, "identify big"),
        (4, "words info --model big"),
        (2, "decompile big"),
        (1, "identify app --signatures big.pat"),
        (1, "index add index app --names big"),
        (1, "train autoencoder big -o models"),
        (1, "train autoencoder corpus.txt -o models --recipe big"),
        (1, "train classifier big.sarif -o model"),
        (1, "scan a.c --model big"),
        (1, "scan a.c --feedback big"),
        (1, "embed big.csv"),
        (1, "fill --batch big"),
    ],
)
def test_a_file_that_is_too_large_is_refused_unread(gibibytes: int, command: str) -> None:
    [name] = [word for word in command.split() if word.startswith("big")]
    os.truncate(write(name, ""), (gibibytes << 30) + 1)
    done = capped(command, memory=gibibytes << 30)
    assert done.returncode == 2
    assert f"{name}: is larger than the limit of {gibibytes << 10} MiB" in done.stderr


@pytest.mark.parametrize(("length", "is_kept"), [(16 << 10, True), ((16 << 10) + 1, False)])
def test_a_symbol_that_is_too_long_is_ignored(length: int, is_kept: bool) -> None:
    name = "f" * length
    done = capped(f"identify {assembled(f'.type {name}, @function; {name}: ret')} --format json")
    assert (done.returncode, name in done.stdout) == (0, is_kept)


@pytest.mark.parametrize(("branches", "verdict"), [(1490, "verified"), (1510, "failed")])
def test_statements_nest_about_1500_deep(branches: int, verdict: str) -> None:
    source = "if a: f()\n" + "".join(f"elif a == {n}: f({n})\n" for n in range(branches))
    data = marshal.dumps(compile(source, "m", "exec"))
    done = capped(f"decompile {write('a.pyc', HEADER + data)} --engine rules --format json")
    assert json.loads(done.stdout)["verdict"] == verdict


@pytest.mark.parametrize("job", ["embed", "name", "scan", "search --in app"])
def test_brackets_far_past_every_depth_still_give_their_function(job: str) -> None:
    write("a.c", f"int deep(int a) {{ return {'(' * 100_000}a{')' * 100_000}; }}")
    done = capped(f"{job} a.c --format json" if job != "embed" else "embed a.c")
    assert (done.returncode, '"deep"' in done.stdout) == (0, True)
