"""What is sent to a worker, without the network between."""

import hashlib
import os
from pathlib import Path

import pytest

from assay.cache import open_cache
from assay.errors import AssayError
from assay.history import open_repository, walk
from assay.history.extract import extract
from assay.history.fill import fill
from assay.records.suite import Selection
from assay.tools.folder import folder_hash
from assay.workers.cluster import transfer
from fixtures.history import History


class CountingServer(transfer.FileServer):
    def __init__(self):
        super().__init__()
        self.messages = []

    def read(self, pieces):
        self.messages.append(sum(piece.size for piece in pieces))
        return super().read(pieces)


@pytest.fixture
def receive(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "MESSAGE_BYTES", 100)
    with open_cache(tmp_path / "cache") as cache:

        def copy(server, listing, name):
            transfer.receive(server, listing, cache, tmp_path / name)
            return tmp_path / name

        yield copy


def test_a_folder_arrives_whole_and_its_bytes_travel_once(receive, tmp_path):
    source = tmp_path / "source"
    (source / "a" / "empty").mkdir(parents=True)
    for name, content in {"big": os.urandom(250), "a/nothing": b"", "twin": b"x", "run \udcff": b"x"}.items():
        (source / name).write_bytes(content)
    (source / "run \udcff").chmod(0o755)
    (tmp_path / "secret").write_text("not to be sent")
    (source / "link").symlink_to(tmp_path / "secret")
    server = CountingServer()
    for name in ("first", "second"):
        assert folder_hash(receive(server, server.listing(source, [Path()]), name)) == folder_hash(source)
    assert (sum(server.messages), max(server.messages)) == (251, 100)


def test_a_kept_file_that_was_damaged_is_sent_again(receive, tmp_path):
    (tmp_path / "file").write_text("right")
    server = transfer.FileServer()
    listing = server.listing(tmp_path, [Path("file")])
    (receive(server, listing, "first") / "file").write_text("wrong")  # a hard link to the kept one
    assert (receive(server, listing, "second") / "file").read_text() == "right"


def test_a_file_that_changes_on_the_way_is_not_kept(receive, tmp_path):
    (tmp_path / "file").write_text("before")
    server = transfer.FileServer()
    listing = server.listing(tmp_path, [Path("file"), Path("absent")])
    (tmp_path / "file").write_text("after!")
    with pytest.raises(AssayError, match="changed while it was being sent"):
        receive(server, listing, "first")
    (tmp_path / "file").write_text("before")
    assert (receive(server, listing, "second") / "file").read_text() == "before"


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_an_extract_has_what_a_change_needs_and_no_other_file(cache, tmp_path, object_format):
    history = History(tmp_path / "repository", object_format=object_format)
    inner = History(tmp_path / "inner", object_format=object_format)
    tables = inner.commit("Tables", {"tables.txt": "1 2 3"})
    (history.folder / ".git" / "modules").mkdir()
    (inner.folder / ".git").rename(history.folder / ".git" / "modules" / "vendor")
    large = hashlib.sha256(b"large").hexdigest()
    (lfs := history.folder / ".git" / "lfs" / "objects" / large[:2] / large[2:4]).mkdir(parents=True)
    (lfs / large).write_bytes(b"large")
    first = history.commit("Start", {"old": "deleted long ago"})
    history.git("update-ref", "refs/tags/v1.2", first)
    parent = history.commit(
        "Point elsewhere",
        {
            "old": None,
            ".gitmodules": "",
            "vendor": ("160000", tables),
            ".gitattributes": "large filter=lfs",
            "large": f"version https://git-lfs.invalid/spec/v1\noid sha256:{large}\nsize 5\n",
        },
    )
    commit = history.commit("Fix", {"fix": "wanted"})
    aside = history.commit("Private", {"private": "on another branch"}, branch="aside")
    (folder := tmp_path / "extract").mkdir()
    with open_repository(str(history.folder), cache) as whole:
        extract(whole, list(walk(whole.store.git, commit, Selection(limit=1))), folder)
        filled = fill(whole.store, whole.git_folder, whole.store.tree_of(commit))
        assert {"vendor/tables.txt", "large"} <= whole.store.entries(filled.tree).keys()
        assert not filled.missing
        unwanted = [whole.store.entries(first)["old"].oid, aside]
    with open_repository(str(folder), cache) as part:
        assert fill(part.store, part.git_folder, part.store.tree_of(commit)) == filled
        assert (part.version_at(parent), part.messages(commit, parent)) == ("1.2", ["Fix"])
        assert part.store.sizes(unwanted) == [None, None]
