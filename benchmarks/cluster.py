"""How well a cluster's slots are used, and how much work its coordinator can take.

Usage: python -m benchmarks.cluster SUITE [--task ID] [--wait 20] [--rounds 3] [--jobs 1000]

A scheduler and two workers of four threads run on this machine. For the efficiency, a tool waits and then
makes the real fix, first in one slot and then in eight. For the limits, jobs do nothing but hand back a real
trial's record and evidence, or report model calls under a budget, which the coordinator writes as usual.
"""

import argparse
import json
import tempfile
import time
import uuid
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import psutil

from assay.cache import Cache, open_cache
from assay.gateway.exchange import new_call
from assay.gateway.ledger import RunLedger
from assay.gateway.meter import Meter, RunBudget
from assay.progress import Progress
from assay.records.call import CallResult
from assay.records.run import Trial
from assay.suite import Suite, load_suite
from assay.suite.runs import Run
from assay.trials.request import RunRequest, plan_run
from assay.trials.run import run
from assay.trials.store import EVIDENCE_FILES, Evidence, open_run_folder
from assay.workers import Machine, Placement, open_backend
from benchmarks.trial_overhead import Stopwatch
from fixtures.cluster import Cluster, open_cluster

SLOTS = 8
WINDOW = 64  # jobs in flight while measuring the limits, so that no round trip is waited for
TRIAL_SECONDS, CALLS_A_TRIAL = 300, 50  # an agent's trial, for the size at which the limits are met


def timed_trials(
    suite: Suite, task: str, wait: float, trials: int, jobs: int | None, cluster: Cluster, cache: Cache
) -> tuple[float, Run]:
    patch = (suite.folder / "tasks" / task / "solution.patch").read_text()
    command = f"sleep {wait} && git apply <<'END_OF_PATCH'\n{patch}END_OF_PATCH"
    config = cluster.folder / "assay.toml"
    config.write_text(f"[tools.waits]\ncommand = {json.dumps(command)}")
    plan, stopwatch = (
        plan_run([suite], RunRequest(["waits"], trials, tasks=[task], config=config)),
        Stopwatch([]),
    )
    finished = run(plan, cluster.folder / uuid.uuid4().hex, cache, "bwrap", jobs, stopwatch, cluster.address)
    if sum(trial.tool == "waits" and bool(trial.solved) for trial in finished.trials) != trials:
        raise SystemExit(f"Not every trial of {task} was solved, so the timings would mean nothing.")
    return stopwatch.moments[-1] - stopwatch.moments[0], finished


def hand_back(machine: Machine, done: tuple[Trial, Evidence]) -> tuple[Trial, Evidence]:
    return done


def report_call(machine: Machine, ledger: Path) -> None:
    meter = Meter(ledger, RunBudget(1, machine.borrow(RunLedger)))
    call = new_call("/chat/completions", "m", CallResult.OPEN)
    meter.reserve(call.id, 0)
    meter.record(call)
    meter.record(call.model_copy(update={"result": CallResult.ANSWERED}))
    meter.release(call.id)


def rate(what: str, count: int, cluster: Cluster, work: Callable[[], object]) -> float:
    processes = (psutil.Process(), psutil.Process(cluster.processes["scheduler"].pid))
    before, started = [sum(each.cpu_times()[:2]) for each in processes], time.monotonic()
    work()
    per_second = count / (time.monotonic() - started)
    ours, schedulers = (
        1000 * (sum(each.cpu_times()[:2]) - earlier) / count
        for each, earlier in zip(processes, before, strict=True)
    )
    print(
        f"{what}: {per_second:.0f} a second; "
        f"CPU for each: coordinator {ours:.1f} ms, scheduler {schedulers:.1f} ms"
    )
    return per_second


def limits(finished: Run, jobs: int, cluster: Cluster, cache: Cache) -> tuple[float, float]:
    trial, out = finished.trials[-1], cluster.folder / "limits"
    paths = {field: getattr(trial, field) for field in EVIDENCE_FILES}
    evidence = {field: (finished.folder / path).read_bytes() for field, path in paths.items() if path}
    records = [(trial.model_copy(update={"trial": number}), evidence) for number in range(jobs)]
    with (
        open_backend(Placement("bwrap", None, WINDOW, cluster.address), cache, Progress()) as backend,
        open_run_folder(out, finished.manifest, lambda earlier: earlier.manifest) as folder,
        backend.executor(nullcontext, RunLedger()) as executor,
    ):

        def take_jobs() -> None:
            for _, done in executor.map(hand_back, records):
                folder.add(folder.save_evidence(*done))

        def report_calls(machine: Machine, ledger: Path) -> None:
            for _ in range(CALLS_A_TRIAL):
                report_call(machine, ledger)

        ledgers = [out / f"{number}.jsonl" for number in range(2 * SLOTS)]
        calls = len(ledgers) * CALLS_A_TRIAL
        return (
            rate("Jobs", jobs, cluster, take_jobs),
            rate("Model calls", calls, cluster, lambda: list(executor.map(report_calls, ledgers))),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=load_suite)
    parser.add_argument("--task", help="default: the newest")
    parser.add_argument("--wait", type=float, default=20, help="seconds that the tool waits")
    parser.add_argument("--rounds", type=int, default=3, help="trials for each slot")
    parser.add_argument("--jobs", type=int, default=1000, help="empty jobs for the coordinator's limit")
    options = parser.parse_args()
    suite, rounds, wait = options.suite, options.rounds, options.wait
    task = suite.select([options.task] if options.task else [])[0]
    with (
        open_cache() as cache,
        tempfile.TemporaryDirectory() as folder,
        open_cluster(Path(folder)) as cluster,
    ):
        cluster.start_workers("one", "two", threads=SLOTS // 2)
        one, _ = timed_trials(suite, task, wait, rounds, 1, cluster, cache)
        eight, finished = timed_trials(suite, task, wait, rounds * SLOTS, None, cluster, cache)
        print(f"{rounds} trials in 1 slot: {one:.1f} s; {rounds * SLOTS} in {SLOTS} slots: {eight:.1f} s")
        print(
            f"Efficiency: {one / eight:.0%} of one slot's pace; "
            f"tools had {rounds * wait / eight:.0%} of the time"
        )
        jobs, calls = limits(finished, options.jobs, cluster, cache)
    slots = TRIAL_SECONDS / (1 / jobs + CALLS_A_TRIAL / calls)
    print(
        f"With trials of {TRIAL_SECONDS} s and {CALLS_A_TRIAL} calls, the limit is met at {slots:,.0f} slots"
    )


if __name__ == "__main__":
    main()
