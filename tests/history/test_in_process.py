"""The store that builds trees with dulwich must agree with git."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.history import Entry, ObjectStore
from assay.history.in_process import InProcessStore
from assay.sandbox import unpack

PATHS = st.sampled_from(["a", "a.b", "a/b", "a/b/c", "a-", "a0", "b/é ü", "b/\udcff", "x" * 120])
FILES = st.none() | st.tuples(
    st.sampled_from(["100644", "100644", "100755", "120000"]), st.sampled_from([b"1", b"2\n"])
)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    return [kind(tmp_path_factory.mktemp("store")) for kind in (InProcessStore, ObjectStore)]


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(st.lists(st.dictionaries(PATHS, FILES, max_size=4), min_size=1, max_size=3))
def test_it_agrees_with_git(stores, steps):
    def history(store):
        tree, seen = store.empty_tree, []
        for step in steps:
            edits = {path: file and Entry(file[0], store.write(file[1])) for path, file in step.items()}
            old, tree = tree, store.edit(tree, edits)
            files = unpack(store.archive(tree))
            seen.append(
                (tree, dict(store.entries(tree)), store.compare(old, tree), store.patch(old, tree), files)
            )
        return seen

    assert history(stores[0]) == history(stores[1])


def test_borrowed_folders_are_edited_without_git(stores, tmp_path):
    real = stores[1]
    one, two = (Entry("100644", real.write(content)) for content in (b"1", b"2"))
    tree = real.edit(real.empty_tree, {"a/b/c": one, "a.b": one, "a0": one})
    small = InProcessStore(tmp_path, [real.folder / "objects"])
    small.git = None
    assert small.edit(tree, {"a/b/c": two, "a-": two}) == real.edit(tree, {"a/b/c": two, "a-": two})
