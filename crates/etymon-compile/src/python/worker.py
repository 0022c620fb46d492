"""Compiles each text that arrives on standard input, and answers with its marshalled code.

Every message is a 32-bit little-endian length and that many bytes. The first answer, unasked, says
which Python this is. Nothing that arrives is run.
"""

import marshal
import sys

# The public importlib.util would load a dozen other modules.
from importlib._bootstrap_external import MAGIC_NUMBER

COMPILED, REJECTED = b"\0", b"\1"


def send(message: bytes) -> None:
    sys.stdout.buffer.write(len(message).to_bytes(4, "little") + message)
    sys.stdout.buffer.flush()


def answer(source: bytes) -> bytes:
    try:
        return COMPILED + marshal.dumps(compile(source, "<source>", "exec", dont_inherit=True))
    except Exception as error:  # noqa: BLE001 - the compiler raises many kinds, and all mean no
        line = max(getattr(error, "lineno", None) or 0, 0)
        reason = getattr(error, "msg", None) or f"{type(error).__name__}: {error}"
        return REJECTED + line.to_bytes(4, "little") + reason.encode(errors="replace")


def limit_memory(size: int) -> None:
    if sys.platform == "linux":
        import resource

        allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
        if allowed == resource.RLIM_INFINITY or allowed > size:
            resource.setrlimit(resource.RLIMIT_AS, (size, size))


def main() -> None:
    limit_memory(int(sys.argv[1]))
    send(bytes(sys.version_info[:3]) + MAGIC_NUMBER[:2] + sys.implementation.name.encode())
    while length := sys.stdin.buffer.read(4):
        send(answer(sys.stdin.buffer.read(int.from_bytes(length, "little"))))


main()
