"""Checks a BPF object against what Linux 4.19 accepts, as far as its instructions show."""

from __future__ import annotations

import graphlib
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

MOST_INSTRUCTIONS = 4096
STACK_BYTES = 512
MOST_PENDING_BRANCHES = 1024
LAST_MAP_TYPE = 20  # BPF_MAP_TYPE_REUSEPORT_SOCKARRAY
# The helpers that kernel/trace/bpf_trace.c offers to every kind of tracing program.
HELPERS = {
    1: "map_lookup_elem",
    2: "map_update_elem",
    3: "map_delete_elem",
    4: "probe_read",
    5: "ktime_get_ns",
    7: "get_prandom_u32",
    8: "get_smp_processor_id",
    12: "tail_call",
    14: "get_current_pid_tgid",
    15: "get_current_uid_gid",
    16: "get_current_comm",
    22: "perf_event_read",
    25: "perf_event_output",
    27: "get_stackid",
    35: "get_current_task",
    37: "current_task_under_cgroup",
    42: "get_numa_node_id",
    45: "probe_read_str",
    67: "get_stack",
    80: "get_current_cgroup_id",
    # Where the kernel lacks these, libbpf puts probe_read and probe_read_str in their place.
    112: "probe_read_user",
    113: "probe_read_kernel",
    114: "probe_read_user_str",
}
PROGRAM_SECTIONS = ("uprobe", "kprobe", "tracepoint", "tp", "raw_tp", "perf_event")

LDX, ST, STX, ALU, JMP, JMP32, ALU64 = 1, 2, 3, 4, 5, 6, 7
MEMORY, ATOMIC = 0x60, 0xC0
GOTO, CALL, EXIT, ADD_CONSTANT, COPY, BYTE_SWAP = 0x05, 0x85, 0x95, 0x07, 0xBF, 0xD7
FRAME_POINTER = 10
SHF_WRITE_OR_ALLOC, SHF_EXECINSTR = 3, 4
BTF_PTR, BTF_ARRAY, BTF_STRUCT = 2, 3, 4
# By kind, the bytes that follow a BTF type: once, and for each of its members.
BTF_TAILS = {1: (4, 0), 3: (12, 0), 4: (0, 12), 5: (0, 12), 6: (0, 8), 13: (0, 8)}
BTF_TAILS |= {14: (4, 0), 15: (0, 12), 17: (4, 0), 19: (0, 12)}


class Instruction(NamedTuple):
    code: int
    registers: int
    offset: int
    constant: int

    @property
    def kind(self) -> int:
        return self.code & 7

    @property
    def target(self) -> int:
        return self.registers & 15

    @property
    def source(self) -> int:
        return self.registers >> 4


def programs(elf: Any) -> dict[str, list[Instruction]]:
    found = {}
    for symbol in elf.get_section_by_name(".symtab").iter_symbols():
        if symbol["st_info"]["type"] == "STT_FUNC":
            code = elf.get_section(symbol["st_shndx"]).data()[symbol["st_value"] :]
            fields = struct.iter_unpack("<BBhi", code[: symbol["st_size"]])
            found[symbol.name] = [Instruction(*each) for each in fields]
    return found


def _instruction_problems(instruction: Instruction) -> Iterator[str]:
    code, _, offset, constant = instruction
    if instruction.kind == JMP32:
        yield "a 32-bit jump"
    if instruction.kind == STX and code & 0xE0 == ATOMIC and constant:
        yield "an atomic other than add"
    if instruction.kind == LDX and code & 0xE0 != MEMORY:
        yield "a sign-extending load"
    if instruction.kind in (ALU, ALU64) and (offset or code == BYTE_SWAP):
        yield "version 4 arithmetic"
    if code == CALL and instruction.source:
        yield "a call that is not inlined"
    elif code == CALL and constant not in HELPERS:
        yield f"helper {constant}"


