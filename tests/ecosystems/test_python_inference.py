"""What is read from a project's files. No package is fetched here."""

from datetime import date

import pytest

from assay.ecosystems.python import interpreters, poetry, pytest_options, resolver, steps
from assay.ecosystems.python.manifest import locked_versions, read_manifest
from assay.ecosystems.python.requirements import Scope, gather
from assay.history import Entry, ObjectStore, Snapshot
from assay.records.task import CheckPlan

PROJECT = '[project]\nname = "own"\n'


@pytest.fixture
def tree(tmp_path):
    store = ObjectStore(tmp_path)

    def build(files):
        entries = {path: Entry("100644", store.write(text.encode())) for path, text in files.items()}
        return Snapshot(store, store.edit(store.empty_tree, entries))

    return build


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "pyproject.toml": PROJECT
                + 'dependencies = ["a"]\noptional-dependencies = {test = ["own[x]", "flake8"], x = ["b"], docs = ["c"]}'
            },
            "a b",
        ),
        (
            {
                "pyproject.toml": PROJECT
                + '[dependency-groups]\ntests = [{include-group = "Base_"}]\nbase- = ["a"]\ndev = ["b", "pytest-mock"]'
            },
            "a pytest-mock",
        ),
        (
            {
                "pyproject.toml": '[tool.poetry]\ndependencies = {python = "^3.8", a = "^1.2", b = {version = "*", optional = true}}\ngroup.test.dependencies.c = "~2.1"'
            },
            "a<2,>=1.2 c<2.2,>=2.1",
        ),
        (
            {
                "pyproject.toml": PROJECT
                + '[tool.pdm.dev-dependencies]\ntest = ["a"]\n[tool.hatch.envs.hatch-test]\nextra-dependencies = ["b"]'
            },
            "a b",
        ),
        (
            {
                "pyproject.toml": '[build-system]\n[tool.flit.metadata]\nrequires = ["a (>=1)"]\nrequires-extra.test = ["b"]'
            },
            "a>=1 b",
        ),
        (
            {
                "setup.py": "",
                "setup.cfg": "[options]\ninstall_requires = file: in.txt\ntests_require = b; c\n",
                "in.txt": "a>=1.*",
            },
            "a>=1 b c",
        ),
        (
            {
                "requirements.txt": "\ufeffa==1 \\\r\n --hash=sha256:0\r\ntwine # upkeep",
                "requirements/test.txt": "-r more.txt\n-r test.txt",
                "requirements/more.txt": "b",
            },
            "a==1 b",
        ),
        (
            {"pyproject.toml": PROJECT, "requirements.txt": "unused\nPyYAML<6\npytest>=3"},
            "PyYAML<6 pytest>=3",
        ),
        ({"Pipfile": '[packages]\na = "*"\n[dev-packages]\npyyaml = "==5.1"\nb = "*"'}, "a pyyaml==5.1"),
        ({".github/workflows/ci.yml": "run: pip install -U pip 'pyyaml>=5' other"}, "pyyaml>=5"),
        (
            {"tox.ini": "[tox]\nenvlist = py39{,-yaml}\n[testenv]\ndeps =\n yaml: pyyaml<4\n yaml: b"},
            "pyyaml",
        ),
        ({"pyproject.toml": PROJECT + 'optional-dependencies.x = ["a"]', "requirements.txt": "-e .[x]"}, "a"),
        ({"noxfile.py": 'session.install("pytest-asyncio", "-e", ".")'}, "pytest-asyncio"),
        (
            {
                "tox.ini": "[tox]\nenvlist = py{27,39}-d{1,2},lint\n[base]\ndeps = a\n[testenv]\ndeps =\n {[base]deps}\n d1: d==1\n d2: d==2\n py27: old\n !py27: new\n lint: e"
            },
            "a d==2 new",
        ),
        ({"pyproject.toml": "not [toml", "setup.cfg": "nor ini", "tox.ini": "[testenv]\ndeps = ???"}, ""),
    ],
)
def test_what_the_tests_need(tree, files, expected):
    requirements = gather(tree(files), [], "3.9", [], lambda project: read_manifest(project, {}))
    assert (
        sorted({*map(str, [*requirements.runtime, *requirements.for_tests(Scope.TESTS, {"yaml"})])})
        == expected.split()
    )


@pytest.mark.parametrize(
    ("day", "files", "first"),
    [
        ("2012-05-01", {}, 6),
        ("2021-03-01", {}, 8),
        ("2021-03-01", {"setup.py": "Python :: 3.7\nPython :: 3.9"}, 9),
        ("2020-11-01", {"setup.py": "Python :: 3.7\nPython :: 3.9"}, 8),
        ("2024-03-01", {"tox.ini": "[tox]\nenvlist = py3{8,10}"}, 10),
        (
            "2024-03-01",
            {".github/workflows/a.yml": "uses: setup-python@v3.12\npython-version:\n  - '3.9'\n  - 3.11"},
            11,
        ),
        ("2023-11-01", {"pyproject.toml": '[project]\nrequires-python = ">=3.12"'}, 12),
        ("2024-03-01", {"setup.cfg": "[options]\npython_requires = >=3.6.*, <3.9"}, 8),
    ],
)
def test_the_interpreter_of_the_day(tree, day, files, first):
    assert interpreters.choose(tree(files), date.fromisoformat(day)).first == first


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1", ">=1,<2"),
        ("1.2.*", "==1.2.*"),
        (">= 1, < 2", ">=1,<2"),
        ("^2.7 || ^3.6", ">=2.7"),
        ("*", ""),
    ],
)
def test_poetry_constraints(constraint, expected):
    assert poetry.specifier(constraint) == expected


def test_a_lock_file_becomes_constraints(tree):
    lock = "".join(
        f'[[package]]\nname = "{n}"\nversion = "{v}"\n'
        for n, v in (("A_b", "1.0"), ("c", "2"), ("c", "10"), ("own", ""))
    )
    assert locked_versions(tree({"uv.lock": lock})) == ["a-b==1.0", "c>=2,<=10"]


def test_only_the_options_that_hide_outcomes_are_dropped(tree):
    options = "-x -n2 --cov src --cov-branch -m 'not slow' --ignore src --doctest-modules src --dist=load"
    project = tree(
        {
            "tests/pytest.ini": f"[pytest]\naddopts = {options}",
            "tox.ini": "[pytest]\naddopts = -v",
            "src/a.py": "",
        }
    )
    assert pytest_options.command(project, ("tests/test_a.py",)).replace("'\"'\"'", "`") == (
        "assay-pytest -o 'addopts=-m `not slow` --ignore src --doctest-modules' -- \"$@\""
    )


@pytest.mark.parametrize(
    "cause",
    [
        "Because all versions of old-one have a non-PEP 625-compliant source\n  distribution filename and you",
        "Because old-one==1.0 has no wheels with a matching platform tag",
        "Because old-one was not found in the package registry",
    ],
)
def test_the_package_that_cannot_be_resolved_is_named_so_that_the_search_can_drop_it(cause):
    assert resolver.culprit(f"error: No solution found\n  cause: {cause}") == "old-one"


def test_an_install_is_not_reused_where_a_file_that_the_packaging_names_differs(tree):
    def key(files):
        packaging = {"pyproject.toml": PROJECT + 'readme = "README.md"', "setup.py": 'open("scripts.list")'}
        plan = CheckPlan.model_construct(installs=("",))
        return steps.install(plan, tree(packaging | files)).reuse_key

    assert key({"README.md": "One"}) == key({"README.md": "Two", "notes.md": ""}) != key({})
    assert key({"scripts.list": "a"}) != key({"scripts.list": "b"})
