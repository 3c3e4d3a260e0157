"""Each test damages a cache of its own."""

import hashlib
import io
import json
import os
from functools import partial

import pytest

from assay import toolchains
from assay.cache import open_cache, seals, write_shared
from assay.toolchains.conda_worker import is_sound


def get(home, builds, key="key"):
    """What one command does."""

    def build(folder):
        builds.append(key)
        (folder / "lib").mkdir()
        (cache.root / "files").mkdir(exist_ok=True)
        write_shared(cache.root / "files", folder / "lib/code", io.BytesIO(b"right"), 0o755, 0)
        (folder / "link").symlink_to("lib/code")

    with open_cache(home) as cache:
        return cache.entry("environments", key, build)


def overwrite_unseen(folder):
    before = (folder / "lib/code").stat()
    (folder / "lib/code").write_text("wrong")
    os.utime(folder / "lib/code", ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = {
    "emptied": lambda folder: (folder / "lib/code").write_text(""),
    "removed": lambda folder: (folder / "lib/code").unlink(),
    "same size and time": overwrite_unseen,
    "mode": lambda folder: (folder / "lib/code").chmod(0o644),
    "link": lambda folder: ((folder / "link").unlink(), (folder / "link").symlink_to("other")),
    "seal": lambda folder: (folder.parent.parent / "seals/environments-key").write_text(""),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt_once(tmp_path, damage):
    builds = []
    DAMAGE[damage](get(tmp_path, builds))
    folder = get(tmp_path, builds)
    assert (folder / "link").read_text() == "right"
    assert os.access(folder / "link", os.X_OK)
    get(tmp_path, builds)
    assert builds == ["key", "key"]


def test_damage_reaches_no_new_entry_and_sharing_rebuilds_nothing(tmp_path):
    builds = []
    overwrite_unseen(get(tmp_path, builds))
    second, third = get(tmp_path, builds, "second"), get(tmp_path, builds, "third")
    assert (second / "link").read_text() == "right"
    assert (second / "link").samefile(third / "link")
    get(tmp_path, builds, "second")
    assert builds == ["key", "second", "third"]
    with open_cache(tmp_path) as cache:
        assert (cache.find("environments", "key"), cache.find("environments", "third")) == (None, third)


def test_damage_that_the_system_did_not_see_is_found_within_a_day(tmp_path):
    folder = get(tmp_path, [])
    seal = folder.parent.parent / "seals/environments-key"
    overwrite_unseen(folder)
    later = (folder / "lib/code").stat().st_ctime + 5
    os.utime(seal, (later, later))
    assert seals.holds(folder, seal)
    os.utime(seal, (later, later))
    os.utime(f"{seal}.read", (0, later - 2 * seals.TRUSTED_SECONDS))
    assert not seals.holds(folder, seal)


def test_an_entry_of_an_earlier_release_is_kept(tmp_path):
    builds = []
    (get(tmp_path, builds).parent.parent / "seals/environments-key").unlink()
    overwrite_unseen(get(tmp_path, builds))
    assert builds == ["key"]
    assert (get(tmp_path, builds) / "link").read_text() == "right"


def test_a_damaged_conda_package_is_noticed(tmp_path):
    listed = {"_path": "program", "path_type": "hardlink", "sha256": hashlib.sha256(b"right").hexdigest()}
    (tmp_path / "info").mkdir()
    (tmp_path / "info/paths.json").write_text(json.dumps({"paths": [listed]}))
    (tmp_path / "info/index.json").write_text("{}")
    (tmp_path / "program").write_text("right")
    assert is_sound(tmp_path)
    (tmp_path / "program").write_text("wrong")
    assert not is_sound(tmp_path)


@pytest.mark.slow
def test_a_damaged_toolchain_is_fetched_again(tmp_path, cache):
    packages = toolchains.solve(cache, ["bubblewrap >=0.11"])

    def program():
        with open_cache(tmp_path) as own:
            return own.entry("toolchains", "key", partial(toolchains.install, own, packages)) / "bin/bwrap"

    whole = program().read_bytes()
    for copy in tmp_path.rglob("bin/bwrap"):
        copy.write_bytes(b"")
    assert program().read_bytes() == whole
