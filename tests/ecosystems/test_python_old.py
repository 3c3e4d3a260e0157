"""Pythons from before 3.6, C libraries that packages need, and a project's own extensions."""

import ast
import subprocess
import sys
import zipfile
from datetime import date

import pytest

import assay
from assay.ecosystems.python import interpreters, libraries
from assay.ecosystems.python.inside import editable
from assay.ecosystems.python.old.backport import scripts
from assay.ecosystems.python.old.requirements import merged
from assay.history import Entry, ObjectStore, Snapshot
from fixtures.history import History
from tests.projects import by_subject, fix, names, read_json, start, task_of

SETUP = """\
from setuptools import setup
{head}
setup(name="abacus", version="1.0", packages=["abacus"], install_requires={requires!r}, classifiers={named!r},
      entry_points={{"console_scripts": ["abacus = abacus:main"]}}{more})
"""
ON_TWO = """\
# coding: utf-8
import subprocess, unittest
import six
from abacus import half

class Halves(unittest.TestCase):
    def test_half(self):
        self.assertEqual(half(3), 1.5, "la moitié")

    def test_program(self):
        print "It is Python", six.PY2
        self.assertEqual(subprocess.check_output(["abacus"]), "ready\\n")
"""


def setup_py(*versions, requires=(), head="", more=""):
    named = [f"Programming Language :: Python :: {version}" for version in versions]
    return SETUP.format(head=head, requires=list(requires), named=named, more=more)


def lock_of(suite, task):
    lock = read_json(suite / "environments" / f"{task['environment']}.json")
    return {each["name"]: each["version"] for each in (*lock["toolchain"], *lock["packages"])}


@pytest.mark.extended
def test_a_python_2_project_is_mined_with_the_packages_of_its_day_and_scored(tmp_path):
    history, code = (
        History(tmp_path / "repo", "2014-02-10"),
        "def main():\n    print 'ready'\n\ndef half(x):\n",
    )
    packaging = setup_py("2.7", requires=["six", "six>=1.2", "simplejson"], head="print 'Setting up'")
    history.commit("Start", {"setup.py": packaging, "abacus/__init__.py": f"{code}    return x / 2\n"})
    history.commit(
        "Halve", {"abacus/__init__.py": f"{code}    return x / 2.0\n", "tests/test_half.py": ON_TWO}
    )
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    task = task_of(tmp_path / "suite", "Halve")
    assert [name.rpartition("::")[2] for name in (*task["fail_to_pass"], *task["pass_to_pass"])] == [
        "test_half",
        "test_program",
    ]
    locked = lock_of(tmp_path / "suite", task)
    assert (locked["python"][:3], locked["six"], locked["simplejson"]) == ("2.7", "1.5.2", "3.3.2")
    run = assay.run(tmp_path / "suite", ["ground-truth", "null"], out=tmp_path / "run", n=1)
    assert {trial.tool: (trial.solved, trial.planted_test) for trial in run.trials}["ground-truth"] == (
        True,
        "failed",
    )


@pytest.mark.slow
@pytest.mark.parametrize("series", ["3.4", "3.5"])
def test_an_old_python_3_is_tried_when_3_6_fails(tmp_path, series):
    history = History(tmp_path / "repo", "2016-03-10")
    code = "import sys\nassert sys.version_info < (3, 6)\nFIXED = {}\n"
    base = {"setup.py": setup_py(series), "tests/test_base.py": "import abacus\ndef test_base(): pass\n"}
    history.commit("Start", {**base, "abacus/__init__.py": code.format(False)})
    test = "import abacus\ndef test_target():\n    assert abacus.FIXED\n"
    history.commit("Fix", {"abacus/__init__.py": code.format(True), "tests/test_fix.py": test})
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    assert lock_of(tmp_path / "suite", task_of(tmp_path / "suite", "Fix"))["python"].startswith(series)


@pytest.mark.slow
def test_a_fix_for_python_2_alone_is_red_there(tmp_path):
    history, code = History(tmp_path / "repo", "2018-03-10"), "def half(x):\n    return x / {}\n"
    history.commit("Start", {"setup.py": setup_py("2.7", "3.6"), "abacus/__init__.py": code.format("2")})
    test = "from abacus import half\ndef test_half():\n    assert half(3) == 1.5\n"
    history.commit(
        "Halve on Python 2", {"abacus/__init__.py": code.format("2.0"), "tests/test_half.py": test}
    )
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    assert names(task_of(tmp_path / "suite", "Halve on Python 2")["fail_to_pass"]) == ["test_half"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "module"),
    [
        ("mysqlclient", "MySQLdb"),
        ("psycopg2", "psycopg2"),
        ("pylibmc<1.6.2", "pylibmc"),
        ("pyenchant", "enchant"),
    ],
)
def test_a_library_that_a_requirement_needs_is_supplied(tmp_path, package, module):
    history = start(tmp_path / "repo", {"requirements-test.txt": package})
    fix(history, "one", head=f"import {module}")
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    assert names(task_of(tmp_path / "suite", "Fix one")["fail_to_pass"]) == ["test_target"]


EXTENSION = """\
#include <Python.h>
#include <gmp.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_core"};
PyMODINIT_FUNC PyInit__core(void) {
    mpz_t n;
    mpz_init_set_ui(n, %d);
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "BITS", mpz_popcount(n));
    return made;
}
"""


