"""Clones and gits that people really have, and whose fault a failure is."""

import os
import shutil
import subprocess
import zlib

import psutil
import pytest

from assay import toolchains
from assay.errors import GitError, InputError
from assay.history import Entry, MissingObjectError, ObjectStore, PatchError, open_repository, walk
from assay.records.suite import Selection
from fixtures.history import History


def git(folder, *arguments):
    subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)


@pytest.fixture
def origin(tmp_path):
    history = History(tmp_path / "origin")
    for number in range(3):
        history.commit(f"Change {number}", {"lib/a.py": str(number)})
    git(history.folder, "tag", "v1.2", "main")
    return history.folder


def walked(folder, cache):
    with open_repository(str(folder), cache) as repository:
        tip = repository.resolve("main")
        return len(list(walk(repository.store.git, tip, Selection()))), repository.version_at(tip)


def git_wrapper(tmp_path, monkeypatch, script):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


def test_a_treeless_clone_is_named(origin, tmp_path, cache):
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--bare", "--filter=tree:0", f"file://{origin}", "clone")
    with pytest.raises(InputError, match=r"cloned with `--filter=tree:0`(?s:.*)no filter"):
        walked(tmp_path / "clone", cache)


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("config", "[core\n", "bad config line"),
        ("config", "[core]\nrepositoryformatversion = 1\n[extensions]\nnovel = 1\n", "novel"),
        ("packed-refs", "nonsense\n", "packed-refs"),
        ("HEAD", "", "git cannot open"),
    ],
)
def test_a_repository_that_git_cannot_open_is_explained(origin, cache, file, text, cause):
    (origin / (".git" if (origin / ".git").exists() else "") / file).write_text(text)
    with pytest.raises(InputError, match=cause):
        walked(origin, cache)


def test_another_users_repository_opens_with_no_help_from_the_command_line(
    origin, tmp_path, cache, monkeypatch
):
    """git before 2.38 ignores `-c safe.directory`."""
    foreign = f'GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {shutil.which("git")} "$@"'
    git_wrapper(tmp_path, monkeypatch, f'[ "$1" = -c ] && shift 2\n{foreign}')
    with pytest.raises(subprocess.CalledProcessError):
        git(origin, "-c", "a.b=c", "rev-parse", "main")
    assert walked(origin, cache) == (3, "1.2")


def test_an_old_git_is_named(origin, tmp_path, cache, monkeypatch):
    git_wrapper(tmp_path, monkeypatch, "echo git version 2.25.1")
    with pytest.raises(GitError, match=r"2\.25\.1 is too old"):
        walked(origin, cache)


@pytest.mark.slow
def test_tags_survive_a_git_whose_default_is_reftable(origin, tmp_path, cache, monkeypatch):
    packages = toolchains.solve(cache, ["git >=2.45"])
    (folder := tmp_path / "git").mkdir()
    toolchains.install(cache, packages, folder)
    default = "GIT_DEFAULT_REF_FORMAT=${GIT_DEFAULT_REF_FORMAT-reftable}"
    git_wrapper(tmp_path, monkeypatch, f'{default} exec {folder}/bin/git "$@"')
    git(tmp_path, "clone", "--bare", origin, "clone")
    assert (tmp_path / "clone/reftable").is_dir()
    assert walked(tmp_path / "clone", cache) == (3, "1.2")


@pytest.fixture
def patched(tmp_path):
    (tmp_path / "store").mkdir()
    store = ObjectStore(tmp_path / "store")
    blob = store.write(b"old\n")
    tree = store.edit(store.empty_tree, {"a": Entry("100644", blob)})
    return store, tree, store.folder / "objects" / blob[:2] / blob[2:]


PATCH = b"--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.mark.parametrize(
    "patch",
    [
        PATCH.replace(b"-old", b"-other"),
        PATCH.replace(b"/a\n", b"/unable to read\t\n"),
        b"--- /dev/null\n+++ b/.git/config\n@@ -0,0 +1 @@\n+new\n",
        b"--- /dev/null\n+++ b/a/b\n@@ -0,0 +1 @@\n+new\n",
        b"prose\n",
    ],
)
def test_a_patch_that_does_not_apply_is_the_patchs_fault(patched, patch):
    store, tree, _ = patched
    assert store.read(store.entries(store.apply(tree, PATCH))["a"].oid) == b"new\n"
    with pytest.raises(PatchError):
        store.apply(tree, patch)


@pytest.mark.parametrize("content", [None, b"", b"nonsense", zlib.compress(b"blob 4\0odd\n")])
def test_a_damaged_store_is_never_the_patchs_fault(patched, content):
    store, tree, blob = patched
    blob.unlink()
    if content is not None:
        blob.write_bytes(content)
    with pytest.raises(GitError) as raised:
        store.apply(tree, PATCH)
    assert not isinstance(raised.value, PatchError)


def test_a_git_that_is_killed_is_never_the_patchs_fault(patched, tmp_path, monkeypatch):
    store, tree, _ = patched
    git_wrapper(tmp_path, monkeypatch, f'[ "$1" = apply ] && kill -9 $$\nexec {shutil.which("git")} "$@"')
    (tmp_path / "second").mkdir()
    with pytest.raises(GitError) as raised:
        ObjectStore(tmp_path / "second", [store.folder / "objects"]).apply(tree, PATCH)
    assert not isinstance(raised.value, PatchError)


def test_one_process_reads_every_object_and_outlives_no_store(patched, tmp_path, monkeypatch):
    store, _, _ = patched
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(tmp_path))  # the user's, and not to be heeded
    contents = [b"", b"a\n" * 100_000, b"\0\xff", b"last"]
    oids, before = list(map(store.write, contents)), set(psutil.Process().children())
    assert list(map(store.read, oids[:3])) == contents[:3]
    (reader,) = set(psutil.Process().children()) - before
    reader.kill()
    assert store.read(oids[3]) == b"last"
    with pytest.raises(MissingObjectError):
        store.read("1" * 40)
    assert store.read(store.write(b"written later")) == b"written later"
    store.close()
    assert set(psutil.Process().children()) <= before
