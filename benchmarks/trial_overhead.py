"""Assay's own time for one trial, against one run of the project's whole test suite; and the gateway's delay.

Usage: python benchmarks/trial_overhead.py SUITE [--task ID] [--trials 10] [--sandbox bwrap]

The tool calls a scripted model once and makes the real fix, so every part of a trial is used. The tool and
the tests time themselves inside their sandboxes. All the rest of the time between two records is Assay's.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from assay.cache import Cache, open_cache
from assay.ecosystems.python.layout import TEST_MODULE
from assay.environments import Environments
from assay.gate import Checker
from assay.gateway.endpoint import Endpoint
from assay.gateway.meter import Meter, RunBudget
from assay.gateway.prices import Prices
from assay.gateway.scripted.script import Raw, Say
from assay.gateway.scripted.server import scripted_model
from assay.gateway.server import open_gateway
from assay.progress import Progress
from assay.records.task import Task
from assay.sandbox import open_sandbox
from assay.suite import Suite, load_suite
from assay.trials.request import RunRequest, plan_run
from assay.trials.run import run

ASK = (
    "import os, urllib.request as u; u.urlopen(os.environ['ASSAY_MODEL_URL'] + '/chat/completions',"
    ' b\'{\\"model\\": \\"gpt-4o\\"}\').read()'
)
EVENTS, SECONDS_BETWEEN_EVENTS = 100, 0.02


def timed(command: str) -> str:
    return f'began=$(date +%s%N)\n{command}\necho "took $(($(date +%s%N) - began)) ns"'


def took(log: str) -> float:
    return int(re.findall(r"took (\d+) ns", log)[-1]) / 1e9


@dataclass
class Stopwatch(Progress):
    moments: list[float]

    def stage(self, description: str, total: int | None = None) -> None:
        self.moments[:] = [time.monotonic()]

    def advance(self, outcome: str, subject: str) -> None:
        self.moments.append(time.monotonic())


def own_seconds(suite: Suite, task: Task, cache: Cache, kind: str, trials: int, folder: Path) -> list[float]:
    patch = (suite.folder / "tasks" / task.id / "solution.patch").read_text()
    command = timed(f"python -c \"{ASK}\" && git apply <<'END_OF_PATCH'\n{patch}END_OF_PATCH")
    with scripted_model(lambda question: Say("Done."), strict=False) as model:
        config = folder / "assay.toml"
        config.write_text(
            f'[tools.fix]\ncommand = {json.dumps(command)}\nmodel = "gpt-4o"\nendpoint = "{model.url}"'
        )
        [plan] = plan_run([suite], RunRequest(["fix"], trials, tasks=[task.id], config=config))
        timed_task = task.model_copy(update={"command": timed(task.command)})
        plan = replace(plan, tools=plan.tools[:1], tasks={task.id: timed_task})
        stopwatch = Stopwatch([])
        finished = run([plan], folder / "run", cache, kind, 1, stopwatch)
    records = [trial for trial in finished.trials if trial.tool == "fix"]
    if [trial.solved for trial in records] != [True] * trials:
        raise SystemExit(f"Not every trial of {task.id} was solved, so the timings would mean nothing.")
    return [
        end
        - start
        - sum(took((finished.folder / log).read_text()) for log in (trial.tool_log, trial.test_log))
        for trial, (start, end) in zip(records, pairwise(stopwatch.moments), strict=True)
    ]


def whole_suite_seconds(suite: Suite, task: Task, cache: Cache, kind: str) -> tuple[int, list[float]]:
    with open_sandbox(cache, kind) as sandbox, suite.objects(cache) as store:
        environment = Environments(cache, sandbox).build(suite.lock(task))
        files = tuple(filter(TEST_MODULE.search, store.entries(task.solution_tree)))
        plan = task.model_copy(update={"selection": files, "command": timed(task.command)})
        checks = [
            Checker(cache, sandbox, store).check(plan, environment, task.solution_tree) for _ in range(3)
        ]
    return len(checks[0].report.statuses), [took(checked.log) for checked in checks]


def event_delays(folder: Path) -> list[float]:
    """From the provider's sending an event to the client's reading it. Buffering would make it a second."""

    def events():
        for _ in range(EVENTS):
            time.sleep(SECONDS_BETWEEN_EVENTS)
            yield f'data: {{"sent": {time.monotonic()}}}\n\n'.encode()

    meter = Meter(folder / "requests.jsonl", RunBudget())
    with (
        scripted_model(
            lambda question: Raw(200, events(), {"content-type": "text/event-stream"}), strict=False
        ) as model,
        open_gateway(Endpoint(model.url), Prices(), meter) as gateway,
        closing(gateway.connect()) as connection,
    ):
        connection.request("POST", "/chat/completions", '{"model": "gpt-4o", "stream": true}')
        lines = connection.getresponse()
        return [time.monotonic() - json.loads(line[5:])["sent"] for line in lines if line.strip()]


def spread(seconds: list[float]) -> str:
    middle, least, most = (1000 * pick(seconds) for pick in (statistics.median, min, max))
    return f"median {middle:,.1f} ms ({least:,.1f} to {most:,.1f}, {len(seconds)} samples)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=load_suite)
    parser.add_argument("--task", help="default: the newest")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--sandbox", default="bwrap")
    options = parser.parse_args()
    suite = options.suite
    task = suite.task(suite.select([options.task] if options.task else [])[0])
    with open_cache() as cache, tempfile.TemporaryDirectory() as folder:
        own = own_seconds(suite, task, cache, options.sandbox, options.trials, Path(folder))
        tests, whole = whole_suite_seconds(suite, task, cache, options.sandbox)
        delays = event_delays(Path(folder))
    print(f"{suite.manifest.source.name}, task {task.id}, {options.sandbox}")
    print(f"Assay's own time for a trial: {spread(own)}")
    print(f"The whole test suite, {tests:,} tests: {spread(whole)}")
    print(f"Ratio of the medians: {statistics.median(own) / statistics.median(whole):.2f}")
    print(f"Delay of a streamed event through the gateway: {spread(delays)}")


if __name__ == "__main__":
    main()
