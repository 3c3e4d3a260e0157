"""A test that the change left alone, and that happens to fail just when the fix is out, makes no task."""

import itertools

import pytest

import assay
from assay.gate import Checker
from tests.projects import start

pytestmark = pytest.mark.extended

# The gate's runs are red, green, red and green. Sandboxes share nothing, so each is told its number.
NEIGHBOUR = """import os
from abacus import VALUE

def test_neighbour():
    assert {}
"""


@pytest.mark.parametrize(
    ("holds", "reason"), [("os.environ['RUN'] not in ('1', '3')", "unstable"), ("VALUE == 1", None)]
)
def test_an_untouched_target_must_keep_failing(tmp_path, monkeypatch, holds, reason):
    tests = NEIGHBOUR.format(holds)
    history = start(tmp_path / "repo", {"src/abacus/__init__.py": "VALUE = 0\n", "tests/test_a.py": tests})
    history.commit(
        "Tidy",
        {"src/abacus/__init__.py": "VALUE = 1\n", "tests/test_a.py": f"{tests}\ndef test_new(): pass\n"},
    )
    check, runs = Checker.check, itertools.count(1)

    def numbered(self, plan, *arguments, **keywords):
        plan = plan.model_copy(update={"command": f"export RUN={next(runs)}\n{plan.command}"})
        return check(self, plan, *arguments, **keywords)

    monkeypatch.setattr(Checker, "check", numbered)
    report = assay.mine(history.folder, tmp_path / "suite", limit=1, sandbox="bwrap")
    assert [commit.reason for commit in report.commits] == [reason]
