"""Each way of getting msprof-bpf gives one that works away from the checkout."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sim import product
from sim.harness import Host
from sim.system import BUILD

PROJECT = Path(__file__).parents[2]
GLIBC_FLOOR = (2, 28)
GLIBC_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux-.*")

pytestmark = pytest.mark.timeout(900)  # two of them build the whole product


def output(*argv, **options):
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture
def check_main_job(monkeypatch, tmp_path):
    def check(program):
        monkeypatch.setattr(product, "PRODUCT", program)
        monkeypatch.chdir(tmp_path)
        with Host() as host:
            job = host.start("train", "--layers", 2, "--step-ms", 10, "--stall-ms", 40)
            result = host.record("-p", job.pid, "--active", 1, env={})
            assert result.status == 0, result.stderr
            assert result.stdout.startswith("host-bound")
            assert [step["submissions"] for step in result.job["steps"]] == [20]

    return check


def check_files(prefix):
    assert (prefix / "share/man/man8/msprof-bpf.8").read_text().startswith(".TH")
    assert (prefix / "share/bash-completion/completions/msprof-bpf").exists()
    assert (prefix / "share/doc/msprof-bpf/docs/install.md").exists()
    for file in PROJECT.glob("deploy/*"):
        folder = "lib/systemd/system" if file.suffix == ".service" else "share/msprof-bpf"
        assert "=/usr/local/bin/" not in (prefix / folder / file.name).read_text()


def test_a_package_is_whole_and_runs_the_main_job(prefix, machine, check_main_job):
    check_files(prefix)
    notices = prefix / "share/doc/msprof-bpf/third-party"
    for library in ("libbpf", "libelf", "capstone", "sqlite", "zlib", "cjson"):
        assert any(library in notice.name for notice in notices.glob("*.copyright"))
    assert (notices / "LGPL-3").exists()

    carried = {library.name: library for library in prefix.glob("lib/msprof-bpf/*")}
    for binary in (prefix / "bin/msprof-bpf", *carried.values()):
        facts = output("readelf", "--file-header", "--dynamic", "--version-info", binary)
        assert {"x86_64": "X86-64", "aarch64": "AArch64"}[machine] in facts
        for needed in re.findall(r"Shared library: \[(.*)\]", facts):
            assert needed in carried or GLIBC_LIBRARY.fullmatch(needed)
        versions = re.findall(r"GLIBC_(\d+)\.(\d+)", facts)
        assert max((int(major), int(minor)) for major, minor in versions) <= GLIBC_FLOOR
    if machine == platform.machine():
        check_main_job(prefix / "bin/msprof-bpf")


def test_the_packages_ask_only_for_glibc(packages):
    floor = ".".join(map(str, GLIBC_FLOOR))
    depends = {output("dpkg-deb", "--field", deb, "Depends") for deb in packages.glob("*.deb")}
    assert depends == {f"libc6 (>= {floor})\n"}
    requires = output("rpm", "-qp", "--requires", *packages.glob("*.rpm")).splitlines()
    assert {line for line in requires if not line.startswith("rpmlib")} == {f"glibc >= {floor}"}


def test_a_fresh_clone_builds_installs_and_runs_the_main_job(tmp_path, check_main_job):
    if not (PROJECT / ".git").exists():
        pytest.skip("this copy of the project is no git repository")
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    output("git", "-c", "safe.directory=*", "clone", "--quiet", PROJECT.as_uri(), clone)
    output("cmake", "-S", ".", "-B", "build", cwd=clone)
    output("cmake", "--build", "build", "--parallel", output("nproc").strip(), cwd=clone)
    output("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
    shutil.rmtree(clone)
    check_files(prefix)
    check_main_job(prefix / "bin/msprof-bpf")


def options_by_command():
    """From --usage, which neither the manual page nor the completion reads."""
    commands = re.findall(r"^  (\w+)  ", product.run("--help").stdout, re.M)
    assert "record" in commands
    return {
        command: set(re.findall(r"\[(--[\w-]+)", product.run(command, "--usage").stdout))
        for command in commands
    }


def test_the_manual_page_has_every_option():
    argv = ["man", "--warnings", "--local-file", BUILD / "msprof-bpf.8"]
    page = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert page.stderr == ""
    for command, options in options_by_command().items():
        section = re.search(rf"^{command.upper()}\n(.*?)^\S", page.stdout, re.M | re.S)[1]
        headings = " ".join(re.findall(r"^ {7}((?:-\S+,\s+)*-\S+)", section, re.M))
        listed = set(re.findall(r"--[\w-]+", headings))
        assert listed >= options - {"--help", "--usage", "--version"}


def complete(*words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _msprof_bpf "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = PROJECT / "packaging/completion.bash"
    return set(output("bash", "-c", script, completion, product.PRODUCT, *words).split())


def test_completion_offers_every_command_and_option():
    for command, options in options_by_command().items():
        assert command in complete(command[:2])
        assert complete(command, "--") == options


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (("export", "--format", "h"), {"html"}),
        (("export", "--framework", "=", "m"), {"ms"}),
        (("export", "--framework", "="), {"pt", "ms"}),
        (("report", "--json", "--step-"), {"--step-op"}),
        (("record", "--active", ""), set()),
        (("record", "--", "python3", "--ac"), set()),
        (("nonsense", "--"), set()),
    ],
)
def test_completion_knows_values(words, offered):
    assert complete(*words) == offered


def test_completion_offers_pids():
    assert "1" in complete("record", "-p", "")
