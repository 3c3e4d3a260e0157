"""Answers made elsewhere, as tools: patches in SWE-bench's form, or completions in HumanEval's."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from assay.errors import InputError
from assay.history import ObjectStore, PatchError
from assay.records.base import digest
from assay.records.bounded import read_file
from assay.records.run import GROUND_TRUTH, NAIVE, NULL
from assay.records.task import Task
from assay.suite import Suite
from assay.suite.rows import Row, read_rows
from assay.tools.controls import replay
from assay.tools.patches import changes_of
from assay.tools.protocol import Workspace

Answers = dict[str, list[str]]  # by task id, one for each trial

_COMPLETION_FIELDS = ("completion", "generation", "solution")  # HumanEval's, HumanEval-X's and EvalPlus's
_LONGEST_NAME_BYTES = 200  # file systems allow 255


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
        # The second is for a patch made with the tests in place, such as the task's own solution.patch.
        trees = (task.base_tree, task.test_tree)
        try:
            changes = changes_of(self.store, trees, text.encode(errors="surrogateescape"))
        except PatchError as error:
            raise BadPatchError(f"the patch does not apply: {error.cause}") from None
        return replay(self.store, changes, workspace)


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
    unnamed = model_of(path) if sampled else "predictions"
    by_model: dict[str, Answers] = defaultdict(lambda: defaultdict(list))
    passed_over = _is_other_problem if sampled else _is_other_row
    ours = [row for row in rows if not passed_over(row, suite)]
    for row in ours:
        task, answer = _completion(row, suite) if sampled else _patch(row, suite)
        model = row.text("model_name_or_path").strip() if row.fields.get("model_name_or_path") else ""
        by_model[model or unnamed][task].append(answer)
    named = {name: dict(by_model[model]) for model, name in tool_names(by_model).items()}
    return Predictions(named, sampled, len(rows) - len(ours))


def _is_other_row(row: Row, suite: Suite) -> bool:
    """Ids are matched whole, since one row's can be the start of another's."""
    name, manifest = row.text("instance_id").strip(), suite.manifest
    if manifest.rows and name not in manifest.rows:
        raise InputError(f"{row.place}: no row that {suite.folder} was imported from has the id {name!r}.")
    return name in manifest.rows and name not in manifest.tasks


def _is_other_problem(row: Row, suite: Suite) -> bool:
    name = row.text("task_id")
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
    name = row.text(field).strip()
    try:
        return suite.find(name)
    except InputError as error:
        raise InputError(f"{row.place}: {error.cause}", error.remedy) from None


def model_of(file: Path) -> str:
    """For rows that name none. The dots of a name such as gpt-4.1 are no suffixes."""
    return re.sub(r"(\.(jsonl?|ndjson|txt))?(\.gz)?$", "", file.name, flags=re.I)


def tool_names(models: Collection[str]) -> dict[str, str]:
    """Each becomes a folder in the run, so they are distinct even where a file system ignores case."""
    spelled = {model: _spelled(model) for model in models}
    uses = Counter(name.casefold() for name in spelled.values())
    exact = Counter(name.casefold() for model, name in spelled.items() if name == model)
    return {
        model: name
        if uses[name.casefold()] == 1 or (name == model and exact[name.casefold()] == 1)
        else f"{name}-{digest(model)[:8]}"
        for model, name in spelled.items()
    }


def _spelled(model: str) -> str:
    letters = (
        each if each in "._+-" or unicodedata.category(each)[0] in "LMN" else " "
        for each in unicodedata.normalize("NFC", model)
    )
    name = "-".join("".join(letters).split()).lstrip("._+-").rstrip("._-") or "predictions"
    if len(whole := name.encode()) > _LONGEST_NAME_BYTES:  # a path's end says as much as its start
        start, end = (part.decode(errors="ignore") for part in (whole[:60], whole[-120:]))
        return f"{start}...{end}-{digest(model)[:8]}"
    return f"{name}-predictions" if name.casefold() in (GROUND_TRUTH, NULL, NAIVE) else name
