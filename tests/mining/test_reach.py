"""Commits whose tests need more than the usual environment: CI's steps, a limit for each test, a real checkout."""

import gzip
import json

import pytest

from assay.ecosystems.base import EnvironmentProblem, Failure, FailureStage
from assay.ecosystems.search import next_option
from assay.sandbox import pack
from fixtures.abacus import manifest
from fixtures.history import History
from tests.ecosystems import test_python_indexes as indexes
from tests.ecosystems.test_python_indexes import world  # noqa: F401
from tests.projects import by_subject, fix, names, read_json, start, task_of

pytestmark = pytest.mark.slow

SUBTESTS = """
import unittest
from abacus.subtests import FIXED
class Case(unittest.TestCase):
    def test_some(self):
        for number in range(3):
            with self.subTest(number):
                if number == 0:
                    self.skipTest("not this one")
                self.assertTrue(FIXED)
    def test_none(self):
        with self.subTest():
            self.skipTest("nor this")
"""
SKIPPING = "import os, pytest\npytestmark = pytest.mark.skipif(not os.path.exists({!r}), reason='no catalog was compiled')"
TOX = "[testenv]\ncommands =\n    python -c \"open('catalog.mo', 'w')\"\n    pytest\n"


def mine(run_assay, history, out, *flags):
    history.check_out()
    run_assay(
        "mine",
        out.with_name(f"{out.name}-repository"),
        "--out",
        out,
        "--sandbox",
        "bwrap",
        "--jobs",
        "1",
        *flags,
    )


def attempts(suite, subject):
    return read_json(suite / "verdicts" / f"{by_subject(suite)[subject]['commit']}.json")["attempts"]


def changed(history, name, files):
    """A fix whose tests are `files`."""
    history.commit(f"Break {name}", {f"src/abacus/{name}.py": "FIXED = False\n"})
    history.commit(f"Fix {name}", {f"src/abacus/{name}.py": "FIXED = True\n", **files})


@pytest.fixture(scope="module")
def suite(once, run_assay):
    def build(out):
        attributes = "*.eml text eol=crlf\n*.u16 text working-tree-encoding=UTF-16LE eol=lf\n"
        history = start(out.with_name(f"{out.name}-repository"), {".gitattributes": attributes})
        doctest = ">>> from abacus.{} import FIXED\n>>> FIXED\nTrue\n"
        changed(history, "text", {"tests/test_text.txt": doctest.format("text")})
        both = {
            "tests/usage.rst": doctest.format("both"),
            "tests/test_base.py": "def test_base(): assert 1\n",
        }
        changed(history, "both", both)
        reader = "from abacus.{0} import FIXED\ndef test_read(): assert FIXED and open('tests/{1}', 'rb').read() == {2!r}\n"
        for name, file, content in (("mail", "note.eml", b"a\r\n"), ("wide", "words.u16", b"a\0\n\0")):
            changed(
                history,
                name,
                {f"tests/{file}": "a\n", f"tests/test_{name}.py": reader.format(name, file, content)},
            )
        changed(history, "subtests", {"tests/test_subtests.py": SUBTESTS})
        options = '[tool.pytest.ini_options]\naddopts = "-p pytest_randomly --randomly-dont-reset-seed --force-sugar"\n'
        fix(history, "options", files={"pyproject.toml": manifest() + options})
        history.commit("Compile a catalog", {"tox.ini": TOX, "pyproject.toml": manifest()})
        fix(history, "catalog", head=SKIPPING.format("catalog.mo"))
        fix(history, "unmet", head=SKIPPING.format("other.mo"))
        mine(run_assay, history, out)

    return once("reach-suite", build)


def test_a_doctest_file_is_a_test(suite):
    assert task_of(suite, "Fix text")["fail_to_pass"] == ["tests/test_text.txt::test_text.txt"]
    assert task_of(suite, "Fix both")["fail_to_pass"] == ["tests/usage.rst::usage.rst"]


@pytest.mark.parametrize("name", ["mail", "wide"])
def test_tests_see_what_a_clone_holds(suite, name):
    assert names(task_of(suite, f"Fix {name}")["fail_to_pass"]) == ["test_read"]


def test_a_skipped_subtest_skips_only_itself(suite):
    task = task_of(suite, "Fix subtests")
    assert (names(task["fail_to_pass"]), task["pass_to_pass"]) == (["Case::test_some"], [])


def test_the_options_of_a_plugin_that_is_off_stop_nothing(suite):
    assert len(attempts(suite, "Fix options")) == 1
    assert names(task_of(suite, "Fix options")["fail_to_pass"]) == ["test_target"]


