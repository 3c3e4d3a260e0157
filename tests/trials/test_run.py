import json
import shutil
from dataclasses import dataclass

import pytest

import assay
from assay.errors import NetworkError, SandboxError
from assay.gateway.scripted.script import Say
from assay.gateway.scripted.server import scripted_model
from assay.suite.runs import load_run
from assay.trials.plan import Lead, smallest_lead
from fixtures.history import History

SOURCE = "src/abacus/half.py"


def test_the_controls_score_one_and_zero_on_every_task(run_assay, fixture_suite, tmp_path, sandbox_kind):
    options = ["--out", tmp_path, "--sandbox", sandbox_kind, "--require-pass"]
    run_assay("run", fixture_suite, "--tool", "ground-truth", *options)
    run = load_run(tmp_path)
    assert {(each.task, each.tool, each.solved, each.test_log is not None) for each in run.trials} == {
        (task.id, tool, solved, True)
        for task in assay.load_suite(fixture_suite).tasks
        for tool, solved in (("ground-truth", True), ("null", False))
    }
    assert run.manifest.sandbox.kind == sandbox_kind
    run_assay("run", fixture_suite, "--tool", "null", *options, expect=1)


@pytest.mark.extended
def test_tools_take_turns_and_a_changed_run_is_refused(run_assay, fixture_suite, halves, configure, tmp_path):
    configure(tmp_path, {"a": "true", "b": "true"})
    command = [
        "run",
        fixture_suite,
        "--task",
        halves.id[:6],
        "--tool",
        "a",
        "--tool",
        "b",
        "-n",
        "2",
        "--jobs",
        "1",
    ]
    assert "no baseline" in run_assay(*command, cwd=tmp_path).stderr
    records = (tmp_path / "run" / "trials.jsonl").read_text()
    assert [json.loads(line)["tool"] for line in records.splitlines()] == ["ground-truth", "null", *"abba"]
    for change, named in (
        ("-n 1", "-n 2"),
        ("--tests hidden", "--tests visible"),
        ("--timeout 9", "time limit"),
    ):
        assert named in run_assay(*command, *change.split(), cwd=tmp_path, expect=2).stderr
    assert "holds other files" in run_assay(*command, "--out", ".", cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "run" / "trials.jsonl").read_text() == records


@pytest.mark.extended
def test_a_dry_run_counts_and_runs_nothing(run_assay, fixture_suite, configure, tmp_path):
    configure(tmp_path, {"a": {"preset": "aider", "model": "gpt-4o"}})
    shown = run_assay(
        "run", fixture_suite, "--tool", "a", "--dry-run", cwd=tmp_path, env={"OPENAI_API_KEY": ""}
    )
    tasks = len(assay.load_suite(fixture_suite).tasks)
    assert f"{tasks * 10} trials: {tasks} tasks x 2 tools (a, naive) x 5" in shown.stdout
    assert "No difference can be detected" in shown.stdout
    assert "OPENAI_API_KEY is not set" in shown.stdout
    assert not (tmp_path / "run").exists()


def test_the_smallest_lead_meets_both_conditions_for_a_winner():
    # McNemar needs six tasks. Wilson's 0 of 40 ends at 0.088, and 8 of 40 is the first to start above it.
    assert (smallest_lead(5, 2), smallest_lead(6, 2), smallest_lead(6, 3)) == (None, Lead(6, 6), None)
    assert smallest_lead(40, 2) == Lead(at_best=8, mid_range=13)


@pytest.mark.extended
def test_hidden_tests_are_withheld_and_their_needs_are_listed(run_tools, tmp_path):
    look = "cat tests/* $ASSAY_PROMPT_FILE /opt/*/state/.job/*; git cat-file --batch-all-objects --batch"
    run_tools({"looks": look}, tests="hidden", tasks=[])
    run = load_run(tmp_path / "run")
    subjects = {task.id: task.subject for task in run.manifest.tasks}
    seen = {
        subjects[each.task]: (run.folder / each.tool_log).read_text()
        for each in run.trials
        if each.tool == "looks"
    }
    halves, mean = (
        next(log for subject, log in seen.items() if word in subject) for word in ("Halve", "mean")
    )
    assert ("test_even" in halves, "test_odd" in halves, "test_mean" in mean) == (True, False, False)
    assert "- src/abacus/mean.py: def mean(numbers)\n" in mean
    assert "sum(numbers)" not in mean


def test_a_second_attempt_sees_its_failure_and_keeps_its_work(run_tools, fix, tmp_path):
    command = (
        f"if grep -q 'assert 1 == 1.5' $ASSAY_PROMPT_FILE && test -f first.py; then {fix}; fi; touch first.py"
    )
    trials = run_tools({"learns": command, "knows": fix}, attempts=3)
    assert [(trials[name].solved, trials[name].attempts) for name in ("learns", "knows")] == [
        (True, 2),
        (True, 1),
    ]
    assert "assert 0" not in (tmp_path / "run" / trials["learns"].prompt).read_text()


