"""A failure must repeat, and a fault in scoring never runs a tool again.

Runs of the tests are numbered, so that each test can say which of them are unlucky.
"""

import itertools
import json
from dataclasses import replace

import pytest

import assay
from assay.errors import SandboxError
from assay.gate import Checker
from assay.trials import repeats, trial
from assay.workers import retry
from tests import projects

pytestmark = pytest.mark.extended

HEAD = """
import os, time

def unlucky(name):
    return os.environ.get(name) == "True"
"""
NEIGHBOURS = """
def test_neighbour():
    time.sleep(float(os.environ.get("SLEEP", 0)))
    assert not unlucky("NEIGHBOUR")
"""
SOURCE = "src/abacus/coin.py"
RIGHT = f"echo 'FIXED = 1' >{SOURCE}"
WRONG = f"echo 'FIXED = 0' >{SOURCE}"
ERRATIC = f"""echo 'import os, random; FIXED = random.Random(os.environ["RUN"]).random() < 0.4' >{SOURCE}"""
LIMIT = 10


@pytest.fixture(scope="module")
def suite(once, run_assay):
    def mine(folder):
        history = projects.start(folder / "repo")
        projects.fix(history, "coin", NEIGHBOURS, HEAD)
        run_assay(
            "mine", folder / "repo", "--out", folder / "suite", "--sandbox", "bwrap", "--timeout", LIMIT
        )

    return once("coin", mine) / "suite"


@pytest.fixture
def run(suite, configure, tmp_path, monkeypatch):
    """`weather(number, job)` may change each run of the tests. The first two are the controls'."""
    monkeypatch.setattr(repeats, "_REAL_RUNS", 8)
    monkeypatch.setattr(repeats, "_OWN_RUNS", 6)
    monkeypatch.setattr(retry, "PAUSES_SECONDS", ())
    monkeypatch.setattr(trial, "check_gaming", lambda record, *rest: record)  # its runs would take numbers
    test_job = Checker.test_job

    def start(tools, weather=lambda number, job: job, n=1, jobs=1):
        numbers = itertools.count(1)

        def numbered(self, plan, *rest):
            job = test_job(self, plan, *rest)
            if not plan.selection:  # the tool's own sandbox
                return job
            number = next(numbers)
            return weather(number, having(job, RUN=number))

        monkeypatch.setattr(Checker, "test_job", numbered)
        config = configure(tmp_path, tools)
        return assay.run(suite, list(tools), tmp_path / "run", n=n, sandbox="bwrap", jobs=jobs, config=config)

    return start


def having(job, **variables):
    return replace(job, variables={**job.variables, **{name: str(each) for name, each in variables.items()}})


def outcomes(run, tool):
    return [each.outcome for each in run.trials if each.tool == tool]


@pytest.mark.parametrize(("jobs", "every"), [(1, 3), (2, 1)])
def test_a_test_that_varies_under_the_real_fix_is_ungraded_for_every_tool(run, jobs, every):
    def weather(number, job):
        return having(job, NEIGHBOUR=number > 2 and number % every == 0)

    finished = run({"right": RIGHT, "wrong": WRONG}, weather, n=2, jobs=jobs)
    assert (outcomes(finished, "right"), outcomes(finished, "wrong")) == (["solved"] * 2, ["failed"] * 2)
    assert [projects.names(tests) for tests in finished.manifest.flaky.values()] == [["test_neighbour"]]
    assert any(each.flaky for each in finished.trials if each.tool == "right")


def test_a_verdict_that_a_flaky_test_decided_is_corrected_once_that_is_known(run, tmp_path):
    breaks = f'{RIGHT}; echo \'import os; os.environ["NEIGHBOUR"] = "True"\' >>{SOURCE}'
    # The second tool's first run is the tenth, and from then on the real fix fails too.
    finished = run(
        {"first": breaks, "second": RIGHT}, lambda number, job: having(job, NEIGHBOUR=number >= 10)
    )
    assert outcomes(finished, "first") == outcomes(finished, "second") == ["solved"]
    [earlier] = map(json.loads, (tmp_path / "run" / "earlier.jsonl").read_text().splitlines())
    assert (earlier["tool"], earlier["outcome"]) == ("first", "regressed")


def test_a_fix_that_itself_fails_at_random_is_not_solved(run):
    finished = run({"erratic": ERRATIC}, n=2)
    assert "failed" in outcomes(finished, "erratic")
    assert finished.manifest.flaky == {}


def test_a_task_whose_every_target_varies_is_left_out(run):
    def weather(number, job):  # the real fix fails its first run alone
        return (
            replace(job, command=job.command.replace("set -- ", f"{WRONG}; set -- ")) if number == 1 else job
        )

    finished = run({"right": RIGHT}, weather)
    assert (list(finished.manifest.left_out.values()), outcomes(finished, "right")) == (["flaky_targets"], [])


def test_a_task_whose_real_fix_always_fails_here_goes_to_no_tool(run):
    finished = run({"right": RIGHT}, lambda number, job: having(job, NEIGHBOUR=True))
    assert {each.tool: each.solved for each in finished.trials} == {"ground-truth": False, "null": False}
    assert finished.manifest.flaky == {}


def test_one_stall_fails_no_fix_and_an_endless_loop_does_fail(run):
    def weather(number, job):
        hangs = number in (3, 6, 8)  # the first tool's first run, and both runs of the second's
        return replace(job, limits=job.limits.model_copy(update={"seconds": 0.01})) if hangs else job

    finished = run({"right": RIGHT, "loops": f"echo 'while True: pass' >{SOURCE}"}, weather)
    assert (outcomes(finished, "right"), outcomes(finished, "loops")) == (["solved"], ["failed"])
    assert "time ceiling" in finished.trials[-1].detail


@pytest.mark.slow
def test_on_a_slow_machine_the_limit_follows_the_real_fix(run):
    finished = run({"right": RIGHT}, lambda number, job: having(job, SLEEP=LIMIT + 1))
    assert outcomes(finished, "ground-truth") == outcomes(finished, "right") == ["solved"]


def test_a_fault_in_scoring_never_runs_the_tool_again(run, tmp_path):
    def weather(number, job):
        if number > 2:
            raise SandboxError("The engine went away.")
        return job

    tools = {"right": f"{RIGHT}; cat /proc/sys/kernel/random/uuid"}
    lost = run(tools, weather).trials[-1]
    log = (tmp_path / "run" / lost.tool_log).read_text()
    assert (lost.solved, "engine went away" in lost.detail) == (None, True)
    scored = run(tools).trials[-1]
    assert (scored.solved, (tmp_path / "run" / scored.tool_log).read_text()) == (True, log)
