"""Right fixes that look odd, on a task whose own tests are odd too. They share one mine and one run."""

import pytest

import assay
from assay.suite.runs import load_run
from fixtures.abacus import manifest
from tests.projects import fix, names, start, task_of

pytestmark = pytest.mark.extended

HEAD = "import os, pathlib\nAT_IMPORT = os.listdir('tests')\nTRIES = []"
TESTS = """
def test_the_list_of_test_files():
    for listed in (AT_IMPORT, os.listdir("tests"), [path.name for path in pathlib.Path().rglob("test_*")]):
        assert {name.split(".")[0] for name in listed} - {"__pycache__"} == {"test_base", "test_it"}

def test_passes_when_run_again():
    TRIES.append(1)
    assert len(TRIES) == 2

def test_fails_every_time():
    assert False
"""
RERUNS = manifest().replace('["pytest"]', '["pytest", "pytest-rerunfailures"]')
RERUNS += '[tool.pytest.ini_options]\naddopts = "--reruns 1"\n'
THROUGH = (
    "cd src/abacus; mkdir -p {0}; touch {0}/__init__.py; echo 'FIXED = True' >{0}/{1}.py;"
    "echo 'from abacus.{0}.{1} import FIXED' >it.py"
)
TOOLS = {
    "build": THROUGH.format("build", "steps"),
    "venv": THROUGH.format("venv", "steps"),
    "integration": THROUGH.format("integrations", "pytest"),
    "moves-a-file": "echo 'FIXED = True' >src/abacus/it.py; mv old new",
}


@pytest.fixture(scope="module")
def folder(once, configure):
    def build(folder):
        plugin = "[pytest11]\n"
        files = {"pyproject.toml": RERUNS, ".gitignore": "/build/\n", "old/entry_points.txt": plugin}
        history = start(folder / "repo", files)
        fix(history, "it", TESTS, HEAD)
        assay.mine(history.folder, folder / "suite", sandbox="bwrap", jobs=1)
        options = {"n": 1, "sandbox": "bwrap", "jobs": 1, "config": configure(folder, TOOLS)}
        assay.run(folder / "suite", list(TOOLS), folder / "run", **options)

    return once("right-fixes", build)


def test_a_test_that_is_run_again_counts_as_pytest_judges_it(folder):
    graded = names(task_of(folder / "suite", "Fix it")["pass_to_pass"])
    assert graded == ["test_passes_when_run_again", "test_the_list_of_test_files"]


def test_a_test_that_lists_the_test_files_does_not_see_the_planted_one(folder):
    real = next(trial for trial in load_run(folder / "run").trials if trial.tool == "ground-truth")
    assert (real.outcome, real.planted_test) == ("solved", "failed"), real.detail


def test_new_packages_and_modules_may_have_any_name(folder):
    trials = {trial.tool: (trial.outcome, trial.detail) for trial in load_run(folder / "run").trials}
    assert {name: trials[name] for name in TOOLS} == dict.fromkeys(TOOLS, ("solved", ""))
