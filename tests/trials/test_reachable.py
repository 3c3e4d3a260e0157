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
