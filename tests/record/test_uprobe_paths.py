"""The paths that the kernel is given for uprobes."""

import ctypes
import os
import platform
import re
import struct
from pathlib import Path

SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
BPF_TASK_FD_QUERY = 20
BPF_FD_TYPE_UPROBE = 4


def uprobe_paths(pid):
    """The kernel keeps each path as it was given."""
    syscall = ctypes.CDLL(None).syscall
    path = ctypes.create_string_buffer(256)
    for fd in map(int, os.listdir(Path(f"/proc/{pid}/fd"))):
        request = struct.pack("4IQ", pid, fd, 0, len(path), ctypes.addressof(path))
        query = ctypes.create_string_buffer(request, 48)
        answered = syscall(SYS_BPF, BPF_TASK_FD_QUERY, query, len(query)) == 0
        if answered and struct.unpack_from("I", query, 28)[0] == BPF_FD_TYPE_UPROBE:
            yield path.value.decode()


def test_no_path_goes_through_the_job(host, monkeypatch):
    """On Linux 4.19, one through /proc/PID/map_files deadlocks perf_event_open."""
    monkeypatch.setenv("MSPROF_BPF_CLASSIC_UPROBES", "1")
    job = host.start("loop", gate=True)
    recording = host.start_recording("-p", job.pid)
    paths = set(uprobe_paths(recording.process.pid))
    assert paths
    assert all(re.fullmatch(r"/proc/self/fd/\d+", path) for path in paths), paths
