"""Inputs of each size, made from Debian's packages and kept in a cache."""

import hashlib
import itertools
import json
import py_compile
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .measure import SCRIPTS, Words, find, run

# Two related programs, each as its package and its path there.
PROGRAMS = {
    "small": ["coreutils/bin/cp", "coreutils/bin/mv"],
    "usual": ["exim4-daemon-light/usr/sbin/exim4", "exim4-daemon-heavy/usr/sbin/exim4"],
    "large": [f"qemu-system-arm/usr/bin/qemu-system-{it}" for it in ("arm", "aarch64")],
    "huge": ["chromium/usr/lib/chromium/chromium"] * 2,
}
SHARES = {"small": 0.02, "usual": 1, "large": 10}
SOURCE_BYTES, BYTECODE_BYTES, NEURAL_BYTES = 2e6, 1.5e6, 1e5
MASKED_STEPS = 30


@dataclass(frozen=True)
class Input:
    amount: float
    unit: str
    # What `{name}` stands for in a contender's arguments.
    words: dict[str, str | Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Inputs:
    cache: Path
    etymon: Path

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder that `make` fills, unless an earlier run left it whole."""
        folder, partial = self.cache / name, self.cache / f"{name}.partial"
        if not folder.exists():
            print(f"making {folder}", file=sys.stderr)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(folder)
        return folder

    @cached_property
    def build(self) -> str:
        program = Path(find(self.etymon, "cargo build --release"))
        return hashlib.sha256(program.read_bytes()).hexdigest()[:12]

    def by_etymon(self, name: str, words: Words, worst_status: int = 0) -> Path:
        """The folder in which this build ran `words`, with what it printed in `stdout`."""
        line = [self.etymon, *words]
        return self.made(f"by-{self.build}/{name}", lambda it: run(line, it, worst_status))

    def packaged(self, path: str) -> Path:
        package, _, inner = path.partition("/")

        def unpack(folder: Path) -> None:
            script = f"apt-get download {package} && dpkg-deb -x *.deb . && rm *.deb"
            run(["sh", "-c", script], folder)

        return self.made(f"debian/{package}", unpack) / inner

    def binary(self, size: str) -> Input:
        old, new = map(self.packaged, PROGRAMS[size])
        sections = subprocess.check_output(["size", "-A", new], text=True).split()
        code = int(sections[sections.index(".text") + 1])
        return Input(code / 1e6, "MB of code", {"old": old, "path": new, "call": a_call_in(new)})

    def index(self, size: str) -> Input:
        """An index of the older program, with the newer one and some source as queries."""
        binary = self.binary("usual" if size == "huge" else size)
        old = Path(binary.words["old"])
        files = [old, *(system_binaries() if size == "huge" else [])]
        # A few of a system's libraries hold no code.
        folder = self.by_etymon(f"index-{size}", ["index", "add", "it", *files], worst_status=1)
        source = max(Path(self.source("small").words["path"]).iterdir())
        more: dict[str, str | Path] = {
            "index": folder / "it",
            "source": source,
            "old_call": a_call_in(old),
        }
        words: Words = ["search", source, "--index", folder / "it", "--format=json"]
        answer = json.loads((self.by_etymon(f"search-{size}", words) / "stdout").read_text())
        return Input(answer["searched"]["functions"], "functions", binary.words | more)

    def source(self, size: str) -> Input:
        def unpack(folder: Path) -> None:
            archive = self.packaged("linux-source-6.1/usr/src/linux-source-6.1.tar.xz")
            run(["tar", "xf", archive, "--wildcards", "*/fs/*.c", "*/net/*.c"], folder)

        def copy(folder: Path) -> None:
            files = self.made("linux", unpack).rglob("*.c")
            sample(files, SOURCE_BYTES * SHARES[size], folder, ".c", shutil.copy)

        return of_folder(self.made(f"source-{size}", copy))

    def bytecode(self, size: str, usual: float = BYTECODE_BYTES) -> Input:
        def compile_to(source: Path, target: Path) -> None:
            py_compile.compile(str(source), str(target), source.name, doraise=True)

        def compile_all(folder: Path) -> None:
            packages = [self.packaged(f"python3-{it}") for it in ("django", "twisted")]
            files = (file for it in packages for file in it.rglob("*.py") if file.is_file())
            sample(files, usual * SHARES[size], folder, ".pyc", compile_to)

        name = f"{sys.implementation.cache_tag}-{usual:.0f}-{size}"
        return of_folder(self.made(name, compile_all))

    def little_bytecode(self, size: str) -> Input:
        return self.bytecode(size, NEURAL_BYTES)

    def tokens(self, size: str) -> Input:
        words = ["corpus", "tokens", self.source(size).words["path"]]
        path = self.by_etymon(f"tokens-{size}", words) / "stdout"
        return Input(len(path.read_bytes().split()) / 1e6, "million words", {"path": path})

    def report(self, size: str) -> Input:
        binary = self.binary(size)
        words = ["identify", binary.words["path"], "--format=html"]
        page = self.by_etymon(f"report-{size}", words) / "stdout"
        shutil.copy(page, page.with_suffix(".html"))
        return Input(binary.amount, binary.unit, {"path": page.with_suffix(".html")})

    def many_binaries(self, _size: str) -> Input:
        def copy(folder: Path) -> None:
            sample(system_binaries(10e6), 150e6, folder, "", shutil.copy)

        return of_folder(self.made("system", copy))

    def masked(self, _size: str) -> Input:
        """A corpus, recipes that differ only in their counts, and the model of the shortest."""

        def write(folder: Path) -> None:
            recipe = (SCRIPTS.parent / "crates/etymon/recipes/masked.toml").read_text()
            keys = ["steps", "validation_batches", "validate_every", "calibration_holes"]
            # Inference validates the same ready batches five more times.
            batches = MASKED_STEPS // 5
            for name, counts in {
                "least": (6, batches, 100, 0),
                "train": (6 + MASKED_STEPS, batches, 100, 0),
                "infer": (6, batches, 1, 0),
            }.items():
                text = recipe.partition("\n[critic]")[0]
                for key, value in zip(keys, counts, strict=True):
                    text = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", text)
                (folder / f"{name}.toml").write_text(text)

        recipes = self.made(f"by-{self.build}/recipes", write)
        programs = self.packaged("coreutils/bin")
        words: Words = ["corpus", "asm", programs, "-o", "it", "--held-out=30"]
        corpus = self.by_etymon("asm", words) / "it"
        words = ["train", "masked", corpus, "-o.", "--format=json"]
        model = self.by_etymon("masked", [*words, f"--recipe={recipes}/least.toml"])
        return Input(MASKED_STEPS, "batches", {"path": corpus, "recipes": recipes, "model": model})


def of_folder(folder: Path) -> Input:
    # Reading them also brings them into the system's cache.
    return Input(sum(len(it.read_bytes()) for it in folder.iterdir()) / 1e6, "MB", {"path": folder})


def sample(
    files: Iterable[Path],
    limit: float,
    folder: Path,
    suffix: str,
    put: Callable[[Path, Path], object],
) -> None:
    """Puts files into `folder`, in a seeded order, as long as they fit into `limit` bytes."""
    order = sorted(files)
    random.Random(0).shuffle(order)
    room = limit
    for number, file in enumerate(order):
        if file.stat().st_size <= room and room > limit / 50:
            target = folder / f"{number}-{file.stem}{suffix}"
            put(file, target)
            room -= target.stat().st_size


def a_call_in(binary: Path) -> str:
    """The address of the 500th direct call, which is five bytes long."""
    words: Words = [find("objdump", "apt-get install binutils"), "-d", "-j.text", binary]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as objdump:
        calls = (line for line in objdump.stdout or [] if ":\te8 " in line and "call" in line)
        return "0x" + next(itertools.islice(calls, 499, None)).partition(":")[0].strip()


def system_binaries(largest: float = 250e6) -> list[Path]:
    """This machine's programs and libraries for x86-64."""

    def is_binary(path: Path) -> bool:
        if path.is_symlink() or not path.is_file() or not 5e4 < path.stat().st_size < largest:
            return False
        with path.open("rb") as file:
            return bool(re.match(rb"(?s)\x7fELF.{12}[\x02\x03]\0\x3e", file.read(20)))

    return sorted(filter(is_binary, [*Path("/usr/bin").iterdir(), *Path("/usr/lib").rglob("*")]))
