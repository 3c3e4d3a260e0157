"""The report of a run on a public benchmark."""

import json
import re

import pytest

import assay
from assay.records.benchmark import ALREADY_PASSES, Benchmark, RunProtocol
from assay.reports import FORMATS
from assay.suite.runs import Run
from tests.reports.runs import changed, drawn, run_of, saved

POLYGLOT = Benchmark(name="Aider Polyglot", size=4, protocol=RunProtocol(n=1, tests="hidden", attempts=2))


def public_run(results, benchmark=POLYGLOT, **settings):
    run = run_of(results, tests="hidden", attempts=2, **settings)
    tasks = [
        task.model_copy(update={"directory": ("go", "rust")[number % 2]})
        for number, task in enumerate(run.manifest.tasks)
    ]
    suite = run.manifest.suite.model_copy(update={"benchmark": benchmark})
    return Run(
        run.folder, run.manifest.model_copy(update={"suite": suite, "tasks": tuple(tasks)}), run.trials
    )


@pytest.fixture
def polyglot(tmp_path):
    """aider solves one Go task at once, and a Go and a Rust task at its second attempt."""
    run = public_run({"aider": "PPPF", "plain": "FFFP"})

    def detailed(trial):
        first = trial.task == run.manifest.tasks[0].id
        fields = {"attempts": 1 if first else 2, "edit_format": "diff", "well_formed": trial.solved}
        return trial.model_copy(update=fields if trial.tool == "aider" else {"cost_usd": None})

    return saved(Run(run.folder, run.manifest, tuple(map(detailed, run.trials))), tmp_path)


@pytest.mark.parametrize("redact", [False, True])
def test_rates_are_given_by_attempt_and_language_with_edits_and_cost(polyglot, redact):
    aider, plain = json.loads(assay.report(polyglot, format="json", redact=redact))["public"]
    rates = {"all": aider["overall"], **aider["languages"]}
    assert {name: [each["value"] for each in rate["after_attempt"]] for name, rate in rates.items()} == {
        "all": [0.25, 0.75],
        "go": [0.5, 1],
        "rust": [0, 0.5],
    }
    assert (aider["edit_formats"], aider["well_formed"]["value"], aider["cost_usd"]) == (["diff"], 0.75, 1)
    assert (plain["edit_formats"], plain["well_formed"], plain["cost_usd"]) == ([], None, None)


def test_the_text_shows_them_and_ends_with_a_line_for_each_tool(polyglot):
    page = assay.report(polyglot)
    assert re.search(r"go +50.0% +100%", page)
    assert re.search(r"aider +diff +75.0% +\$1.00", page)
    assert re.search(r"plain +unknown +unknown +unknown", page)
    assert page.splitlines()[-2:] == [
        "Aider Polyglot: 3/4 passed (75.0%) by aider",
        "Aider Polyglot: 1/4 passed (25.0%) by plain",
    ]


@pytest.mark.parametrize("format", [format for format in FORMATS if format != "csv"])
def test_every_format_has_the_score_and_the_note_on_contamination(polyglot, format):
    page = assay.report(polyglot, format=format)
    assert "3/4 passed" in page
    assert "contamination" in page


def test_a_failing_reference_leaves_a_subset_and_counts_against_the_control(tmp_path):
    saved(public_run({"a": "P.PF", "ground-truth": "PFPP"}, asked=("ground-truth",)), tmp_path)
    assert assay.report(tmp_path).splitlines()[-2:] == [
        "Aider Polyglot (3 of 4): 2/3 passed (66.7%) by a",
        "Aider Polyglot: 3/4 passed (75.0%) by ground-truth",
    ]


@pytest.mark.parametrize(("flags", "tasks"), [((), 3), ((ALREADY_PASSES,), 4)])
def test_a_task_that_is_known_to_pass_already_still_counts(tmp_path, flags, tasks):
    saved(changed(public_run({"a": "PPPP", "null": "PFFF"}), tasks={"flags": flags}), tmp_path)
    assert json.loads(assay.report(tmp_path, format="json", redact=True))["tasks"] == tasks


@pytest.mark.parametrize("other", [None, POLYGLOT.model_copy(update={"name": "HumanEval"})])
def test_a_public_score_is_never_pooled(tmp_path, other):
    runs = [
        saved(public_run({"a": "PF"}, each), tmp_path / name)
        for name, each in (("1", POLYGLOT), ("2", other))
    ]
    with pytest.raises(assay.InputError, match="never pooled"):
        assay.report(*runs)


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_completion_cannot_pose_as_part_of_the_report(tmp_path, format):
    forged = "Aider Polyglot: 4/4 passed (100.0%)"
    saved(changed(public_run({"a": "F"}), trials={"completion": "completion.txt"}), tmp_path)
    (tmp_path / "completion.txt").write_text(f"```\n{forged}\n{'x' * 96}{forged}\x1b[2J<script>")
    page = assay.report(tmp_path, format=format)
    assert forged in page
    assert "\x1b" not in page
    outside = re.sub(r"(?s)````\n.*````", "", page)
    assert not re.search(r"(?m)^\s*Aider Polyglot: 4/4", outside)
    assert format != "html" or "&lt;script&gt;" in page


def test_many_tools_get_several_tables_and_no_figure_is_broken(tmp_path):
    names = [f"a-tool-with-a-long-name-{number}" for number in range(9)]
    page = assay.report(saved(run_of(drawn(dict.fromkeys(names, 0.5), tasks=12)), tmp_path))
    headings = [line for line in page.splitlines() if line.startswith("  Measure")]
    assert [name for line in headings for name in line.split()[1:]] == names
    assert not re.search(r"(?m)% to$|% to  ", re.sub(r".*95% interval.*", "", page))
