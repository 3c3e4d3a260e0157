"""The quick tier leaves out what it should, and fails a test that should have been left out."""

import os
import re
import subprocess
import sys

from tests.conftest import PROJECT

TESTS = """
import os, pathlib, pytest
from assay.sandbox.docker.engine import connect

@pytest.fixture
def docker_engine(): pass

@pytest.fixture
def once(): pass

def fetch(program):
    folder = pathlib.Path(os.environ["ASSAY_CACHE_DIR"], "assay-v1/toolchains", program, "bin")
    folder.mkdir(parents=True)
    (folder / program).touch()

def test_fetches_python(): fetch("python")
def test_fetches_go(): fetch("go")
def test_reaches_for_docker():
    assert os.environ["DOCKER_HOST"].endswith("no-docker-in-the-quick-tier")
    connect()
def test_engine(docker_engine): pass

@pytest.mark.parametrize("kind", ["bwrap", "docker"])
def test_sandbox(kind): pass

@pytest.mark.parametrize("language", ["python", "rust"])
def test_mines(language, once): pass

@pytest.mark.parametrize("language", ["rust"])
def test_parses(language): pass

@pytest.mark.extended
def test_marked(): pass

@pytest.mark.slow
def test_long(): pass
"""


def test_the_quick_tier(tmp_path):
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_pages_in_chromium.py").write_text("import no_such_package")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "tests.tiers", "--quick", "-rA"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(PROJECT), "ASSAY_CACHE_DIR": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert dict(map(reversed, re.findall(r"^([A-Z]+) test_some.py::test_(\S+)", done.stdout, re.M))) == {
        "fetches_python": "PASSED",
        "fetches_go": "ERROR",
        "reaches_for_docker": "FAILED",
        "sandbox[bwrap]": "PASSED",
        "mines[python]": "PASSED",
        "parses[rust]": "PASSED",
    }, done.stdout + done.stderr
    assert "Mark it `extended`" in done.stdout
    assert "No Docker engine answers" in done.stdout
