"""Mining and validating on a cluster."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import assay
from fixtures.cluster import wait_until
from tests.projects import read_json


def stored(suite):
    """The tasks and their locks. Lost commits have locks too, and not all of them are mined here."""
    parts = ("tasks/*/*", *(f"environments/{task.environment}.*" for task in assay.load_suite(suite).tasks))
    return {path.relative_to(suite): path.read_bytes() for part in parts for path in suite.glob(part)}


def test_the_suite_equals_the_local_one_though_a_worker_is_killed(
    cluster, fixture_repository, fixture_suite, tmp_path
):
    local = read_json(fixture_suite / "yield.json")["commits"]
    # Every task, a rejection that is repeated alone, and a commit whose submodule the clone lacks.
    chosen = [row for row in local if row["reason"] in (None, "still_red", "missing_content")]
    options = {"commits": [row["commit"] for row in chosen], "sandbox": "bwrap", "scheduler": cluster.address}
    with ThreadPoolExecutor() as background:
        mining = background.submit(assay.mine, fixture_repository, tmp_path, **options)
        wait_until(lambda: mining.done() or ((tmp_path / "mining.json").exists() and cluster.is_busy("one")))
        assert not mining.done(), mining.result()
        cluster.kill("one")
        cluster.start_workers("one")
        mining.result()
    assert stored(tmp_path) == stored(fixture_suite)
    assert len({assay.load_suite(suite).manifest.content_hash for suite in (tmp_path, fixture_suite)}) == 1
    assert read_json(tmp_path / "yield.json")["commits"] == chosen


def test_validating_sends_each_file_once_and_finds_an_edit(
    cluster, run_assay, fixture_suite, halves, tmp_path
):
    def validate():
        # By a relative path, which leads nowhere on a worker.
        return run_assay("validate", "suite", "--scheduler", cluster.address, cwd=tmp_path, expect=1).stdout

    def received():
        files = (path for name in ("one", "two") for path in (cluster.cache(name) / "received").iterdir())
        return {path: path.stat().st_mtime_ns for path in files}

    suite = shutil.copytree(fixture_suite, tmp_path / "suite")
    (suite / "tasks" / halves.id / "statement.md").write_text("edited")
    assert "1 of 2 tasks valid in bwrap: 0 drifted, 1 edited" in validate()
    before = received()
    pack = next(suite.glob("objects/pack/*.pack")).read_bytes()
    assert sum(path.read_bytes() == pack for path in before) == 2
    assert assay.validate(suite, tasks=[halves.id], scheduler=cluster.address).edited == 1
    assert received() == before
