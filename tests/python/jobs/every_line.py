"""Prints, for every instruction of some modules, a raw frame and what Python says of it.

Each line is "CODE_ADDRESS INSTRUCTION<tab>FRAME". It then stays until its input ends.
"""

from __future__ import annotations

import argparse
import dis
import os
import sys
import types
from collections.abc import Iterator

# Wide characters of each size, and steps in lines and code that take several entries.
ODD_SOURCE = "def größe(): pass\ndef 训练(a):\n" + "\n" * 70_000 + " return (\n" + "a+" * 300 + "a)"
ODD_FILE = "训练🚀.py"


def all_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from all_code(constant)


def lines(code: types.CodeType) -> Iterator[tuple[int, int]]:
    """Offsets and their lines, less the instructions that have none."""
    if hasattr(code, "co_lines"):
        for start, end, known in code.co_lines():
            yield from ((offset, known) for offset in range(start, end, 2) if known)
    else:
        starts, line = dict(dis.findlinestarts(code)), 0
        for offset in range(0, len(code.co_code), 2):
            line = starts.get(offset, line)
            yield offset, line


def instruction(code: types.CodeType, offset: int) -> int:
    """As a frame holds it."""
    minor = sys.version_info[1]
    if minor > 10:
        return id(code) + type(code).__basicsize__ + offset
    return offset // 2 if minor == 10 else offset


def main() -> None:
    with open(argparse.__file__, encoding="utf-8") as file:
        modules = [compile(file.read(), "/a/b.py", "exec"), compile(ODD_SOURCE, ODD_FILE, "exec")]
    for code in (code for module in modules for code in all_code(module)):
        name = os.path.basename(code.co_filename)
        for offset, line in lines(code):
            print(f"{id(code)} {instruction(code, offset)}\t{code.co_name} ({name}:{line})")
    print(flush=True)
    sys.stdin.read()


main()
