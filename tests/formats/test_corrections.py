"""Corrections reach runs that a release stored."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

import assay
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.records.run import SCORING_RULES
from assay.suite.runs import load_run
from fixtures.history import ISOLATED, History
from fixtures.samples.python import SAMPLE

pytestmark = pytest.mark.extended

STORED = Path(__file__).parents[2] / "fixtures" / "stored" / "1"


@pytest.fixture
def resume(tmp_path):
    shutil.copytree(STORED / "misjudged-run", tmp_path / "run")
    with scripted_model(lambda question: Say("")) as model:
        config = tmp_path / "assay.toml"
        config.write_text(
            (STORED / "misjudged-run.toml").read_text().replace("http://127.0.0.1:1", model.url)
        )

        def run(suite):
            finished = assay.run(suite, ["right"], tmp_path / "run", n=1, sandbox="bwrap", config=config)
            return finished, len(model.questions) + len(model.small_questions)

        yield run


def right(run):
    return next(trial for trial in run.trials if trial.tool == "right")


def test_a_right_fix_that_was_failed_is_corrected_at_no_cost_and_pairs_with_a_fresh_suite(
    resume, run_assay, tmp_path
):
    before = right(load_run(tmp_path / "run"))
    finished, calls = resume(shutil.copytree(STORED / "languages" / "python", tmp_path / "stored"))
    after = right(finished)
    assert (before.outcome, after.outcome, calls) == ("tampered", "solved", 0)
    assert (after.cost_usd, after.seconds, after.tokens) == (before.cost_usd, before.seconds, before.tokens)
    assert {trial.rules for trial in finished.trials} == {SCORING_RULES}
    earlier = {
        each["tool"]: each
        for each in map(json.loads, (finished.folder / "earlier.jsonl").read_text().splitlines())
    }
    assert (len(earlier), earlier["right"]["outcome"]) == (4, "tampered")
    assert (finished.folder / earlier["right"]["test_log"]).read_bytes() == (
        STORED / "misjudged-run" / before.test_log
    ).read_bytes()

    history = History(tmp_path / "python")
    history.commit("Start", SAMPLE.start)
    history.commit("Halve odd numbers exactly", {**SAMPLE.tests, **SAMPLE.fix})
    run_assay("mine", tmp_path / "python", "--out", tmp_path / "fresh", "--sandbox", "bwrap")
    (tmp_path / "other.toml").write_text("[tools.other]\ncommand = 'true'")
    options = ("--tool", "other", "-n", 1, "--config", "other.toml", "--out", "other")
    run_assay("run", "fresh", *options, cwd=tmp_path)
    report = json.loads(run_assay("report", "run", "other", "--format", "json", cwd=tmp_path).stdout)
    assert report["tasks"] == 1
    assert {"right", "other"} <= {tool["name"] for tool in report["tools"]}
    assert resume(tmp_path / "fresh") == (load_run(tmp_path / "run"), 0)
    assert right(load_run(tmp_path / "run")).solved


def test_a_zero_that_a_refusal_caused_is_attempted_again(resume, tmp_path):
    ledger = tmp_path / "run" / right(load_run(tmp_path / "run")).requests
    refused = json.loads(ledger.read_text().splitlines()[-1]) | {
        "result": "bad_request",
        "detail": "spend cap",
    }
    ledger.write_text(json.dumps(refused) + "\n")
    finished, calls = resume(shutil.copytree(STORED / "languages" / "python", tmp_path / "stored"))
    assert (right(finished).solved, calls) == (True, 2)  # the start check, and the trial


def test_a_run_comes_through_git_whole(resume, tmp_path):
    finished, _ = resume(shutil.copytree(STORED / "languages" / "python", tmp_path / "stored"))
    (tmp_path / ".gitignore").write_text("*.log\n*.patch\n")
    script = "git init -q && git add run && git -c core.autocrlf=true checkout-index -a --prefix=copy/"
    subprocess.run(script, shell=True, cwd=tmp_path, env=ISOLATED, check=True)

    def files(folder):
        return {
            path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file() and path.name != ".lock"
        }

    assert files(tmp_path / "copy" / "run") == files(finished.folder)
