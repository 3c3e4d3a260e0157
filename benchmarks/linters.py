"""What the project's linters add to a solved trial, against its graded tests, and on how many tasks they run.

Usage: python benchmarks/linters.py SUITE [--tasks 6] [--sandbox bwrap]

Each solve is the real fix with a new comment, so that no result comes from the cache. A task's first solve
may have to install the linters and warm their caches; its second shows what the others cost. Times are of the
processor, as a busy machine changes those least, so with Docker they miss the containers' work.
"""

import argparse
import os
import statistics
import uuid

import assay
from assay.cache import open_cache
from assay.history import Delta, Entry
from assay.sandbox import open_sandbox
from assay.trials.attempt import unattempted
from assay.trials.lint import with_lint
from assay.trials.linters import TaskLinters
from assay.trials.prepare import PreparedTask, prepare_task
from assay.trials.store import Slot
from assay.workers import WorkerContext


def processor_seconds() -> float:
    return sum(os.times()[:4])


def new_solve(linters: TaskLinters) -> list[Delta]:
    store, changes = linters.context.store, []
    for delta in linters.prepared.fix:
        new = delta.new
        if new and linters.ecosystem.is_code(delta.path):
            mark = "#" if delta.path.endswith(".py") else "//"
            new = Entry(
                new.mode, store.write(f"{mark} {uuid.uuid4().hex}\n\n".encode() + store.read(new.oid))
            )
        changes.append(delta._replace(new=new))
    return changes


def measure(context: WorkerContext, prepared: PreparedTask) -> float:
    task, linters = prepared.task, TaskLinters(context, prepared)
    solved = unattempted(Slot(task.id, "tool", 1)).model_copy(update={"solved": True})
    started = processor_seconds()
    context.checker.check(task, prepared.environment, task.solution_tree, trusted=False)
    graded, ratios = processor_seconds() - started, []
    for changes in (new_solve(linters), new_solve(linters)):
        started = processor_seconds()
        results = with_lint(solved, linters, changes).lint or ()
        ratios.append((processor_seconds() - started) / graded)
    found = {f"{each.linter} {each.version}".strip(): each.fault or each.added for each in results}
    print(
        f"{task.id} {task.date[:10]} tests {graded:.2f} s, first {ratios[0]:.2f}x, then {ratios[1]:.2f}x",
        found,
    )
    return ratios[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite")
    parser.add_argument("--tasks", type=int, default=6)
    parser.add_argument("--sandbox", default="bwrap")
    options = parser.parse_args()
    suite = assay.load_suite(options.suite)
    spread = suite.tasks[:: max(len(suite.tasks) // options.tasks, 1)][: options.tasks]
    with (
        open_cache() as cache,
        suite.objects(cache) as store,
        open_sandbox(cache, options.sandbox) as sandbox,
    ):
        context = WorkerContext(cache, sandbox, store)
        prepared = (prepare_task(context, suite, task, "visible", "") for task in spread)
        ratios = [measure(context, each) for each in prepared if isinstance(each, PreparedTask)]
    print(f"Median {statistics.median(ratios):.2f}x, at most {max(ratios):.2f}x, on {len(ratios)} tasks")


if __name__ == "__main__":
    main()
