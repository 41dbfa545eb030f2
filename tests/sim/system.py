"""The few services of the system that the harness needs."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

TIMEOUT = 60.0
NOBODY = 65534
PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MSPROF_BUILD", PROJECT / "build")).resolve()

# In an emulator each look takes milliseconds, from the one CPU that the job has.
_POLL_SECONDS = 0.04 if "NPU_SIM_EMULATED" in os.environ else 0.005
_CLONE_NEWNS = 0x20000
_MS_REC_PRIVATE = 0x4000 | 0x40000
_MNT_DETACH = 2
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, action: str) -> None:
    if result:
        error = ctypes.get_errno()
        raise OSError(error, f"the simulator needs root to {action}: {os.strerror(error)}")


@functools.cache
def _enter_private_mounts() -> None:
    _check(_libc.unshare(_CLONE_NEWNS), "make a mount namespace")
    _check(_libc.mount(None, b"/", None, ctypes.c_ulong(_MS_REC_PRIVATE), None), "hide mounts")


def mount_tmpfs(folder: Path) -> None:
    """Only this process and its later children see the mount, and it goes when they do."""
    _enter_private_mounts()
    result = _libc.mount(b"npu-sim", bytes(folder), b"tmpfs", ctypes.c_ulong(0), b"mode=755")
    _check(result, "mount a tmpfs")


def unmount(folder: Path) -> None:
    _check(_libc.umount2(bytes(folder), _MNT_DETACH), f"unmount {folder}")


def spawn(argv: Sequence[object], **options: Any) -> subprocess.Popen[str]:
    """Starts a process that is killed if the calling thread ends first."""
    prctl = _libc.prctl

    # Two bare system calls take no lock, so they are safe after a fork from any thread.
    def prepare() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options.setdefault("stdin", subprocess.DEVNULL)
    words = [str(word) for word in argv]
    return subprocess.Popen(words, text=True, preexec_fn=prepare, **options)  # noqa: PLW1509


@functools.cache
def conda_environment(name: str, *packages: str) -> Path:
    """A folder in the project's cache, which is filled the first time."""
    command = [str(PROJECT / "packaging/conda-env.sh"), name, *packages]
    return Path(subprocess.check_output(command, text=True).strip())


def unpacked_wheel(requirement: str, platforms: str, *patterns: str) -> Path:
    """Likewise, for those of a wheel's files that match."""
    command = [str(PROJECT / "packaging/wheel-files.sh"), requirement, platforms, *patterns]
    return Path(subprocess.check_output(command, text=True).strip())


def threads_of(pid: int) -> list[int]:
    return [int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()]


def favour(pid: int, niceness: int = -15) -> None:
    """Puts a session's leader ahead of whatever else runs, which would be a fault of its own."""
    for tid in threads_of(pid):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.setpriority(os.PRIO_PROCESS, tid, niceness)
    # Where the kernel groups tasks by session, only the group's niceness counts.
    with contextlib.suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(niceness))


def favoured(niceness: int) -> list[object]:
    """A wrapper that does what favour() does, for a process with a session of its own."""
    script = f'echo {niceness} 2>&- >/proc/self/autogroup; exec nice -n {niceness} "$@"'
    return ["sh", "-c", script, "-"]


def has_ended(pid: int) -> bool:
    """For a process that is not our child, and so may stay a zombie."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True
    return "(zombie)" in status and "Threads:\t1\n" in status


def has_breakpoints(pid: int) -> bool:
    """Compares the vendor's code in the job's memory with its files."""
    with Path(f"/proc/{pid}/mem").open("rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            extent, mode, offset, *_, path = line.split()
            if "x" in mode and "/Ascend/" in path:
                start, end = (int(number, 16) for number in extent.split("-"))
                original = Path(path).read_bytes()[int(offset, 16) :][: end - start]
                memory.seek(start)
                if memory.read(len(original)) != original:
                    return True
    return False


def wait_until(condition: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(_POLL_SECONDS)


def line_of(script: Path, comment: str) -> int:
    """The number of the one line that ends with this comment."""
    lines = script.read_text().splitlines()
    (number,) = (at for at, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))
    return number
