"""How the HTML comparison report grows from 3,000 to 30,000 trials, and whether the page stays usable.

From the repository's root: python -m benchmarks.report_scale
Exits with 1 if the time or the size of a trial grows by more than a quarter.
"""

import argparse
import inspect
import random
import sys
import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from assay.records.call import Call, CallResult
from assay.records.run import GROUND_TRUTH, NULL, Tokens, Trial
from assay.reports import report
from tests.reports.browser import CHROMIUM, chromium
from tests.reports.runs import drawn, run_of, saved

SIZES = (3_000, 10_000, 30_000)
TOOLS = {"alpha": 0.7, "beta": 0.6, "gamma": 0.5, "naive": 0.2}
N = 5
TOLERANCE = 1.25
# Real code, so that the evidence compresses no better than a run's would.
CODE = inspect.getsource(argparse) + inspect.getsource(inspect)


def write_run(folder: Path, trials: int) -> Path:
    """The controls' trials come on top of `trials`."""
    run = run_of(drawn(TOOLS, trials // (len(TOOLS) * N), N))
    return saved(replace(run, trials=tuple(with_evidence(folder, trial) for trial in run.trials)), folder)


def with_evidence(folder: Path, trial: Trial) -> Trial:
    """About 12 kB: a prompt and most of a test log shared by the task, and the rest the trial's own."""
    home = f"{trial.task}/{trial.tool}-{trial.trial}"
    of_task, own = random.Random(trial.task), random.Random(home)
    files = {
        "prompt": code(of_task, 2_000),
        "test_log": code(of_task, 2_500) + code(own, 500),
        "diff": code(own, 1_500),
        "tool_log": code(own, 3_000),
        "requests": "" if trial.tool in (GROUND_TRUTH, NULL) else "".join(call(own, i) for i in range(8)),
    }
    (folder / home).mkdir(parents=True)
    for name, text in files.items():
        (folder / home / name).write_text(text)
    return trial.model_copy(update={name: f"{home}/{name}" for name in files})


def code(chance: random.Random, length: int) -> str:
    start = chance.randrange(len(CODE) - length)
    return CODE[start : start + length]


def call(chance: random.Random, number: int) -> str:
    return Call(
        id=str(number),
        started="2025-01-01T00:00:00Z",
        path="/v1/chat/completions",
        result=CallResult.ANSWERED,
        model="scripted",
        seconds=chance.uniform(1, 20),
        tokens=Tokens(input=chance.randrange(50_000), output=chance.randrange(2_000)),
        cost_usd=chance.uniform(0, 0.1),
    ).to_json(indent=None)


def in_browser(file: Path, last_task: int) -> list[float]:
    """Seconds to load the page, to find its last task, and to open one of that task's cells."""
    with chromium() as browser:
        page = browser.new_page()
        marks = [time.perf_counter()]
        page.goto(file.as_uri(), timeout=120_000)
        marks.append(time.perf_counter())
        page.evaluate(
            "text => { search.value = text; filters.dispatchEvent(new Event('input')); grid.offsetHeight }",
            f"part {last_task}",
        )
        marks.append(time.perf_counter())
        page.evaluate("""async () => {
            await openCell(grid.querySelector("tbody tr:not([hidden]) td"));
            await new Promise(requestAnimationFrame);
        }""")
        marks.append(time.perf_counter())
    return [end - start for start, end in pairwise(marks)]


def main() -> int:
    if not CHROMIUM:
        sys.exit("This needs chromium on PATH, or its path in CHROMIUM.")
    with tempfile.TemporaryDirectory() as scratch:
        report(write_run(Path(scratch), 200), format="html")  # so that no size pays for the imports
    print("| Trials | CPU s | Wall s | Page MB | Load s | Search s | Open a cell s |\n" + "|--:" * 7 + "|")
    per_trial = []
    for trials in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            folder, file = write_run(Path(scratch, "run"), trials), Path(scratch, "report.html")
            cpu, wall = time.process_time(), time.perf_counter()
            size = file.write_bytes(report(folder, format="html").encode())
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            figures = [cpu, wall, size / 1e6, *in_browser(file, trials // (len(TOOLS) * N) - 1)]
        print(f"| {trials:,} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)
        per_trial.append((cpu / trials, size / trials))
    time_growth, size_growth = (last / first for first, last in zip(per_trial[0], per_trial[-1], strict=True))
    print(f"\nFor each trial, largest run against smallest: time x{time_growth:.2f}, size x{size_growth:.2f}")
    return int(max(time_growth, size_growth) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
