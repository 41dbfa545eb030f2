"""A job started through the real sudo, from a shell with a virtualenv and Ascend's set_env.sh.

The user and the sudoers file exist only in a mount namespace of each run's own.
"""

import json
import os
import pty
import shlex
import shutil
import subprocess

import pytest

from sim.product import PRODUCT, Result
from sim.system import TIMEOUT, spawn

USER = 61234
SECURE_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
TUNABLES = "glibc.malloc.arena_max=2:glibc.rtld.optional_static_tls=4096:glibc.malloc.perturb=0"

ENTER = f"""
set -e
mount -t overlay overlay -o lowerdir="$PWD/etc":/etc /etc
mount -t tmpfs tmpfs /run
exec setpriv --reuid "$1" --regid "$1" --init-groups \\
    env -i HOME="$PWD" PATH={SECURE_PATH}:"$PWD/bin" bash -c "$0"
"""
SHOW = """
import json, os, sys
with open(sys.argv[1], "w") as out:
    json.dump({
        "ids": [*os.getresuid(), *os.getresgid()],
        "groups": os.getgroups(),
        "prefix": sys.prefix,
        "environment": dict(os.environ),
    }, out)
"""


class Login:
    """A user's home, and a way to type there."""

    def __init__(self, host):
        self.host, self.home = host, host.folder / "home"
        for folder in ("etc", "bin", "lib64"):
            (self.home / folder).mkdir(parents=True)
        self.write("etc/passwd", f"root:x:0:0::/root:/bin/bash\nada:x:{USER}:{USER}::/:/bin/bash\n")
        self.write("etc/group", f"root:x:0:\nada:x:{USER}:\nHwHiAiUser:x:{USER + 1}:ada\n")
        self.write("etc/shadow", "root:*:1::::::\nada:*:1::::::\n")
        self.write("etc/environment", "PYTHONPATH=/from/pam\n")
        self.write("etc/hosts", f"127.0.0.1 localhost {os.uname().nodename}\n")
        self.write("show.py", SHOW)
        self.write(
            "set_env.sh",
            f"export LD_LIBRARY_PATH={self.home}/lib64 PYTHONPATH={host.folder}/jobs\n"
            f"export ASCEND_HOME_PATH={host.ascend_root} TMPDIR={self.home}\n"
            f"export GLIBC_TUNABLES={TUNABLES} ODD=$'two\\nlines = one' EMPTY=\n",
        )
        shutil.copy(PRODUCT, self.home / "bin")
        venv = ["/usr/bin/python3", "-m", "venv", "--without-pip", self.home / "venv"]
        subprocess.run(venv, check=True)
        os.chown(self.home, USER, USER)
        self.capture = self.home / "job.msbpf"
        options = [*host.driver_options, "-o", self.capture]
        self.record = shlex.join(map(str, ["msprof-bpf", "record", *options]))

    def write(self, name, text, mode=0o644):
        (self.home / name).write_text(text)
        (self.home / name).chmod(mode)

    def type(self, line, defaults="use_pty", user=USER):
        """On a terminal, without which sudo starts no monitor. The output goes to files."""
        self.write(
            "etc/sudoers",
            f"Defaults env_reset, !syslog, {defaults}\n"
            f'Defaults secure_path="{SECURE_PATH}:{self.home}/bin"\n'
            "ALL ALL=(ALL:ALL) NOPASSWD: ALL\n",
            0o440,
        )
        line = f"source venv/bin/activate; source set_env.sh; {{ {line}\n}} >out 2>err"
        keyboard, terminal = pty.openpty()
        try:
            status = spawn(
                ["setsid", "--ctty", "unshare", "--mount", "sh", "-c", ENTER, line, user],
                cwd=self.home,
                stdin=terminal,
            ).wait(TIMEOUT)
        finally:
            os.close(keyboard)
            os.close(terminal)
        out, err = ((self.home / name).read_text() for name in ("out", "err"))
        return Result(status, out, err, self.capture)

    def shown(self, name="job"):
        """What show.py wrote there, less the variables that each shell sets anew."""
        facts = json.loads((self.home / name).read_text())
        for variable in ("_", "SHLVL", "PS1"):
            facts["environment"].pop(variable, None)
        return facts


@pytest.fixture
def login(host):
    return Login(host)


def succeeds_quietly(result):
    assert result.status == 0, result.stderr
    assert "environment" not in result.stderr


def test_a_job_in_a_virtualenv_is_recorded_as_typed(host, login):
    job = host.prepare("train", "--steps", 6, "--mstx", python="python")
    _, *words = job.command
    start = words.index("python")
    result = login.type(
        f"export {shlex.join(words[:start])}; sudo {login.record} -- {shlex.join(words[start:])}"
    )
    succeeds_quietly(result)
    assert result.job["submissions"] == job.truth().submissions
    assert len(result.job["steps"]) == 6
    assert result.capture.stat().st_uid == USER


