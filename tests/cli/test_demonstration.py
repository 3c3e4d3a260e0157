"""What `make run` shows."""

import sys
from itertools import pairwise

import pytest

import assay
from assay.analysis.comparison import compare
from assay.analysis.pooling import pool
from assay.suite.runs import load_run
from fixtures.demonstration import model, project
from tests.reports.runs import run_of

TOOLS = ("demo-steady", "demo-erratic", "naive")


def passes(source_tree, test_tree):
    for module in project.FIRST_TESTS:
        names = {}
        exec(source_tree[f"src/readable/{module}.py"], names)
        exec(test_tree[f"tests/test_{module}.py"].partition("\n")[2], names)
        try:
            for test in [value for name, value in names.items() if name.startswith("test_")]:
                test()
        except (AssertionError, ZeroDivisionError):
            return False
    return True


def test_every_commit_is_green_and_the_plan_covers_those_that_were_red():
    red = []
    for (_, parent), (message, tree) in pairwise(project.commits()):
        assert tree != parent
        assert passes(tree, tree), message
        if not passes(parent, tree):
            red.append(message.splitlines()[0])
    assert red == list(model.PLAN)


def test_the_plan_gives_a_winner():
    marks = str.maketrans({model.RIGHT: "P", model.WRONG: "F", model.NOTHING: "F"})
    results = {
        tool: [row[at].translate(marks) for row in model.PLAN.values()] for at, tool in enumerate(TOOLS)
    }
    assert compare(pool([run_of(results)])).winner == "demo-steady"


@pytest.mark.extended
def test_the_tools_follow_the_plan_and_are_labelled_and_priced(tmp_path):
    project.build(tmp_path / "readable")
    suite, config, out = tmp_path / "suite", tmp_path / "assay.toml", tmp_path / "run"
    assay.mine(tmp_path / "readable", suite, commits=["main~4"], sandbox="bwrap")
    (task,) = assay.load_suite(suite).tasks
    options = ["--config", config, "--tool", TOOLS[0], "--tool", TOOLS[1], "-n", "2", "--out", out]
    assert model.main(config, sys.executable, "-m", "assay", "run", suite, *options) == 0
    trials = load_run(out).trials
    outcomes = {model.RIGHT: "solved", model.WRONG: "failed", model.NOTHING: "no_edit"}
    assert set("".join(model.PLAN[task.subject])) == outcomes.keys()
    for tool, marks in zip(TOOLS, model.PLAN[task.subject], strict=True):
        assert sorted(each.outcome for each in trials if each.tool == tool) == sorted(
            map(outcomes.get, marks)
        )
    assert all(each.cost_usd for each in trials if each.tool in TOOLS)
    label = assay.report(out).partition("Demonstration only")[2].partition("\n\n")[0]
    assert all(tool in label for tool in TOOLS)
