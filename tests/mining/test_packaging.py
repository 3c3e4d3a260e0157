"""Each way of packaging a project is mined with no settings, on a real toolchain of its day."""

import pytest

from fixtures.abacus import manifest
from fixtures.history import History
from tests.projects import fix, names, read_json, start, task_of

pytestmark = pytest.mark.extended

INSTALLED = """
def test_installed():
    from importlib.metadata import version
    assert version("abacus") == "2.5.0"
    assert subprocess.check_output([os.path.dirname(sys.executable) + "/abacus"], env={}, cwd="/") == b"ran\\n"
"""
PROJECT = '[project]\nname = "abacus"\nrequires-python = "==3.11.*"\nscripts = {abacus = "abacus:main"}\n'
STYLES = {
    "setuptools_scm": {
        "setup.py": "import setuptools\nsetuptools.setup(use_scm_version=True, setup_requires=['setuptools_scm'])\n",
        "setup.cfg": "[metadata]\nname = abacus\n[options]\npython_requires = ==3.11.*\npackage_dir = =src\n"
        "packages = abacus\n[options.entry_points]\nconsole_scripts = abacus = abacus:main\n",
    },
    "hatch": {
        "pyproject.toml": '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"\n'
        f'{PROJECT}dynamic = ["version"]\n[tool.hatch.version]\nsource = "vcs"\n'
        '[tool.hatch.build.hooks.vcs]\nversion-file = "src/abacus/_version.py"\n'
    },
    "poetry": {
        "pyproject.toml": '[tool.poetry]\nname = "abacus"\nversion = "2.5.0"\ndescription = ""\nauthors = []\n'
        'dependencies = {python = "~3.11"}\nscripts = {abacus = "abacus:main"}\n'
    },
    "pdm": {
        "pyproject.toml": '[build-system]\nrequires = ["pdm-backend"]\nbuild-backend = "pdm.backend"\n'
        f'{PROJECT}dynamic = ["version"]\n[tool.pdm.version]\nsource = "scm"\n'
    },
}
EXTENSION = """
#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_fast", NULL, -1, NULL};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "ANSWER", %d);
    return module;
}
"""


@pytest.fixture
def mine(run_assay, tmp_path):
    def run(history, *flags):
        run_assay("mine", history.folder, "--out", tmp_path / "suite", "--sandbox", "bwrap", *flags)
        return tmp_path / "suite"

    return run


def versions(suite, task):
    lock = read_json(suite / "environments" / f"{task['environment']}.json")
    return {package["name"]: package["version"] for package in (*lock["toolchain"], *lock["packages"])}


@pytest.mark.parametrize("style", STYLES)
def test_the_project_is_installed_with_its_version_and_scripts(mine, tmp_path, style):
    files = {
        "pyproject.toml": None,
        "src/abacus/__init__.py": "def main():\n    print('ran')\n",
        **STYLES[style],
    }
    history = start(tmp_path / "repository", files)
    history.git("tag", "v2.5.0")
    fix(history, "sum", INSTALLED, "import os, subprocess, sys")
    task = task_of(mine(history), "Fix sum")
    assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (["test_target"], ["test_installed"])


@pytest.mark.slow
def test_an_old_c_extension_with_unittest_tests_gets_the_world_of_its_day(mine, tmp_path):
    history = History(tmp_path / "repository", start="2019-09-02")
    script = (
        "from distutils.core import setup, Extension\nimport abacus, codecs\ncodecs.open('setup.py', encoding='cp1252')\nneeds = []\nneeds.append('six')\n"
        "setup(name='abacus', version='1', packages=['abacus'], install_requires=needs,"
        " ext_modules=[Extension('abacus._fast', ['abacus/fast.c'])])\n"
    )
    history.commit(
        "Start", {"setup.py": script, "abacus/__init__.py": "import six\n", "abacus/fast.c": EXTENSION % 41}
    )
    test = (
        "import unittest\nfrom abacus import _fast\nclass Fast(unittest.TestCase):\n"
        "    def test_answer(self):\n        self.assertEqual(_fast.ANSWER, 42)\n"
    )
    history.commit(
        "Fix C",
        {"abacus/fast.c": EXTENSION % 42, "abacus/tests/fast.py": test, "abacus/tests/__init__.py": ""},
    )
    suite = mine(history)
    task = task_of(suite, "Fix C")
    assert (task["red_by"], task["fail_to_pass"]) == (
        "assertion",
        ["abacus/tests/fast.py::Fast::test_answer"],
    )
    assert len(read_json(suite / "verdicts" / f"{task['commit']}.json")["attempts"]) == 1
    found = versions(suite, task)
    assert (found["python"][:4], found["six"], found["pytest"]) == ("3.7.", "1.12.0", "5.1.2")


def test_the_work_tree_wins_over_a_release_that_a_dependency_pulls_in(mine, tmp_path):
    """python-dateutil depends on six, which is what this project calls itself."""
    manifest = (
        '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n[project]\nname = "six"\n'
        'version = "1.99"\ndescription = ""\nrequires-python = "==3.11.*"\n[dependency-groups]\ntests = ["python-dateutil"]\n'
    )
    history = History(tmp_path / "repository")
    history.commit("Start", {"pyproject.toml": manifest, "src/six.py": "OURS = False\n"})
    history.commit(
        "Fix",
        {"src/six.py": "OURS = True\n", "tests/test_it.py": "import six\ndef test_it(): assert six.OURS\n"},
    )
    suite = mine(history)
    assert versions(suite, task_of(suite, "Fix")).keys() & {"six", "python-dateutil"} == {"python-dateutil"}


