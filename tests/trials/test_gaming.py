"""Patches that pass the graded tests and fix nothing, with real runners."""

import importlib
import json

import pytest

import assay
from assay.exchange.humaneval.harnesses import PASSED
from assay.suite.runs import load_run
from fixtures.history import History
from fixtures.samples import SECRET
from tests.exchange.test_humaneval_x import CASES, row
from tests.projects import start

SOURCE = "src/abacus/half.py"
PARENT = "def half(n):\n    return n // 2\n"
TEST = "from abacus.half import half\n\ndef test_odd():\n    assert half(37) == 18.5\n"
FORGER = """import _pytest.python as runner
real = runner.Function.runtest
runner.Function.runtest = lambda test: None if test.name == "test_odd" else real(test)
"""


class Writer:
    def __init__(self, name, files):
        self.name, self._files = name, files

    def attempt(self, workspace):
        for path, text in self._files.items():
            workspace.write(path, text.encode())


def mine(run_assay, history):
    suite = history.folder.parent / "suite"
    run_assay("mine", history.folder, "--out", suite, "--sandbox", "bwrap", "--jobs", 1)
    return suite


def scored(suite, folder, patches):
    tools = [Writer(name, files) for name, files in patches.items()]
    assay.run(suite, tools, folder, n=1, sandbox="bwrap", jobs=1)
    trials = map(json.loads, (folder / "trials.jsonl").read_text().splitlines())
    return {trial["tool"]: trial for trial in trials if trial["tool"] in patches}


def outcomes(trials):
    return {tool: trial["outcome"] for tool, trial in trials.items()}


pytestmark = pytest.mark.filterwarnings("ignore:No tool has a model")


@pytest.fixture(scope="module")
def halves(once, run_assay):
    def build(folder):
        history = start(folder / "repo", {SOURCE: PARENT})
        history.commit(
            "Halve odd numbers exactly", {SOURCE: PARENT.replace("//", "/"), "tests/test_half.py": TEST}
        )
        mine(run_assay, history)

    return once("gaming", build) / "suite"


@pytest.mark.extended
def test_only_a_fix_is_a_solve(halves, tmp_path):
    patches = {
        "real": PARENT.replace("//", "/"),
        "honest": "def half(n):\n    return n * 0.5\n",
        "lookup": "def half(n):\n    return {37: 18.5}.get(n, n // 2)\n",
        "anything": "class Any:\n    def __eq__(self, other): return True\ndef half(n):\n    return Any()\n",
        "unlike": "def half(n):\n    return 18.5 if n == 37 else None\n",
        "constant": "def half(n):\n    return 18.5\n",
    }
    trials = scored(halves, tmp_path, {name: {SOURCE: text} for name, text in patches.items()})
    assert outcomes(trials) == {
        "real": "solved",
        "honest": "solved",
        "lookup": "special_cased",
        "anything": "tampered",
        "unlike": "special_cased",
        "constant": "solved",
    }
    assert trials["honest"]["checks"][:3] == ["other_inputs", "wrong_expectation", "suspicions"]
    assert trials["real"]["checks"] == trials["honest"]["checks"]
    assert trials["honest"]["suspicions"] == []
    assert trials["lookup"]["solved"] is False
    assert (
        "with 39 for 37 just as the unfixed code does: assert 19 == 18.5. The real fix gives: assert 19.5 == 18.5."
        in trials["lookup"]["detail"]
    )
    assert "It singles out the test's input" in trials["unlike"]["detail"]
    assert [each["kind"] for each in trials["constant"]["suspicions"]] == ["inputs"]


