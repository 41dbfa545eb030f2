"""What leaves the host in an export: by default, with --redact, and with --redact=none."""

import base64
import contextlib
import re
import shutil
import zlib

import pytest
from exported import succeed

from sim.harness import Host
from sim.system import spawn

SECRETS = "needed-shard", "unneeded-log", "nosy-stranger", "secret-host", "10.9.8.7", "top-secret"
# Each step waits for one file. A thread that no step waits for reads the other.
WAITING = """
    import sys
    import threading

    needed, unneeded = (open(path, "rb", buffering=0) for path in sys.argv[1:])
    buffer = bytearray(64 << 20)

    def read(file, size):
        file.seek(0)
        file.readinto(memoryview(buffer)[:size])

    def tail():
        while True:
            time.sleep(0.1)
            read(unneeded, 16 << 20)

    npu.init()
    threading.Thread(target=tail, daemon=True).start()
    matmul = npu.Operator("aclnnMatmul", 500)
    for _ in npu.steps():
        read(needed, len(buffer))
        matmul()
        npu.synchronize()
"""


@pytest.fixture(scope="module")
def secret(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret")
    stranger = shutil.copy(shutil.which("dash"), folder / "nosy-stranger")
    with Host() as host:
        paths = [host.folder / name for name in SECRETS[:2]]
        for path in paths:
            path.write_bytes(bytes(64 << 20))
        job = host.start(host.script(WAITING), *paths, env={"MASTER_ADDR": "10.9.8.7"})
        name = ("unshare", "--uts", "sh", "-c", 'hostname secret-host && exec "$@"', "sh")
        with spawn(["chrt", "--idle", "0", stranger, "-c", "while :; do :; done"]) as busy:
            try:
                options = "--duration", 1.5, "--metadata", "run=top-secret"
                capture = folder / "secret-host.msbpf"
                return host.record("-p", job.pid, *options, wrapper=name, capture=capture).capture
            finally:
                busy.kill()


def unpacked(data):
    """With the page's parcels and Perfetto's packets inflated."""
    parts = [data]
    for parcel in re.findall(rb">([A-Za-z0-9+/=\n]{40,})</script>", data):
        parts.append(zlib.decompress(base64.b64decode(parcel)))
    for start in re.finditer(b"\x78\x9c", data):
        with contextlib.suppress(zlib.error):
            parts.append(zlib.decompressobj().decompress(data[start.start() :]))
    return b"".join(parts)


def told(capture, folder, *options):
    """The secrets in each format's names and contents."""
    found = {}
    for name in "ascend", "db", "html", "folded", "perfetto":
        succeed("export", capture, "--format", name, "-o", f"{folder}/{name}/", *options)
        files = [path for path in (folder / name).rglob("*") if path.is_file()]
        data = b"".join(
            unpacked(path.read_bytes()) + bytes(path.relative_to(folder)) for path in files
        )
        found[name] = {each for each in SECRETS if each.encode() in data}
    return found


def test_redact_none_keeps_all(secret, tmp_path):
    found = told(secret, tmp_path, "--redact=none")
    assert found["db"] == set(SECRETS)
    assert {"unneeded-log", "nosy-stranger"} <= found["ascend"] & found["perfetto"]


def test_by_default_only_what_a_finding_needs_stays(secret, tmp_path):
    for name, found in told(secret, tmp_path).items():
        assert "needed-shard" in found, name
        assert not found & {"unneeded-log", "10.9.8.7"}, name


def test_redact_leaves_none(secret, tmp_path):
    assert not any(told(secret, tmp_path, "--redact").values())
    for arguments in (
        ("report", secret, "--json"),
        ("report", secret, "-v"),
        ("diff", secret, secret),
    ):
        text = succeed(*arguments, "--redact")
        assert not [each for each in SECRETS if each in text]
    assert "path-" in succeed("report", secret, "--redact")