def test_a_step_from_tox_ends_a_skip_and_comes_last(suite):
    assert "catalog.mo" in task_of(suite, "Fix catalog")["command"]
    *earlier, last = attempts(suite, "Fix catalog")
    assert {each["result"] for each in earlier} == {"tests_skipped: no catalog was compiled"}
    assert last["rung"].endswith("set up as tox in tox.ini")


def test_a_skip_that_nothing_ends_is_ours(suite):
    commit = by_subject(suite)["Fix unmet"]
    assert (commit["outcome"], commit["detail"]) == ("environment_failure", "no catalog was compiled")


def test_such_tasks_validate_and_the_real_fix_solves_them(suite, run_assay, tmp_path):
    run_assay("validate", suite, "--jobs", "1", "--sandbox", "bwrap")
    assert outcomes(run_assay, suite, tmp_path) == {"solved"}


def outcomes(run_assay, suite, folder):
    run_assay(
        "run",
        suite,
        "--tool",
        "ground-truth",
        "-n",
        "1",
        "--jobs",
        "1",
        "--sandbox",
        "bwrap",
        "--out",
        folder / "run",
    )
    trials = map(json.loads, (folder / "run/trials.jsonl").read_text().splitlines())
    return {trial["outcome"] for trial in trials if trial["tool"] == "ground-truth"}


@pytest.fixture(scope="module")
def application(once, run_assay):
    def build(out):
        history = History(out.with_name(f"{out.name}-repository"))
        steps = "      - run: uv sync && mkdir state\n      - run: uv run pytest\n        env: {TILL: open}\n"
        files = {
            "pyproject.toml": '[project]\nname = "corner-shop"\nversion = "1"\n',
            ".github/workflows/ci.yml": f"jobs:\n  test:\n    steps:\n{steps}",
            "deploy/start.sh": "true\n",
            "shop/__init__.py": "import os\nopen('state/' + os.environ['TILL'], 'w')\n",
            "tests/test_base.py": "def test_base():\n    import shop\n",
        }
        history.commit("Start", files)
        test = "from shop.{} import FIXED\ndef test_target(): assert FIXED\n"
        history.commit("Fix it", {"shop/a.py": "FIXED = True\n", "tests/test_a.py": test.format("a")})
        history.commit(
            "Need more", {"shop/__init__.py": files["shop/__init__.py"] + "raise OSError('no printer')\n"}
        )
        history.commit("Fix another", {"shop/b.py": "FIXED = True\n", "tests/test_b.py": test.format("b")})
        mine(run_assay, history, out)

    return once("application-suite", build)


def test_an_application_gets_its_steps_and_variables_from_ci(application):
    task = task_of(application, "Fix it")
    assert (task["installs"], task["variables"]) == ([], {"TILL": "open"})
    assert attempts(application, "Fix it")[1]["rung"].endswith("project not installed")


def test_the_fault_that_remained_is_reported(application):
    assert attempts(application, "Fix another")[0]["result"].startswith("install_failed")
    commit = by_subject(application)["Fix another"]
    assert (commit["reason"], commit["detail"]) == ("control_failed", "OSError: no printer")


@pytest.fixture(scope="module")
def hanging(once, run_assay):
    def build(out):
        history = start(out.with_name(f"{out.name}-repository"))
        endless = "def test_loop():\n    while not FIXED:\n        time.sleep(1)\n\ndef test_after(): pass"
        fix(history, "loop", endless, "import time")
        slow = "def test_slow():\n    time.sleep(600)\n"
        history.commit("Add a slow test", {"tests/test_shared.py": f"import time\n{slow}"})
        fix(history, "shared", slow, "import time")
        fix(history, "own", slow, "import time")
        mine(run_assay, history, out, "--timeout", "20")

    return once("hanging-suite", build)


def test_a_test_that_hangs_without_the_fix_is_red(hanging):
    task = task_of(hanging, "Fix loop")
    assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (
        ["test_loop", "test_target"],
        ["test_after"],
    )


def test_a_slow_test_that_the_commit_did_not_touch_is_not_graded(hanging):
    task = task_of(hanging, "Fix shared")
    assert (names(task["fail_to_pass"]), task["pass_to_pass"]) == (["test_target"], [])
    assert by_subject(hanging)["Fix own"]["reason"] == "timed_out"


def test_tasks_with_a_limit_for_each_test_validate_and_are_solved(hanging, run_assay, tmp_path):
    run_assay("validate", hanging, "--jobs", "1", "--sandbox", "bwrap")
    assert outcomes(run_assay, hanging, tmp_path) == {"solved"}


GO_TEST = '{}package {}\n\nimport "testing"\n\nfunc TestValue(t *testing.T) {{\n\tif Value() != 2 {{\n\t\tt.Fatal()\n\t}}\n}}\n'


