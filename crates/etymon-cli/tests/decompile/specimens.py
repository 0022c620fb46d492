"""Makes the files that the tests give to etymon. Each test runs a few lines after this prelude."""

from __future__ import annotations

import io
import marshal
import struct
import zipfile
import zlib
from importlib.util import MAGIC_NUMBER
from pathlib import Path

SOURCE = """\
def area(shapes, scale=2):
    total = 0
    for shape in shapes:
        if shape.width in (1, 2):
            total += shape.width * scale
    return total
"""
HEADER = MAGIC_NUMBER + bytes(12)


def marshalled(source: str = SOURCE) -> bytes:
    return marshal.dumps(compile(source, "shapes.py", "exec", dont_inherit=True))


def pyc(source: str = SOURCE) -> bytes:
    return HEADER + marshalled(source)


def write(name: str, data: bytes | str) -> None:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data.encode() if isinstance(data, str) else data)


def zipped(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def pyz(modules: dict[str, bool]) -> bytes:
    """PyInstaller's store of modules, from their names and whether each is a package."""
    packed = zlib.compress(marshalled())
    contents = [(name, (int(is_package), 17, len(packed))) for name, is_package in modules.items()]
    head = b"PYZ\0" + MAGIC_NUMBER + struct.pack("!I5x", 17 + len(packed))
    return head + packed + marshal.dumps(contents)


def frozen(
    entries: list[tuple[str, bytes, bytes]], python: int, magic: bytes = b"MEI\f\v\n\v\x0e"
) -> bytes:
    """What PyInstaller appends to its loader, from each entry's name, kind and data."""
    body = contents = b""
    for name, kind, data in entries:
        packed, label = zlib.compress(data), name.encode().ljust(46, b"\0")
        sizes = (18 + len(label), len(body), len(packed), len(data))
        contents += struct.pack("!4IBc", *sizes, 1, kind) + label
        body += packed
    numbers = (len(body + contents) + 88, len(body), len(contents), python)
    return body + contents + struct.pack("!8s4I64s", magic, *numbers, b"python3.dll")
