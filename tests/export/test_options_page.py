"""The page for people who come from the vendor's profilers names only options that exist."""

import re

from exported import SOURCE, succeed


def test_every_option_offered_is_in_its_commands_help():
    page = (SOURCE / "docs/coming-from-msprof.md").read_text()
    rows = re.findall(r"^\|.*\| (?:supported|equivalent|impossible) \|(.*)\|$", page, re.MULTILINE)
    offered = set(re.findall(r"`(?:(\w+) )?(--[\w-]+)", " ".join(rows)))
    known = {
        (command, option)
        for command in {command for command, _ in offered}
        for option in re.findall(r"--[\w-]+", succeed(command or "record", "--help"))
    }
    assert len(offered) > 30
    assert not offered - known
