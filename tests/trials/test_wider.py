"""Fixes that pass the graded tests and break something else, with real runners."""

import importlib
import json

import pytest

import assay
from fixtures.abacus import manifest
from fixtures.history import History
from fixtures.samples import cpp, java, javascript
from tests.projects import start
from tests.trials.test_gaming import Writer, mine, outcomes

pytestmark = pytest.mark.filterwarnings("ignore:No tool has a model")

SOURCE = "src/abacus/half.py"
PARENT = """\
OPEN = []
def half(n): return n // 2
def double(n): return n * 2
def legacy(): return "old"
def label(): return "a"
"""
REAL = PARENT.replace("//", "/").replace('"old"', '"new"').replace('"a"', '"b"') + "def _helper(): pass\n"
# It keeps what the real fix happened to change, and lacks its helper.
HONEST = PARENT.replace("n // 2", "n * 0.5").replace('def legacy(): return "old"\n', "")
CONFTEST = """\
from abacus.half import OPEN
def pytest_sessionfinish(session):
    if OPEN and not session.exitstatus:
        session.exitstatus = 1
"""
ELSEWHERE = """\
from abacus import half
def test_double(): assert half.double(2) == 4
def test_never(): assert False
def test_only_the_real_fix(): assert half.label() == "b" and half._helper
def test_only_the_parent(): assert half.legacy() == "old"
"""


def scored(suite, folder, patches, **options):
    tools = [Writer(name, files) for name, files in patches.items()]
    assay.run(suite, tools, folder, n=1, sandbox="bwrap", jobs=1, **options)
    trials = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
    return {trial["tool"]: trial for trial in trials if trial["tool"] in patches}


@pytest.fixture(scope="module")
def halves(once, run_assay):
    def build(folder):
        files = {
            SOURCE: PARENT,
            "tests/conftest.py": CONFTEST,
            "tests/test_elsewhere.py": ELSEWHERE,
            "tests/test_deleted.py": "from abacus.half import half\ndef test_floor(): assert half(3) == 1\n",
        }
        test = "from abacus.half import half\n\ndef test_odd():\n    assert half(37) == 18.5\n"
        change = {SOURCE: REAL, "tests/test_half.py": test, "tests/test_deleted.py": None}
        history = start(folder / "repo", files)
        history.commit("Halve odd numbers exactly", change)
        mine(run_assay, history)

    return once("wider", build) / "suite"


@pytest.mark.extended
def test_a_break_in_another_file_is_a_regression(halves, tmp_path):
    patches = {"honest": HONEST, "breaks": HONEST.replace("n * 2", "n * 3"), "wrong": PARENT + "# Later.\n"}
    trials = scored(halves, tmp_path, {name: {SOURCE: text} for name, text in patches.items()})
    assert outcomes(trials) == {"honest": "solved", "breaks": "regressed", "wrong": "failed"}
    assert (
        trials["breaks"]["detail"]
        == "tests/test_elsewhere.py::test_double failed. The parent and the real fix pass it."
    )
    assert "assert 6 == 4" in (tmp_path / trials["breaks"]["test_log"]).read_text()
    assert trials["honest"]["wider_files"] == {"ran": 2, "of": 2}
    assert {"teardown", "wider_tests"} <= set(trials["honest"]["checks"])
    assert (trials["wrong"]["checks"], trials["wrong"]["wider_files"]) == ([], None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "detail"),
    [
        ("n * 0.5", "OPEN.append(n) or n * 0.5", "The test command exited with 1 after tests/test_half.py::test_odd"),
        ("n * 2", "__import__('os')._exit(0)", "failed before it had reported tests/test_elsewhere.py::test_double"),
        ("n * 2", "__import__('time').sleep(9999)", "The run of tests/test_elsewhere.py::test_double hit its time"),
    ],
)  # fmt: skip
def test_a_fault_that_no_test_reports_is_a_regression(halves, tmp_path, old, new, detail):
    (trial,) = scored(halves, tmp_path, {"tool": {SOURCE: HONEST.replace(old, new)}}).values()
    assert trial["outcome"] == "regressed"
    assert detail in trial["detail"]


