"""The two halves of a change, applied by `git apply` to a real checkout, give the commit's exact tree."""

import io
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.cache import open_cache
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.paths import matcher
from assay.gate import lay_tests
from assay.history import Snapshot, open_repository
from assay.history.hunks import changed_lines
from assay.mining.split import split_trees, task_files
from assay.sandbox import unpack, unpack_into
from fixtures.history import History

ODD_NAMES = [
    "a b.py",
    "é.py",
    "q\"uo'te.py",
    "[1].py",
    "-rf",
    ":colon",
    "caf\udce9.py",
    "*.py",
    "new\nline",
    "b\\s",
]


def halves(folder, before, after, **options):
    """Returns the paths of each half, having checked that the halves rebuild the commit."""
    history = History(folder / "repository", **options)
    parent, commit = history.commit("Before", {"keep": "", **before}), history.commit("After", after)
    with open_cache() as cache, open_repository(str(history.folder), cache) as repository:
        store = repository.store
        protected = ECOSYSTEMS["python"].protected(Snapshot(store, store.tree_of(commit)))
        found = split_trees(repository, protected, parent, commit)
        trees, files = found.stored, task_files(repository, found, "")
        assert lay_tests(store, protected, trees.tests, trees.solution) == trees.solution
        assert lay_tests(store, protected, trees.tests, trees.base) == trees.tests
        deltas = store.compare(trees.base, trees.solution)
        assert set(changed_lines(store, deltas)) == {delta.path for delta in deltas}
        paths = [
            {d.path for d in store.compare(*pair)}
            for pair in ((trees.base, trees.tests), (trees.tests, trees.solution))
        ]
    history.git("checkout", "--quiet", "--force", parent)
    for patch, tree in ((files.tests_patch, trees.tests), (files.solution_patch, trees.solution)):
        if patch:
            history.git("apply", "--index", "--whitespace=nowarn", stdin=patch)
        assert history.git("write-tree") == tree
    assert trees.solution == history.git("rev-parse", f"{commit}^{{tree}}")
    return paths


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\0\1\2", b"\0\3" * 500),
        ("a\r\nb\r\n", "a\r\nc\r\n"),
        (b"caf\xe9\n", b"th\xe9\n"),
        ("text\n", ""),
        (None, ""),
        ("no newline", "still none"),
        ("same\n", ("100755", "same\n")),
        ("file\n", ("120000", "elsewhere")),
        (("120000", "one"), ("120000", "two")),
        ("-- a\n++ b\n", "diff --git a/0 b/0\n@@ -1 +1 @@\n\x0c\r"),
        ("gone\n", None),
    ],
)
def test_every_kind_of_content(tmp_path, old, new):
    paths = ("tests/data", "src/data")
    assert halves(tmp_path, dict.fromkeys(paths, old), dict.fromkeys(paths, new)) == [
        {"tests/data"},
        {"src/data"},
    ]


def test_odd_paths_are_literal(tmp_path):
    tests, sources = ({f"{folder}{name}" for name in ODD_NAMES} for folder in ("tests/", ""))
    before = dict.fromkeys({*tests, *sources, "1.py", "tests/1.py"}, "old\n")
    assert halves(tmp_path, before, dict.fromkeys(tests | sources, "new\n")) == [tests, sources]


def test_renames_and_files_that_become_folders(tmp_path):
    before = {"tests/test_old.py": "t\n", "pkg": "file\n", "tests/data/x": "x\n", "test_root.py": "moved\n"}
    after = {
        **dict.fromkeys(before),
        "tests/test_new.py": "t\n",
        "pkg/a.py": "",
        "tests/data": "file\n",
        "moved.py": "moved\n",
    }
    tests, sources = halves(tmp_path, before, after)
    assert sources == {"pkg", "pkg/a.py", "moved.py"}
    assert tests == {"tests/test_old.py", "tests/test_new.py", "tests/data", "tests/data/x", "test_root.py"}


def test_a_sha256_repository(tmp_path):
    assert halves(tmp_path, {}, {"tests/a": b"\0", "b": "b"}, object_format="sha256") == [{"tests/a"}, {"b"}]


