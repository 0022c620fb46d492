"""The types of results: plain dictionaries with the keys of the command's JSON.

Addresses are hexadecimal text. The page of each command in the docs says what the keys mean.
"""

import sys
from typing import Any, Literal

if sys.version_info >= (3, 11):
    from typing import NotRequired, TypedDict
else:
    from typing_extensions import NotRequired, TypedDict

Likeness = Literal["identical", "similar", "signature"]
Verdict = Literal["verified", "unchecked", "differs", "failed"]


class _Place(TypedDict, total=False):
    """In a binary, or in source."""

    address: str
    member: str
    section: str
    line: int


class File(TypedDict):
    path: str
    sha256: str
    format: str
    arch: str
    image_base: NotRequired[str]
    code_bytes: int


class Toolchain(TypedDict):
    name: str
    version: NotRequired[str]
    runtime_indexed: NotRequired[bool]


class VersionRange(TypedDict):
    after: str | None
    before: str | None


class Library(TypedDict):
    name: str
    versions: list[str]
    version: NotRequired[str]
    version_range: VersionRange
    functions: int
    identical: int
    share: float


class Function(TypedDict):
    address: str
    member: NotRequired[str]
    section: NotRequired[str]
    size: int
    name: str | None
    demangled: NotRequired[str]
    other_names: NotRequired[list[str]]
    origin: NotRequired[Literal["symbol", "match"]]
    library: NotRequired[str]
    confidence: NotRequired[float]
    match: NotRequired[Likeness]
    modified: NotRequired[bool]
    in_place_of: NotRequired[str]


class Witness(TypedDict):
    relation: str
    name: str
    function: NotRequired[int]
    agrees: bool


class Rival(TypedDict):
    name: str
    demangled: NotRequired[str]
    library: str
    confidence: float
    similarity: float
    match: Likeness
    reference_size: int
    library_functions: int
    context: list[Witness]
    taken_by: NotRequired[str]


class Explanation(TypedDict):
    function: int
    address: str
    candidates: list[Rival]


class Identification(TypedDict):
    """The result of `identify`."""

    schema: str
    file: File
    toolchains: list[Toolchain]
    packaging: NotRequired[str]
    libraries: list[Library]
    functions: list[Function]
    explanation: NotRequired[Explanation]
    warnings: NotRequired[list[str]]


class ChangedPart(TypedDict):
    instructions: int
    branches: int
    calls: int
    mentions: list[str]


class Change(TypedDict):
    score: float
    removed: ChangedPart
    added: ChangedPart
    numbers: int


class Pair(TypedDict):
    old: str
    new: str
    within: NotRequired[list[str]]
    name: NotRequired[str]
    demangled: NotRequired[str]
    old_name: NotRequired[str]
    changed: bool
    verdict: Literal["identical", "equivalent", "changed"]
    similarity: float
    paired_by: Literal["symbol", "code", "matcher", "position"]
    confidence: NotRequired[float]
    change: NotRequired[Change]


class ListedInstruction(TypedDict):
    address: str
    text: str


class ListedRow(TypedDict):
    old: ListedInstruction | None
    new: ListedInstruction | None
    difference: Literal["none", "minor", "real"]


class Listing(TypedDict):
    pair: int
    rows: list[ListedRow]


class Diff(TypedDict):
    """The result of `diff`."""

    schema: str
    old: File
    new: File
    pairs: list[Pair]
    removed: list[str]
    added: list[str]
    removed_functions: list[Function]
    added_functions: list[Function]
    listing: NotRequired[Listing]
    warnings: NotRequired[list[str]]


class RecoveredFunction(TypedDict):
    qualname: str
    verdict: Verdict
    engine: Literal["rules", "neural"]
    cleaned: NotRequired[bool]
    reason: NotRequired[str]


class Module(TypedDict):
    """A result of `decompile`."""

    schema: str
    input: str
    member: NotRequired[str]
    output: str | None
    python: str | None
    verdict: Verdict
    checked_with: NotRequired[str]
    entry_script: NotRequired[bool]
    notes: NotRequired[list[str]]
    error: NotRequired[str]
    functions: list[RecoveredFunction]
    source: NotRequired[str]


