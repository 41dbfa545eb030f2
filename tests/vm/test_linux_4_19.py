"""No Linux 4.19 can be booted here, so the BPF programs are held to its limits statically."""

import subprocess

import bpf_limits
import pytest

from sim.system import BUILD

PRELUDE = """
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
struct { __uint(type, MAP); __uint(max_entries, 4096); } map SEC(".maps");
struct task_struct { int pid; } __attribute__((preserve_access_index));
static __attribute__((noinline)) int twice(long *x) { return *x * 2; }
SEC("uprobe") int probe(long *ctx) { BODY; return 0; }
"""


@pytest.mark.parametrize("architecture", ["x86", "arm64"])
def test_the_programs_are_within_its_limits(architecture):
    assert bpf_limits.problems(BUILD / f"probes.{architecture}.bpf.o") == set()


@pytest.mark.parametrize(
    ("body", "options", "problem"),
    [
        ("for (volatile long i = 0; i < *ctx; i++)", [], "a loop"),
        ("bpf_ktime_get_boot_ns()", [], "helper 125"),
        ("static int seen; return seen++", [], "global data"),
        ("if ((int)*ctx > 5) *ctx = 0", ["-mcpu=v3"], "a 32-bit jump"),
        ("return __sync_fetch_and_or(ctx, 1)", ["-mcpu=v3"], "an atomic other than add"),
        ("return twice(ctx)", [], "not inlined"),
        ("return ((struct task_struct *)ctx)->pid", [], "the kernel's types"),
        ("", ["-UMAP", "-DMAP=BPF_MAP_TYPE_RINGBUF"], "map type 27"),
        ('asm volatile("r0 = 0");' * 4100, [], "instructions"),
        ('asm volatile("*(u64 *)(r10 - 520) = r1")', [], "520 bytes of stack"),
        ('asm volatile("if r1 == 0 goto +0");' * 1100, [], "branches on one path"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_each_newer_feature_is_caught(tmp_path, body, options, problem):
    source, target = tmp_path / "probe.c", tmp_path / "probe.o"
    source.write_text(PRELUDE.replace("BODY", body))
    headers = "/usr/include/" + subprocess.getoutput("gcc -print-multiarch")
    flags = ["-target", "bpf", "-O2", "-g", "-w", f"-I{headers}", "-DMAP=BPF_MAP_TYPE_HASH"]
    subprocess.run(["clang", *flags, *options, "-c", source, "-o", target], check=True)
    assert any(problem in found for found in bpf_limits.problems(target))
