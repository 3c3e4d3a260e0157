"""Answers made elsewhere, as tools: patches in SWE-bench's form, or completions in HumanEval's."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.errors import GitError, InputError
from assay.history import ObjectStore
from assay.records.bounded import read_file
from assay.records.run import GROUND_TRUTH, NAIVE, NULL
from assay.records.task import Task
from assay.suite import Suite
from assay.suite.rows import Row, read_rows
from assay.tools.protocol import Workspace
from assay.tools.replay import replay

Answers = dict[str, list[str]]  # by task id, one for each trial

_COMPLETION_FIELDS = ("completion", "generation", "solution")  # HumanEval's, HumanEval-X's and EvalPlus's


class BadPatchError(Exception):
    """Like any exception of a tool's own, it fails that trial alone."""


@dataclass(frozen=True)
class Predicted:
    name: str
    patches: Answers
    tasks: Mapping[str, Task]
    store: ObjectStore | None = None  # each machine binds its own

    def attempt(self, workspace: Workspace) -> None:
        assert self.store
        task = self.tasks[workspace.task_id]
        text = self.patches[task.id][workspace.trial - 1] if task.id in self.patches else ""
        if not text.strip():
            return None
        patch = (text if text.endswith("\n") else f"{text}\n").encode(errors="surrogateescape")
        complaints = []
        # The second is for a patch made with the tests in place, such as the task's own solution.patch.
        for tree in (task.base_tree, task.test_tree):
            try:
                patched = self.store.apply(tree, patch)
            except GitError as error:
                complaints.append(error.cause)
            else:
                return replay(self.store, self.store.compare(tree, patched), workspace)
        raise BadPatchError(f"the patch does not apply: {complaints[0]}")


@dataclass(frozen=True)
class Sampled:
    name: str
    completions: Answers

    def attempt(self, workspace: Workspace) -> None:
        if workspace.task_id in self.completions:
            workspace.complete(self.completions[workspace.task_id][workspace.trial - 1])


@dataclass(frozen=True)
class Predictions:
    by_tool: dict[str, Answers]
    are_completions: bool
    passed_over: int  # rows for problems that the benchmark has, and this suite was imported without


def read_predictions(path: Path, suite: Suite) -> Predictions:
    """Several lines for one task and model are its trials, in order. The first line settles the form."""
    rows = list(read_rows(read_file(path), str(path), "instance_id"))
    if not rows:
        raise InputError(f"{path} holds no predictions.")
    sampled = "task_id" in rows[0].fields and "model_patch" not in rows[0].fields
    unnamed = path.name.partition(".")[0] if sampled else "predictions"
    by_model: dict[str, Answers] = defaultdict(lambda: defaultdict(list))
    ours = [row for row in rows if not (sampled and _was_not_imported(row.text("task_id"), suite))]
    for row in ours:
        task, answer = _completion(row, suite) if sampled else _patch(row, suite)
        model = row.text("model_name_or_path") if row.fields.get("model_name_or_path") else unnamed
        by_model[model][task].append(answer)
    named = {_tool_name(model): dict(answers) for model, answers in by_model.items()}
    if len(named) < len(by_model):
        raise InputError(f"Two models in {path} have names that differ only in punctuation or at the end.")
    return Predictions(named, sampled, len(rows) - len(ours))


def _was_not_imported(name: str, suite: Suite) -> bool:
    benchmark, names = suite.manifest.benchmark, [each.name for each in suite.manifest.problems.values()]
    series, _, number = name.partition("/")
    in_range = benchmark and number.isdecimal() and int(number) < benchmark.size
    return bool(in_range) and name not in names and any(each.startswith(f"{series}/") for each in names)


def _patch(row: Row, suite: Suite) -> tuple[str, str]:
    task = _task(row, "instance_id", suite)
    if not isinstance(row.fields.get("model_patch", 0), str | None):
        raise InputError(f"{row.place}: `model_patch` must be a diff, or null.")
    return task, row.fields["model_patch"] or ""


def _completion(row: Row, suite: Suite) -> tuple[str, str]:
    if not any(listing.function for listing in suite.manifest.problems.values()):
        raise InputError(
            f"{row.place} has a `task_id`, as a completion does, but {suite.folder} takes patches.",
            "Give `instance_id` and `model_patch`, or a suite from `assay import humaneval`.",
        )
    field = next((name for name in _COMPLETION_FIELDS if name in row.fields), _COMPLETION_FIELDS[0])
    return _task(row, "task_id", suite), "" if row.fields.get(field, "") is None else row.text(field)


def _task(row: Row, field: str, suite: Suite) -> str:
    name = row.text(field)
    try:
        return suite.find(name)
    except InputError as error:
        raise InputError(f"{row.place}: {error.cause}", error.remedy) from None


def _tool_name(model: str) -> str:
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", model).strip("._+-")[:64] or "predictions"
    return f"{name}-predictions" if name in (GROUND_TRUTH, NULL, NAIVE) else name
