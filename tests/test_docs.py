"""The manual's links resolve, and it names the same options as the product's help."""

import functools
import re
from pathlib import Path

import pytest

from sim.product import run

ROOT = Path(__file__).resolve().parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
# These also give the options of benchmarks and build tools, with no program's name before them.
ABOUT_OTHER_TOOLS = {"figures.md", "install.md", "kernels.md", "testing.md"}
FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
OPTION = re.compile(r"(?<![\w-])(?:--[a-z][\w-]*|-[a-z]\b)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def listed_options(help_text):
    first_column = re.findall(r"^ {2,6}(?:-\S+, )*-\S+", help_text, re.MULTILINE)
    return set(OPTION.findall(" ".join(first_column)))


@functools.cache
def options_by_command():
    commands = re.findall(r"^  (\w+)  ", run("--help").stdout, re.MULTILINE)
    assert "record" in commands
    return {command: listed_options(run(command, "--help").stdout) for command in commands}


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link within the project."""
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def code_spans(page):
    # The first column of that comparison holds the vendor's options.
    text = re.sub(r"^\|.*\| (supported|equivalent|impossible) \|", "", prose(page), flags=re.M)
    return re.findall(r"`([^`]+)`", text)


def invocations(page):
    """Each command that the page shows, with the options that it gives to it."""
    command = rf"({'|'.join(options_by_command())}) ([^|#]*?)(?: -- |[|#]|$)"
    examples = "\n".join(FENCED.findall(page.read_text())).replace("\\\n", "")
    found = re.findall(f"msprof-bpf {command}", examples, re.MULTILINE)
    for span in code_spans(page):
        found += re.findall(f"^(?:sudo )?(?:msprof-bpf )?{command}", span)
    return [(name, set(OPTION.findall(arguments))) for name, arguments in found]


def bare_options(page):
    spans = (span for span in code_spans(page) if span.startswith("-"))
    return {option for span in spans for option in OPTION.findall(span)}


@each_page
def test_links_resolve(page):
    broken = [
        (path, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_links_every_page():
    assert set(PAGES) - {path for path, _ in links(README)} == {README}


@each_page
def test_options_on_a_page_exist(page):
    known = options_by_command()
    for command, options in invocations(page):
        assert options <= known[command], command
    if page.name not in ABOUT_OTHER_TOOLS:
        # These are accepted for msprof's sake, and left out of the help.
        msprofs = {"--ai-core", "--parse", "--query", "--analyze"}
        assert bare_options(page) <= set().union(*known.values(), msprofs)


def test_every_option_is_documented():
    pages = [page for page in PAGES if page.name not in ABOUT_OTHER_TOOLS]
    documented = set().union(
        *map(bare_options, pages), *(named for page in pages for _, named in invocations(page))
    )
    for command, options in options_by_command().items():
        assert options <= documented, command
