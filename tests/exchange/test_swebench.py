"""Suites as SWE-bench instances, runs as predictions, and both back into `assay score`."""

import json
import re
import shutil
import subprocess
import sys

import pytest

import assay
from assay.exchange.destinations import write_file
from assay.exchange.harbor.verifier import PYTHON
from assay.exchange.swebench import eval_script, one_line_id
from assay.suite.runs import load_run
from fixtures.abacus import manifest
from tests import projects

VISIBLE = ("--tests", "visible")  # "Fix odd" is too thin for hidden tests


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="ascii").splitlines()]


@pytest.fixture(scope="session")
def awkward(once, run_assay):
    """One task, whose fix has CRLF, Latin-1 and binary files, and a file that is in both halves."""

    def build(folder):
        history = projects.start(folder / "repository")
        files = {
            "src/abacus/latin.txt": "café\n".encode("latin-1"),
            "src/abacus/lines.txt": b"one\r\ntwo",
            "src/abacus/picture.bin": bytes(range(256)),
            "pyproject.toml": manifest()
            + "[tool.pytest.ini_options]\nxfail_strict = true\n[tool.other]\nx = 1\n",
        }
        commit = projects.fix(history, "odd", files=files)
        run_assay(
            "mine", folder / "repository", "--commit", commit, "--out", folder / "suite", "--sandbox", "bwrap"
        )

    return once("awkward-export", build)


@pytest.mark.extended
def test_an_instance_rebuilds_its_commit_in_swe_benchs_order(awkward, run_assay, tmp_path):
    done = run_assay("export", "swebench", awkward / "suite", "--out", tmp_path / "instances.jsonl", *VISIBLE)
    assert done.stdout.startswith("Wrote 1 instance to ")
    (instance,), (task,) = rows(tmp_path / "instances.jsonl"), assay.load_suite(awkward / "suite").tasks
    assert all(isinstance(value, str) for value in instance.values())
    assert (instance["instance_id"], instance["created_at"]) == (task.id, task.date)
    assert json.loads(instance["FAIL_TO_PASS"]) == ["tests/test_odd.py::test_target"]
    assert json.loads(instance["checks"]) == ["graded_tests", "tests_put_back", "planted_test"]
    assert "only by `assay run`" in done.stderr
    assert "+FIXED = True" in instance["patch"]
    assert ("xfail_strict" in instance["patch"], "+xfail_strict" in instance["test_patch"]) == (False, True)

    def git(*arguments, text=None):
        command = ["git", "-C", tmp_path / "clone", *arguments]
        return subprocess.run(command, input=text, capture_output=True, check=True).stdout.decode().strip()

    shutil.copytree(awkward / "repository", tmp_path / "clone")
    git("read-tree", instance["base_commit"])
    for half in ("patch", "test_patch"):
        git("apply", "--cached", text=instance[half].encode())  # which also shows that it is valid Unicode
    assert git("write-tree") == git("rev-parse", f"{task.commit}^{{tree}}")


@pytest.fixture(scope="session")
def finished_run(once, run_assay, awkward):
    def build(folder):
        folder.mkdir()
        fix = "sed -i s/False/True/ src/abacus/odd.py"
        (folder / "assay.toml").write_text(
            f"[tools.mender]\ncommand = '{fix}'\n"
            "[tools.meddler]\ncommand = 'echo OTHER = 1 >>src/abacus/odd.py'\n"
        )
        tools = ("--tool", "mender", "--tool", "meddler")
        run_assay("run", awkward / "suite", *tools, "-n", 2, "--out", "run", "--sandbox", "bwrap", cwd=folder)

    return once("run-to-export", build) / "run"


@pytest.mark.extended
def test_predictions_score_as_their_run_did(finished_run, awkward, run_assay, tmp_path):
    done = run_assay("export", "swebench", finished_run, "--out", tmp_path / "predictions.jsonl")
    assert "one prediction for each task" in done.stderr
    run_assay("export", "swebench", awkward / "suite", "--out", tmp_path / "instances.json", *VISIBLE)
    (instance,) = json.loads((tmp_path / "instances.json").read_text())
    gold = {
        "instance_id": instance["instance_id"],
        "model_name_or_path": "gold",
        "model_patch": instance["patch"],
    }
    with (tmp_path / "predictions.jsonl").open("a") as file:
        file.write(f"{json.dumps(gold)}\n" * 2)
    scoring = (
        "--predictions",
        tmp_path / "predictions.jsonl",
        "--out",
        tmp_path / "again",
        "--sandbox",
        "bwrap",
    )
    run_assay("score", awkward / "suite", *scoring)
    before, after = (
        {(t.tool, t.trial): t.outcome for t in load_run(run).trials}
        for run in (finished_run, tmp_path / "again")
    )
    assert (before["mender", 2], before["meddler", 2]) == ("solved", "failed")
    assert after == before | {("gold", 1): "solved", ("gold", 2): "solved"}


