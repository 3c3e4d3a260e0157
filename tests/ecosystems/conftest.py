import pytest

from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE


@pytest.fixture
def tree(tmp_path):
    """Makes a snapshot of texts, by path."""
    store = ObjectStore(tmp_path)

    def build(files):
        entries = {path: Entry(FILE, store.write(text.encode())) for path, text in files.items()}
        return Snapshot(store, store.edit(store.empty_tree, entries))

    return build
