"""Suites and runs of every released format open whole. The files in fixtures/stored are never rewritten."""

import json
import shutil
from pathlib import Path

import pytest

import assay
from assay.records.base import FORMAT_VERSION
from assay.records.call import Call
from assay.records.lock import Lock
from assay.records.run import RunManifest, Trial
from assay.records.suite import Manifest, Yield
from assay.records.task import Task
from assay.records.verdict import Verdict
from assay.suite.runs import load_run

STORED = Path(__file__).parents[2] / "fixtures" / "stored"
RECORDS = {
    "suite.json": Manifest,
    "yield.json": Yield,
    "tasks/*/task.json": Task,
    "environments/*.json": Lock,
    "verdicts/*.json": Verdict,
    "run.json": RunManifest,
    "trials.jsonl": Trial,
    "requests.jsonl": Call,
}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return Path(shutil.copytree(STORED / str(request.param), tmp_path / "stored"))


def holds(loaded, saved):
    """A later release may add fields."""
    if isinstance(saved, dict):
        return all(key in loaded and holds(loaded[key], value) for key, value in saved.items())
    if isinstance(saved, list):
        return len(loaded) == len(saved) and all(map(holds, loaded, saved))
    return loaded == saved


def test_every_field_of_every_record_is_read(stored):
    kinds = set()
    for path in stored.rglob("*.json*"):
        (record,) = (record for pattern, record in RECORDS.items() if path.match(pattern))
        for text in path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]:
            loaded = json.loads(record.from_json(text, str(path)).to_json())
            assert holds(loaded, json.loads(text)), path
            kinds.add(record)
    assert kinds == set(RECORDS.values())


@pytest.mark.parametrize("name", ["suite", "imported-suite"])
def test_a_suites_hashes_hold_and_its_patches_give_its_trees(stored, name, cache):
    suite = assay.load_suite(stored / name)
    assert len(suite.tasks) == 2
    with suite.objects(cache) as store:
        for task in suite.tasks:
            assert suite.lock(task).key == task.environment
            assert suite.statement(task)
            folder = suite.folder / "tasks" / task.id
            assert store.apply(task.base_tree, (folder / "tests.patch").read_bytes()) == task.test_tree
            assert store.apply(task.test_tree, (folder / "solution.patch").read_bytes()) == task.solution_tree


def test_a_run_gives_the_same_figures(stored, run_assay):
    assert [load_run(stored / "run").pass_rate(tool) for tool in ("sed", "naive")] == [0.5, 0]
    report = json.loads(run_assay("report", stored / "run", "--format", "json").stdout)
    assert (report["n"], report["tasks"], report["winner"]) == (2, 2, None)
    solved = next(trial for trial in load_run(stored / "run").trials if trial.tool == "sed" and trial.solved)
    assert "+    return number / 2" in (stored / "run" / solved.diff).read_text()
    assert run_assay("report", stored / "imported-run").stdout.endswith("(2 of 5): 2/2 passed (100.0%)\n")
    assert "was imported" in run_assay("explain", stored / "imported-suite", "abc", expect=2).stderr
    assert "2 tasks" in run_assay("report", stored / "suite").stdout
