"""Makes the seeds of one fuzz target: `make.py TARGET FOLDER`. ETYMON names a build of etymon."""

from __future__ import annotations

import ast
import base64
import bz2
import codecs
import gzip
import hashlib
import json
import lzma
import os
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from specimens import frozen, marshalled, pyc, pyz, zipped

SEEDS = Path(__file__).resolve().parent
CRATES = SEEDS.parent.parent / "crates"
TESTS = CRATES / "etymon-cli/tests"
PROGRAM = SEEDS / "program.c"
SMALL_ELF = "-nostdlib -Wl,-z,max-page-size=16,-z,norelro,-z,noseparate-code,--build-id"
Seeds = Iterator[bytes]


def shell(command: str) -> bytes:
    return subprocess.run(command, shell=True, check=True, stdout=subprocess.PIPE).stdout


def made(command: str) -> bytes:
    """The file `out` that `command` writes."""
    shell(command)
    return Path("out").read_bytes()


def files(folder: Path, pattern: str) -> Seeds:
    return (path.read_bytes() for path in sorted(folder.glob(pattern)))


def with_debug_file(binary: bytes, debug_file: bytes) -> bytes:
    return binary + b"<debug file>" + debug_file


def elf_files() -> Seeds:
    for processor, gcc in [
        ("x86_64", "gcc"),
        ("x86", "i686-linux-gnu-gcc"),
        ("aarch64", "aarch64-linux-gnu-gcc"),
        ("arm", "arm-linux-gnueabihf-gcc"),
        ("arm", "arm-linux-gnueabihf-gcc -marm"),
    ]:
        yield made(f"{gcc} -O2 -c {PROGRAM} -o out")
        yield made("cp out a.o && cp out a_member_with_a_long_name.o && rm out && ar rc out a*.o")
        unlinked = "-Wl,--unresolved-symbols=ignore-all,-e,choose"
        yield made(f"{gcc} -O0 -s -fno-pic -static {unlinked} {SMALL_ELF} {PROGRAM} -o out")
        dump = made("cp out linked && llvm-objcopy -O binary linked out")
        yield struct.pack("<8sQ8s", b"\x7fetyraw1", 0x10000, processor.encode()) + dump
        yield made(f"{gcc} -O2 -shared -fPIC {SMALL_ELF} {PROGRAM} -o out")
    debug_file = made("cp out linked && llvm-objcopy --only-keep-debug linked out")
    yield with_debug_file(made("llvm-objcopy -S --add-gnu-debuglink=out linked out"), debug_file)
    for packing in ["relr", "android"]:
        flags = f"-fuse-ld=lld -Wl,--pack-dyn-relocs={packing}"
        yield made(f"clang -Os -s -shared -fPIC {flags} {SMALL_ELF} {PROGRAM} -o out")
    yield made(f"gcc -s -static -Wl,-e,0 {SMALL_ELF} {SEEDS}/go.s -o out")
    yield made(f"g++ -O2 -c {TESTS}/binaries/fixtures/project/src/meter.cpp -o out")


def windows_files() -> Seeds:
    Path("c.def").write_text("LIBRARY c.dll\nEXPORTS\nputs\natoi\nabort\n_fltused DATA\n")
    for processor, machine in [
        ("x86_64", "i386:x86-64"),
        ("i686", "i386"),
        ("thumbv7", "arm"),
        ("aarch64", "arm64"),
    ]:
        yield made(f"clang --target={processor}-pc-windows-msvc -O2 -g -c {PROGRAM} -o out")
        shell(f"cp out a.obj && llvm-dlltool -m {machine} -d c.def -l c.lib")
        link = "lld-link /dll /noentry /force /ignore:4099 /export:choose a.obj c.lib /out:out"
        yield made(f"{link} /debug:symtab")
    yield with_debug_file(made(f"{link} /debug /pdb:a.pdb"), Path("a.pdb").read_bytes())
    yield made("llvm-lib a.obj c.lib /out:out")
    for gcc in ["x86_64-w64-mingw32-gcc", "i686-w64-mingw32-gcc"]:
        yield made(
            f"{gcc} -O2 -shared -nostdlib -Wl,-e,0 {PROGRAM} -lmsvcrt -o a.dll; mv a.dll out"
        )


