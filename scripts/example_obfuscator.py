"""A toy obfuscator, for docs/translator.md. It rewrites each .pyc file that it is given.

Before every arithmetic instruction it loads a constant and drops it again, which no source compiles
to. Functions with jumps or handlers are left alone. Run it with the Python that made the files.
"""

import dis
import marshal
import sys
from pathlib import Path
from types import CodeType

HEADER_BYTES = 16


def obfuscated(code: CodeType) -> CodeType:
    constants = [obfuscated(it) if isinstance(it, CodeType) else it for it in code.co_consts]
    instructions = list(dis.get_instructions(code))
    jumps = any(it.opcode in dis.hasjrel + dis.hasjabs for it in instructions)
    bytecode = bytearray(code.co_code)
    if not jumps and not getattr(code, "co_exceptiontable", b"") and len(constants) < 256:
        junk = bytes([dis.opmap["LOAD_CONST"], len(constants), dis.opmap["POP_TOP"], 0])
        for instruction in reversed(instructions):
            if instruction.opname.startswith("BINARY_"):
                bytecode[instruction.offset : instruction.offset] = junk
    return code.replace(
        co_code=bytes(bytecode), co_consts=(*constants, 7), co_stacksize=code.co_stacksize + 1
    )


for path in map(Path, sys.argv[1:]):
    data = path.read_bytes()
    module = obfuscated(marshal.loads(data[HEADER_BYTES:]))
    path.write_bytes(data[:HEADER_BYTES] + marshal.dumps(module))