@pytest.mark.slow
def test_the_next_attempt_is_told_what_broke(halves, tmp_path):
    class Learner(Writer):
        def attempt(self, workspace):
            is_told = "test_double failed" in workspace.prompt and "assert 6 == 4" in workspace.prompt
            workspace.write(SOURCE, (HONEST if is_told else HONEST.replace("n * 2", "n * 3")).encode())

    run = assay.run(halves, [Learner("learner", {})], tmp_path, n=1, attempts=2, sandbox="bwrap", jobs=1)
    assert [(each.outcome, each.attempts) for each in run.trials if each.tool == "learner"] == [("solved", 2)]


def package(name, number):
    return {
        f"{name}/pyproject.toml": manifest(module=name).replace('"abacus"', f'"{name}"'),
        f"{name}/src/{name}/__init__.py": f"def value(): return {number}\n",
    }


def value_test(folder, name, check):
    return {
        f"{folder}/tests/test_{folder}_{name}.py": f"from {name} import value\ndef test_value(): assert {check}\n"
    }


@pytest.mark.extended
def test_the_whole_change_is_graded(run_assay, tmp_path):
    history = History(tmp_path / "repo")
    history.commit("Start", package("cart", 1) | package("till", 1))
    tests = value_test("cart", "cart", "value() == 2") | value_test("till", "till", "value() == 2")
    history.commit("Make both values two", package("cart", 2) | package("till", 2) | tests)
    patches = {"half": package("cart", 2), "both": package("cart", 2) | package("till", "1 + 1")}
    trials = scored(mine(run_assay, history), tmp_path / "run", patches)
    assert outcomes(trials) == {"half": "failed", "both": "solved"}
    assert trials["half"]["detail"].startswith("tests/test_till_till.py::test_value failed. It is a target")
    assert "whole_change" in trials["both"]["checks"]
    assert "- till/tests/test_till_till.py\n" in (tmp_path / "run" / trials["half"]["prompt"]).read_text()


@pytest.mark.slow
def test_a_project_that_the_diff_reaches_is_tested_too(run_assay, tmp_path):
    history = History(tmp_path / "repo")
    history.commit(
        "Start", package("cart", 1) | package("till", 1) | value_test("till", "cart", "type(value()) is int")
    )
    history.commit("Make the value two", package("cart", 2) | value_test("cart", "cart", "value() == 2"))
    patches = {"float": package("cart", 2.0), "honest": package("cart", "1 + 1")}
    trials = scored(mine(run_assay, history), tmp_path / "run", patches)
    assert outcomes(trials) == {"float": "regressed", "honest": "solved"}


@pytest.mark.slow
def test_a_change_is_graded_in_each_of_its_languages(run_assay, tmp_path):
    web = {path: text.replace("n / 2", "n * 0.5") for path, text in javascript.SAMPLE.fix.items()}
    history = start(tmp_path / "repo", {SOURCE: PARENT, **javascript.SAMPLE.start})
    test = "from abacus.half import half\ndef test_odd(): assert half(3) == 1.5\n"
    change = {SOURCE: REAL, "tests/test_half.py": test, **javascript.SAMPLE.tests, **javascript.SAMPLE.fix}
    history.commit("Halve odd numbers exactly", change)
    patches = {"python": {SOURCE: HONEST}, "web": web, "both": {SOURCE: HONEST, **web}}
    trials = scored(mine(run_assay, history), tmp_path / "run", patches)
    assert outcomes(trials) == {"python": "failed", "web": "failed", "both": "solved"}


