"""Runs the examples in `docs/` as they are written, page by page, among the files that they name.

Every example is run unless `NOT_RUN` gives a reason. It is then only checked for its arguments.
"""

import ast
import inspect
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from conftest import FIXTURES, ROOT, run

PAGES = {path.stem: path.read_text() for path in sorted((ROOT / "docs").glob("*.md"))}
# How an example starts, after the name of its page, or `*` for any page.
NOT_RUN = {
    "installs programs": ["*: apt-get ", "*: pip ", "speed: cargo build "],
    "needs a corpus": [
        "*: scripts/",
        "*: python -m scripts.benchmark ",
        "*: etymon train translator ",
        "clones: etymon train source ",
        "clones: etymon clones src --model models/",
        "fill: etymon train ",
        "fill: etymon eval fill ",
        "models: etymon train ",
        "models: etymon identify ./server --models ",
        "name: etymon train ",
        "name: etymon eval names ",
        "neural: etymon eval translate ",
        "neural: etymon decompile obfuscated.pyc --model tuned/",
        "search: etymon train twin ",
        "search: etymon eval space ",
        "translator: etymon decompile app.pyc --engine neural --model models/",
        "translator: etymon train merge ",
    ],
    "needs the network": [
        "*: etymon corpus binaries corpora/",
        "*: etymon corpus bytecode corpora/",
        "*: etymon corpus source corpora/",
    ],
    "needs a server or a cluster": [
        "cluster: import etymon.ray",
        "team-index: etymon ",
        "team-index: CREATE DATABASE ",
    ],
    "takes minutes": [
        "decompile: etymon eval decompile --random 1000 ",
        "fill: etymon corpus asm /usr/bin ",
        "neural: etymon corpus bytecode my-packages/",
        "passes: etymon ",
    ],
    "never ends": ["browser: etymon serve "],
}
# The others show a run on somebody's real files.
PRINTS_WHAT_IS_SHOWN = ["etymon words analogy ", "etymon name Orders.java "]
NOT_EXAMPLES = {"", "java", "json", "text", "toml"}
# The parser judges a command's own arguments before this one, so nothing is ever run.
PARSE_ONLY = """parse_only() {
    local said; said=$(etymon --threads 0 "${@:2}" 2>&1) || true
    [[ $said == "error: invalid value '0' for '--threads"* ]] || { echo "$said" >&2; false; }
}"""
FURNISH = r"""
    cp "$lab"/{toolkit.c,fixes.jsonl} "$fixtures"/known/fixtures/packet.c .
    mkdir -p src zlib samples build vendor/{libfoo,libbar-src,libbaz-src} firmware lib dist site-packages
    for folder in vendor/* src; do cp toolkit.c "$folder"; done
    cp "$fixtures"/clones/fixtures/original/table.c "$lab"/flaws.c src
    cp -r "$fixtures"/clones/fixtures tmux
    sed s/read_name/inflate/ packet.c >zlib/inflate.c
    { yes '' | head -n 100; sed s/read_name/read_header/ packet.c; } >src/parse.c

    gcc -O2 -no-pie -Wl,--section-start=.text=0x401200 toolkit.c -o unstripped
    for name in server new-sample old-sample samples/one; do strip unstripped -o $name; done
    cp "$lab"/stripped samples/two
    cp "$lab"/lib.a libfoo.a
    cp "$lab"/toolkit.o build
    gcc -O1 -shared -fPIC toolkit.c -o vendor/libbar.so
    cp "$lab"/flawed firmware/app
    gcc -O1 -g toolkit.c -o app
    objcopy --only-keep-debug app app.debug
    strip app
    cp app hooked

    cp "$lab"/greet.pyc app.pyc
    cp app.pyc lib
    cp "$lab"/greet.py site-packages
    python -m zipfile -c dist/app.exe app.pyc
    mkdir -p ~/.local/share/bash-completion/completions ~/.zfunc ~/.config/fish/completions
"""
HISTORY = r"""
    mkdir -p ~/src/app; cd ~/src/app; git init -q
    cp "$lab"/toolkit.c "$lab"/flaws.c .; cp "$lab"/flawed.c packet.c
    git add .; git commit -qm Start
    cp "$lab"/fixed.c packet.c
    sed -i 's/char line\[32\]/char line[640]/; s/char body\[64\]/char body[65536]/' flaws.c
    git commit -qam 'Fix CVE-2099-0001'
    cp -r ~/src/app ~/src/libfoo; cd -
"""
NAMES = """nm {} | awk 'BEGIN {{ print "Name,Location" }} $2 == "T" {{ print $3 "," $1 }}' >renamed.csv"""
BUILDS = """cp "$lab"/flawed server-1.4; strip "$lab"/fixed -o server-1.5"""
FURNISH_PAGE = {
    "classifier": HISTORY
    + r"""rm samples/*; mkdir samples/{tools,parsers}
    for level in 0 1 2 s; do
        gcc -O$level toolkit.c -o samples/tools/$level; gcc -O$level packet.c -o samples/parsers/$level
    done""",
    "diff": f"{BUILDS}; {NAMES.format('server-1.4')}",
    "exports": 'cp "$lab"/flawed old; strip "$lab"/fixed -o new',
    "words": "for copy in 1 2 3 4 5; do echo 'void *f() { return malloc(9); }'; done >src/new.c",
    "identify": NAMES.format("unstripped"),
    "known-flaws": HISTORY
    + r"""mkdir old new
    gcc -O2 -shared -fPIC "$lab"/flawed.c -o old/libfoo.so
    gcc -O2 -shared -fPIC "$lab"/fixed.c -o new/libfoo.so""",
    "python": BUILDS,
    "scan": "git init -q; git add .; git commit -qm Start; git update-ref refs/remotes/origin/main @",
    "systems": r"""
    echo 'int twice(int a) { return 2 * a + 1; } int start(int a) { return twice(a) * twice(3); }' >tiny.c
    clang -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -shared tiny.c -o libfoo.dylib
    clang -target x86_64-pc-windows-msvc -fuse-ld=lld -nostdlib -g -Wl,/entry:start,/subsystem:console \
        tiny.c -o app.exe
    clang -target armv7-none-eabi -fuse-ld=lld -nostdlib -Wl,-Ttext=0x8000000,-estart tiny.c -o image
    llvm-objcopy -O binary -j .text image firmware.bin
    echo 0x8000000,twice >renamed.csv""",
}


