"""Where a project's files say that each package comes from. No index is asked here."""

import pytest

from assay.ecosystems.python import names
from assay.ecosystems.python.manifest import read_manifest
from assay.ecosystems.python.origins import DeclaredSources, name_of
from assay.ecosystems.python.requirements import Scope, gather
from assay.history import Entry, ObjectStore, Snapshot

OWN, OTHER = "https://own.example/simple", "https://other.example/simple"
PROJECT = '[project]\nname = "shop"\ndependencies = ["a"]\n'
POETRY = '[tool.poetry]\nname = "shop"\n'
SETUP = {"setup.py": "", "setup.cfg": "[options]\ninstall_requires = a\n"}
CI = ".github/workflows/ci.yml"


def source(table, **keys):
    more = "".join(f"{key} = {value}\n" for key, value in keys.items())
    return f'[[{table}]]\nname = "own"\nurl = "{OWN}"\n{more}'


def pyproject(*parts):
    return {"pyproject.toml": "".join(parts)}


@pytest.fixture
def read(tmp_path):
    store = ObjectStore(tmp_path)

    def requirements(files, setup=None):
        entries = {path: Entry("100644", store.write(text.encode())) for path, text in files.items()}
        tree = Snapshot(store, store.edit(store.empty_tree, entries))
        return gather(tree, [], "3.11", [], lambda project: read_manifest(project, setup or {}), {"a"})

    return requirements


def told(requirements, replaced=None):
    wanted = [*requirements.runtime, *requirements.for_tests(Scope.TESTS, {"a"})]
    found = DeclaredSources(
        requirements.with_own_source(), requirements.origin, "3.11", replaced or {}
    ).provenance(wanted, requirements.own_names)
    return [
        *(f"{'links' if index.flat else 'first'} {index.url}" for index in found.searched),
        *(f"{name} only in {len(each.indexes)}" for each in found.confined for name in each.names),
        *(f"{name} pinned to {index.url}" for name, index in found.pinned.items()),
        *found.urls,
        *(f"{name} at {path}" for name, path in found.paths.items()),
    ]


