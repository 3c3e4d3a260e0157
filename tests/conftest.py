"""Fixtures that several folders of tests share. All of them use real git, sandboxes and toolchains."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from assay.cache import open_cache
from assay.errors import SandboxError
from assay.sandbox.docker.engine import connect
from fixtures import abacus
from tests.exported import builder

PROJECT = Path(__file__).parent.parent

# One cache for all tests, kept between runs, as toolchains are slow to fetch.
os.environ.setdefault("ASSAY_CACHE_DIR", str(PROJECT / "build" / "test-cache"))
os.environ.setdefault("ASSAY_DOCKER_BASE", "bootstrap")  # so that no test contacts an image registry


@pytest.fixture(scope="session")
def docker_engine():
    try:
        client = connect()
    except SandboxError as error:
        if os.environ.get("ASSAY_TEST_REQUIRE_DOCKER"):
            raise
        pytest.skip(f"Docker tests need an engine. {error}")
    yield client
    client.close()


@pytest.fixture(scope="session")
def built(docker_engine):
    with builder(docker_engine) as build:
        yield build


@pytest.fixture(scope="session", params=["bwrap", "docker"])
def sandbox_kind(request):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return request.param


@pytest.fixture
def cache():
    with open_cache() as opened:
        yield opened


@pytest.fixture(scope="session")
def run_assay(tmp_path_factory):
    """Runs the real command, by default in an empty folder, and checks its exit code."""
    empty = tmp_path_factory.mktemp("empty")

    def run(*arguments, expect=0, cwd=empty, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "assay", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, build)` gives a folder that is built one time for all of xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    shared = Path(os.environ.get("ASSAY_TEST_SHARED", shared))  # CI runs pytest twice

    def get(name, build):
        folder, marker = shared / name, shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not marker.exists():
                shutil.rmtree(folder, ignore_errors=True)
                build(folder)
                marker.touch()
        return folder

    return get


@pytest.fixture(scope="session")
def fixture_repository(once):
    return once("abacus", abacus.build)


@pytest.fixture(scope="session")
def fixture_suite(once, run_assay, fixture_repository):
    """The fixture repository, mined with bubblewrap. Copy it before changing it."""
    return once(
        "abacus-suite", lambda out: run_assay("mine", fixture_repository, "--out", out, "--sandbox", "bwrap")
    )