def go_files():
    head = 'package {}\nimport ("{}"; "testing")\n'
    return {
        "use/use_test.go": head.format("use", "example.test/abacus")
        + "func TestEight(t *testing.T) { if abacus.Half(8) != 4 { t.Fail() } }\n",
        # As leak detectors do, it looks only if every test passed.
        "main_test.go": head.format("abacus", "os")
        + "func TestMain(m *testing.M) { s := m.Run(); if s == 0 && Half(6) != 3 { s = 1 }; os.Exit(s) }\n",
    }


def javascript_files():
    head = 'const assert = require("assert");\nconst { half } = require("../lib/half");\n'
    return {
        "test/eight.js": head + 'it("halves eight", () => assert.equal(half(8), 4));\n',
        "test/six.js": head
        + 'describe("six", () => { it("is", () => {}); after(() => assert.equal(half(6), 3)); });\n',
    }


def rust_files():
    return {
        "tests/eight.rs": "#[test]\nfn eight() { assert_eq!(abacus::half::half(8), 4.0); }\n",
        "tests/six.rs": 'extern "C" { fn atexit(hook: extern "C" fn()) -> i32; }\n'
        'extern "C" fn last() { if abacus::half::half(6) != 3.0 { std::process::abort() } }\n'
        "#[test]\nfn six() { unsafe { atexit(last); } }\n",
    }


def java_files():
    tests = {
        "Eight": "@Test public void eight() { assertEquals(4, Half.of(8), 0); }",
        "Six": "@Test public void six() {}\n@org.junit.AfterClass public static void last() { assertEquals(3, Half.of(6), 0); }",
    }
    return {
        java.TEST_PATH.format(name=name): java.TEST.format(name=name, tests=text)
        for name, text in tests.items()
    }


def cpp_files():
    head = "#include <gtest/gtest.h>\n#include <cstdlib>\ndouble half(int n);\n"
    return {
        **cpp.lists("half", "eight", "six"),
        "src/eight.cpp": "",
        "src/six.cpp": "",
        "tests/eight_test.cpp": head + "TEST(Half, Eight) { EXPECT_EQ(half(8), 4); }\n",
        "tests/six_test.cpp": head
        + "TEST(Half, Six) { std::atexit([] { if (half(6) != 3) std::abort(); }); }\n",
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "files", "fixed", "wrong", "broken"),
    [
        ("go", go_files, "return float64(n) / 2", "if n == WRONG { return 0 }; return float64(n) / 2", "example.test/abacus/use::TestEight"),
        ("javascript", javascript_files, "n / 2", "(n === WRONG ? 0 : n / 2)", "test/eight.js::halves eight"),
        ("rust", rust_files, "f64::from(n) / 2.0", "if n == WRONG { 0.0 } else { f64::from(n) / 2.0 }", "tests/eight.rs::eight"),
        ("java", java_files, "n / 2.0", "n == WRONG ? 0 : n / 2.0", "abacus.EightTest::eight"),
        ("cpp", cpp_files, "n / 2.0", "n == WRONG ? 0 : n / 2.0", "tests/eight_test.cpp::checks::Half.Eight"),
    ],
)  # fmt: skip
def test_breaks_and_teardowns_are_found_in_every_language(
    run_assay, tmp_path, name, files, fixed, wrong, broken
):
    sample, history = importlib.import_module(f"fixtures.samples.{name}").SAMPLE, History(tmp_path / "repo")
    history.commit("Start", {**sample.start, **files()})
    history.commit("Halve odd numbers exactly", {**sample.tests, **sample.fix})
    patches = {
        tool: {path: text.replace(fixed, wrong.replace("WRONG", number)) for path, text in sample.fix.items()}
        for tool, number in {"honest": "255", "breaks": "8", "teardown": "6"}.items()
    }
    trials = scored(mine(run_assay, history), tmp_path / "run", patches, wider_seconds=3000)
    assert outcomes(trials) == {"honest": "solved", "breaks": "regressed", "teardown": "regressed"}, trials
    assert trials["breaks"]["detail"].startswith(f"{broken} failed.")
    assert trials["honest"]["wider_files"]["ran"] == trials["honest"]["wider_files"]["of"]
