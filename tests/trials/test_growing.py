"""Runs that grow, skip trials, take several suites or begin with a pilot. The tools are real commands."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from itertools import pairwise
from pathlib import Path

import pytest

import assay
from assay.errors import InputError
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.records.run import RunSize
from assay.suite.runs import load_run

STORED = Path(__file__).parents[2] / "fixtures" / "stored" / "1"


def results(run):
    return sorted((each.task, each.tool, each.trial, each.outcome, each.tool_hash) for each in run.trials)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def reported(*folders, **options):
    return json.loads(assay.report(*folders, format="json", **options))


@pytest.fixture
def stored(tmp_path):
    """Two tasks, of which the newer is not solved by the usual fix."""
    return shutil.copytree(STORED / "suite", tmp_path / "suite")


@pytest.fixture
def run(tmp_path, stored, configure, fix):
    configure(tmp_path, {"a": fix, "b": "true", "broken": "no-such-command"})

    def start(tools, out="run", suite=stored, **options):
        settings = {"n": 1, "sandbox": "bwrap", "jobs": 2, "config": tmp_path / "assay.toml"}
        return assay.run(suite, list(tools), tmp_path / out, **settings | options)

    return start


@pytest.mark.extended
def test_a_run_grown_step_by_step_has_the_trials_of_the_one_shot_run(run):
    steps = [run("a", limit=1), run("ba", limit=1), run("ba"), run("ab", n=2)]
    for before, after in pairwise(steps):
        assert after.trials[: len(before.trials)] == before.trials  # to the millisecond, so none ran again
    assert results(steps[-1]) == results(run("ab", "at-once", n=2))
    assert steps[-1].manifest.earlier_sizes == (RunSize(tasks=1, n=1), RunSize(tasks=2, n=1))
    assert run("ab", n=2) == steps[-1]


def test_a_run_that_cannot_be_grown_is_refused_by_name_and_left_whole(run, configure, stored, tmp_path):
    run("b", n=2, limit=1)
    task, other = (each.id for each in assay.load_suite(stored).tasks)
    before = files(tmp_path / "run")
    for tools, options, named in (
        ("b", {"n": 1}, "-n 2"),
        ("a", {}, "trials of b"),
        ("b", {"timeout": 9}, "time limit for b"),
        ("b", {"limit": None, "tasks": [other]}, f"leaves out {task}"),
        ("b", {"attempts": 2}, "--attempts 1"),
        (["b", "broken"], {"n": 3}, "broken did not start"),
    ):
        with pytest.raises(InputError, match=named):
            run(tools, **{"n": 2, "limit": 1} | options)
        assert files(tmp_path / "run") == before
    manifest = json.loads(before[tmp_path / "run" / "run.json"])
    manifest["tasks"][0] |= {"identity": "other", "content_hash": "other"}
    (tmp_path / "run" / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match=f"another version of the task {task}"):
        run("b", n=2)


@pytest.mark.extended
def test_a_run_of_the_first_format_grows(run, configure, tmp_path):
    before = load_run(shutil.copytree(STORED / "misjudged-run", tmp_path / "run"))
    suite = shutil.copytree(STORED / "languages" / "python", tmp_path / "python")
    with scripted_model(lambda question: Say("")) as model:
        settings = (STORED / "misjudged-run.toml").read_text().replace("http://127.0.0.1:1", model.url)
        other = f'[tools.other]\ncommand = "true"\nmodel = "m"\nendpoint = "{model.url}"\nbudget_usd = 9\n'
        (tmp_path / "assay.toml").write_text(other + settings)
        grown = run(["other", "right"], suite=suite, n=2)  # the baseline keeps the model that it had
    kept = {(each.tool, each.trial): each.seconds for each in grown.trials}
    assert all(kept[each.tool, 1] == each.seconds for each in before.trials if each.cost_usd)
    assert {slot for slot in kept if slot[1] == 2} == {("right", 2), ("other", 2), ("naive", 2)}
    assert (reported(grown.folder)["tasks"], reported(grown.folder)["n"]) == (1, 2)


@pytest.mark.slow
def test_a_run_that_is_killed_as_it_grows_ends_as_the_one_shot_run(run, configure, asking, fix, tmp_path):
    reached, killed = threading.Event(), threading.Event()

    def script(question):
        if not killed.is_set() and len(load_run(tmp_path / "run").trials) >= 9:
            reached.set()
            killed.wait(300)
        return Say("")

    with scripted_model(script) as model:
        configure(tmp_path, {"a": asking(model, fix), "b": asking(model, "true")})
        first = run("a", limit=1)
        command = "-m assay run suite --tool a --tool b -n 2 --jobs 1 --sandbox bwrap"
        with subprocess.Popen([sys.executable, *command.split()], cwd=tmp_path) as process:
            was_reached = reached.wait(300)
            process.send_signal(signal.SIGKILL)
        killed.set()
        half = load_run(tmp_path / "run")
        grown, at_once = run("ab", n=2), run("ab", "at-once", n=2)
    assert was_reached
    assert len(first.trials) < len(half.trials) < len(grown.trials)
    assert grown.trials[: len(half.trials)] == half.trials
    assert results(grown) == results(at_once)
    assert grown.manifest.earlier_sizes == (RunSize(tasks=1, n=1),)


class FailsSecond:
    name, version = "second", "1"

    def __init__(self, fix):
        self.fix, self.calls = fix, 0

    def attempt(self, workspace):
        self.calls += 1
        if workspace.trial != 2:
            workspace.run(self.fix)


@pytest.mark.extended
def test_a_frugal_run_stops_at_a_failure_and_can_be_filled_in(run, fix):
    tool = FailsSecond(fix)
    options = {"n": 3, "tasks": ["77481e"]}
    frugal = run(["a", "b", tool], frugal=True, **options)
    made = {name: sum(each.tool == name for each in frugal.trials) for name in ("a", "b", "second")}
    assert made == {"a": 3, "b": 1, "second": 2}
    assert run(["a", "b", tool], frugal=True, **options) == frugal
    before = reported(frugal.folder)
    after = reported(run(["a", "b", tool], **options).folder)
    assert (before["frugal"], after["frugal"], tool.calls) == (True, False, 3)
    assert [each["pass_all"] for each in before["tools"]] == [each["pass_all"] for each in after["tools"]]
    assert "unfinished" not in " ".join(before["caveats"])


@pytest.mark.extended
def test_a_run_takes_more_suites_and_pools_only_the_mined_ones(run, stored, tmp_path):
    python = shutil.copytree(STORED / "languages" / "python", tmp_path / "python")
    public = shutil.copytree(STORED / "imported-suite", tmp_path / "public")
    first = run("a", limit=1)
    grown = run("a", suite=[public, python, stored], limit=1)
    assert grown.trials[: len(first.trials)] == first.trials
    assert grown.manifest.earlier_sizes == (RunSize(tasks=1, n=1),)
    report = reported(grown.folder)
    assert (report["tasks"], report["tools"][0]["pass_all"]["value"], report["public"]) == (2, 0.5, [])
    each = [
        (suite["pooled"], suite["tasks"], suite["tools"][0]["solved_trials"]) for suite in report["suites"]
    ]
    assert each == [(True, 1, 1), (True, 1, 0), (False, 1, 0)]
    assert reported(grown.folder, suite=report["suites"][2]["name"])["tests"] == "hidden"
    assert run("a", suite=[stored, python, public], limit=1).trials == grown.trials
    with pytest.raises(InputError, match="suite abacus, which this command leaves out"):
        run("a", suite=[python, public], limit=1)


@pytest.mark.extended
def test_a_pilot_counts_toward_the_run_and_binds_nothing(run):
    pilot = run("ab", n=5, pilot=1)
    assert sorted(each.tool for each in pilot.trials) == ["a", "b", "ground-truth", "null"]
    finished = run("a", sample=1, n=2)
    assert finished.trials[:3] == tuple(each for each in pilot.trials if each.tool != "b")
    assert (len(finished.trials), finished.manifest.earlier_sizes) == (4, ())
    before = reported(finished.folder)
    after = reported(run("ab", n=5, pilot=1).folder)
    assert (after["n"], after["tools"]) == (2, before["tools"])