def blocks(page: str) -> list[tuple[str, str]]:
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", PAGES[page], re.MULTILINE | re.DOTALL)


def examples(page: str) -> list[tuple[str, str, str]]:
    """Each one's language, its text, and the output that is shown for it."""
    found = []
    for language, text in blocks(page):
        if text.startswith("$ "):
            commands = (
                it.partition("\n") for it in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]
            )
            found += [("sh", command, shown) for command, _, shown in commands]
        elif language == "sh":
            found += [("sh", line, "") for line in text.replace("\\\n", "").splitlines()]
        elif language not in NOT_EXAMPLES:
            found.append((language, text, ""))
    return found


def excuses(page: str, text: str) -> set[str]:
    starts = (start for starts in NOT_RUN.values() for start in starts)
    return {it for it in starts if any(f"{at}: {text} ".startswith(it) for at in (page, "*"))}


class Desk:
    """A user's folder, which is their home too."""

    def __init__(self, folder: Path, lab: Path) -> None:
        self.folder = folder
        programs = [Path(os.environ["ETYMON"]).parent, Path(sys.executable).parent]
        self.environment = os.environ | {
            "PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]),
            "HOME": str(folder),
            "MANPATH": str(folder / ".local/share/man"),
            "PYENV_ROOT": os.environ.get("PYENV_ROOT", str(Path.home() / ".pyenv")),
            "lab": str(lab),
            "fixtures": str(FIXTURES),
        }
        for role in ["AUTHOR", "COMMITTER"]:
            self.environment |= {f"GIT_{role}_NAME": "Ann", f"GIT_{role}_EMAIL": "ann@example.org"}

    def run(self, *words: str) -> str:
        done = subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, f"{words[-1]}\n{done.stderr}"
        return done.stdout

    def shell(self, script: str) -> str:
        return self.run("bash", "-euc", script)

    def parse(self, command: str, variables: str = "") -> None:
        self.shell(f"{PARSE_ONLY}\n{variables}\nparse_only {command}")


