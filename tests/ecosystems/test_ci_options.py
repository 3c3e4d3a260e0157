"""What the search takes from a project's recipe. Nothing is run or fetched here."""

import pytest

from assay.config import EnvironmentSettings
from assay.ecosystems.base import ChangeView, EnvironmentOption
from assay.ecosystems.ci_setup import ci_options, ordinary_jobs
from assay.ecosystems.go import constraints
from assay.ecosystems.go.constraints import Build
from assay.ecosystems.python import own_runner
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.checkout import converted_files
from assay.records.lock import Lock

MANAGE = "from django.core.management import execute_from_command_line\n"


@pytest.fixture(scope="module")
def change(tmp_path_factory):
    store = ObjectStore(tmp_path_factory.mktemp("store"))

    def build(files):
        entries = {path: Entry("100644", store.write(text.encode())) for path, text in files.items()}
        tree, tests = Snapshot(store, store.edit(store.empty_tree, entries)), ("site/shop/tests.py",)
        return ChangeView(tree, tree, "2024-05-20", "", None, tests, (), (), bool, EnvironmentSettings())

    return build


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"site/manage.py": MANAGE}, "--in=site site/manage.py test"),
        (
            {
                "tests/runtests.py": "import django",
                "tox.ini": "[testenv]\nchangedir = tests\ncommands = {envpython} runtests.py -v2",
            },
            "--in=tests tests/runtests.py",
        ),
        (
            {".travis.yml": "script: coverage run -m django test --settings tests.ci --parallel 4 shop"},
            "--in=. django test --settings=tests.ci",
        ),
        ({"runtests.py": "import pytest\npytest.main()"}, None),
        ({"manage.py": "from flask_script import Manager"}, None),
    ],
)
def test_the_projects_own_runner(change, files, expected):
    runner = own_runner.find(change(files), "")
    assert (runner and runner.command) == (expected and f'assay-unittest {expected} -- "$@"')


def test_only_a_job_that_adds_something_gives_an_option(change):
    base = EnvironmentOption("usual", Lock(ecosystem="python", platform="linux-64"))

    def options(script):
        jobs = ordinary_jobs(change({".travis.yml": f"script: {script}"}).commit)
        return list(ci_options(jobs, "", base, None))

    assert options("pip install . && flake8 && FORCE_COLOR=1 pytest && mkdir after") == []
    (option,) = options("./mock-server & TZ=UTC pytest")
    assert option.variables == {"TZ": "UTC"}
    assert "'./mock-server &'" in option.before_tests[0]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("//go:build !windows", Build(22, False)),
        ("//go:build windows && unit", Build(22, False)),
        ("//go:build ignore", Build(22, False)),
        ("//go:build unit", Build(22, False, ("db", "unit"))),
        ("//go:build unit && !db", Build(22, False, ("unit",))),
        ("// +build linux,slow darwin", Build(22, False, ("slow",))),
        ("//go:build go1.23", Build(23, False)),
        ("//go:build !go1.21 && cgo", Build(20, True)),
    ],
)
def test_the_go_build_that_compiles_a_file(change, head, expected):
    project = change({"Makefile": "test:\n\tgo test -tags 'unit db' ./...\n"}).commit
    expression = constraints.constraint(f"{head}\n\npackage a\n//go:build never\n")
    assert constraints.widest(Build(22, False), project, [expression], oldest=20) == expected


def test_a_checkout_converts_only_what_its_attributes_name(change):
    attributes = "* text=auto filter=absent\n*.eml eol=crlf\n*.u16 working-tree-encoding=UTF-16BE\n"
    tree = change(
        {"a/.gitattributes": attributes, "a/b.eml": "x\n", "a/c.u16": "x", "a/d.py": "x\n", "e.eml": "x\n"}
    ).commit
    found = {
        path: tree.store.read(entry.oid) for path, entry in converted_files(tree.store, tree.tree).items()
    }
    assert found == {"a/b.eml": b"x\r\n", "a/c.u16": b"\0x"}
