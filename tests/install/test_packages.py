"""What the packages hold and ask for, on any architecture. Nothing in them is run."""

import re

import pytest
from delivered import KINDS, MACHINES, check_files, output, package_in

GLIBC_FLOOR = (2, 28)
GLIBC_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux-.*")
UNPACK = {
    "tar.gz": 'mkdir usr && tar -xf "$0" -C usr --strip-components=1',
    "deb": 'dpkg-deb --extract "$0" .',
    "rpm": 'rpm2cpio "$0" | cpio -id --quiet',
}

pytestmark = pytest.mark.timeout(900)  # the first one builds


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("kind", KINDS)
def test_a_package_is_whole_and_needs_only_an_old_glibc(packages, kind, machine, tmp_path):
    output("bash", "-ec", UNPACK[kind], package_in(packages, kind, machine), cwd=tmp_path)
    prefix = tmp_path / "usr"
    check_files(prefix)
    notices = prefix / "share/doc/msprof-bpf/third-party"
    for library in (
        "libbpf",
        "libelf",
        "libdw",
        "libiberty",
        "capstone",
        "sqlite",
        "zlib",
        "cjson",
    ):
        assert any(library in notice.name for notice in notices.glob("*.copyright"))
    assert (notices / "LGPL-3").exists()

    carried = {library.name: library for library in prefix.glob("lib/msprof-bpf/*.so*")}
    for binary in (prefix / "bin/msprof-bpf", *carried.values()):
        facts = output("readelf", "--file-header", "--dynamic", "--version-info", binary)
        assert {"x86_64": "X86-64", "aarch64": "AArch64"}[machine] in facts
        for needed in re.findall(r"Shared library: \[(.*)\]", facts):
            assert needed in carried or GLIBC_LIBRARY.fullmatch(needed)
        versions = re.findall(r"GLIBC_(\d+)\.(\d+)", facts)
        assert max((int(major), int(minor)) for major, minor in versions) <= GLIBC_FLOOR


def test_the_packages_ask_only_for_glibc(packages):
    floor = ".".join(map(str, GLIBC_FLOOR))
    depends = {output("dpkg-deb", "--field", deb, "Depends") for deb in packages.glob("*.deb")}
    assert depends == {f"libc6 (>= {floor})\n"}
    requires = output("rpm", "-qp", "--requires", *packages.glob("*.rpm")).splitlines()
    assert {line for line in requires if not line.startswith("rpmlib")} == {f"glibc >= {floor}"}
