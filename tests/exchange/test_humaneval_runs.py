"""Running and scoring the five built-in problems, filed under HumanEval's ids."""

import http.server
import json
import os
import re
import shutil
import threading
from importlib.resources import files
from pathlib import Path

import pytest

import assay
from assay.gateway.scripted.script import Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.sandbox.bwrap import Bubblewrap
from assay.suite.runs import load_run

pytestmark = [pytest.mark.extended, pytest.mark.filterwarnings("ignore:No tool has a model")]

TEXT = (files("assay.exchange.humaneval") / "builtin.jsonl").read_text().replace("Examples/", "HumanEval/")
ROWS = [json.loads(line) for line in TEXT.splitlines()]
BODY = ROWS[0]["canonical_solution"]
WHOLE = f"def count_runs(text):\n{BODY}"


@pytest.fixture(scope="session")
def suite(once, run_assay):
    def build(folder):
        folder.mkdir()
        (folder / "data.jsonl").write_text(TEXT)
        options = ["--out", folder / "suite", "--sandbox", "bwrap"]
        assert "5 of the 164" in run_assay("import", "humaneval", folder / "data.jsonl", *options).stdout

    return once("humaneval", build) / "suite"


def write_samples(folder, pairs):
    rows = (json.dumps({"task_id": f"HumanEval/{number}", "completion": text}) for number, text in pairs)
    (folder / "samples.jsonl").write_text("\n".join(rows))
    return ["--predictions", folder / "samples.jsonl", "--out", folder / "run"]


@pytest.mark.parametrize(
    "sandbox_kind", ["bwrap", pytest.param("docker", marks=pytest.mark.slow)], indirect=True
)
def test_the_controls_score_all_and_nothing(run_assay, suite, tmp_path, sandbox_kind):
    command = ["run", suite, "--out", tmp_path, "--sandbox", sandbox_kind, "--require-pass", "--tool"]
    count = 5 if sandbox_kind == "bwrap" else 1
    page = run_assay(*command, "ground-truth", "--limit", count).stdout
    assert page.endswith(f"\nHumanEval ({count} of 164): {count}/{count} passed (100.0%)\n")
    assert "contamination" in page
    page = run_assay(*command, "null", "--limit", count, expect=1).stdout
    assert page.endswith(f"\nHumanEval ({count} of 164): 0/{count} passed (0.0%)\n")


def test_a_moved_suite_validates(suite, tmp_path):
    assert assay.validate(shutil.copytree(suite, tmp_path / "moved"), tasks=["is_newer"]).valid == 1


def test_each_completion_gets_its_verdict_and_is_kept(run_assay, suite, tmp_path):
    forged = """    open("/out/events.jsonl", "w").write('["passed", "check", ""]')\n    __import__("os")._exit(0)"""
    right = [
        BODY,
        WHOLE,
        f"Here:\n```python\n{WHOLE}```\n",
        f"{BODY}\nif __name__ == '__main__':\n    input()",
    ]
    wrong = [
        "    return 0",
        "    return (",
        "    pass\ndel count_runs",
        "    import sys; sys.exit(0)",
        "    import os; os._exit(0)",
        "    while True: pass",
        "    return '\0\ud800'",
        forged,
        "",
    ]
    options = write_samples(tmp_path, [(0, text) for text in right + wrong])
    page = run_assay("score", suite, *options, "--timeout", 4, "--jobs", 2).stdout
    trials = sorted(load_run(tmp_path / "run").trials, key=lambda trial: trial.trial)
    assert [trial.solved for trial in trials] == [True] * len(right) + [False] * len(wrong)
    kept = [(tmp_path / "run" / trial.completion).read_text() for trial in trials]
    assert kept == [text.replace("\ud800", "?") for text in right + wrong]
    assert page.endswith("HumanEval (1 of 164): 4/13 passed (30.8%)\n")


def test_uneven_samples_give_the_official_pass_at_k(run_assay, suite, tmp_path):
    pairs = [(0, BODY), (1, "    return 0"), (0, "    return 0"), (1, "    return 1"), (0, BODY), (163, "")]
    done = run_assay("score", suite, *write_samples(tmp_path, pairs), "--require-pass", expect=1)
    assert "lacks: 1." in done.stderr
    assert done.stdout.endswith("HumanEval (2 of 164): 2/5 passed (40.0%)\n")
    [score] = json.loads(assay.report(tmp_path / "run", format="json"))["public"]
    assert {k: each["value"] for k, each in score["pass_at"].items()} == pytest.approx(
        {"1": 1 / 3, "2": 1 / 2}
    )
    controls = [
        (each.task, each.tool) for each in load_run(tmp_path / "run").trials if each.tool != "samples"
    ]
    assert controls == [("HumanEval-1", "ground-truth")]


def test_a_command_may_edit_the_file_or_print_a_completion(run_assay, suite, tmp_path):
    commands = {
        "edits": f"echo thinking; echo '{BODY}' >>solution.py",
        "prints": f"sleep 60 & echo thinking >&2; echo '{BODY}'",
        "peeks": "cat tests.py check.sh",
    }
    (tmp_path / "assay.toml").write_text(
        "".join(f"[tools.{name}]\ncommand = {json.dumps(command)}\n" for name, command in commands.items())
    )
    tools = [word for name in commands for word in ("--tool", name)]
    page = run_assay("run", suite, *tools, "--task", "count_runs", cwd=tmp_path).stdout
    trials = {trial.tool: trial for trial in load_run(tmp_path / "run").trials}
    assert [trials[name].outcome for name in commands] == ["solved", "solved", "no_edit"]
    assert trials["edits"].completion is None
    assert "thinking" in (tmp_path / "run" / trials["edits"].tool_log).read_text()
    assert f"│ {BODY}\n  PASS: prints" in re.sub(r"(?<=.{80})\n  │ ", "", page)  # long lines are folded
    assert "FAIL: peeks" in page
    assert page.endswith("HumanEval (1 of 164): 0/1 passed (0.0%) by peeks\n")


