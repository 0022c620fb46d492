"""What is timed: each feature, its inputs, and its contenders. The command comes first."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from .contenders import REQUIREMENTS, Call, Command, Contender, Counter, Mcp, Server
from .inputs import Input, Inputs

SIZES = ("small", "usual", "large")
HUGE = (*SIZES, "huge")


@dataclass(frozen=True)
class Feature:
    input: Callable[[Inputs, str], Input]
    contenders: list[Contender]
    sizes: tuple[str, ...] = SIZES
    # Then it runs only when it is named.
    is_slow: bool = False


def matches(pattern: bytes) -> Counter:
    return lambda printed, _: len(re.findall(pattern, printed))


def number(pattern: bytes) -> Counter:
    return lambda printed, _: sum(map(int, re.findall(pattern, printed)))


def items(key: str) -> Counter:
    return lambda printed, _: sum(len(json.loads(line)[key]) for line in printed.splitlines())


def files(pattern: str) -> Counter:
    return lambda _, folder: len(list(folder.rglob(pattern)))


def peer(program: str, arguments: str, count: Counter, install: str) -> Command:
    return Command(arguments, count, program, install, name=program, is_peer=True)


def search(query: str, count: Counter, function: str = "") -> Feature:
    option = f"--function={function}" if function else ""
    return Feature(
        Inputs.index,
        [
            Command(f"search {query} {option} --index {{index}} --format=json", count),
            Call(f"package.search {{index}} {query} {function}"),
            Mcp("search", {"query": query, "function": function or None}, "--index {index}"),
        ],
        HUGE,
    )


def word2vec(architecture: str) -> Feature:
    line = f"train word2vec {{path}} -o vectors.bin --architecture {architecture}"
    gensim = Call(f"peers.gensim {{path}} {architecture}", "gensim", name="gensim", is_peer=True)
    return Feature(Inputs.tokens, [Command(line, files("vectors.bin")), gensim])


def masked(task: str) -> Feature:
    line = "train masked {path} -o . --threads=1 --recipe={recipes}/"
    command = Command(f"{line}{task}.toml", files("*.safetensors"), less=f"{line}least.toml")
    torch = Call(f"masked.{task} {{recipes}} {{model}}", "torch", name="PyTorch", is_peer=True)
    return Feature(Inputs.masked, [command, torch], ("usual",))


def translator(model: str, inputs: int, beams: int) -> Feature:
    line, needs = f"{model} {inputs} {beams}", "torch transformers"
    own = Call(f"translator.etymon {line}", needs, name="library")
    theirs = Call(f"translator.transformers {line}", needs, name="transformers", is_peer=True)
    return Feature(lambda *_: Input(inputs, "inputs"), [own, theirs], ("usual",), is_slow=True)


def ray(job: str) -> Feature:
    call = Call(f"cluster.run {job} {{path}}", "etymon ray", name="Ray")
    return Feature(Inputs.many_binaries, [call], ("usual",), is_slow=True)


LINES = matches(b"\n")
CHECKED = matches(b'"checked_with"')
OBJDUMP = peer("objdump", "-d {path}", matches(b"\tcall "), "apt-get install binutils")
SMDA = Call("peers.smda {path}", "smda", name="SMDA", is_peer=True, skips=("large", "huge"))
PYCDC = peer("pycdc", "{path} -q -o out", files("*.py"), "cargo install pycdc@0.8.2")
FLAWFINDER = peer("flawfinder", "--quiet {path}", number(rb"Hits = (\d+)"), REQUIREMENTS)
JSCPD = peer(
    "jscpd",
    "{path} --silent --max-size 2mb --max-lines 100000",
    number(rb"in (\d+) \("),
    "npm install --global jscpd@5.4.3",
)
EMBED = Command("embed {path} --npy vectors.npy", LINES)
DECOMPILE = "decompile {path} --format=json"

FEATURES = {
    "identify": Feature(
        Inputs.binary,
        [
            Command("identify {path} --format=json", items("functions")),
            Call("package.identify {path}"),
            Server("identify", skips=("huge",)),
            Mcp("identify", {"path": "{path}"}),
            OBJDUMP,
            SMDA,
        ],
        HUGE,
    ),
    "index-add": Feature(
        Inputs.binary,
        [
            Command("index add it {path} --format=json", matches(b'"added"')),
            Call("package.index_add {path}"),
            OBJDUMP,
        ],
    ),
    "diff": Feature(
        Inputs.binary,
        [
            Command("diff {old} {path} --format=json", matches(b'"changed":true')),
            Call("package.diff {old} {path}"),
            Server("diff", "{old} {path}"),
            Mcp("diff", {"old": "{old}", "new": "{path}"}),
            replace(OBJDUMP, arguments="-d {old} {path}"),
        ],
    ),
    "search-indexed": search("{old}", matches(b'"similarity"'), "{old_call}"),
    "search-new": search("{path}", matches(b'"similarity"'), "{call}"),
    "search-source": search("{source}", items("functions")),
    "search-shared": search("{path}", items("samples")),
    "embed-binary": Feature(Inputs.binary, [EMBED, Call("package.embed {path}"), OBJDUMP]),
    "embed-source": Feature(Inputs.source, [EMBED, Call("package.embed {path}")]),
    "decompile-checked": Feature(
        Inputs.bytecode,
        [
            Command(DECOMPILE, CHECKED),
            Call("package.decompile {path} auto"),
            Server("decompile"),
            Mcp("decompile", {"path": "{path}"}),
        ],
    ),
    "decompile-unchecked": Feature(
        Inputs.bytecode,
        [
            Command(f"{DECOMPILE} --no-verify -o out", LINES),
            Call("package.decompile_unchecked {path}"),
            Mcp("decompile", {"path": "{path}"}, "--no-verify"),
            PYCDC,
        ],
    ),
    "decompile-neural": Feature(
        Inputs.little_bytecode,
        [
            # It ends with 1 if the model got any function wrong.
            Command(f"{DECOMPILE} --engine=neural", CHECKED, worst_status=1),
            Call("package.decompile {path} neural"),
        ],
    ),
    "fill": Feature(
        Inputs.binary,
        [
            Command("fill {path} --at {call} --bytes 5 --format=json", items("candidates")),
            Call("package.fill {path} {call}"),
            Mcp("fill", {"path": "{path}", "address": "{call}", "length": 5}),
        ],
    ),
    "scan": Feature(
        Inputs.source,
        [
            Command("scan {path} --no-feedback --format=json", number(rb'"scanned":(\d+)')),
            Call("package.scan {path}"),
            Server("scan"),
            Mcp("scan", {"paths": ["{path}"]}, count="scanned"),
            FLAWFINDER,
        ],
    ),
    "clones": Feature(
        Inputs.source,
        [
            Command("clones {path} --format=json", number(rb'"compared":(\d+)')),
            Server("clones"),
            Mcp("clones", {"paths": ["{path}"]}, count="compared"),
            JSCPD,
        ],
    ),
    "name": Feature(
        Inputs.source,
        [
            Command("name {path} --format=json", items("functions")),
            Mcp("suggest_names", {"paths": ["{path}"]}),
        ],
    ),
    "word2vec-cbow": word2vec("cbow"),
    "word2vec-skipgram": word2vec("skipgram"),
    "masked-training": masked("train"),
    "masked-inference": masked("infer"),
    "report": Feature(Inputs.report, [Call("browser.run {path}", "playwright", name="Chromium")]),
    "ray-embed": ray("embed"),
    "ray-identify": ray("identify"),
    **{
        f"translator-{name}-{beams}": translator(model, inputs, beams)
        for name, model, inputs in [
            ("t5", "t5", 96),
            ("llama", "llama", 96),
            ("pretrained", "google-t5/t5-small", 12),
        ]
        for beams in (1, 4)
    },
}