@pytest.mark.extended
def test_a_lost_trial_is_left_out_and_a_late_one_is_empty(finished_run, run_assay, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run")
    changes = {
        ("meddler", 1): {"solved": None, "outcome": "harness_error"},
        ("mender", 1): {"solved": False, "outcome": "timed_out"},
    }
    trials = [
        trial | changes.get((trial["tool"], trial["trial"]), {}) for trial in rows(run / "trials.jsonl")
    ]
    (run / "trials.jsonl").write_text("".join(f"{json.dumps(trial)}\n" for trial in trials))
    done = run_assay("export", "swebench", run, "--out", tmp_path / "first.jsonl", "--trial", 1)
    assert "meddler: left out 1 of 1 tasks" in done.stderr
    assert [(row["model_name_or_path"], row["model_patch"]) for row in rows(tmp_path / "first.jsonl")] == [
        ("mender", "")
    ]
    run_assay(
        "export", "swebench", run, "--out", tmp_path / "second.jsonl", "--trial", 2, "--tool", "meddler"
    )
    (row,) = rows(tmp_path / "second.jsonl")
    assert "+OTHER = 1" in row["model_patch"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("swebench", "RUN", "--tool", "absent"), "no tool 'absent'"),
        (("swebench", "RUN", "--trial", "3"), "no trial 3"),
        (("swebench", "RUN", "--task", "zz"), "names no task"),
        (("swebench", "SUITE", "--tool", "mender"), "--tool applies only to a run"),
        (("swebench", "SUITE", "--offline"), "--offline applies only to harbor"),
        (("harbor", "RUN"), "Harbor takes tasks"),
        (("swebench", "."), "is not a suite"),
    ],
)
@pytest.mark.extended
def test_bad_input_is_named_and_writes_nothing(
    finished_run, awkward, run_assay, tmp_path, arguments, complaint
):
    places = {"RUN": finished_run, "SUITE": awkward / "suite"}
    done = run_assay(
        "export", *(places.get(word, word) for word in arguments), "--out", tmp_path / "out", expect=2
    )
    assert complaint in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.extended
def test_an_export_does_not_replace_a_runs_records(finished_run, run_assay, tmp_path):
    run = shutil.copytree(finished_run, tmp_path / "run")
    records = (run / "trials.jsonl").read_bytes()
    assert "--force" in run_assay("export", "swebench", run, "--out", run / "trials.jsonl", expect=2).stderr
    assert (run / "trials.jsonl").read_bytes() == records
    run_assay("export", "swebench", run, "--out", run / "trials.jsonl", "--force")
    assert "model_patch" in rows(run / "trials.jsonl")[0]


def test_a_file_is_replaced_only_while_it_is_as_an_export_left_it(cache, tmp_path):
    out = tmp_path / "rows.jsonl"
    for content in (b"first", b"second"):
        write_file(out, content, cache, force=False)
    out.write_bytes(b"second, edited")
    (tmp_path / "link").symlink_to(out)
    for path, complaint in [
        (out, "in the way"),
        (tmp_path / "link", "in the way"),
        (tmp_path, "is a folder"),
        (out / "below", "cannot be written"),
    ]:
        with pytest.raises(assay.InputError, match=complaint):
            write_file(path, b"third", cache, force=False)
    assert out.read_bytes() == b"second, edited"


def test_any_title_reaches_swe_benchs_reader_of_logs(tmp_path):
    titles = [
        "plain (é) 'x' {y}",
        "two\nlines",
        r'"two\nlines"',
        "a\rb",
        "x\nEND\n",
        ">>>>> End Test Output",
        "\udcff",
    ]
    outcomes = {title: number % 2 == 1 for number, title in enumerate(titles)}
    (tmp_path / "passed.json").write_text(json.dumps(outcomes))
    script = eval_script(b"", titles).partition("echo '>>>>> Start Test Output'")[2]
    script = script.replace(PYTHON, sys.executable).replace("/logs/verifier", str(tmp_path))
    log = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
    lines = log.split(">>>>> End Test Output")[0].strip().split("\n")
    found = [re.fullmatch(r"--- (PASS|FAIL): (.+) \(graded\)", line) for line in lines]
    assert [(each[2], each[1] == "PASS") for each in found] == [
        (one_line_id(title), passed) for title, passed in outcomes.items()
    ]
    assert len({each[2] for each in found}) == len(titles)
    assert found[0][2] == titles[0]
