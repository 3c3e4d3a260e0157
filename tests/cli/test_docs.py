"""What the manual names exists, and every setting and verdict is in the manual."""

import re
from pathlib import Path

import click
import pytest

from assay.cli import assay
from assay.config import ConfigFile, MiningConfig
from assay.config.environment import LimitSettings, Override
from assay.config.tools import ToolTables
from assay.records.verdict import Reason

PROJECT = Path(__file__).parents[2]
PAGES = {path: path.read_text() for path in sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])}
MANUAL = "\n".join(PAGES.values())


@pytest.mark.parametrize(
    ("name", "rest"), sorted(set(re.findall(r"(?:^|`|run: )assay ([a-z]+)([^`#\n]*)", MANUAL, re.M)))
)
def test_a_documented_command_exists(name, rest):
    command = assay.get_command(click.Context(assay), name)
    assert command
    if isinstance(command, click.Group) and (word := re.match(r" ([a-z]+)", rest)):
        command = command.commands[word[1]]
    known = {flag for parameter in command.params for flag in parameter.opts}
    assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", rest)) <= known


@pytest.mark.parametrize(
    "example", re.findall(r"```toml\n(.*?)```", MANUAL, re.S), ids=lambda text: text.split()[0]
)
def test_a_documented_setting_is_accepted(example):
    file = ConfigFile.parse(example.encode(), "example")
    assert (file.validate(MiningConfig), file.validate(ToolTables)) != (MiningConfig(), ToolTables())


def test_every_setting_and_reason_is_documented():
    names = [*LimitSettings.model_fields, *Override.model_fields, *Reason]
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", PAGES.get(linked, ""), re.M)
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], (page, anchor)


def test_the_index_of_decisions_lists_every_page():
    listed = re.findall(r"\]\(([\w-]+\.md)\)", (PROJECT / "adr" / "README.md").read_text())
    assert {*listed, "README.md"} == {page.name for page in PROJECT.glob("adr/*.md")}


def test_every_test_that_the_security_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", PAGES[PROJECT / "docs" / "sandboxes.md"]))
    tests = "".join(path.read_text() for path in PROJECT.glob("tests/**/test_*.py"))
    assert len(named) > 20
    assert named - set(re.findall(r"^def (test_\w+)", tests, re.M)) == set()
