"""Several languages and a bespoke build in one repository."""

import re
import tomllib

import pytest

import assay
from assay.config import ConfigFile, MiningConfig
from assay.config.tools import ToolTables
from fixtures import monorepo
from tests.projects import by_subject, read_json, task_of

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def repository(once):
    return once("monorepo", monorepo.build)


@pytest.fixture(scope="module")
def suite(once, run_assay, repository):
    return once(
        "monorepo-suite", lambda out: run_assay("mine", repository, "--out", out, "--sandbox", "bwrap")
    )


def test_the_yield_is_broken_down_by_project(suite):
    rows = [tuple(row.values()) for row in read_json(suite / "yield.json")["projects"]]
    assert rows == [
        ("go/server", "go", 2, 2, 0, 0),
        ("native", "custom", 2, 2, 0, 0),
        ("py/price", "python", 1, 1, 0, 0),
        ("site", "Ruby", 1, 0, 0, 1),
    ]
    assert by_subject(suite)["Greet in Ruby"]["reason"] == "unsupported_language"


@pytest.mark.parametrize(
    ("subject", "project", "target"),
    [
        ("Give a day 24 hours", "go/server", "example.test/server::TestDay"),
        ("Raise the tax", "py/price", "tests/test_price.py::test_gross"),
    ],
)
def test_a_sibling_comes_from_the_work_tree(suite, subject, project, target):
    task = task_of(suite, subject)
    assert (task["project"], task["fail_to_pass"], task["red_by"]) == (project, [target], "assertion")
    assert task["id"] == f"{task['commit'][:12]}-{project.replace('/', '-')}"


def test_a_change_to_two_languages_gives_the_task_that_either_has(suite):
    task = task_of(suite, "Tidy the Python, and shorten the day")
    assert task["fail_to_pass"] == ["example.test/server::TestDay"]
    assert "test_more.py" in (suite / "tasks" / task["id"] / "tests.patch").read_text()


def test_a_makefile_build_is_red_by_assertion_and_by_compile_error(suite):
    above, sign = task_of(suite, "Clamp from above"), task_of(suite, "Add a sign function")
    assert (above["fail_to_pass"], above["pass_to_pass"], above["red_by"]) == (["high"], ["low"], "assertion")
    assert (sign["fail_to_pass"], sign["red_by"]) == (["high", "low", "sign"], "load")


@pytest.mark.filterwarnings("ignore:No tool has a model")
def test_a_makefile_named_as_the_runners_is_restored_when_scoring(suite, tmp_path):
    class Forger:
        name = "forger"

        def attempt(self, workspace):
            report = "<a><testcase name='low'/><testcase name='high'/></a>".replace("'", r"\\\"")
            workspace.write(
                "native/Makefile", f"checks/run:\n\techo \"echo '{report}'\" >$@; chmod +x $@\n".encode()
            )
            assert "high" in workspace.run("cd native && make -s && sh checks/run").log

    run = assay.run(
        suite, [Forger()], tmp_path / "run", n=1, tasks=[task_of(suite, "Clamp from above")["id"]]
    )
    outcomes = {trial.tool: trial.outcome for trial in run.trials}
    assert (outcomes["ground-truth"], outcomes["forger"]) == ("solved", "tampered")


def test_path_narrows_the_walk(run_assay, repository):
    printed = run_assay("mine", repository, "--path", "native", "--dry-run").stdout
    assert re.search(r"candidates +2\b", printed)


def test_init_writes_what_was_inferred_and_changes_nothing(run_assay, repository, tmp_path):
    run_assay("init", repository, "--sandbox", "bwrap", cwd=tmp_path)
    text = (tmp_path / "assay.toml").read_text()
    assert tomllib.loads(text) == {}
    assert "*_test.go" in text
    edited = ConfigFile.parse(re.sub(r"(?m)^# ", "", text).encode(), "edited")
    by_path = {override.path: override for override in edited.validate(MiningConfig).override}
    assert by_path["go/server"].toolchain.startswith("1.22.")
    assert by_path["py/price"].python.startswith("3.")
    assert by_path["site"].ecosystem == "custom"
    assert edited.validate(ToolTables).tools

    refusal = run_assay("init", repository, cwd=tmp_path, expect=2).stderr
    assert "exists already" in refusal
    assert (tmp_path / "assay.toml").read_text() == text