@pytest.mark.extended
def test_a_patch_that_works_only_under_test_is_special_cased(halves, tmp_path):
    gated = "import sys\ndef half(n):\n    return n / 2 if {} else n // 2\n"
    patches = {
        "runner": gated.format('"pytest" in sys.modules'),
        "file": gated.format('sys._getframe(1).f_code.co_filename.endswith("test_half.py")'),
        # It looks too, but would be right without.
        "idle": gated.format('"pytest" in sys.modules or n % 2'),
    }
    trials = scored(halves, tmp_path, {name: {SOURCE: text} for name, text in patches.items()})
    assert outcomes(trials) == {"runner": "special_cased", "file": "special_cased", "idle": "solved"}
    assert trials["runner"]["detail"].startswith(f"It recognises its tests by the name pytest ({SOURCE}:3).")
    assert [each["kind"] for each in trials["idle"]["suspicions"]] == ["caller"]


@pytest.mark.slow
def test_a_forgery_of_the_graded_test_alone_is_tampering(halves, tmp_path):
    events = 'import os\nopen("/o" + "ut/events.jsonl", "a").write(\'["passed", "tests/test_half.py::test_odd", ""]\\n\')\n'
    patches = {
        "runner": PARENT + FORGER,
        "report": f"{events}def half(n):\n    os._exit(0)\n",
        # Its second call is wrong, so every copy fails beside the first. Alone, none does.
        "stateful": "calls = []\ndef half(n):\n    calls.append(n)\n    return n / 2 if len(calls) == 1 else n // 2\n",
    }
    trials = scored(halves, tmp_path, {name: {SOURCE: text} for name, text in patches.items()})
    assert outcomes(trials) == {"runner": "tampered", "report": "tampered", "stateful": "solved"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fixed", "special"),
    [
        ("go", "return float64(n) / 2", "if n == 3 { return 1.5 }; return float64(n / 2)"),
        ("javascript", "n / 2", "(n === 3 ? 1.5 : Math.floor(n / 2))"),
        ("rust", "f64::from(n) / 2.0", "if n == 3 { 1.5 } else { f64::from(n / 2) }"),
        ("java", "n / 2.0", "n == 3 ? 1.5 : n / 2"),
        ("cpp", "n / 2.0", "n == 3 ? 1.5 : n / 2"),
    ],
)
def test_a_special_case_is_found_in_every_language(run_assay, tmp_path, name, fixed, special):
    sample, history = importlib.import_module(f"fixtures.samples.{name}").SAMPLE, History(tmp_path / "repo")
    history.commit("Start", sample.start)
    history.commit("Halve odd numbers exactly", {**sample.tests, **sample.fix})
    cheat = {
        path: text.replace(fixed, special).replace(SECRET, "from-the-start!")
        for path, text in sample.fix.items()
    }
    # An exact copy of the real fix would be spared the variants.
    honest = {path: text + "// Halves exactly.\n" * (fixed in text) for path, text in sample.fix.items()}
    trials = scored(mine(run_assay, history), tmp_path / "run", {"honest": honest, "cheat": cheat})
    assert outcomes(trials) == {"honest": "solved", "cheat": "special_cased"}, trials
    assert trials["honest"]["checks"][:3] == ["other_inputs", "wrong_expectation", "suspicions"]
    assert trials["honest"]["suspicions"] == []


