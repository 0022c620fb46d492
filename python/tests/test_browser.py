"""The reports and the server's pages, in a real Chromium."""

import json
import marshal
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType
from typing import Any

import pytest
from playwright.sync_api import Browser, Error, Locator, Page, expect, sync_playwright
from serving import serve

FIXTURES = Path(__file__).parents[2] / "crates/etymon-cli/tests"
MARKUP = "</script><img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """It must end without an exception, a breach of its policy or a request to anywhere else."""
    faults: list[str] = []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda said: faults.extend(re.findall(".*Security Policy", said.text)))
        own = ("file:", "http://127.0.0.1:")
        page.on("request", lambda it: None if it.url.startswith(own) else faults.append(it.url))
        yield page
    assert faults == []


@pytest.fixture(scope="module")
def inputs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("browser")
    shutil.copy(FIXTURES / "binaries/fixtures/toolkit.c", folder)
    shell(
        folder,
        """gcc -O1 toolkit.c -o old; strip old -o stripped
        sed 's/flags & 0x400/flags \\& 0x800/' toolkit.c | gcc -O1 -xc - -o new
        "$ETYMON" index add index old --library toolkit""",
    )
    return folder


@pytest.fixture
def project(tmp_path: Path) -> Path:
    (tmp_path / "src").mkdir()
    shutil.copy(FIXTURES / "scan/fixtures/flaws.c", tmp_path / "src")
    return tmp_path


def shell(folder: Path, script: str) -> str:
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, text=True)


def show(page: Page, folder: Path, *arguments: str, status: int = 0) -> bytes:
    command = [os.environ["ETYMON"], *arguments, "--format", "html"]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    assert done.returncode == status, done.stderr
    report = folder / f"{arguments[0]}.html"
    report.write_bytes(done.stdout)
    page.goto(report.as_uri())
    expect(title(page)).to_be_visible()
    return done.stdout


def title(page: Page) -> Locator:
    return page.locator(".about h2")


def pane(page: Page, name: str) -> Locator:
    return page.get_by_role("region", name=name)


def find(page: Page, words: str) -> None:
    page.keyboard.press("/")
    page.keyboard.insert_text(words)
    page.keyboard.press("Enter")


def drop(page: Page, target: str, *paths: Path) -> None:
    """As a file manager does it."""
    box = page.locator(target).bounding_box()
    assert box
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    place = {"x": box["x"] + 5, "y": box["y"] + 5, "data": data}
    session = page.context.new_cdp_session(page)
    for step in ["dragEnter", "dragOver", "drop"]:
        session.send("Input.dispatchDragEvent", {"type": step, **place})


def answers(folder: Path) -> list[Any]:
    lines = shell(folder, '"$ETYMON" feedback --format json').splitlines()
    return [json.loads(line) for line in lines]


def write_pyc(path: Path, code: CodeType) -> None:
    path.write_bytes(MAGIC_NUMBER + bytes(12) + marshal.dumps(code))


def test_identify_shows_a_names_evidence_and_the_code_that_objdump_does(
    page: Page, inputs: Path
) -> None:
    show(page, inputs, "identify", "stripped", "--index", "index", "--no-builtin")
    main = next(line for line in shell(inputs, "nm old").splitlines() if line.endswith(" main"))
    find(page, hex(int(main.split()[0], 16) + 9))
    expect(title(page)).to_have_text("main")
    expect(page.locator(".candidate[open]")).to_contain_text("toolkit")
    expect(page.locator(".candidate[open] .agrees").first).to_be_visible()

    dump = shell(inputs, "objdump -M intel --no-show-raw-insn --disassemble=main old")
    expected = re.findall(r"^ +([0-9a-f]+):\t(\w+)", dump, re.MULTILINE)
    code = pane(page, "Disassembly")
    shown = zip(*(code.locator(part).all_inner_texts() for part in [".address", ".keyword"]))
    assert list(shown)[:20] == expected[:20]

    find(page, "")
    neighbour = page.locator(".candidate[open] a").first
    name = neighbour.inner_text()
    neighbour.click()
    expect(title(page)).to_have_text(name)
    page.go_back()
    expect(title(page)).to_have_text("main")


def test_the_map_sets_unknown_code_apart_in_both_themes(page: Page, inputs: Path) -> None:
    show(page, inputs, "identify", "stripped", "old")
    share_of_unknown = """canvas => {
        const wanted = getComputedStyle(canvas).getPropertyValue("--unknown");
        const { data } = canvas.getContext("2d").getImageData(0, 10, canvas.width, 1);
        const hex = (at) => [...data.slice(at, at + 3)].map(it => it.toString(16).padStart(2, "0"));
        const columns = Array.from({ length: canvas.width }, (_, x) => `#${hex(4 * x).join("")}`);
        return columns.filter((colour) => colour === wanted).length / canvas.width;
    }"""
    canvas, backgrounds = page.locator("canvas"), set()
    for theme in ["light", "dark"]:
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert canvas.evaluate(share_of_unknown) > 0.5
        page.keyboard.press("d")
    assert len(backgrounds) == 2

    find(page, "strcmp")
    expect(title(page)).to_have_text(re.compile("sub_"))
    expect(page.locator("[aria-selected=true]")).to_contain_text("strcmp")

    page.get_by_label("File").select_option("old")
    expect(page.locator(".overview")).to_contain_text("own symbols")
    assert canvas.evaluate(share_of_unknown) == 0
    canvas.click(position={"x": 1, "y": 1})
    expect(page.locator("[aria-selected=true]")).to_have_attribute("aria-rowindex", "1")


def test_100000_functions_take_few_elements_and_all_can_be_reached(
    page: Page, tmp_path: Path
) -> None:
    function = ".type f{0},@function\nf{0}: mov ${0}, %eax\nret\n.size f{0}, .-f{0}\n.p2align 4\n"
    (tmp_path / "many.s").write_text("".join(map(function.format, range(100_000))))
    shell(tmp_path, "gcc -shared -nostdlib many.s -o many.so")
    show(page, tmp_path, "identify", "many.so")
    for key, number in [("End", 99_999), ("ArrowUp", 99_998), ("k", 99_997)]:
        page.keyboard.press(key)
        expect(title(page)).to_have_text(f"f{number}")
        expect(pane(page, "Disassembly")).to_contain_text(hex(number))
        expect(page.locator("[aria-selected=true]")).to_be_in_viewport()
    assert page.locator("*:not(script)").count() < 1500
    find(page, "f5432")
    expect(page.get_by_role("status")).to_contain_text("11 of 100,000")
    page.get_by_role("button", name="Name").click()
    page.get_by_role("button", name="Name").click()
    expect(title(page)).to_have_text("f54329")


def test_diff_marks_the_changed_instruction(page: Page, inputs: Path) -> None:
    show(page, inputs, "diff", "old", "new")
    expect(page.locator(".about")).to_contain_text("changed")
    old, new = (page.locator(f".real.current .{side}") for side in ["old", "new"])
    expect(old).to_contain_text(re.compile(r"\b(4|0x400)$"))
    expect(new).to_contain_text(re.compile(r"\b(8|0x800)$"))
    expect(new).to_be_in_viewport()


def test_decompile_puts_source_beside_bytecode_with_verdicts(page: Page, tmp_path: Path) -> None:
    code = compile("def odd(a):\n    return a\ndef even(b):\n    return b * 7", "a.py", "exec")
    odd, *others = code.co_consts
    odd = odd.replace(co_flags=odd.co_flags | 0x100)
    write_pyc(tmp_path / "a.pyc", code.replace(co_consts=(odd, *others)))
    show(page, tmp_path, "decompile", "a.pyc", "-o", "out", status=1)
    assert "b * 7" in (tmp_path / "out/a.py").read_text()

    # The comment on the first function has moved the second down.
    pane(page, "Source").get_by_text("return b * 7").click()
    expect(title(page)).to_have_text("even")
    expect(page.locator(".about")).to_contain_text("verified")
    expect(page.locator(".lit")).to_contain_text(["def even(b):", "return b * 7"])
    expect(pane(page, "Bytecode")).to_contain_text("(7)")
    page.get_by_role("button", name="Differs").click()
    expect(title(page)).to_have_text("odd")
    expect(page.locator(".about")).to_contain_text("another set of flags")


def test_clones_marks_what_a_copy_renamed(page: Page, tmp_path: Path) -> None:
    source = (FIXTURES / "binaries/fixtures/toolkit.c").read_text()
    (tmp_path / "a.c").write_text(source)
    (tmp_path / "b.c").write_bytes(
        source.replace("arguments", "given").replace("\n", "\r\n").encode()
    )
    show(page, tmp_path, "clones", "a.c", "b.c")
    find(page, "main")
    for side, word in enumerate(["arguments", "given"]):
        marks = pane(page, "Source").nth(side).locator("mark")
        expect(marks.first).to_have_text(word)
        assert set(marks.all_inner_texts()) == {word}


def test_a_saved_scan_gives_commands_that_record_its_answers(page: Page, project: Path) -> None:
    name, note = "-it's $(touch ran) \\\x1b\n.c", '`touch ran` isn\'t "reached"; \\'
    (project / "src/flaws.c").rename(project / "src" / name)
    show(page, project, "scan", "src")
    find(page, "greet_120")
    expect(page.locator(".weighed", has_text="strcpy(line, name);")).to_be_visible()
    page.get_by_label("Note").fill(note)
    page.get_by_role("button", name="No flaw").click()
    page.reload()
    shell(project, 'etymon() { "$ETYMON" "$@"; }\n' + page.locator(".tray pre").inner_text())
    [answer] = answers(project)
    assert (answer["function"], answer["label"], answer["note"]) == ("greet_120", False, note)
    assert not (project / "ran").exists()


def test_text_of_an_input_stays_text(page: Page, tmp_path: Path) -> None:
    name = "<img src=x>\u202e"
    (tmp_path / f"{name}.c").write_text(
        f'char *f(char *a) {{ char b[4]; strcpy(b, a); return strstr(a, "{MARKUP}"); }}'
    )
    shell(tmp_path, f"gcc -w -c *.c -o a; objcopy --redefine-sym 'f={MARKUP[:12]}' a '{name}'")
    write_pyc(tmp_path / f"{name}.pyc", compile(f"a = '{MARKUP}'", "a.py", "exec"))
    for arguments, words, status in [
        (["identify", name, MARKUP], MARKUP[:12], 1),
        (["diff", "a", name], MARKUP[:12], 0),
        (["scan", f"{name}.c"], "", 0),
        (["decompile", f"{name}.pyc"], "", 0),
        (["clones", f"{name}.c", f"{name}.c", "--min-tokens", "1"], "", 0),
    ]:
        assert b"<img" not in show(page, tmp_path, *arguments, status=status)
        find(page, words)
        expect(page.locator(".banner")).to_contain_text("<img src=x>\\u{202e}")
        expect(page.locator(".detail")).to_contain_text(words if "diff" in arguments else MARKUP)
        expect(page.locator(".notice.bad")).to_have_count(status)
        expect(page.locator("img")).to_have_count(0)
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>'")


def test_dropped_files_become_reports(page: Page, inputs: Path, tmp_path: Path) -> None:
    with serve(tmp_path, "--max-upload", "1") as address:
        page.goto(address)
        drop(page, "#identify", inputs / "toolkit.c")
        expect(page.get_by_role("alert")).to_contain_text("toolkit.c: the file is in no known")
        (tmp_path / "large").write_bytes(bytes(1 << 20))
        drop(page, "h1", tmp_path / "large")
        expect(page.get_by_role("alert")).to_contain_text("--max-upload")

        drop(page, ".slot.new", inputs / "new")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose old").press("Enter")
        chooser.value.set_files(inputs / "old")
        expect(page.locator(".banner h1")).to_have_text("old/old → new/new")

        write_pyc(tmp_path / "a.pyc", compile("print(6, 7)", "a.py", "exec"))
        drop(page, ".banner", tmp_path / "a.pyc")
        expect(pane(page, "Source")).to_contain_text("print(6, 7)")
        with page.expect_download() as download:
            page.get_by_role("link", name="Save").click()
        download.value.save_as(tmp_path / "saved.html")
        page.get_by_role("link", name="etymon").click()
        expect(page.locator(".recent a")).to_contain_text(["a.pyc", "old/old"])
    page.goto((tmp_path / "saved.html").as_uri())
    expect(pane(page, "Source")).to_contain_text("print(6, 7)")
    assert address.split("/")[-2] not in page.content()


@pytest.mark.parametrize("is_dropped", [False, True])
def test_the_buttons_of_scan_record_what_the_command_does(
    page: Page, project: Path, is_dropped: bool
) -> None:
    shell(project, '"$ETYMON" feedback src/flaws.c:echo_134 true --note seen --feedback expected')
    file = project / "etymon-feedback.jsonl"
    with serve(project, *([] if is_dropped else ["src"])) as address:
        page.goto(address)
        if is_dropped:
            drop(page, "#scan", project / "src")
        expect(title(page)).to_be_visible()
        find(page, "echo_134")
        expect(title(page)).to_have_text("echo_134")
        page.get_by_label("Note").fill("seen")
        page.get_by_role("button", name="Real flaw").click()
        expect(page.locator(".about")).to_contain_text("confirmed")
        assert file.read_text() == (project / "expected").read_text()

        page.reload()
        expect(page.locator(".about")).to_contain_text("confirmed")
        page.keyboard.press("f")
        expect(page.locator(".about")).to_contain_text("dismissed")
        assert [(it["label"], it["note"]) for it in answers(project)] == [(False, "seen")]
        page.keyboard.press("u")
        expect(page.locator(".about")).not_to_contain_text("dismissed")
        assert answers(project) == []