def apple_files() -> Seeds:
    for processor in ["arm64", "x86_64"]:
        clang = f"clang --target={processor}-apple-macos11 -O2 {PROGRAM} -o out"
        yield made(f"{clang} -c && cp out {processor}.o")
        flags = "-fuse-ld=lld -mlinker-version=520 -nostdlib -shared -Wl,-undefined,dynamic_lookup"
        library = made(f"{clang} {flags}")
        yield library
    yield with_debug_file(library, library)
    # A fat file's slices need no alignment to be read.
    slices = [Path(name).read_bytes() for name in ["arm64.o", "x86_64.o"]]
    entries = [0x100000C, 0, 48, len(slices[0]), 0, 0x1000007, 3, 48 + len(slices[0])]
    yield struct.pack(">12I", 0xCAFEBABE, 2, *entries, len(slices[1]), 0) + b"".join(slices)


def executable() -> Seeds:
    yield from elf_files()
    yield from windows_files()
    yield from apple_files()
    meter = TESTS / "binaries/fixtures/project/src/meter.cpp"
    for triple in ["x86_64-linux-gnu", "x86_64-pc-windows-msvc"]:
        yield from shell(f"clang --target={triple} -w -c {meter} -o a.o && llvm-nm -j a.o").split()
    yield b"_ZNSt6vectorIiSaIiEE9push_backERKi"
    yield b"??$swap@V?$vector@HV?$allocator@H@std@@@std@@@std@@YAXAEAV?$vector@H@0@0@Z"
    yield b"_RINvNtCs1234_7mycrate3foo3barRShENtB2_3BazE"
    yield b"_ZN4core3fmt5write17h0123456789abcdefE"
    yield b"5555..55 02 F1B9 0046 :0000 name :0004@ local ^0010 callee (0003: 55) C9C3\n---\n"
    tree = b"\x01\x03\x02\x55\x55\0\x09\x6e\x90\x30\0a\x0a\x01\0\x55\x30\0b\x06\x01\0U\x01\x04\x01c"
    for flags, body in [(0, tree), (0x10, zlib.compress(tree))]:
        yield struct.pack("<6sB9xB17xB2xIH3s", b"IDASGN", 9, flags, 3, 2, 32, b"lib") + body


def bytecode() -> Seeds:
    """Each statement of the round-trip tests, as each Python in PYTHONS compiles it."""
    snippets = files(CRATES / "etymon/tests/round_trip", "*/*.py")
    parts = [re.split(r"\n\n+(?=\S)", snippet.decode()) for snippet in snippets]
    Path("parts.json").write_text(json.dumps([part for snippet in parts for part in snippet]))
    Path("compile.py").write_text(
        "import contextlib, json, specimens\n"
        "for part in json.load(open('parts.json')):\n"
        "    with contextlib.suppress(SyntaxError): print(specimens.pyc(part))\n"
    )
    for python in os.environ.get("PYTHONS", sys.executable).split():
        lines = shell(f"PYTHONPATH={SEEDS} {python} -B -W ignore compile.py").decode().splitlines()
        yield from map(ast.literal_eval, lines)


