"""What the demo does on openEuler. Stand-ins for dnf and rpm say that nothing is installed."""

import shutil
import subprocess

import pytest
from delivered import PROJECT

STAND_INS = {"rpm": "exit 1", "dnf": 'echo "dnf $*"; exit 1'}


@pytest.fixture
def demo_on(tmp_path):
    for tool in ("dirname", "grep", "realpath", "sed"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    for tool, body in STAND_INS.items():
        (tmp_path / tool).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / tool).chmod(0o755)

    def run(release):
        (tmp_path / "os-release").write_text(f'ID="openEuler"\nVERSION_ID="{release}"\n')
        script = 'mount --bind "$0/os-release" /etc/os-release && PATH=$0 exec scripts/demo.sh'
        argv = ["unshare", "--mount", "--propagation=private", "sh", "-c", script, tmp_path]
        return subprocess.run(argv, cwd=PROJECT, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize("release", ["20.03", "22.03"])
def test_an_old_release_is_pointed_to_the_packages_and_left_as_it_is(demo_on, release):
    result = demo_on(release)
    assert (result.returncode, result.stdout) == (1, "")
    assert "libbpf 1.0" in result.stderr
    assert ".rpm" in result.stderr


def test_a_new_release_is_asked_for_its_own_names(demo_on):
    asked = demo_on("24.03").stdout.split()
    assert asked[:2] == ["dnf", "install"]
    assert {"libbpf-devel", "fuse3-devel"} <= set(asked)
    assert [name for name in asked if name.endswith("-dev")] == []