FIRST, ONLY, PINNED = [f"first {OWN}"], [f"first {OWN}", "a only in 1"], [f"a pinned to {OWN}"]
GIT = "git+https://own.example/a.git"
CASES = {
    "uv index": (pyproject(PROJECT, source("tool.uv.index")), FIRST),
    "uv default": (pyproject(PROJECT, source("tool.uv.index", default="true")), ONLY),
    "uv explicit": (pyproject(PROJECT, source("tool.uv.index", explicit="true"), '[tool.uv.sources]\nA = {index = "own"}'), PINNED),
    "uv, on another system": (pyproject(PROJECT, source("tool.uv.index", explicit="true"), "[tool.uv.sources]\na = [{index = 'own', marker = 'sys_platform == \"win32\"'}]"), []),
    "uv git": (pyproject(PROJECT, f'[tool.uv.sources]\na = {{git = "{GIT[4:]}", tag = "v1"}}'), [f"a @ {GIT}@v1"]),
    "uv path outside": (pyproject(PROJECT, '[tool.uv.sources]\na = {path = "../a"}'), ["a at ../a"]),
    "uv path inside": ({**pyproject(PROJECT, '[tool.uv.sources]\na = {path = "vendor/a"}'), "vendor/a/pyproject.toml": '[project]\nname = "a"'}, []),
    "uv.toml": ({**pyproject(PROJECT), "uv.toml": f'index-url = "{OWN}"'}, ONLY),
    "poetry source": (pyproject(POETRY, 'dependencies.a = {version = "*", source = "own"}\n', source("tool.poetry.source", priority='"explicit"')), PINNED),
    "poetry primary": (pyproject(POETRY, 'dependencies.a = "*"\n', source("tool.poetry.source", priority='"primary"')), ONLY),
    "poetry, with the public one": (pyproject(POETRY, 'dependencies.a = "*"\n', source("tool.poetry.source", priority='"primary"'), '[[tool.poetry.source]]\nname = "PyPI"'), FIRST),
    "poetry lock": ({**pyproject(POETRY, 'dependencies.a = "*"\n', source("tool.poetry.source")), "poetry.lock": '[[package]]\nname = "a"\nsource.reference = "own"'}, [*FIRST, *PINNED]),
    "poetry extra": (pyproject(POETRY, 'dependencies.a = {git = "git@own.example:a.git", optional = true}\nextras.test = ["a"]'), ["a @ git+ssh://git@own.example/a.git"]),
    "poetry wheel": (pyproject(POETRY, 'dependencies.a = {path = "w/a-1-py3-none-any.whl"}'), ["a at w/a-1-py3-none-any.whl"]),
    "pdm": (pyproject(PROJECT, source("tool.pdm.source", include_packages='["a*"]')), [*FIRST, *PINNED]),
    "pipenv": ({"Pipfile": source("source") + '[packages]\na = "*"'}, ONLY),
    "pipenv, public": ({"Pipfile": '[[source]]\nname = "pypi"\nurl = "https://pypi.org/simple"\n[packages]\na = {version = "*", index = "pypi"}'}, []),
    "pipenv, itself": ({**SETUP, "Pipfile": '[packages]\ne1839a8 = {path = "."}'}, []),
    "index-url": ({"requirements.txt": f"\ufeff--index-url=https://me:${{TOKEN}}@{OWN[8:]}/\r\na\r\n"}, ONLY),
    "included options": ({"requirements.txt": "-r pip.txt\na", "pip.txt": f"-i {OTHER}\n--extra-index-url {OWN}"}, [*FIRST, f"first {OTHER}", "a only in 2"]),
    "for the project": ({**SETUP, "requirements-dev.txt": f"--extra-index-url {OWN}\n-e ."}, FIRST),
    "for the documents": ({**SETUP, "requirements-docs.txt": f"--extra-index-url {OWN}\nb"}, []),
    "find-links": ({"requirements.txt": f"-f {OWN}\na"}, [f"links {OWN}"]),
    "local links": ({"requirements.txt": "-f wheels\na", "wheels/a-1.tar.gz": ""}, ["a at wheels/a-1.tar.gz"]),
    "egg": ({**SETUP, "requirements.txt": f"-e {GIT}@v1#egg=a-1.0&subdirectory=b"}, [f"a @ {GIT}@v1#subdirectory=b"]),
    "no egg": ({**SETUP, "requirements.txt": f"{GIT}@v1"}, [f"a @ {GIT}@v1"]),
    "pip.conf": ({**SETUP, "pip.conf": f"[global]\nextra-index-url = {OWN}"}, FIRST),
    "tox": ({**SETUP, "tox.ini": f"[testenv]\nsetenv =\n PIP_INDEX_URL = {{env:INDEX:{OWN}}}"}, ONLY),
    "tox, elsewhere": ({"tox.ini": f"[testenv:b]\ndeps = a @ {GIT}"}, [f"a @ {GIT}"]),
    "ci": ({**SETUP, CI: f"run: pip install --extra-index-url https://${{{{ secrets.A }}}}@{OWN[8:]} -e ."}, FIRST),
    "ci, nightly": ({**SETUP, CI: f"run: pip install --pre --extra-index-url {OWN} -e ."}, []),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_where_a_package_comes_from(read, name):
    files, expected = CASES[name]
    assert told(read(files)) == expected


def test_dependency_links(read):
    requirements = read(
        {"setup.py": ""}, {"install_requires": ["a"], "dependency_links": [f"{GIT}#egg=a-1.0"]}
    )
    assert told(requirements) == [f"a @ {GIT}"]


def test_the_user_may_replace_an_index(read):
    requirements = read(CASES["index-url"][0])
    assert told(requirements, {f"{OWN}/": OTHER}) == [f"first {OTHER}", "a only in 1"]
    assert told(requirements, {OWN: ""}) == []


def test_other_words_of_a_ci_command_are_not_packages(read):
    requirements = read(
        {CI: "run: pip install --target vendor 'a; os_name==\"posix\"' b && python manage.py migrate"}
    )
    assert list(map(name_of, requirements.optional))[:2] == ["a", "b"]
    assert {*map(name_of, requirements.optional)} == {"a", "b"}


def test_every_plugin_that_a_failure_can_ask_for_is_in_the_table():
    assert all(map(names.distribution, [*names.FIXTURES.values(), *names.OPTIONS.values()]))