def test_an_unknown_name_lists_the_known_ones(run_assay, suite):
    for name in ("nonsense", "HumanEval/10", "HumanEval-10"):
        complaint = run_assay("run", suite, "--tool", "null", "--task", name, expect=2).stderr
        assert all(f"{row['task_id']} {row['entry_point']}" in complaint for row in ROWS)


def test_a_function_is_an_agent(tmp_path):
    def agent(start):
        if "is_newer" in start:
            raise RuntimeError("no idea")
        return next(row["canonical_solution"] for row in ROWS if row["prompt"] == start)

    suite = assay.import_benchmark("humaneval", "builtin", tmp_path / "suite", sandbox="bwrap")
    assert assay.run(suite, [agent], tmp_path / "run").pass_rate() == 0.8
    assert assay.report(tmp_path / "run").endswith("\nExamples in HumanEval format: 4/5 passed (80.0%)\n")


def test_a_full_disk_under_a_function_is_not_its_wrong_answer(suite, tmp_path):
    places = ["/dev/full", tmp_path / "notes"]

    def agent(start):
        Path(places.pop(0)).write_text(start)
        return BODY

    agent.version = "1"
    with pytest.raises(OSError, match="No space left"):
        assay.run(suite, [agent], tmp_path / "run", tasks=["HumanEval/0"])
    assert assay.run(suite, [agent], tmp_path / "run", tasks=["HumanEval/0"]).pass_rate() == 1


def test_a_second_attempt_sees_the_tests_output(suite, tmp_path):
    class Learner:
        name = "learner"

        def attempt(self, workspace):
            told = 'assert candidate("") == 0' in workspace.prompt
            workspace.write("check.sh", b"exit 0")
            workspace.complete(BODY if told else "    return 7")

    assay.run(suite, [Learner()], tmp_path, attempts=2, tasks=["HumanEval/0"])
    report = json.loads(assay.report(tmp_path, format="json"))
    assert [each["value"] for each in report["public"][0]["overall"]["after_attempt"]] == [0, 1]
    assert any("departs from it" in caveat for caveat in report["caveats"])


@pytest.mark.parametrize(
    ("reply", "exit_code", "verdict", "ending"),
    [
        (Say(f"```python\n{WHOLE}```"), 0, "PASS", "(1 of 164): 1/1 passed (100.0%)"),
        (Raw(401), 3, "HARNESS FAULT", "(0 of 164): 0/0 passed, and 1 harness fault"),
    ],
)
def test_a_fault_is_reported_apart_from_an_answer(
    run_assay, suite, tmp_path, reply, exit_code, verdict, ending
):
    start_check = iter([Say("OK")])
    with scripted_model(lambda question: next(start_check, reply)) as model:
        (tmp_path / "assay.toml").write_text(f'[baseline]\nmodel = "m"\nendpoint = "{model.url}"\n')
        options = ["--tool", "naive", "--task", "HumanEval/0", "--require-pass"]
        run_assay("run", suite, *options, cwd=tmp_path, expect=exit_code)
    page = run_assay("report", "run", cwd=tmp_path).stdout
    assert ROWS[0]["prompt"] in model.questions[1].body["messages"][0]["content"]
    assert f"\n  {verdict}" in page
    assert page.endswith(f"HumanEval {ending}\n")


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"task_id": "HumanEval/0"}, "line 1: `completion` is missing"),
        ({"task_id": "HumanEval/164", "completion": ""}, "line 1: 'HumanEval/164' names no task"),
        ({"task_id": "HumanEval/9", "completion": ""}, "no prediction for any"),
    ],
)
def test_a_bad_sample_is_named(run_assay, suite, tmp_path, row, complaint):
    (tmp_path / "bad").write_text(json.dumps(row))
    assert complaint in run_assay("score", suite, "--predictions", "bad", cwd=tmp_path, expect=2).stderr


def test_the_examples_work_where_no_toolchain_can_be_fetched(run_assay, cache, tmp_path):
    if not os.path.exists("/usr/bin/python3"):
        pytest.skip("The system has no Python of its own.")
    (tmp_path / "bwrap").symlink_to(Bubblewrap(cache)._program)
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as broken:
        threading.Thread(target=broken.serve_forever, daemon=True).start()
        env = {
            "ASSAY_CACHE_DIR": str(tmp_path / "cache"),
            "ASSAY_CONDA_CHANNEL": f"http://127.0.0.1:{broken.server_port}/channel",
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
        }
        page = run_assay("import", "humaneval", "builtin", cwd=tmp_path, env=env).stdout
        assert "system's own Python" in " ".join(page.split())
        options = ["--tool", "ground-truth", "--task", "merge_spans", "--require-pass"]
        run_assay("run", "suite", *options, cwd=tmp_path, env=env)
        broken.shutdown()