@pytest.mark.slow
def test_a_fix_in_an_extension_is_compiled_against_the_library_that_it_needs(tmp_path):
    more = ', ext_modules=[Extension("abacus._core", ["abacus/core.c"], libraries=["gmp"])]'
    history = History(tmp_path / "repo")
    packaging = setup_py("3.12", head="from setuptools import Extension", more=more)
    history.commit("Start", {"setup.py": packaging, "abacus/__init__.py": "", "abacus/core.c": EXTENSION % 1})
    test = "from abacus._core import BITS\ndef test_bits():\n    assert BITS == 3\n"
    history.commit("Count", {"abacus/core.c": EXTENSION % 7, "tests/test_core.py": test})
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    assert by_subject(tmp_path / "suite")["Count"]["ecosystem"] == "python"
    assert task_of(tmp_path / "suite", "Count")["red_by"] == "assertion"


@pytest.mark.parametrize(
    ("files", "day", "old", "only"),
    [
        ({"setup.py": setup_py("2.6", "2.7")}, "2013-01-01", ("2.7",), True),
        ({"setup.py": "setup(python_requires='<3')"}, "2019-01-01", ("2.7",), True),
        ({"tox.ini": "[tox]\nenvlist = py27, py33"}, "2014-01-01", ("3.4", "2.7"), False),
        ({"setup.py": setup_py("3.4", "3.5")}, "2016-01-01", ("3.5",), False),
        ({"setup.py": ""}, "2012-01-01", ("3.5", "2.7"), False),
        ({"setup.py": ""}, "2021-01-01", (), False),
        ({"setup.py": "setup(python_requires='>=3.6')"}, "2018-01-01", (), False),
    ],
)
def test_old_pythons_are_those_that_the_project_could_have_had(tmp_path, files, day, old, only):
    store = ObjectStore(tmp_path)
    entries = {path: Entry("100644", store.write(text.encode())) for path, text in files.items()}
    found = interpreters.choose(
        Snapshot(store, store.edit(store.empty_tree, entries)), date.fromisoformat(day)
    )
    store.close()
    assert (found.old, found.is_old_only) == (old, only)


def test_an_old_pip_gets_one_line_for_each_name():
    lines = ["Six>=1.2", "six<2", "a[x]", "a[y]", "enum34; python_version < '3'", "pytest==2.8.7", "abacus"]
    assert merged(lines, "3.5", ["abacus"]) == ["a[x,y]", "pytest", "six<2,>=1.2"]
    assert merged(["pytest<4", "enum34; python_version < '3'"], "2.7", []) == ["enum34", "pytest<4"]


@pytest.mark.parametrize(
    "name",
    ["run_pytest.py", "run_unittest.py", "assay_supervisor.py", "install.py", "editable.py", "read_setup.py"],
)
def test_a_backported_script_has_none_of_the_newer_syntax(name):
    nodes = list(ast.walk(ast.parse(scripts([name], for_old=True)[name], feature_version=(3, 4))))
    calls = {id(argument) for node in nodes if isinstance(node, ast.Call) for argument in node.args[-1:]}
    newer = (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.Starred)
    assert [ast.unparse(node) for node in nodes if isinstance(node, newer) and id(node) not in calls] == []


@pytest.mark.parametrize(
    ("log", "unbuilt", "wanted"),
    [
        ("x.c:1:10: fatal error: libpq-fe.h: No such file or directory", (), {"postgres"}),
        ("", ("pylibmc", "mysqlclient", "other"), {"memcached", "mysql"}),
        ("error: command 'gcc' failed: No such file or directory", (), {"compilers"}),
        ("error: command 'gcc' failed with exit status 1", (), set()),
        ("fatal error: mysql.h: No such file or directory", (), {"mysql"}),
    ],
)
def test_a_failure_says_which_libraries_it_lacks(log, unbuilt, wanted):
    assert libraries.asked_for(log, unbuilt) == wanted


@pytest.mark.slow
def test_a_conftest_that_nothing_runs_may_be_broken(tmp_path):
    history = History(tmp_path / "repo")
    rotten = {
        "tests/conftest.py": "from abacus import long_gone\n",
        "tests/test_base.py": "def test_base(): pass\n",
    }
    history.commit("Start", {"setup.py": setup_py("3.12"), "abacus/__init__.py": "FIXED = False\n", **rotten})
    test = "import abacus\ndef test_target():\n    assert abacus.FIXED\n"
    history.commit("Fix", {"abacus/__init__.py": "FIXED = True\n", "tests/test_fix.py": test})
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap")
    assert names(task_of(tmp_path / "suite", "Fix")["fail_to_pass"]) == ["test_target"]


@pytest.mark.parametrize(("generated", "reusable"), [("include/config.h", True), ("tables.py", False)])
def test_generated_headers_and_a_script_from_the_tree_do_not_force_another_build(
    tmp_path, generated, reusable
):
    project, venv, wheel = tmp_path / "project", tmp_path / "venv", tmp_path / "built.whl"
    for path in (project / "abacus/__init__.py", project / "bin/count", venv / "bin/python"):
        path.parent.mkdir(parents=True, exist_ok=True)
    (project / "abacus/__init__.py").touch()
    (project / "bin/count").write_text("#!/usr/bin/env python\nprint(1)\n")
    (venv / "bin/python").symlink_to(sys.executable)
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("abacus/__init__.py", "")
        files.writestr(f"abacus/{generated}", "")
        files.writestr("abacus-1.data/scripts/count", "#!python\nprint(1)\n")
    tracked = editable.sources(str(project))
    assert editable.install(str(wheel), tracked, str(project), str(venv), str(venv))[1] is reusable
    (project / "bin/count").write_text("#!/usr/bin/env python\nprint(2)\n")
    assert subprocess.check_output([venv / "bin/count"]) == b"2\n"
