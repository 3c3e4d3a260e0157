import shutil
from pathlib import Path

import pytest

from assay.cli import assay

STORED = Path(__file__).parents[2] / "fixtures/stored/1"


@pytest.fixture
def suite(tmp_path):
    """As the first release stored it."""
    return shutil.copytree(STORED / "suite", tmp_path / "suite")


@pytest.fixture
def halve():
    return "77481e58e45c"


@pytest.fixture
def thin():
    """Its statement is "Add a feature"."""
    return "06cebf4958e1"


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """The real commands, in this process, which is cheaper. Gives all that one printed; a fault is raised."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        assay.main(list(map(str, arguments)), standalone_mode=False)
        return capfd.readouterr().out

    return run
