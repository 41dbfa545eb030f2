"""A read-only FUSE view of a folder, which can stop answering as a dead server does.

It goes on reading requests, and a thread whose request has been read cannot even be killed.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import select
import struct
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE, Popen

LOOKUP, FORGET, GETATTR, READLINK, OPEN, READ, RELEASE = 1, 2, 3, 5, 14, 15, 18
FLUSH, INIT, OPENDIR, READDIR, RELEASEDIR, INTERRUPT, BATCH_FORGET = 25, 26, 27, 28, 29, 36, 42
ASYNC_READ = DIRECT_IO = 1
KEEP_CACHE = READ_HAS_OWNER = 2
REQUEST = struct.Struct("IIQQIIII")
# A kernel that waits for this mount may be holding up the whole machine.
LONGEST_HANG_SECONDS = 20

# What each mode leaves unanswered.
MODES: dict[str, Callable[[int, bytes], bool]] = {
    "none": lambda code, body: False,
    "all": lambda code, body: True,
    "read": lambda code, body: code == READ,
    "flush": lambda code, body: code == FLUSH,
    # With direct_io, reads by system call have an owner, and those for the page cache have none.
    "paging": lambda code, body: code == READ and not body[20] & READ_HAS_OWNER,
}


class Server:
    def __init__(self, source: Path, device: int, open_flags: int) -> None:
        self.paths = [source, source]
        self.device, self.open_flags = device, open_flags

    def attributes(self, node: int) -> bytes:
        status = self.paths[node].lstat()
        return struct.pack("6Q10I", node, status.st_size, *[0] * 7, status.st_mode, 1, *[0] * 5)

    def entries(self, node: int, start: int, room: int) -> bytes:
        listing = b""
        for offset, name in enumerate(sorted(os.listdir(bytes(self.paths[node])))[start:], start):
            entry = struct.pack("QQII", 1, offset + 1, len(name), 0) + name + bytes(-len(name) % 8)
            if len(listing + entry) > room:
                break
            listing += entry
        return listing

    def look_up(self, path: Path) -> bytes:
        path.lstat()
        if path not in self.paths:
            self.paths.append(path)
        node = self.paths.index(path)
        return struct.pack("4Q2I", node, *[0] * 5) + self.attributes(node)

    def read(self, node: int, offset: int, size: int) -> bytes:
        with self.paths[node].open("rb") as file:
            return os.pread(file.fileno(), size, offset)

    def answer(self, request: bytes) -> None:
        _, code, unique, node, *_ = REQUEST.unpack_from(request)
        body, error, reply = request[REQUEST.size :], 0, b""
        handlers: dict[int, Callable[[], bytes]] = {
            INIT: lambda: struct.pack("4I2HI", 7, 22, 0, ASYNC_READ, 64, 48, 4096),
            LOOKUP: lambda: self.look_up(self.paths[node] / body.rstrip(b"\0").decode()),
            GETATTR: lambda: bytes(16) + self.attributes(node),
            READLINK: lambda: os.readlink(bytes(self.paths[node])),
            OPEN: lambda: struct.pack("QII", 0, self.open_flags, 0),
            OPENDIR: lambda: bytes(16),
            READ: lambda: self.read(node, *struct.unpack_from("QI", body, 8)),
            READDIR: lambda: self.entries(node, *struct.unpack_from("QI", body, 8)),
            **dict.fromkeys((FLUSH, RELEASE, RELEASEDIR), bytes),
        }
        try:
            reply, error = (handlers[code](), 0) if code in handlers else (b"", errno.ENOSYS)
        except OSError as failure:
            error = failure.errno or errno.EIO
        with contextlib.suppress(FileNotFoundError):
            os.write(self.device, struct.pack("IiQ", 16 + len(reply), -error, unique) + reply)

    def serve(self) -> None:
        """Takes a mode from each line of input, and confirms it with the requests held so far."""
        mode, held, deadline = "none", list[bytes](), 0.0
        while mode == "none" or time.monotonic() < deadline:
            ready, _, _ = select.select([sys.stdin, self.device], [], [], 1)
            if sys.stdin in ready:
                if not (line := sys.stdin.readline().strip()):
                    return
                if line != mode:
                    mode, deadline = line, time.monotonic() + LONGEST_HANG_SECONDS
                while mode == "none" and held:
                    self.answer(held.pop(0))
                print(len(held), flush=True)
            elif ready:
                with contextlib.suppress(BlockingIOError):
                    request = os.read(self.device, 1 << 20)
                    code = REQUEST.unpack_from(request)[1]
                    if code in (FORGET, BATCH_FORGET, INTERRUPT):
                        continue
                    hangs = MODES[mode](code, request[REQUEST.size :])
                    (held.append if hangs else self.answer)(request)


class Mount:
    def __init__(self, server: Popen[str], path: Path) -> None:
        self._server, self._mode, self.path = server, "none", path

    def hang(self, mode: str = "all") -> int:
        """Returns how many requests are waiting."""
        assert self._server.stdout
        self._mode = mode
        print(mode, file=self._server.stdin, flush=True)
        return int(self._server.stdout.readline())

    def recover(self) -> None:
        self.hang("none")

    @property
    def waiting(self) -> int:
        return self.hang(self._mode)


@contextlib.contextmanager
def hanging_mount(source: Path, path: Path, open_flags: int = 0) -> Iterator[Mount]:
    # Not at the top: the server runs this file without the tests on its path.
    from sim.system import spawn, unmount

    path.mkdir(exist_ok=True)
    device = os.open("/dev/fuse", os.O_RDWR | os.O_NONBLOCK)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"hanging", bytes(path), b"fuse", ctypes.c_ulong(0), options):
        raise OSError(ctypes.get_errno(), "cannot mount FUSE")
    command = [sys.executable, __file__, source, device, open_flags]
    with spawn(command, pass_fds=[device], stdin=PIPE, stdout=PIPE) as server:
        os.close(device)
        try:
            yield Mount(server, path)
        finally:
            server.kill()
            unmount(path)


if __name__ == "__main__":
    Server(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])).serve()