def container() -> Seeds:
    code = marshalled("a = 1")
    text = base64.b64encode(code).decode()
    encoded = {
        "zlib.decompress(%r)": zlib.compress(code),
        "zlib.decompress(%r, -15)": zlib.compress(code)[2:-4],
        "gzip.decompress(%r)": gzip.compress(code, mtime=0),
        "bz2.decompress(%r)": bz2.compress(code, 1),
        "lzma.decompress(%r)": lzma.compress(code, preset=0),
        "lzma.decompress(%r) ": lzma.compress(code, lzma.FORMAT_ALONE, preset=0),
        "base64.b32decode(%r)": base64.b32encode(code),
        "base64.b85decode(%r)": base64.b85encode(code),
        "base64.a85decode(%r)": base64.a85encode(code),
        "bytes.fromhex(%r)": code.hex(),
        "base64.b64decode(codecs.decode(%r, 'rot13'))": codecs.encode(text, "rot13"),
        "bytes(reversed(%r))[1:-1][::-1][::-1]": b"." + code[::-1] + b".",
        "bytes([x ^ 7 for x in %r])": [byte ^ 7 for byte in code],
        "%r.encode('latin-1')": code.decode("latin-1"),
    }
    imports = "import base64, bz2, codecs, gzip, lzma, marshal, zlib\n"
    wrappers = [f"{imports}exec(marshal.loads({way % (it,)}))" for way, it in encoded.items()]
    wrappers += [
        f"from base64 import b64decode as d; from marshal import *\nexec(loads(d('{text}')), {{}})",
        "p = 'a ='\np += ' 1' * 2\ngetattr(__builtins__, 'ex' + 'ec')(__import__('os').x or p)",
        "def run(p, q=1):\n\ttry:\n\t\teval(p)\n\texcept E:\n\t\tpass\nrun(''.join(['a', chr(98)]))",
        "p = 'a,b'\nfor _ in range(2):\n    p = p.replace('a', 'bb').strip()\nexec(p.split(',')[0])",
        "_ = lambda __: __[::-1].decode()\nif __name__ == '__main__':\n  exec((_)(b'\\x31=a'))",
        "exec(compile(''.join(map(chr, [97, 0x3d, 98 - 49])) + f'{1}' + r'''\\n''', 'a', 'exec'))",
    ]
    for wrapper in wrappers:
        yield wrapper.encode()
    yield from map(pyc, wrappers[::4])
    for method in (0, 8, 12, 14):
        yield zipped({"__main__.pyc": pyc("a = 1"), "b/c.py": b"exec('c')"}, method)
    yield b"#!/usr/bin/env python3\n" + zipped({"a.egg": zipped({"a.pyc": pyc("a = 1")}, 0)}, 0)
    store = pyz({"pkg": True, "pkg.util": False})
    yield store
    entries = [("tool", b"s", code), ("a.b", b"m", pyc("a = 1")), ("PYZ.pyz", b"z", store)]
    yield b"\x7fELF" + frozen(entries, 300 + sys.version_info.minor)
    yield b"MZ\0\0" + frozen(entries[:1], 300 + sys.version_info.minor, b"whatever")


def source() -> Seeds:
    """A seed's first byte chooses its reader."""
    readers = {"c": b"cCs", "cpp": b"+Xs", "h": b"C", "java": b"j", "py": b"p"}
    for ending, letters in readers.items():
        texts = [*files(TESTS, f"*/fixtures/**/*.{ending}"), *files(SEEDS, f"program.{ending}")]
        if ending == "py":
            texts += files(CRATES / "etymon/tests/round_trip", "*/*.py")
        for text in texts:
            parts = [text] if len(text) < 1024 else re.split(rb"\n\n+(?=\S)", text)
            yield from (bytes([letter]) + part for letter in letters for part in parts)
    for level in ["-O0", "-O2"]:
        for program in [PROGRAM, SEEDS / "program.cpp"]:
            text = shell(f"clang {level} -w -S -emit-llvm {program} -o -")
            functions = re.findall(rb"(?ms)^define .*?^}\n", text)
            constants = b"".join(re.findall(rb"(?m)^@.*\n", text)[:4])
            yield from (b"i" + constants + function for function in functions)


def index() -> Seeds:
    yield from files(TESTS / "binaries/fixtures", "*-v1/*/*.safetensors")
    shell(f"gcc -O2 -c {PROGRAM} -o a.o && $ETYMON index add index a.o {PROGRAM}")
    yield from files(Path("index"), "*/*.safetensors")
    shell(f"mkdir source && cp {PROGRAM} source")
    Path("corpus.toml").write_text(
        "[[package]]\nname = 'a'\nlicence = 'MIT'\nsource = 'path:source'\n"
        "build = { sources = ['*.c'], ways = ['gcc-O0', 'gcc-O2'] }"
    )
    shell("$ETYMON corpus binaries corpus.toml -o corpus && $ETYMON train index corpus -o models")
    yield from files(Path("models"), "index-symbols.safetensors")


