"""Faults outside a job. Each prints a line when it is ready, and ends by itself if forgotten."""

from __future__ import annotations

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from common import HOME_CPU, OTHER_CPU, bind, name_thread, repeat_for, take_priority

LIFETIME_MS = 20_000
RECEIVERS = 400


def _run(action: Callable[[], object]) -> None:
    print("ready", flush=True)
    repeat_for(LIFETIME_MS, action)


def hog() -> None:
    """An ordinary busy process, with the same priority as the job."""
    bind(HOME_CPU)
    _run(lambda: None)


def logshipper() -> None:
    bind(HOME_CPU)
    take_priority()

    def burst() -> None:
        repeat_for(15, lambda: None)
        time.sleep(0.012)

    _run(burst)


def flood() -> None:
    """Broadcasts on loopback, and has the home CPU deliver each packet to many sockets.

    It must be started in network and mount namespaces of its own, which hold all that it sets.
    """
    for kind in ("net", "mnt"):
        if os.path.samefile(f"/proc/self/ns/{kind}", f"/proc/{os.getppid()}/ns/{kind}"):
            sys.exit("start flood under `unshare --net --mount`")
    subprocess.run(["mount", "-t", "sysfs", "sysfs", "/sys"], check=True)
    Path("/sys/class/net/lo/flags").write_text("0x9")  # up
    mask = f"{1 << HOME_CPU % 32:x}" + ",0" * (HOME_CPU // 32)
    Path("/sys/class/net/lo/queues/rx-0/rps_cpus").write_text(mask)
    address = ("127.255.255.255", 9)
    sender, *receivers = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(RECEIVERS + 1))
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
    for receiver in receivers:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        receiver.bind(address)
    bind(OTHER_CPU)

    def burst() -> None:
        with contextlib.suppress(BlockingIOError):
            for _ in range(100):
                sender.sendto(b"x", socket.MSG_DONTWAIT, address)
        time.sleep(0.02)

    _run(burst)


if __name__ == "__main__":
    name_thread(sys.argv[1])
    {"hog": hog, "logshipper": logshipper, "flood": flood}[sys.argv[1]]()
