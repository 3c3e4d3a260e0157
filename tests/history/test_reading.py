"""The text of a tree's files, and the lines that differ between two trees."""

import pytest

from assay.history import Delta, Entry, ObjectStore, Snapshot
from assay.history.hunks import changed_lines
from assay.history.store import EXECUTABLE, FILE, LINK, SUBMODULE


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return ObjectStore(tmp_path_factory.mktemp("store"))


def test_a_file_reads_as_windows_saves_it(store):
    text = "six==1.16  # café\r\n"
    saved = {name: text.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "latin-1")}
    saved["big-endian"] = f"\ufeff{text}".encode("utf-16-be")
    tree = store.edit(
        store.empty_tree, {name: Entry(FILE, store.write(each)) for name, each in saved.items()}
    )
    read = {name: Snapshot(store, tree).text(name) for name in saved}
    assert read.pop("latin-1") == "six==1.16  # caf\ufffd\n"
    assert set(read.values()) == {"six==1.16  # café\n"}


def test_changed_lines_of_every_kind_of_change(store):
    def entry(content, mode=FILE):
        return Entry(mode, store.write(content))

    changes = {
        "a b/c.py": (entry(b"-- a\nsame\n"), entry(b"++ b\nsame\n@@ c"), ["++ b", "@@ c"], ["-- a"]),
        "now a link": (entry(b"text\n"), entry(b"target", LINK), ["target"], ["text"]),
        "returns": (
            None,
            entry(b"a\rb\x0cc\r\ndiff --git a/0 b/0\n"),
            ["a\rb\x0cc", "diff --git a/0 b/0"],
            [],
        ),
        "binary": (entry(b"\0a"), entry(b"\0b"), [], []),
        "new binary": (None, entry(b"\0b"), [], []),
        "empty": (None, entry(b""), [], []),
        "mode": (entry(b"a\n"), entry(b"a\n", EXECUTABLE), [], []),
        "gone": (entry(b"caf\xe9\n"), None, [], ["caf\udce9"]),
        "submodule": (None, Entry(SUBMODULE, "1" * 40), [], []),
    }
    found = changed_lines(store, [Delta(path, *change[:2]) for path, change in changes.items()])
    assert found == {path: change[2:] for path, change in changes.items()}