@pytest.mark.parametrize(
    ("sudo", "command", "options"),
    [
        ("sudo", "-- python show.py job", {}),
        ("sudo", "-- python show.py job", {"defaults": "!use_pty"}),
        ("sudo", "-- python show.py job", {"user": 0}),
        ("sudo", "--application 'python show.py job'", {}),
        ("sudo", "--on-ready 'python show.py job' -- true", {}),
        ("sudo -E", "-- python show.py job", {}),
        ("sudo timeout 60 nice", "-- python show.py job", {}),
    ],
    ids=["plain", "no monitor", "root", "application", "on-ready", "-E", "wrappers"],
)
def test_it_runs_as_it_would_without_sudo(login, sudo, command, options):
    line = f"python show.py alone; {sudo} {login.record} {command}"
    succeeds_quietly(login.type(line, **options))
    job, alone = login.shown(), login.shown("alone")
    if "--on-ready" in command:
        assert job["environment"].pop("MSPROF_CAPTURE") == str(login.capture)
        for name in ("OUTPUT", "CYCLE", "STEPS"):
            del job["environment"][f"MSPROF_{name}"]
    assert job == alone
    assert job["prefix"] == str(login.home / "venv")
    assert job["environment"]["LD_LIBRARY_PATH"] == str(login.home / "lib64")


def test_libraries_that_only_its_environment_names_are_probed_from_the_start(host, login):
    """The job is over within milliseconds of mapping them."""
    job = host.prepare("loop", "--steps", 3, "--layers", 1, task_queue=0)
    folders = {str(library.parent) for library in host.ascend_root.rglob("*.so")}
    record = login.record.replace(str(host.ascend_root), str(login.home))
    result = login.type(
        f"LD_LIBRARY_PATH={':'.join(folders)} sudo {record} -- {shlex.join(job.command)}"
    )
    assert result.job["submissions"] == job.truth().submissions > 0


@pytest.mark.parametrize("sudo", ["sudo", "sudo env"])
def test_what_is_assigned_after_sudo_wins(login, sudo):
    line = f"{sudo} NEW=1 TMPDIR='/a b' {login.record} --metadata EMPTY=no -- python show.py job"
    succeeds_quietly(login.type(line))
    environment = login.shown()["environment"]
    assert [environment[name] for name in ("NEW", "TMPDIR", "EMPTY")] == ["1", "/a b", ""]
    assert environment["VIRTUAL_ENV"] == str(login.home / "venv")


@pytest.mark.parametrize(
    "line", ['sudo bash -c "$(cat script)"', "sudo ./script", "sudo -s <script", "sudo -i <script"]
)
def test_a_root_shell_passes_on_its_own_environment(login, line):
    command = f"{login.home}/bin/{login.record} -- /usr/bin/python3 show.py job"
    login.write("script", f"#!/bin/sh\ncd {login.home}; export TMPDIR=/roots; {command}\n", 0o755)
    succeeds_quietly(login.type(line))
    job = login.shown()
    assert job["ids"] == [USER] * 6
    assert job["environment"]["TMPDIR"] == "/roots"
    assert "VIRTUAL_ENV" not in job["environment"]


@pytest.mark.parametrize(
    ("sudo", "defaults", "saying"),
    [
        ("sudo", "!use_pty, !pam_session, !pam_setcred", "no process of sudo's is left"),
        ("sudo -s", "use_pty", "the shell or script that sudo started"),
        ("sudo nice ./wrapper", "use_pty", "the shell or script that sudo started"),
    ],
    ids=["sudo is gone", "-s", "script"],
)
def test_another_environment_is_never_taken_in_silence(login, sudo, defaults, saying):
    login.write("wrapper", '#!/bin/sh\nexec "$@"\n', 0o755)
    result = login.type(f"{sudo} {login.record} -- python3 show.py job", defaults)
    assert result.status == 0, result.stderr
    assert "VIRTUAL_ENV" not in login.shown()["environment"]
    assert saying in result.stderr


def test_none_of_it_reaches_roots_processes(login):
    """A preloaded library logs whom it runs as; MSPROF_BPF_DEBUG would make libbpf talk."""
    login.write("log", "", 0o666)
    login.write(
        "spy.c",
        "#include <stdio.h>\n#include <unistd.h>\n"
        "__attribute__((constructor)) static void tell(void) {"
        f'FILE *log = fopen("{login.home}/log", "a");'
        'fprintf(log, "%d\\n", geteuid()); fclose(log);'
        "}",
    )
    subprocess.run(["cc", "-shared", "-fPIC", "-o", "spy.so", "spy.c"], cwd=login.home, check=True)
    variables = f"LD_PRELOAD={login.home}/spy.so MSPROF_BPF_DEBUG=1"
    result = login.type(f"{variables} sudo {login.record} --export db -- python show.py job")
    succeeds_quietly(result)
    assert login.shown()["environment"]["MSPROF_BPF_DEBUG"] == "1"
    assert (login.home / "log").read_text().split() == [str(USER)]
    assert "libbpf" not in result.stderr


def test_the_command_is_looked_up_in_that_path_as_that_user(login):
    (login.home / "roots").mkdir(0o700)
    login.write("roots/python", "#!/bin/sh\nexit 9\n", 0o755)
    succeeds_quietly(login.type(f"PATH=$PWD/roots:$PATH sudo {login.record} -- python show.py job"))
    login.capture.unlink()
    result = login.type(f"sudo {login.record} -- pyhton")
    assert result.status == 1
    assert f"in PATH ({login.home}/venv/bin:" in result.stderr
