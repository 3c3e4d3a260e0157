"""A tool's `files` and its transcript, in one real run."""

import base64
import gzip
import json
import re

import pytest
from atif import Trajectory

import assay
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.suite.runs import load_run

pytestmark = pytest.mark.extended

# It shows what it was given, tries to change that, and fixes the bug only at its second attempt.
LOOK = """\
cat AGENTS.md ~/.skills/one/SKILL.md; ~/.skills/one/run
git status --short | sed 's/^/status /'
git ls-tree -r --name-only HEAD | cat - .git/index | grep -ac assay.toml | sed 's/^/in git: /'
test -e assay.toml || echo removed
echo mine | tee -a AGENTS.md assay.toml >/dev/null
test -e first.txt || exec touch first.txt
"""


@pytest.fixture(scope="module")
def run(once, fixture_suite, halves, configure, asking, fix):
    def build(folder):
        (folder / "skills" / "one").mkdir(parents=True)
        (folder / "skills" / "one" / "SKILL.md").write_text("a skill\n")
        (folder / "skills" / "one" / "run").write_text("#!/bin/sh\necho it runs\n")
        (folder / "skills" / "one" / "run").chmod(0o755)
        (folder / "ours.md").write_text("our rules\n")
        files = {"AGENTS.md": "ours.md", "~/.skills": "skills", "assay.toml": False}
        with scripted_model(lambda question: Say("<b>hello</b>")) as model:
            tool = asking(model, LOOK + fix, **{f'files."{key}"': value for key, value in files.items()})
            options = {"config": configure(folder, {"ours": tool}), "sandbox": "bwrap", "tasks": [halves.id]}
            assay.run(fixture_suite, ["ours"], folder / "run", n=1, attempts=2, **options)

    return load_run(once("set-up", build) / "run")


@pytest.fixture
def ours(run):
    return next(trial for trial in run.trials if trial.tool == "ours")


def test_files_reach_every_attempt_and_are_no_part_of_the_diff(run, ours):
    log, diff = ((run.folder / name).read_text() for name in (ours.tool_log, ours.diff))
    assert (ours.solved, ours.attempts) == (True, 2)
    assert [log.count(each) for each in ("our rules\na skill\nit runs\n", "in git: 0\nremoved\n")] == [2, 2]
    assert re.findall(r"status (.*)", log) == ["?? first.txt"]
    assert re.findall(r"^diff --git a/(\S+)", diff, re.M) == ["first.txt", "src/abacus/half.py"]
    assert ours.dropped == ("AGENTS.md", "assay.toml")


def test_one_transcript_holds_every_attempt(run, ours):
    trajectory = Trajectory.model_validate_json((run.folder / ours.transcript).read_text())
    assert [step.message for step in trajectory.steps] == ["<b>hello</b>", "[attempt 2]", "<b>hello</b>"]
    assert trajectory.final_metrics.total_cost_usd == pytest.approx(ours.cost_usd)
    assert {trial.tool for trial in run.trials if trial.transcript} == {"ours", "naive"}


@pytest.mark.parametrize("redact", [False, True])
def test_the_report_shows_them_unless_it_is_redacted(run, run_assay, redact):
    page = run_assay("report", run.folder, "--format", "html", *(["--redact"] if redact else [])).stdout
    (packed,) = re.findall(r'application/gzip">([^<]+)', page)
    evidence = gzip.decompress(base64.b64decode(packed)).decode()
    assert ("hello" in evidence, "~/.skills" in page) == (not redact, not redact)
    if not redact:
        cells = json.loads(evidence)
        steps = json.loads(cells["texts"][cells["tools"][0][0]["parts"]["Steps"]])
        assert steps[0] == ["agent", "1. Model", "<b>hello</b>"]
