"""The recorder's own start is not what a schedule keeps."""

import os
import subprocess

SYMBOLS = 400_000


def build_large_library(folder):
    """Its one real function spins; reading the symbols of the others takes a while."""
    others = "".join(f".type f{n}, %function\nf{n}: nop\n.size f{n}, 1\n" for n in range(SYMBOLS))
    (folder / "many.s").write_text(f'.text\n{others}.section .note.GNU-stack,"",%progbits\n')
    (folder / "spin.c").write_text("void spin(void) { for (volatile int i = 0; i < 2e6; i++); }")
    command = ["cc", "-shared", "-fPIC", "-o", "liblarge.so", "many.s", "spin.c"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "liblarge.so"


def test_steps_beside_the_reading_of_symbols_do_not_count(host):
    script = host.script(
        f"""
        import ctypes
        npu.init()
        spin = ctypes.CDLL("{build_large_library(host.folder)}").spin
        operator = npu.Operator("aclnnAdd", 10)
        for _ in npu.steps():
            npu.mstx_mark("step")
            for _ in range(20):
                spin()
                operator()
        """
    )
    pinned = ["taskset", "-c", max(os.sched_getaffinity(0))]
    job = host.start(script, wrapper=pinned, task_queue=0)
    job.wait_for_steps(3)
    found = host.record("-p", job.pid, "--active", 4, wrapper=pinned).job
    culprits = [each for cause in found["causes"] for each in cause["culprits"]]
    ours = sum(each["ns"] for each in culprits if "own recorder" in each["culprit"])
    assert ours < 0.2 * found["active_ns"]
