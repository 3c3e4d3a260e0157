import json
import random
import re
import shutil

import numpy
import pytest

import assay
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.stats.totals import total_range
from assay.suite.runs import load_run
from assay.trials.store import spent_in
from tests.analysis.simulation import TAILS, forecast_holds
from tests.trials.test_growing import STORED


@pytest.mark.parametrize("tail", TAILS.values(), ids=TAILS)
def test_the_range_holds_the_bill(tail):
    held, width = forecast_holds(numpy.random.default_rng(0), 40, tail, pilot=10, tasks=50)
    assert held >= 0.85
    assert width < 20


def test_more_trials_and_a_budget_for_each_narrow_the_range():
    few, many, capped = total_range([1] * 5, 100), total_range([1] * 200, 100), total_range([1] * 5, 100, 2)
    assert few[0] < many[0] < 100 < many[1] < few[1]
    assert 100 < capped[1] < 200


def dollars(shown, label):
    return [
        float(each)
        for each in re.search(rf"{label}: \$([\d.]+) to \$([\d.]+)", shown.replace(",", "")).groups()
    ]


class LongTailed:
    """It solves about half its trials. Most tasks take it a call or two, and a few take dozens."""

    name, version = "tailed", "1"

    def __init__(self, url):
        self.model = {"model": "m", "endpoint": url}

    def attempt(self, workspace):
        for _ in range(int(random.Random(workspace.task_id).paretovariate(1.5))):
            workspace.ask("What now?")
        passes = random.Random(f"{workspace.task_id} {workspace.trial}").random() < 0.5
        workspace.complete(f"    return {passes}\n")


@pytest.mark.slow
def test_a_pilot_forecasts_the_bills_and_a_frugal_run_saves(configure, tmp_path):
    problem = {
        "prompt": 'def yes():\n    """True."""\n',
        "entry_point": "yes",
        "canonical_solution": "    return True\n",
        "test": "def check(candidate):\n    assert candidate()\n",
    }
    rows = [problem | {"task_id": f"HumanEval/{number}"} for number in range(30)]
    (tmp_path / "rows").write_text(json.dumps(rows))
    suite = assay.import_benchmark("humaneval", tmp_path / "rows", tmp_path / "suite", sandbox="bwrap")
    out, options = tmp_path / "run", {"n": 5, "baseline": False, "config": configure(tmp_path, {})}
    with scripted_model(lambda question: Say("")) as model:
        arguments = suite, [LongTailed(model.url)], out
        pilot = assay.run(*arguments, pilot=10, sandbox="bwrap", **options)
        forecasts = [assay.forecast(*arguments, frugal=frugal, **options) for frugal in (True, False)]
        reports = []
        for frugal, forecast in zip((True, False), forecasts, strict=True):
            finished = assay.run(*arguments, frugal=frugal, sandbox="bwrap", **options)
            low, high = dollars(forecast, "The whole bill")
            assert low <= spent_in(out) <= high
            reports.append(json.loads(assay.report(out, format="json"))["tools"][0])
            print(forecast, spent_in(out), reports[-1]["trials"], reports[-1]["pass_all"])
    assert finished.trials[: len(pilot.trials)] == pilot.trials
    assert reports[0]["pass_all"] == reports[1]["pass_all"]
    assert reports[0]["trials"] <= 0.65 * reports[1]["trials"]


@pytest.mark.slow
def test_a_dry_run_spends_nothing_and_shows_the_baselines_share(run_assay, configure, asking, tmp_path):
    suite = shutil.copytree(STORED / "suite", tmp_path / "suite")

    def shown(*options, out="run"):
        command = ["run", suite, "--tool", "a", "-n", 2, "--sandbox", "bwrap", "--out", out]
        return run_assay(*command, *options, cwd=tmp_path).stdout

    with scripted_model(lambda question: Say("")) as model:
        configure(tmp_path, {"a": asking(model, "true", calls=3)})
        assert "a: unknown, as it has no earlier trial" in shown("--dry-run")
        assert (model.billed, (tmp_path / "run").exists()) == ([], False)
        after_pilot, calls = shown("--pilot", 1), len(model.billed)
        assert shown("--dry-run") == after_pilot
        assert "Cost still to come: $" in shown("--dry-run", out="beside")
        assert len(model.billed) == calls
        assert "--no-baseline left naive out" in " ".join(shown("--no-baseline").split())
    assert "naive, the baseline, is about 25% of that cost" in after_pilot
    assert re.search(r"Duration: \d+ \w+ to \d+ \w+", after_pilot)
    assert "naive" not in {trial.tool for trial in load_run(tmp_path / "run").trials}


@pytest.mark.extended
def test_a_dry_run_counts_what_a_run_lacks_and_names_a_refusal(run_assay, configure, fix, tmp_path):
    shutil.copytree(STORED / "run", tmp_path / "run")
    tools = {"sed": "sed -i s,//,/, src/abacus/half.py"}
    configure(tmp_path, tools)
    command = ["run", STORED / "suite", "--tool", "sed", "--dry-run", "--no-baseline"]
    shown = run_assay(*command, cwd=tmp_path).stdout
    assert "holds a run with trials of naive" in shown
    assert "From earlier trials of sed on 2 tasks" in shown
    assert "sed: unknown, as its price is unknown" in shown
    assert load_run(tmp_path / "run").manifest == load_run(STORED / "run").manifest
