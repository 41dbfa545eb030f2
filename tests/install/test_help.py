"""The manual page and the completion say what --help does."""

import re
import subprocess

import pytest
from delivered import PROJECT, output

from sim import product
from sim.system import BUILD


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