@pytest.mark.parametrize(
    ("name", "old", "new", "halfway"),
    [
        (
            "pyproject.toml",
            "[project]\nversion = '1'\n[tool.pytest.ini_options]\nx = 1\n[tool.ruff]\n",
            "[project]\nversion = '2'\n[tool.pytest.ini_options]\nx = 2\n[tool.ruff]\n",
            "[project]\nversion = '1'\n[tool.pytest.ini_options]\nx = 2\n[tool.ruff]\n",
        ),
        (
            "setup.cfg",
            "[metadata]\r\na = 1",
            "[tool:pytest]\r\nb = 1\r\n[metadata]\r\na = 2",
            "[metadata]\r\na = 1\n[tool:pytest]\r\nb = 1\r\n",
        ),
        ("tox.ini", "[pytest]\na = 1\n[tox]\nb = 1\n", "[tox]\nb = 2\n", "[tox]\nb = 1\n"),
        ("pyproject.toml", "[tool]\npytest.x = 1\n", "[tool]\npytest.x = 2\n", "[tool]\npytest.x = 2\n"),
    ],
)
def test_a_shared_file_is_split_by_section(tmp_path, name, old, new, halfway):
    halves(tmp_path, {name: old}, {name: new})
    with open_cache() as cache, open_repository(str(tmp_path / "repository"), cache) as repository:
        tip = Snapshot(repository.store, repository.store.tree_of(repository.resolve("main")))
        found = split_trees(
            repository, ECOSYSTEMS["python"].protected(tip), *map(repository.resolve, ("main~", "main"))
        )
        assert Snapshot(repository.store, found.stored.tests).read(name) == halfway.encode()


PARTS = st.sampled_from(
    ["tests", "src", "test_a.py", "conftest.py", "pyproject.toml", "setup.cfg", *ODD_NAMES]
)
LINES = st.sampled_from(
    ["[tool.pytest.ini_options]\n", "[tool:pytest]\r\n", "[project]\n", "a = 1\n", "a = 2", "\0", "\udce9"]
)
TEXT = st.lists(LINES, max_size=5).map("".join)
CONTENT = st.one_of(st.none(), TEXT, st.tuples(st.just("100755"), TEXT), st.just(("120000", "target")))
FILES = st.dictionaries(st.lists(PARTS, min_size=1, max_size=2).map("/".join), CONTENT, max_size=6)


@pytest.mark.extended
@settings(derandomize=True, deadline=None, max_examples=25)
@given(before=FILES, after=FILES)
def test_generated_changes(before, after):
    with tempfile.TemporaryDirectory() as folder:
        tests, _ = halves(Path(folder), before, after)
    assert "keep" not in tests


def test_what_counts_as_a_test(tmp_path, cache):
    tests = [
        "tests/a.py",
        "test/a.json",
        "pkg/tests/b.py",
        "pkg/test_a.py",
        "a_test.py",
        "conftest.py",
        "testing/a.py",
    ]
    tests += [
        "lib/testing/test_b.py",
        "lib/testing/helper.py",
        "pkg/testing/tests/test_c.py",
        "app/test/test_d.py",
    ]
    sources = ["src/latest.py", "contest/a.py", "pkg/testing/__init__.py", "pkg/testing.py", "pkg/test.py"]
    sources += ["pkg/test/__init__.py", "pkg/test/client.py", "attests/a.py", "bench/test_speed.py"]
    history = History(tmp_path / "repository")
    commit = history.commit("All", dict.fromkeys([*tests, *sources], ""))
    with open_repository(str(history.folder), cache) as repository:
        protected = ECOSYSTEMS["python"].protected(
            Snapshot(repository.store, repository.store.tree_of(commit))
        )
    assert list(filter(matcher(protected.paths), [*tests, *sources])) == tests


def test_an_archive_holds_the_stored_bytes(tmp_path, cache):
    files = {
        ".gitattributes": b"tests export-ignore\n*.py export-subst ident text eol=crlf\n",
        "tests/test_a.py": b"'$Format:%H$ $Id$'\n",
        **dict.fromkeys(ODD_NAMES, b"odd"),
    }
    history = History(tmp_path / "repository")
    commit = history.commit("All", files)
    with open_repository(str(history.folder), cache) as repository:
        archive = repository.store.archive(repository.store.tree_of(commit))
    assert unpack(archive) == files
    unpack_into(io.BytesIO(archive), tmp_path)
    assert (tmp_path / "caf\udce9.py").read_bytes() == b"odd"