def _successors(program: list[Instruction], at: int) -> list[int]:
    instruction = program[at]
    if instruction.code == EXIT:
        return []
    if instruction.code == GOTO:
        return [at + 1 + instruction.offset]
    if instruction.kind in (JMP, JMP32) and instruction.code != CALL:
        return [at + 1, at + 1 + instruction.offset]
    return [at + 1]


def _flow_problems(program: list[Instruction]) -> Iterator[str]:
    graph = {at: _successors(program, at) for at in range(len(program))}
    branches: dict[int, int] = {}
    try:
        for at in graphlib.TopologicalSorter(graph).static_order():
            after = graph.get(at, [])
            branches[at] = max((branches[each] for each in after), default=0) + (len(after) > 1)
    except graphlib.CycleError:
        yield "a loop"
        return
    if branches[0] > MOST_PENDING_BRANCHES:
        yield f"{branches[0]} branches on one path"


def stack_bytes(program: list[Instruction]) -> int:
    """The deepest use of the frame pointer, directly or by way of `rN = r10; rN += offset`."""
    offsets = [0]
    for before, instruction in zip([program[0], *program], program, strict=False):
        base = {LDX: instruction.source, ST: instruction.target, STX: instruction.target}
        if base.get(instruction.kind) == FRAME_POINTER:
            offsets.append(instruction.offset)
        if (before.code, before.source, instruction.code) == (COPY, FRAME_POINTER, ADD_CONSTANT):
            offsets.append(instruction.constant)
    return -min(offsets)


def program_problems(program: list[Instruction]) -> Iterator[str]:
    if len(program) > MOST_INSTRUCTIONS:
        yield f"{len(program)} instructions"
    if stack_bytes(program) > STACK_BYTES:
        yield f"{stack_bytes(program)} bytes of stack"
    for instruction in program:
        yield from _instruction_problems(instruction)
    yield from _flow_problems(program)


def map_types(elf: Any) -> list[int]:
    """libbpf's `__uint(type, N)` declares a member `type` that points to an array of N."""
    section = elf.get_section_by_name(".BTF")
    data = section.data() if section else bytes(24)
    header, start, size, names = struct.unpack_from("<4xIIII", data)
    at, types = header + start, [(0, 0, b"")]
    while at < header + start + size:
        info, referent = struct.unpack_from("<4xII", data, at)
        kind = info >> 24 & 31
        once, each = BTF_TAILS.get(kind, (0, 0))
        end = at + 12 + once + each * (info & 0xFFFF)
        types.append((kind, referent, data[at + 12 : end]))
        at = end
    found: list[int] = []
    for members in (tail for kind, _, tail in types if kind == BTF_STRUCT):
        for name, member, _ in struct.iter_unpack("<III", members):
            kind, referent, _ = types[member]
            if data.startswith(b"type\0", header + names + name) and kind == BTF_PTR:
                kind, _, array = types[referent]
                found += struct.unpack("<8xI", array) if kind == BTF_ARRAY else ()
    return found


def _section_problems(elf: Any) -> Iterator[str]:
    for section in elf.iter_sections():
        name, flags = section.name, section["sh_flags"]
        if not section["sh_size"] or name in (".maps", "license"):
            continue
        if flags & SHF_EXECINSTR:
            if name.split("/")[0] not in PROGRAM_SECTIONS:
                yield f"code in {name}"
        elif flags & SHF_WRITE_OR_ALLOC:
            yield f"global data in {name}"
    extension = elf.get_section_by_name(".BTF.ext")
    if extension and extension.data()[4] >= 32 and any(extension.data()[28:32]):
        yield "relocations against the kernel's types"


def problems(path: Path) -> set[str]:
    with path.open("rb") as file:
        elf: Any = ELFFile(file)  # type: ignore[no-untyped-call]
        found = set(_section_problems(elf))
        found |= {f"map type {each}" for each in map_types(elf) if each > LAST_MAP_TYPE}
        for name, program in programs(elf).items():
            found |= {f"{name}: {problem}" for problem in program_problems(program)}
    return found