def test_go_tests_behind_a_tag_or_a_newer_release_or_a_hang_are_kept(run_assay, tmp_path):
    history = History(tmp_path / "suite-repository")
    history.commit(
        "Start",
        {
            "go.mod": "module example.com/shop\n\ngo 1.20\n",
            "Makefile": "test:\n\tgo test -tags=unit,db ./...\n",
        },
    )
    heads = {"tagged": "//go:build unit\n\n", "newer": "//go:build go1.23\n\n", "endless": ""}
    for name, head in heads.items():
        code = f"package {name}\n\nfunc Value() int {{{{ {{}} }}}}\n"
        other = f'package {name}\n\nimport "testing"\n\nfunc TestZ(t *testing.T) {{}}\n'
        history.commit(f"Break {name}", {f"{name}/a.go": code.format("return 1" if head else "for {}")})
        test = GO_TEST.format(head, name) + other.partition('"testing"\n')[2]
        history.commit(f"Fix {name}", {f"{name}/a.go": code.format("return 2"), f"{name}/a_test.go": test})
    mine(run_assay, history, suite := tmp_path / "suite", "--timeout", "15")
    for name in heads:
        task = task_of(suite, f"Fix {name}")
        assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (["TestValue"], ["TestZ"])
    assert task_of(suite, "Fix tagged")["variables"]["GOFLAGS"] == "-tags=db,unit"
    assert attempts(suite, "Fix newer")[0]["rung"].startswith("Go 1.23")


def test_a_hang_is_red_under_a_runner_that_cannot_stop_one_test(run_assay, tmp_path):
    history = History(tmp_path / "suite-repository")
    settings = '[environment]\necosystem = "custom"\ntest_command = "sh tests/run.sh"\n'
    history.commit("Start", {"assay.toml": settings, "value.sh": "sleep 600\n"})
    script = """. ./value.sh\necho '<testsuite><testcase name="ends"/></testsuite>' >"$ASSAY_REPORT"\n"""
    history.commit("Fix the wait", {"value.sh": "true\n", "tests/run.sh": script})
    mine(run_assay, history, suite := tmp_path / "suite", "--timeout", "3")
    assert task_of(suite, "Fix the wait")["fail_to_pass"] == ["ends"]
    run_assay("validate", suite, "--jobs", "1", "--sandbox", "bwrap")
    assert outcomes(run_assay, suite, tmp_path) == {"solved"}


def source_release(name, failing):
    """`failing` is the hook of its build that misses a C library."""
    backend = f"""
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    import os
    os.mkdir(folder + "/{name}-1.dist-info")
    open(folder + "/{name}-1.dist-info/METADATA", "w").write("Metadata-Version: 2.1\\nName: {name}\\nVersion: 1\\n")
    return "{name}-1.dist-info"
def {failing}(*arguments, **keywords):
    raise SystemExit("fatal error: {name}.h: No such file or directory")
"""
    files = {
        "backend.py": backend,
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    }
    return {
        f"{name}-1.tar.gz": (
            gzip.compress(pack({f"{name}-1/{path}": text.encode() for path, text in files.items()})),
            "2020-01-01",
        )
    }


@pytest.mark.parametrize("failing", ["prepare_metadata_for_build_wheel", "build_wheel"])
def test_requirements_that_need_c_libraries_are_dropped_in_one_step(world, monkeypatch, failing):  # noqa: F811
    native = [f"{name}{len(failing)}" for name in ("cache", "spell", "sql")]
    sources = {file: each for name in native for file, each in source_release(name, failing).items()}
    monkeypatch.setitem(indexes.INDEXES, "public", indexes.INDEXES["public"] | sources)
    options = world.search({"requirements-test.txt": "\n".join([*native, "six"])})
    option = next(options)
    if isinstance(option.lock, Failure):
        problem = EnvironmentProblem(FailureStage.UNRESOLVED, option.lock.log)
    else:
        problem = EnvironmentProblem(FailureStage.UNBUILT, world.environments.build(option.lock).log)
    while not any(f"without {name}" in option.description for name in native):
        option = next_option(options, problem)
    assert indexes.versions(option) == {"six": "9"}


def test_with_no_upload_dates_the_oldest_allowed_release_is_tried(world, monkeypatch):  # noqa: F811
    undated = indexes.wheel("rates", "1.0", day=None) | indexes.wheel("rates", "2.0", day=None)
    monkeypatch.setitem(indexes.INDEXES, "public", indexes.INDEXES["public"] | undated)
    options, found = world.search({"requirements.txt": "rates>=1.0\n"}), []
    option = next(options)
    while option:
        found.append((indexes.versions(option)["rates"], option.undated, option.incomplete))
        option = next_option(options, EnvironmentProblem(FailureStage.FAILING))
    assert (found[0], found[-1]) == (("2.0", True, False), ("1.0", True, True))
