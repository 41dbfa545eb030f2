"""Each way of getting msprof-bpf gives one that works away from the checkout."""

import json
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from delivered import KINDS, PROJECT, check_files, output, package_in

from sim import product
from sim.system import BUILD, spawn

# Whatever a package manager writes goes to layers that only this mount namespace sees.
OVERLAYS = """
    for top in etc usr var; do
        mkdir -p "$0/written/$top" "$0/work/$top"
        layers=lowerdir=/$top,upperdir=$0/written/$top,workdir=$0/work/$top
        mount -t overlay -o "$layers" none /$top
    done
    echo ready
    exec sleep infinity
"""
# The prefix, and the commands of docs/install.md. Debian's rpm knows of no installed package.
WAYS = {
    "deb": ("/usr", 'dpkg -i --path-include="*" "$0"', "dpkg -r msprof-bpf"),
    "rpm": (
        "/usr",
        'rpm --dbpath /var/lib/rpm -U --nodeps --includedocs "$0"',
        "rpm --dbpath /var/lib/rpm -e msprof-bpf",
    ),
    "tar.gz": ("/usr/local", 'tar -xf "$0" -C /usr/local --strip-components=1', None),
}
PRESS_TAB = """
    source /usr/share/bash-completion/bash_completion
    _completion_loader msprof-bpf
    COMP_WORDS=(msprof-bpf record --skip-) COMP_CWORD=2
    read -r _ _ function _ < <(complete -p msprof-bpf)
    "$function" msprof-bpf --skip- record
    echo "${COMPREPLY[@]}"
"""
ROOTS_PATH = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}

pytestmark = pytest.mark.timeout(900)  # two of them build the whole product


@pytest.fixture
def inside(host):
    """The start of a command that runs on a throwaway view of this machine."""
    argv = ["unshare", "--mount", "--propagation=private", "sh", "-ec", OVERLAYS, host.folder]
    with spawn(argv, stdout=subprocess.PIPE) as keeper:
        try:
            assert keeper.stdout.readline() == "ready\n"
            yield ["nsenter", f"--mount=/proc/{keeper.pid}/ns/mnt"]
        finally:
            keeper.kill()


@pytest.fixture
def check_main_job(host, monkeypatch, tmp_path):
    def check(program):
        monkeypatch.setattr(product, "PRODUCT", program)
        monkeypatch.chdir(tmp_path)
        job = host.start("train", "--layers", 2, "--step-ms", 10, "--stall-ms", 40)
        result = host.record("-p", job.pid, "--active", 1, env={})
        assert result.status == 0, result.stderr
        assert result.stdout.startswith("host-bound")
        assert [step["submissions"] for step in result.job["steps"]] == [20]

    return check


@pytest.mark.parametrize("kind", KINDS)
def test_a_package_installs_works_and_goes(packages, kind, host, inside, check_main_job):
    def shell(script, *arguments):
        return output(*inside, "bash", "-c", script, *arguments, env=ROOTS_PATH)

    prefix, install, remove = WAYS[kind]
    written = host.folder / "written"
    shell(install, package_in(packages, kind, platform.machine()))
    check_files(written / Path(prefix).relative_to("/"))
    assert "lib/msprof-bpf/libcjson" in shell(f"ldd {prefix}/bin/msprof-bpf")
    assert "--active" in shell("man msprof-bpf")
    assert "--skip-first" in shell(PRESS_TAB).split()

    program = host.folder / "installed"
    program.write_text(f'#!/bin/sh\nexec {" ".join(inside)} {prefix}/bin/msprof-bpf "$@"\n')
    program.chmod(0o755)
    check_main_job(program)

    if remove:
        shell(remove)
        # A deleted file of this machine's own would show as a character device.
        assert [path for path in written.glob("usr/**/*msprof*") if not path.is_char_device()] == []


def test_a_package_can_be_linked_with_another_libelf(packages, tmp_path, check_main_job):
    output(
        "tar",
        "-xf",
        package_in(packages, "tar.gz", platform.machine()),
        "--strip-components=1",
        cwd=tmp_path,
    )
    notice = (tmp_path / "share/doc/msprof-bpf/third-party/README.md").read_text()
    folder = tmp_path / "lib/msprof-bpf/relink"
    output("sh", "-c", re.search(r"^cc .*", notice, re.M)[0], cwd=folder)
    assert "libelf.so" in output("ldd", folder / "msprof-bpf")
    check_main_job(folder / "msprof-bpf")


def test_the_daemon_sets_image_runs_the_main_job(packages, host, tmp_path, check_main_job):
    def blob(entry):
        return tmp_path / "blobs" / entry["digest"].replace(":", "/")

    output(PROJECT / "scripts/image.sh")
    output("tar", "-xf", package_in(packages, "oci.tar", platform.machine()), cwd=tmp_path)
    (image,) = json.loads((tmp_path / "index.json").read_text())["manifests"]
    name = image["annotations"]["org.opencontainers.image.ref.name"]
    assert f"image: {name}\n" in (PROJECT / "deploy/daemonset.yaml").read_text()
    manifest, root = json.loads(blob(image).read_text()), tmp_path / "root"
    root.mkdir()
    for layer in manifest["layers"]:
        output("tar", "-xf", blob(layer), "-C", root)
    (entry,) = json.loads(blob(manifest["config"]).read_text())["config"]["Entrypoint"]

    # As a privileged container has them, with the simulated driver as its volumes.
    mounts = f"mount --bind {root} {root} && " + "".join(
        f"mkdir -p {root}{path} && mount --rbind {path} {root}{path} && "
        for path in ("/proc", "/sys", "/dev", host.folder, BUILD / "tests/sim")
    )
    program = tmp_path / "contained"
    program.write_text(
        "#!/bin/sh\nexec unshare --mount --propagation=private "
        f'sh -c \'{mounts} exec {shutil.which("chroot")} {root} {entry} "$@"\' sh "$@"\n'
    )
    program.chmod(0o755)
    check_main_job(program)


def test_a_fresh_clone_builds_installs_and_runs_the_main_job(tmp_path, check_main_job):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    if (PROJECT / ".git").exists():
        output("git", "-c", "safe.directory=*", "clone", "--quiet", PROJECT.as_uri(), clone)
    else:  # an unpacked archive
        shutil.copytree(PROJECT, clone, ignore=shutil.ignore_patterns("build", ".*"))
    output("cmake", "-S", ".", "-B", "build", cwd=clone)
    output("cmake", "--build", "build", "--parallel", output("nproc").strip(), cwd=clone)
    output("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    check_files(prefix)
    check_main_job(prefix / "bin/msprof-bpf")