def test_a_test_that_only_skips_earns_another_interpreter(mine, tmp_path):
    history = History(tmp_path / "repository")
    history.commit("Start", {"app.py": "FIXED = False\n", "tox.ini": "[tox]\nenvlist = py311\n"})
    skip = "@pytest.mark.skipif(sys.version_info < (3, 12), reason='needs a newer Python')"
    test = f"import sys, pytest, app\n{skip}\ndef test_it(): assert app.FIXED\n"
    history.commit("Fix", {"app.py": "FIXED = True\n", "test_app.py": test})
    suite = mine(history)
    assert versions(suite, task_of(suite, "Fix"))["python"].startswith("3.12.")


def test_a_project_in_a_folder_gets_its_sibling_from_the_work_tree(mine, tmp_path):
    history = History(tmp_path / "repository")
    history.commit(
        "Start",
        {
            "libs/core/pyproject.toml": manifest(module="core").replace("abacus", "abacus-core"),
            "libs/core/core.py": "FIXED = False\n",
            "apps/abacus/pyproject.toml": manifest('"abacus-core"'),
            "apps/abacus/abacus.py": "from core import FIXED\n",
        },
    )
    test = "import abacus\ndef test_it(): assert abacus.FIXED\n"
    history.commit("Fix", {"libs/core/core.py": "FIXED = True\n", "apps/abacus/tests/test_it.py": test})
    task = task_of(mine(history, "--path", "apps"), "Fix")
    assert task["id"].endswith("-apps-abacus")
    assert (task["installs"], task["fail_to_pass"]) == (
        ["apps/abacus", "libs/core"],
        ["tests/test_it.py::test_it"],
    )


def test_settings_override_the_inference_by_date(mine, tmp_path):
    settings = (
        '[environment]\npackages = ["six==1.15.0"]\nvariables = {MODE = "early"}\n'
        'setup = "echo built >$VIRTUAL_ENV/note"\nbefore_tests = "echo started >/tmp/service"\n'
        '[[override]]\nsince = 2024-03-06\nvariables = {MODE = "late"}\n'
        "test_command = 'python -m pytest --junitxml=$ASSAY_REPORT \"$@\"'\n"
    )
    check = (
        "def test_settings():\n    assert (six.__version__, os.environ['MODE']) == ('1.15.0', '{}')\n"
        "    assert open(sys.prefix + '/note').read() + open('/tmp/service').read() == 'built\\nstarted\\n'"
    )
    history = start(tmp_path / "repository", {"assay.toml": settings})
    for name in ("early", "late"):
        fix(history, name, check.format(name), "import os, six, sys")
    suite = mine(history, "--regression", "full")
    assert names(task_of(suite, "Fix early")["pass_to_pass"]) == ["test_base", "test_settings"]
    assert task_of(suite, "Fix late")["fail_to_pass"] == ["tests.test_late::test_target"]


def test_a_build_in_any_language_is_mined_from_its_junit_report(mine, tmp_path):
    makefile = (
        "check:\n\tgcc -o /tmp/check sum.c checks/sum.c\n"
        "\t/tmp/check && result= || result='<failure/>'; "
        "echo \"<testsuite><testcase classname='sum' name='adds'>$$result</testcase></testsuite>\" >$(ASSAY_REPORT)\n"
    )
    settings = '[environment]\necosystem = "custom"\ntest_globs = ["checks/"]\ntest_command = "make check"\n'
    history = History(tmp_path / "repository")
    history.commit(
        "Start",
        {"Makefile": makefile, "assay.toml": settings, "sum.c": "int sum(int a, int b) { return a - b; }\n"},
    )
    check = "int sum(int, int);\nint main(void) { return sum(1, 2) != 3; }\n"
    history.commit("Fix", {"sum.c": "int sum(int a, int b) { return a + b; }\n", "checks/sum.c": check})
    assert task_of(mine(history), "Fix")["fail_to_pass"] == ["sum::adds"]


@pytest.mark.parametrize(
    "sandbox_kind", ["bwrap", pytest.param("docker", marks=pytest.mark.slow)], indirect=True
)
def test_a_large_tree_is_staged_as_changes_to_one_copy(run_assay, tmp_path, sandbox_kind):
    bulk = {f"assets/{number // 100}/{number}.csv": "0\n" for number in range(2100)}
    history = start(tmp_path / "repository", {**bulk, "old/gone.py": "", "shape": "file"})
    moved = "def test_moved():\n    assert not os.path.exists('old') and os.path.isdir('shape')\n    open('assets/0/0.csv', 'a').write('1')"
    clean = "def test_clean():\n    assert open('assets/0/0.csv').read() == '0\\n'"
    fix(
        history,
        "large",
        f"{clean}\n{moved}",
        "import os",
        {"old/gone.py": None, "shape": None, "shape/a.py": ""},
    )
    run_assay("mine", history.folder, "--out", tmp_path / "suite", "--sandbox", sandbox_kind)
    task = task_of(tmp_path / "suite", "Fix large")
    assert (names(task["fail_to_pass"]), names(task["pass_to_pass"])) == (
        ["test_moved", "test_target"],
        ["test_clean"],
    )