def pretrained(folder: Path) -> bytes:
    """Weights, with the model's other files in their header."""
    weights = (folder / "model.safetensors").read_bytes()
    end = 8 + int.from_bytes(weights[:8], "little")
    stack = {"layers": 1, "width": 4, "heads": 2, "inner": 4, "activation": "silu"}
    header = {
        "config": json.loads((folder / "config.json").read_text()),
        "decoder": {"architecture": "prefix", "decoder": stack, "output_scale": 1},
        "tokenizer": {
            "normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}]},
            "pre_tokenizer": {"type": "Whitespace"},
            "decoder": {"type": "Fuse"},
            "model": {"type": "WordLevel", "vocab": {"?": 0, "2": 2, "3": 3}, "unk_token": "?"},
        },
    }
    envelope = json.dumps({"kind": "pretrained", "version": 1, "header": header})
    table = json.dumps(json.loads(weights[8:end]) | {"__metadata__": {"etymon": envelope}})
    return struct.pack("<Q", len(table)) + table.encode() + weights[end:]


def train_small_models() -> None:
    """Each is trained for one step, into the folder `models`."""
    operators = "+-*/%&|^"
    with Path("data.jsonl").open("w") as records:
        for number in range(96):
            body = f"if (a > {number}) return a {operators[number % 8]} b; return f{number}(b);"
            code = f"int get_sum(int a, int b) {{ {body} }}"
            record = {"language": "c", "code": code, "label": number % 8, "package": number % 4}
            print(json.dumps(record), file=records)
    shell("$ETYMON corpus tokens data.jsonl > words.txt && mkdir corpus")
    for split in ["train", "validation"]:
        shell(f"zstd -q data.jsonl -o corpus/{split}.jsonl.zst")
    small = {"steps": 1, "batch": 8, "validate_every": 1, "vocabulary": 16, "fewest_holders": 1}
    small |= {"embedded": 4, "sketch": 8, "learned": 4, "width": 4, "pairs": 64, "count": 2}
    small |= {"words": 8, "name_words": 4, "features": 8, "dimensions": 2, "real_share": 0}
    small |= {"folds": 2, "background_functions": 0}
    labelled = "data.jsonl --validation data.jsonl"
    for name, arguments in [
        ("source", f"{labelled} -o models"),
        ("ncc", f"{labelled} --sequence sroa -o models"),
        ("code2vec", "corpus -o models"),
        ("autoencoder", "words.txt -o models"),
        ("classifier", "data.jsonl --kind trees -o models/trees.safetensors"),
    ]:
        recipe = (CRATES / f"etymon/recipes/{name}.toml").read_text()
        for key, value in small.items():
            recipe = re.sub(rf"\b{key} = [\d._]+", f"{key} = {value}", recipe)
        Path("recipe.toml").write_text(recipe)
        shell(f"$ETYMON train {name} {arguments} --recipe recipe.toml")
    shell("$ETYMON train word2vec words.txt --dim 2 -o models/words.safetensors")


def model() -> Seeds:
    for folder in ["fill", "passes", "scan"]:
        yield from files(TESTS / folder / "fixtures", "*.safetensors")
    for name in ["functions", "matcher"]:
        yield from files(CRATES / "etymon-assets-2/assets", f"{name}.safetensors")
    translators = CRATES / "etymon-learn/tests/translate/fixtures"
    yield from files(translators, "*.safetensors")
    yield from (pretrained(config.parent) for config in translators.glob("*/config.json"))
    yield b"2 2\nif 1 0\nreturn 0.5 -1e3\n"
    yield b"2 1\nif " + struct.pack("<f", 1) + b"\nreturn " + struct.pack("<f", -1)
    train_small_models()
    yield from files(Path("models"), "*.safetensors")


def main() -> None:
    targets = {it.__name__: it for it in [executable, bytecode, container, source, index, model]}
    seeds, folder = targets[sys.argv[1]], Path(sys.argv[2]).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for seed in seeds():
            (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
