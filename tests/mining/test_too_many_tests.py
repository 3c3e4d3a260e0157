"""A change to shared data selects every test that reads it, and those may not fit in the time limit."""

import pytest

import assay
from tests.projects import fix, read_json, start, task_of

pytestmark = pytest.mark.extended

SLOW = "import time\n\ndef test_slow():\n    time.sleep(int(open('tests/data/pause.txt').read()))\n"


def test_the_changed_files_stand_in_for_a_selection_that_takes_too_long(tmp_path):
    history = start(tmp_path / "repo", {"tests/data/pause.txt": "600", "tests/test_other.py": SLOW})
    commit = fix(history, "one", files={"tests/data/pause.txt": "601"})
    assay.mine(history.folder, tmp_path / "suite", limit=1, timeout=15, sandbox="bwrap")
    task = task_of(tmp_path / "suite", "Fix one")
    assert task["selection"] == ["tests/test_one.py"]
    assert task["fail_to_pass"] == ["tests/test_one.py::test_target"]
    first, second = read_json(tmp_path / f"suite/verdicts/{commit}.json")["attempts"]
    assert first["result"].startswith("timed_out")
    assert second["rung"].endswith("only the test files that changed")
