import re
import shutil

import numpy
import pytest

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
    return [float(each) for each in re.search(rf"{label}: \$([\d.]+) to \$([\d.]+)", shown).groups()]


@pytest.mark.slow
def test_a_pilot_forecasts_the_bill_and_a_dry_run_spends_nothing(
    run_assay, fixture_suite, configure, asking, tmp_path
):
    def shown(*options, out="run"):
        command = ["run", fixture_suite, "--tool", "a", "-n", 2, "--sandbox", "bwrap", "--out", out]
        return run_assay(*command, *options, cwd=tmp_path).stdout

    with scripted_model(lambda question: Say("")) as model:
        tool = asking(model, "true", calls="$(grep -q 'def mean' -r src && echo 1 || echo 6)")
        configure(tmp_path, {"a": tool})
        assert "a: unknown, as it has no earlier trial" in shown("--dry-run")
        assert (model.billed, (tmp_path / "run").exists()) == ([], False)
        after_pilot, calls = shown("--pilot", 3), len(model.billed)
        pilot = load_run(tmp_path / "run")
        assert shown("--dry-run") == after_pilot
        assert "Cost still to come: $" in shown("--dry-run", out="beside")
        assert "naive" not in shown("--dry-run", "--no-baseline")
        assert len(model.billed) == calls
        shown()
    low, high = dollars(after_pilot, "The whole bill")
    assert low <= spent_in(tmp_path / "run") <= high
    assert re.search(r"naive, the baseline, is about \d+% of that cost", after_pilot)
    assert re.search(r"Duration: \d+ \w+ to \d+ \w+", after_pilot)
    finished = load_run(tmp_path / "run")
    assert finished.trials[: len(pilot.trials)] == pilot.trials
    assert len({trial.cost_usd for trial in finished.trials if trial.tool == "a"}) > 1
    print(after_pilot, spent_in(tmp_path / "run"))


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
