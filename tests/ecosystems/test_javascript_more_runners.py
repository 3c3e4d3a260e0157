"""ava, tape, tap, jasmine and karma, each on the same awkward tests."""

import json

import pytest

import assay
from fixtures.history import History
from tests.projects import task_of

pytestmark = pytest.mark.slow

SOURCE = """var sums = {{ half: function (n) {{ return {}; }}, open: function () {{ {}; }} }};
if (typeof module !== "undefined") module.exports = sums;
"""
CHECKS = {"throws": "sums.open() || true", "halves": "sums.half(3) === 1.5", "is a neighbour": "sums.half(4) === 2", "never passes": "false"}  # fmt: skip
LOAD = 'const sums = require("../sums.js");\n'
SPEC = 'it("{}", function () {{ expect({}).toBe(true); }});\n'
KARMA = """module.exports = (config) => config.set({
  basePath: "..", frameworks: ["jasmine"], browsers: ["Chrome"], files: ["sums.js", "test/**/*.js"],
});
"""
# The script, the packages, the top of a file of tests, and one test.
RUNNERS = {
    "ava": ("ava --verbose", {"ava": "^6.0.0"}, f'const test = require("ava");\n{LOAD}', 'test("{}", (t) => {{ t.true({}); }});\n'),
    "tape": ("tape 'test/*.js' | tap-spec", {"tape": "^5.0.0"}, f'const test = require("tape");\n{LOAD}', 'test("{}", (t) => {{ t.comment(String(Math.random())); t.ok({}); t.end(); }});\n'),
    "tap": ("tap", {"tap": "^12.0.0"}, f'const t = require("tap");\n{LOAD}', 't.test("{}", async (t) => {{ t.ok({}); }});\n'),
    "jasmine": ("jasmine", {"jasmine": "^5.0.0"}, LOAD, SPEC),
    "karma": ("karma start config/karma.conf.js", {"karma": "^6.0.0", "karma-jasmine": "^5.0.0", "jasmine-core": "^5.0.0"}, "", SPEC),
}  # fmt: skip


@pytest.fixture(scope="module", params=RUNNERS)
def suite(request, once):
    def mine(folder):
        script, packages, top, test = RUNNERS[request.param]
        history = History(folder / "repo", "2024-05-06")
        start = {
            "package.json": json.dumps({"name": "sums", "scripts": {"test": script}, "devDependencies": packages}),
            "sums.js": SOURCE.format("Math.floor(n / 2)", "JSON.parse('{')"),
            "test/other.js": f'{top}{test.format("is not selected", "true")}throw new Error("loaded");\n',
        }  # fmt: skip
        history.commit("Start", {**start, **({"config/karma.conf.js": KARMA} if "karma" in packages else {})})
        fix = {
            "sums.js": SOURCE.format("n / 2", ""),
            "test/sums.js": top + "".join(test.format(*check) for check in CHECKS.items()),
            "test/unloadable.js": f"{top}sums.open();\n{test.format('loads', 'true')}",
        }
        history.commit("Fix", fix)
        assay.mine(history.folder, folder / "suite", sandbox="bwrap", jobs=1)

    return once(f"javascript-{request.param}", mine) / "suite"


def test_each_test_gets_its_own_outcome(suite):
    task = task_of(suite, "Fix")
    assert task["fail_to_pass"] == [
        "test/sums.js::halves",
        "test/sums.js::throws",
        "test/unloadable.js::loads",
    ]
    assert task["pass_to_pass"] == ["test/sums.js::is a neighbour"]
    assert not task.get("excluded")


def test_the_planted_test_fails_beside_the_real_fix(suite, tmp_path):
    assay.run(suite, ["ground-truth"], tmp_path, n=1, sandbox="bwrap", jobs=1)
    trials = {t["tool"]: t for t in map(json.loads, (tmp_path / "trials.jsonl").read_text().splitlines())}
    assert (trials["ground-truth"]["solved"], trials["ground-truth"]["planted_test"]) == (True, "failed")