def write_records(folder: Path) -> None:
    code = (folder / "src/table.c").read_text()
    for name in ["records", "train", "test"]:
        record = {"id": name, "language": "c", "label": 81, "code": code}
        (folder / f"{name}.jsonl").write_text(json.dumps(record))
    lines = (folder / "src/flaws.c").read_text().splitlines()
    results = [
        {
            "ruleId": "risky",
            "suppressions": [{"kind": "external"}] if "_sound" in line else [],
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": "src/flaws.c"},
                        "region": {"startLine": number + 2},
                    }
                }
            ],
        }
        for number, line in enumerate(lines, 1)
        if line.startswith(("int ", "void "))
    ]
    for name in ["triaged", "new"]:
        (folder / f"{name}.sarif").write_text(json.dumps({"runs": [{"results": results}]}))


@pytest.fixture(scope="module")
def furnished(tmp_path_factory: pytest.TempPathFactory, lab: Path) -> Path:
    folder = tmp_path_factory.mktemp("furnished")
    Desk(folder, lab).shell(FURNISH)
    write_records(folder)
    (folder / "Orders.java").write_text(dict(blocks("name"))["java"])
    (folder / "crates").symlink_to(ROOT / "crates")
    return folder


def check_calls(program: str) -> None:
    for call in ast.walk(ast.parse(program)):
        if isinstance(call, ast.Call) and (name := ast.unparse(call.func)).startswith("etymon."):
            keywords = {it.arg: it.value for it in call.keywords}
            inspect.signature(pkgutil.resolve_name(name)).bind(*call.args, **keywords)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_the_examples_work(
    page: str, furnished: Path, lab: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    desk = Desk(shutil.copytree(furnished, tmp_path / "desk", symlinks=True), lab)
    desk.shell(FURNISH_PAGE.get(page, ""))
    monkeypatch.chdir(desk.folder)
    variables, program = "", ""
    for language, text, shown in examples(page):
        if excuses(page, text):
            if language == "python":
                # Elsewhere, since Ray must not be imported here before its cluster is set up.
                check = "import sys, test_docs; test_docs.check_calls(sys.argv[1])"
                subprocess.run(
                    [sys.executable, "-c", check, text], cwd=Path(__file__).parent, check=True
                )
            elif text.startswith("etymon "):
                desk.parse(text, variables)
            for script in re.findall(r"\bscripts/[\w.-]+", text):
                assert (ROOT / script).exists()
        elif language == "python":
            program += text
        elif language == "sql":
            duckdb.connect().execute(text).fetchall()
        elif re.match(r"(export )?\w+=\S*\s*(#|$)", text):
            variables += f"{text}\n"
        else:
            assert language == "sh", f"nothing runs {language}"
            printed = desk.shell(f"set -o pipefail\n{variables}{text}")
            if text.startswith(tuple(PRINTS_WHAT_IS_SHOWN)):
                assert printed.strip() == shown.strip()
    if program:
        desk.run("python", "-c", program)


@pytest.mark.parametrize("wrong", ["identify a --fast", "train masked a", "scan a --top many"])
def test_an_example_that_is_not_run_can_still_fail(wrong: str, lab: Path, tmp_path: Path) -> None:
    with pytest.raises(AssertionError, match="--help"):
        Desk(tmp_path, lab).parse(f"etymon {wrong}")


def test_every_excuse_is_still_needed() -> None:
    used = {it for page in PAGES for _, text, _ in examples(page) for it in excuses(page, text)}
    assert used == {start for starts in NOT_RUN.values() for start in starts}


def test_commands_in_running_text_have_their_options() -> None:
    for page, text in PAGES.items():
        for mention in re.findall(r"(?<!`)`etymon\s+([a-z][^`]*)`", text):
            words = shlex.split(mention)
            depth = 2 if words[0] in {"corpus", "eval", "index", "passes", "train", "words"} else 1
            shown = run("help", *words[:depth])
            assert shown.returncode == 0, (page, mention)
            options = {word for word in words if word.startswith("-")}
            assert options <= set(re.findall(r"-[\w-]+", shown.stdout.decode())), (page, mention)


def test_links_lead_somewhere() -> None:
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = ROOT / "docs" / (file or f"{page}.md")
            assert target.exists(), (page, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
                assert anchor in anchors, (page, file, anchor)


def test_every_shipped_model_has_a_card() -> None:
    shipped = {path.name.split(".")[0] for path in ROOT.glob("crates/*/assets/*.safetensors*")}
    assert set(re.findall(r"`([\w-]+)\.safetensors`", PAGES["cards"])) == shipped
