"""The manual's links lead somewhere, and its commands and Python examples work."""

import re
import shlex
from pathlib import Path

import pytest

from rpcore.cli.parsing import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_links_to_every_page():
    readme = text_of(ROOT / "README.md")
    assert not [page.name for page in PAGES[1:] if f"{page.name})" not in readme]


@pytest.mark.parametrize(
    "line",
    [
        line
        for page in PAGES
        for block in text_of(page).split("```")[1::2]
        for line in re.findall(r"^rpcore (.*)", block, re.MULTILINE)
    ],
)
def test_commands_use_flags_that_exist(line):
    words = shlex.split(line, comments=True)
    _, unknown = parser(words[:1]).parse_known_args(words)
    assert not unknown


def test_the_python_example_reduces_its_table():
    example = re.search(r"```python\n(.*?)```", text_of(ROOT / "docs" / "reference.md"), re.DOTALL)
    names = {}
    exec(example[1], names)
    recommended = names["result"].summary["recommendation"]["numbers_read"]
    assert names["reduced"].shape == (len(names["X"]), recommended)
