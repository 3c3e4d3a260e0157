"""A worker holds only its candidates' files, yet a task must not depend on where it was mined."""

import pytest

import assay
from assay.ecosystems.python import names
from fixtures.abacus import manifest
from fixtures.cluster import open_cluster
from tests.projects import fix, start, task_of


@pytest.mark.extended
def test_an_import_that_only_a_later_commit_declares_is_found_on_a_worker(tmp_path):
    assert not names.distribution("roman"), "a well-known module would be installed without a search"
    history = start(tmp_path / "repository")
    commit = fix(history, "numerals", head="import roman")
    history.commit("Declare it", {"pyproject.toml": manifest('"roman"')})
    assay.mine(history.folder, tmp_path / "here", commits=[commit], sandbox="bwrap")
    with open_cluster(tmp_path, {}) as cluster:
        cluster.start_workers("one")
        assay.mine(
            history.folder, tmp_path / "there", commits=[commit], sandbox="bwrap", scheduler=cluster.address
        )
    assert task_of(tmp_path / "there", "Fix numerals") == task_of(tmp_path / "here", "Fix numerals")
