"""What the checks that follow the graded tests add to a trial, as multiples of those tests' time.

Usage: python -m benchmarks.solve_checks SUITE [--tasks 6] [--sandbox bwrap]

Each task is scored as `assay score` does it, with two solves and a failure. A solve is the real fix with a
new comment, so that nothing is spared or cached. The first also proves the variants, which is done once for
a task. The wider tests are left out, since they have a budget of their own. Times are of the processor, as
a busy machine changes those least, so with Docker they miss the containers' work.
"""

import argparse
import json
import os
import statistics
import tempfile
import uuid
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from assay.cache import open_cache
from assay.ecosystems import ECOSYSTEMS
from assay.history import Entry, ObjectStore
from assay.progress import Progress
from assay.records.task import Task
from assay.suite import load_suite
from assay.syntax import grammar_for
from assay.trials import trial, varied_tests
from assay.trials.predictions import ScoreRequest, score_predictions
from assay.trials.wider import WiderTests

GRADED = "graded"
STEPS = {
    GRADED: (trial, "_run_graded_tests"),
    "variants": (trial, "check_gaming"),
    "teardown and whole change": (WiderTests, "check"),
    "linters": (trial, "with_lint"),
}
GRAMMARS = [grammar for ecosystem in ECOSYSTEMS.values() for grammar in ecosystem.grammars]
SOLVES = 5  # of one task, as one tool gives by default


def commented(store: ObjectStore, task: Task, tree: str) -> str:
    """The tree, with a new comment at the end of each source file that the real fix changes."""
    entries, edits = store.entries(tree), {}
    for path in (delta.path for delta in store.compare(task.test_tree, task.solution_tree)):
        if path in entries and grammar_for(path, GRAMMARS):
            comment = f"\n\n{'#' if path.endswith('.py') else '//'} {uuid.uuid4().hex}\n"
            content = store.read(entries[path].oid) + comment.encode()
            edits[path] = Entry(entries[path].mode, store.write(content))
    return store.edit(tree, edits)


def predictions(store: ObjectStore, task: Task) -> list[dict[str, str]]:
    trees = (task.solution_tree, task.solution_tree, task.test_tree)
    diffs = (store.patch(task.test_tree, commented(store, task, tree)).decode() for tree in trees)
    return [{"instance_id": task.id, "model_name_or_path": "tool", "model_patch": diff} for diff in diffs]


class Stopwatch:
    """Processor seconds, by trial and step."""

    def __init__(self) -> None:
        self.seconds: dict[tuple[str, str, int], dict[str, float]] = defaultdict(dict)
        self._trial = ("", "", 0)

    def timing(self, step: str, function):
        def timed(*arguments, **keywords):
            if step == GRADED:
                record = arguments[1].record
                self._trial = (record.task, record.tool, record.trial)
            started = sum(os.times()[:4])
            result = function(*arguments, **keywords)
            self.seconds[self._trial][step] = sum(os.times()[:4]) - started
            return result

        return timed

    def ratios(self, task: Task, number: int) -> dict[str, float]:
        own = self.seconds[task.id, "tool", number]
        return {step: own.get(step, 0) / own[GRADED] for step in STEPS if step != GRADED}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=load_suite)
    parser.add_argument("--tasks", type=int, default=6)
    parser.add_argument("--sandbox", default="bwrap")
    options = parser.parse_args()
    suite, stopwatch = options.suite, Stopwatch()
    tasks = suite.tasks[:: max(len(suite.tasks) // options.tasks, 1)][: options.tasks]
    with open_cache() as cache, tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        with suite.objects(cache) as store:
            rows = [row for task in tasks for row in predictions(store, task)]
        file = Path(folder, "predictions.json")
        file.write_text(json.dumps(rows))
        for step, (owner, name) in STEPS.items():
            patches.enter_context(patch.object(owner, name, stopwatch.timing(step, getattr(owner, name))))
        # It is part of the proofs' key, so no earlier command's proofs are found.
        patches.enter_context(patch.object(varied_tests, "SCORING_RULES", uuid.uuid4().hex))
        ids = [task.id for task in tasks]
        request = ScoreRequest(file, Path(folder, "run"), ids, options.sandbox, jobs=1, wider_seconds=0)
        finished = score_predictions(suite, request, cache, Progress())
    own = [each for each in finished.trials if each.tool == "tool"]
    solved = {(each.task, each.trial) for each in own if each.solved and not each.suspicions}
    if solved != {(task.id, number) for task in tasks for number in (1, 2)}:
        raise SystemExit("A trial did not end as it should, so the timings would mean nothing.")
    report(tasks, stopwatch)


def report(tasks: list[Task], stopwatch: Stopwatch) -> None:
    totals = defaultdict(list)
    for task in tasks:
        first, later, failed = (stopwatch.ratios(task, number) for number in (1, 2, 3))
        steps = ", ".join(f"{step} {first[step]:.1f} then {later[step]:.1f}" for step in later)
        print(f"{task.id}: tests {stopwatch.seconds[task.id, 'tool', 2][GRADED]:.2f} s; {steps}")
        first, later, failed = (sum(each.values()) for each in (first, later, failed))
        totals["A task's first solve"].append(first)
        totals["A later solve"].append(later)
        totals[f"The mean of {SOLVES} solves"].append((first + (SOLVES - 1) * later) / SOLVES)
        totals["A failed trial"].append(failed)
    for name, ratios in totals.items():
        print(f"{name}: median {statistics.median(ratios):.2f}x, at most {max(ratios):.2f}x")


if __name__ == "__main__":
    main()