@dataclass
class InPython:
    name: str
    attempt: object
    model: dict | None = None


@pytest.mark.extended
def test_python_tools(run_tools, fix):
    def asks(workspace):
        workspace.write(SOURCE, workspace.ask(workspace.prompt).encode())
        assert workspace.run("pytest -q").exit_code == 0

    def runs(workspace):
        workspace.run(fix)
        assert b"number / 2" in workspace.files()[SOURCE]

    with scripted_model(lambda question: Say("def half(number):\n    return number / 2\n")) as model:
        trials = run_tools(
            {},
            InPython("asks", asks, {"model": "m", "endpoint": model.url}),
            InPython("runs", runs),
            InPython("escapes", lambda workspace: workspace.write("../outside", b"")),
        )
    assert (trials["asks"].solved, round(trials["asks"].cost_usd), trials["runs"].solved) == (True, 1, True)
    assert (trials["escapes"].solved, "ValueError" in trials["escapes"].detail) == (False, True)


@pytest.mark.extended
def test_a_lost_try_is_made_three_times_and_only_a_sandbox_that_falls_for_one_tool_is_its_failure(run_tools):
    tries = []

    def meeting(error):
        def attempt(workspace):
            tries.append(error)
            raise error("It went away.")

        return attempt

    trials = run_tools(
        {}, InPython("falls", meeting(SandboxError)), InPython("offline", meeting(NetworkError))
    )
    assert (tries.count(SandboxError), tries.count(NetworkError)) == (3, 3)
    assert (trials["falls"].solved, "brought down its sandbox" in trials["falls"].detail) == (False, True)
    assert (trials["offline"].solved, trials["offline"].detail) == (None, "It went away.")


@pytest.mark.extended
def test_a_thin_task_is_never_hidden_and_one_that_trips_over_the_planted_test_gets_none(
    run_assay, fixture_repository, configure, tmp_path
):
    history = History(tmp_path / "repository")
    manifest = (fixture_repository / "pyproject.toml").read_text()
    history.commit(
        "Start", {"pyproject.toml": manifest, "src/abacus/__init__.py": "", "tests/test_old.py": ""}
    )
    # It passes when mined, but not beside the planted test.
    counts = "import abacus\ndef test_new(request): assert abacus.ONE == request.session.testscollected"
    history.commit("Add one", {"src/abacus/__init__.py": "ONE = 1\n", "tests/test_new.py": counts})
    history.check_out()
    run_assay("mine", "repository", "--sandbox", "bwrap", cwd=tmp_path)
    configure(tmp_path, {"a": "echo 'ONE = 2 - 1' >src/abacus/__init__.py"})
    assert (
        "too thin"
        in run_assay("run", "suite", "--tool", "a", "--tests", "hidden", cwd=tmp_path, expect=2).stderr
    )
    run_assay("run", "suite", "--tool", "a", "-n", 1, "--require-pass", cwd=tmp_path)
    solved = {each.tool: each.planted_test for each in load_run(tmp_path / "run").trials if each.solved}
    assert solved == {"ground-truth": None, "a": None}


@pytest.mark.extended
def test_predictions_are_scored_like_any_tool(run_assay, fixture_suite, halves, tmp_path):
    suite = shutil.copytree(fixture_suite, tmp_path / "moved")
    solution = (suite / "tasks" / halves.id / "solution.patch").read_text()
    patches = {
        "org/right": solution.rstrip("\n"),
        "garbled": "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
        "empty": None,
    }
    rows = [
        {"instance_id": halves.id, "model_name_or_path": name, "model_patch": patch}
        for name, patch in patches.items()
    ]
    (tmp_path / "all.jsonl").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, rows)))
    assert "count as unsolved" in run_assay("score", suite, "--predictions", "all.jsonl", cwd=tmp_path).stderr
    outcomes = {
        (each.tool, each.task == halves.id): each.outcome for each in load_run(tmp_path / "run").trials
    }
    assert [outcomes[name, True] for name in ("org-right", "garbled", "empty")] == [
        "solved",
        "failed",
        "no_edit",
    ]
    assert outcomes["org-right", False] == "no_edit"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no predictions"),
        ('{"instance_id": "TASK", "model_patch": ""}\n{oops', "line 2 is not valid JSON"),
        ('[{"instance_id": "TASK"}]', "entry 1: `model_patch`"),
        ('{"zzz": {"model_patch": ""}}', "'zzz' names no task"),
    ],
)
@pytest.mark.extended
def test_bad_predictions_are_named(run_assay, fixture_suite, halves, tmp_path, text, complaint):
    (tmp_path / "bad").write_text(text.replace("TASK", halves.id))
    assert (
        complaint in run_assay("score", fixture_suite, "--predictions", "bad", cwd=tmp_path, expect=2).stderr
    )
