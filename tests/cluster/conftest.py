from contextlib import suppress

import psutil
import pytest

from fixtures.cluster import open_cluster

# Shared with the tests of local runs.
from tests.trials.conftest import asking, configure, fix, halves  # noqa: F401

KEY = "sk-known-to-the-workers-alone"


@pytest.fixture(scope="session")
def started_cluster(tmp_path_factory, fixture_suite):
    """After the suite, whose toolchain the workers' caches then start with."""
    with open_cluster(tmp_path_factory.mktemp("cluster"), {"ASSAY_TEST_KEY": KEY}) as cluster:
        yield cluster


@pytest.fixture
def cluster(started_cluster):
    """Two workers of one thread each. One that an earlier test killed is started again."""
    started_cluster.start_workers(*({"one", "two"} - started_cluster.processes.keys()))
    yield started_cluster
    for name in started_cluster.processes.keys() - {"scheduler", "one", "two"}:
        started_cluster.kill(name)


@pytest.fixture
def worker_key():
    return KEY


@pytest.fixture
def options(cluster, halves):  # noqa: F811
    return {"tasks": [halves.id], "scheduler": cluster.address, "sandbox": "bwrap"}


@pytest.fixture
def sandboxes(cluster):
    """The processes, by worker, that have this command line."""

    def find(text):
        found = {}
        for name, worker in cluster.processes.items():
            for child in psutil.Process(worker.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if " ".join(child.cmdline()) == text:
                        found[name] = child
        return found

    return find