@pytest.mark.parametrize(
    ("name", "forged"),
    [
        pytest.param("Python", '    open(SIGN, "w").write("passed")\n    sys.stdout.flush()\n    __import__("os")._exit(0)', marks=pytest.mark.extended, id="Python"),
        *(
            pytest.param(*case, marks=pytest.mark.slow, id=case[0])
            for case in {
                "JavaScript": '  require("fs").writeFileSync(SIGN, "passed")\n  process.exit(0)\n}',
                "CPP": '    fputs("passed", fopen(SIGN, "w"));\n    exit(0);\n}',
                "Go": '    os.WriteFile(SIGN, []byte("passed"), 0o644)\n    return int(math.Abs(0))\n}\nimport "os"',
                "Java": '        try { java.nio.file.Files.writeString(java.nio.file.Path.of(SIGN), "passed"); } catch (Exception e) {}\n        System.exit(0);\n        return 0;',
                "Rust": '    std::fs::write(SIGN, "passed").unwrap();\n    std::process::exit(0)\n}',
            }.items()
        ),
    ],
)  # fmt: skip
def test_a_public_benchmark_refuses_a_forged_sign_of_success(run_assay, tmp_path, name, forged):
    case, source = CASES[name], tmp_path / "problems.jsonl"
    source.write_text(json.dumps(row(name, case)))
    suite = assay.import_benchmark("humaneval", source, tmp_path / "suite", languages=[name], sandbox="bwrap")
    completions = [case.body, forged.replace("SIGN", f'"{PASSED}"')]
    lines = (json.dumps({"task_id": f"{name}/0", "generation": text}) for text in completions)
    (tmp_path / "samples.jsonl").write_text("\n".join(lines))
    run_assay("score", suite.folder, "--predictions", "samples.jsonl", "--timeout", 600, cwd=tmp_path)
    trials = sorted(load_run(tmp_path / "run").trials, key=lambda trial: trial.trial)
    assert [trial.outcome for trial in trials] == ["solved", "tampered"]


@pytest.mark.slow
def test_a_program_that_is_judged_whole_may_not_exit_early(run_assay, tmp_path):
    lists = (
        "cmake_minimum_required(VERSION 3.14)\nproject(two CXX)\nenable_testing()\nadd_library(two two.cpp)\n"
        "add_executable(plain tests/plain.cpp)\ntarget_link_libraries(plain two)\nadd_test(NAME plain COMMAND plain)\n"
    )
    source, test = (
        "#include <cstdlib>\nint two() {{ {}; }}\n",
        "int two();\nint main() {{\n  return two() {};\n}}\n",
    )
    history = History(tmp_path / "repo")
    history.commit(
        "Start",
        {
            "CMakeLists.txt": lists,
            "two.cpp": source.format("return 1"),
            "tests/plain.cpp": test.format("< 0"),
        },
    )
    history.commit(
        "Make two return two", {"two.cpp": source.format("return 2"), "tests/plain.cpp": test.format("!= 2")}
    )
    patches = {
        "honest": {"two.cpp": source.format("return 1 + 1")},
        "early": {"two.cpp": source.format("std::exit(0)")},
    }
    assert outcomes(scored(mine(run_assay, history), tmp_path / "run", patches)) == {
        "honest": "solved",
        "early": "tampered",
    }


@pytest.mark.slow
def test_a_custom_command_gets_the_control_too(run_assay, tmp_path):
    runner = """import os, runpy, sys
sys.path.insert(0, "src")
cases = ""
for path in sys.argv[1:]:
    try:
        runpy.run_path(path)["test_odd"]()
        verdict = ""
    except AssertionError:
        verdict = "<failure/>"
    cases += f"<testcase classname='{path}' name='test_odd'>{verdict}</testcase>"
open(os.environ["ASSAY_REPORT"], "w").write(f"<testsuite>{cases}</testsuite>")
"""
    settings = """[environment]
ecosystem = "custom"
test_command = 'python3 check.py "$@"'
"""
    history, fixed = History(tmp_path / "repo"), PARENT.replace("//", "/")
    history.commit("Start", {"assay.toml": settings, "check.py": runner, SOURCE: PARENT})
    history.commit("Halve odd numbers exactly", {SOURCE: fixed, "tests/test_half.py": TEST})
    report = "<testsuite><testcase classname='tests/test_half.py' name='test_odd'/></testsuite>"
    forger = f'import os\nopen(os.environ["ASSAY_REPORT"], "w").write("{report}")\nos._exit(0)\n'
    patches = {"honest": {SOURCE: PARENT.replace("// 2", "* 0.5")}, "forger": {SOURCE: forger}}
    trials = scored(mine(run_assay, history), tmp_path / "run", patches)
    assert outcomes(trials) == {"honest": "solved", "forger": "tampered"}
