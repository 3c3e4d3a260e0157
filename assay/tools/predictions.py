"""Patches made elsewhere, in SWE-bench's form, as tools."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.errors import GitError, InputError
from assay.history import ObjectStore
from assay.records.run import GROUND_TRUTH, NAIVE, NULL
from assay.records.task import Task
from assay.suite import Suite
from assay.tools.protocol import Workspace
from assay.tools.replay import replay

Patches = dict[str, list[str]]  # by task id, one for each trial


class BadPatchError(Exception):
    """Like any exception of a tool's own, it fails that trial alone."""


@dataclass(frozen=True)
class Predicted:
    name: str
    patches: Patches
    store: ObjectStore
    tasks: Mapping[str, Task]

    def attempt(self, workspace: Workspace) -> None:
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


def read_predictions(path: Path, suite: Suite) -> dict[str, Patches]:
    """By tool. Several lines for one task and model are its trials, in order."""
    by_model: dict[str, Patches] = defaultdict(lambda: defaultdict(list))
    for place, row in _rows(path):
        if not isinstance(row, dict):
            raise InputError(f"{place} is not a JSON object.")
        task, model = row.get("instance_id"), row.get("model_name_or_path") or "predictions"
        if not task or not isinstance(task, str) or not isinstance(model, str):
            raise InputError(f"{place}: `instance_id` and `model_name_or_path` must be text.")
        if not isinstance(row.get("model_patch", 0), str | None):
            raise InputError(f"{place}: `model_patch` must be a diff, or null.")
        try:
            by_model[model][suite.select([task])[0]].append(row["model_patch"] or "")
        except InputError as error:
            raise InputError(f"{place}: {error.cause}", error.remedy) from None
    counts = sorted({len(trials) for patches in by_model.values() for trials in patches.values()})
    if len(counts) != 1:
        found = f"from {counts[0]} to {counts[-1]} predictions for a task" if counts else "no predictions"
        raise InputError(f"{path} holds {found}.", "Give each task the same number for each model.")
    named = {_tool_name(model): dict(patches) for model, patches in by_model.items()}
    if len(named) < len(by_model):
        raise InputError(f"Two models in {path} have names that differ only in punctuation or at the end.")
    return named


def _tool_name(model: str) -> str:
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", model).strip("._+-")[:64] or "predictions"
    return f"{name}-predictions" if name in (GROUND_TRUTH, NULL, NAIVE) else name


def _rows(path: Path) -> Iterator[tuple[str, object]]:
    """JSON lines, a JSON list, or an object keyed by task."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        whole = json.loads(text)
    except ValueError:
        for number, line in enumerate(text.split("\n"), 1):
            try:
                yield from [(f"{path}, line {number}", json.loads(line))] if line.strip() else ()
            except ValueError as error:
                raise InputError(f"{path}, line {number} is not valid JSON: {error}") from None
        return
    if isinstance(whole, dict) and whole and all(isinstance(row, dict) for row in whole.values()):
        whole = [{"instance_id": task} | row for task, row in whole.items()]
    for number, row in enumerate(whole if isinstance(whole, list) else [whole], 1):
        yield f"{path}, entry {number}", row
