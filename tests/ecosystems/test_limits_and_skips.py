"""A limit for each test, and skips that depend on the environment, under mocha and Make."""

import json

import pytest

import assay
from fixtures.history import History
from tests.projects import by_subject, task_of

pytestmark = pytest.mark.slow

MOCHA = """const {{ fixed }} = require("..");
it("waits for ever", function (done) {{ this.timeout(0); setInterval(() => {{}}, 1000); }});
it("is a neighbour", () => {{}});
{}
"""
SCRIPT = "#!/bin/sh\n{}\n"
MAIN = "int main(void) {{ return {}; }}\n"
# The first files; a fix whose tests include one that never ends, and its target; a change whose test skips.
PROJECTS = {
    "mocha": (
        {
            "package.json": json.dumps({"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "^10.3.0"}}),
            "index.js": "exports.fixed = false;",
            "test/a.js": MOCHA.format(""),
        },
        {"index.js": "exports.fixed = true;", "test/a.js": MOCHA.format('it("is fixed", () => require("assert")(fixed));')},
        "test/a.js::is fixed",
        {"index.js": "exports.fixed = 1;", "test/a.js": 'it("needs a device", function () { this.skip(); });'},
    ),
    "make": (
        {
            "Makefile": "tool: tool.o\n",
            "tool.c": MAIN.format(1),
            "tests/endless.sh": ("100755", SCRIPT.format("sleep 9999")),
        },
        {"tool.c": MAIN.format(0), "tests/endless.sh": ("100755", SCRIPT.format("sleep 99999")), "tests/a.sh": ("100755", SCRIPT.format("./tool"))},
        "tests/a.sh::(exit status)",
        {"tool.c": MAIN.format("1 - 1"), "tests/b.sh": ("100755", SCRIPT.format("echo no device; exit 77"))},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PROJECTS)
def test_an_endless_test_is_left_out_and_a_skip_is_ours(tmp_path, name):
    start, fix, target, skipping = PROJECTS[name]
    history = History(tmp_path / "repo", "2024-05-06")
    for subject, files in {"Start": start, "Fix": fix, "Skip": skipping}.items():
        history.commit(subject, files)
    assay.mine(history.folder, tmp_path / "suite", sandbox="bwrap", jobs=1, timeout=45)
    assert task_of(tmp_path / "suite", "Fix")["fail_to_pass"] == [target]
    assert by_subject(tmp_path / "suite")["Skip"]["reason"] == "tests_skipped"