class Embedded(_Place):
    """What a vector of `embed` stands for."""

    path: str
    size: NotRequired[int]
    id: NotRequired[str]
    label: NotRequired[Any]
    end_line: NotRequired[int]
    name: NotRequired[str]
    model: str


class WeightyLine(TypedDict):
    line: int
    weight: float
    reason: NotRequired[str]
    text: str


class MissingChange(TypedDict):
    line: int | None
    flawed_lines: list[int]
    fix_lines: list[int] | None
    missing: list[str]


class KnownFlaw(TypedDict):
    verdict: Literal["unfixed", "cannot-tell", "fixed"]
    flaw: str
    cwe: str | None
    project: str | None
    fix: str | None
    path: str | None
    function: str
    similarity: float
    changes: NotRequired[list[MissingChange]]


# `class` is a keyword, so these two cannot be written as classes.
_Classified = TypedDict("_Classified", {"class": NotRequired[str]})
Scale = TypedDict(
    "Scale", {"class": str, "base_rate": float, "threshold": float, "chance_at_threshold": float}
)


class Finding(_Place, _Classified):
    id: str
    rank: int
    score: NotRequired[float]
    flagged: bool
    path: str
    record: NotRequired[bool]
    end_line: NotRequired[int]
    name: NotRequired[str]
    cwe: NotRequired[str]
    rule: NotRequired[str]
    key: NotRequired[str]
    answer: NotRequired[bool]
    lines: NotRequired[list[WeightyLine]]
    known: NotRequired[list[KnownFlaw]]


class Scan(TypedDict):
    """The result of `scan`."""

    schema: str
    model: str
    subject: Literal["functions", "alerts", "executables"]
    scale: NotRequired[Scale]
    scanned: int
    flagged: int
    dismissed: int
    skipped: dict[str, int]
    findings: list[Finding]


class Instruction(TypedDict):
    address: str
    bytes: str
    asm: str


class Reference(TypedDict):
    path: str
    function: str
    address: str


class Candidate(TypedDict):
    bytes: str
    pattern: str
    asm: str
    probability: float
    instructions: list[Instruction]
    reference: NotRequired[Reference]


class Filling(TypedDict):
    """The result of `fill`."""

    schema: str
    model: str
    address: str
    length: int
    candidates: list[Candidate]
    before: list[Instruction]
    after: list[Instruction]


class Suspicion(TypedDict):
    address: str
    length: int
    score: float
    function: str
    name: NotRequired[str]
    instructions: list[Instruction]
    expected: str | None


class Suspicions(TypedDict):
    """The result of `suspicious`."""

    schema: str
    path: str
    instructions: int
    places: list[Suspicion]


class Entry(TypedDict):
    """What an index holds of one file or tree of source."""

    schema: str
    kind: Literal["reference", "source", "fixes", "sample"]
    path: str
    sha256: str
    library: str
    version: str | None
    functions: int
    fixes: NotRequired[str]
    change: NotRequired[Literal["added", "updated", "unchanged", "removed"]]


class Located(_Place):
    name: str | None
    size: NotRequired[int]
    file: NotRequired[str]


class Hit(Located):
    path: str
    sha256: str
    similarity: float
    identical: bool


class Occurrences(Located):
    hits: list[Hit]


class OwnCode(TypedDict):
    functions: int
    library_functions: int
    libraries: list[str]


class SharedFunction(TypedDict):
    query: Located
    found: Located
    similarity: float


class Sample(TypedDict):
    path: str
    sha256: str
    share: float
    functions: int
    identical: int
    pairs: list[SharedFunction]


class Search(TypedDict):
    """The result of `Index.search`. It has either `functions`, or `own` and `samples`."""

    schema: str
    query: str
    tree: NotRequired[str]
    searched: dict[str, int]
    functions: NotRequired[list[Occurrences]]
    own: NotRequired[OwnCode]
    samples: NotRequired[list[Sample]]
    warnings: NotRequired[list[str]]
