"""The docs against the program."""

import re
import shlex
from pathlib import Path

import pytest

from docs import options_page
from geodbscan.options.declared import OPTIONS
from tests.builders import ROOT, run

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "data" / "README.md"]
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")


def guide_steps():
    """Each command in the guide, as words, with the lines that it is said to print."""
    text = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")
    steps = re.findall(r"```sh\n(geodbscan .*)\n```\n\n```text\n((?s:.*?))\n```", text)
    assert len(steps) == len(re.findall(r"^\s*geodbscan ", text, re.MULTILINE))
    return [(shlex.split(command), printed.splitlines()) for command, printed in steps]


def numbers(line):
    return [float(number.replace(",", "")) for number in NUMBER.findall(line)]


def test_the_guides_commands_print_what_it_shows(tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    for words, shown in guide_steps():
        result = run(*words[1:])
        assert result.exit_code == 0, result.output
        lines = (result.stdout + result.stderr).replace("\\", "/").splitlines()
        printed = {NUMBER.sub("#", line): numbers(line) for line in lines}
        for line in shown:
            # Other versions of the libraries may end a search in a slightly different place.
            assert printed[NUMBER.sub("#", line)] == pytest.approx(numbers(line), rel=0.02)
    guide = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")
    assert all(Path(name).exists() for name in re.findall(r"`(reports/\S+)`", guide))


def test_the_table_of_options_is_that_of_their_declarations():
    assert options_page.PAGE.read_text(encoding="utf-8") == options_page.text(), "Run make docs."


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_options_exist(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    commands = " ".join(re.findall(r"geodbscan (?:plan|diff|fleet|tune|compare) [^`\n]*", text))
    flags = {option.flag for option in OPTIONS.values()}
    assert set(re.findall(r"--[a-z-]+", commands)) <= flags
