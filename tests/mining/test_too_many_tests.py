"""A change to a helper selects every test that uses it, and those may not fit in the time limit."""

import pytest

import assay
from tests.projects import fix, start, task_of

pytestmark = pytest.mark.extended


def test_the_changed_files_stand_in_for_a_selection_that_takes_too_long(tmp_path):
    slow = "import time, helper\n\ndef test_slow():\n    time.sleep(600)\n"
    history = start(tmp_path / "repo", {"tests/helper.py": "", "tests/test_other.py": slow})
    fix(history, "one", head="import helper", files={"tests/helper.py": "LIMIT = 1\n"})
    assay.mine(history.folder, tmp_path / "suite", limit=1, timeout=15, sandbox="bwrap")
    task = task_of(tmp_path / "suite", "Fix one")
    assert (task["selection"], task["fail_to_pass"]) == (
        ["tests/test_one.py"],
        ["tests/test_one.py::test_target"],
    )
