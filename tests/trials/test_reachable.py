import shutil
import zipfile
from pathlib import Path

import pytest

from assay.history import Delta, Entry, ObjectStore
from assay.history.store import FILE
from assay.sandbox import Layer
from assay.trials.reachable import find_fix

BEFORE = b"a line that was always there\n"
AFTER = BEFORE + b"a line that the fix brings in\n"
NOT_THE_FIX = (
    "package.json pnpm-lock.yaml yarn.lock web/package-lock.json go.sum a/Cargo.toml a/setup.py LICENSE"
)


@pytest.mark.parametrize("path", [*NOT_THE_FIX.split(), "src/time.js", "src/lock.js", "CHANGELOG.md"])
def test_a_copy_of_a_manifest_or_a_lock_is_not_the_fix(tmp_path, path):
    (tmp_path / "store").mkdir()
    store, copy = ObjectStore(tmp_path / "store"), tmp_path / "env" / path
    copy.parent.mkdir(parents=True)
    copy.write_bytes(AFTER)
    fix = [Delta(path, *(Entry(FILE, store.write(text)) for text in (BEFORE, AFTER)))]
    found = find_fix(store, fix, [Layer("key", tmp_path / "env", "/env")])
    assert found == (None if path in NOT_THE_FIX.split() else f"/env/{path}")


def found_in(folder, path, before, after):
    (folder / "store").mkdir()
    store = ObjectStore(folder / "store")
    fix = [Delta(path, *(Entry(FILE, store.write(text)) for text in (before, after)))]
    return find_fix(store, fix, [Layer("key", folder / "env", "/env")])


@pytest.mark.parametrize("release", [BEFORE, AFTER], ids=["earlier", "later"])
@pytest.mark.parametrize(("name", "form"), [("shop-2.whl", "zip"), ("shop-2.crate", "gztar")])
def test_a_later_release_is_found_in_an_archive(tmp_path, name, form, release):
    (tmp_path / "release/shop").mkdir(parents=True)
    (tmp_path / "release/shop/till.py").write_bytes(release)
    (tmp_path / "env").mkdir()
    (tmp_path / "env/broken.jar").write_bytes(b"PK")
    (tmp_path / "env/broken.tgz").write_bytes(b"\x1f\x8b\x08")
    Path(shutil.make_archive(tmp_path / "made", form, tmp_path / "release", "shop")).rename(
        tmp_path / "env" / name
    )
    found = found_in(tmp_path, "src/shop/till.py", BEFORE, AFTER)
    assert found == (f"/env/{name}, as shop/till.py" if release == AFTER else None)


@pytest.mark.parametrize(
    ("package", "constants", "is_found"),
    [
        ("shop", b"total roundUp no coins", True),
        ("shop", b"total", False),
        ("other", b"roundUp no coins", False),
    ],
)
def test_a_later_release_is_found_as_a_class_in_a_jar(tmp_path, package, constants, is_found):
    before = b"package shop;\nclass Till { int total() { return 1; } }\n"
    after = before.replace(b"return 1;", b'/* see(that) */ while (true) return roundUp("no coins");')
    (tmp_path / "env").mkdir()
    with zipfile.ZipFile(tmp_path / "env/shop.jar", "w") as jar:
        jar.writestr(f"{package}/Till.class", b"\xca\xfe\xba\xbe" + constants)
    found = found_in(tmp_path, "src/main/java/shop/Till.java", before, after)
    assert found == ("/env/shop.jar, as shop/Till.class" if is_found else None)
