"""What keeps a command from adding to a run. Nothing is taken out of one, and nothing that a trial rests on
may change. A pilot binds only the settings and tasks of its trials.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from assay.analysis.phrases import listed
from assay.errors import InputError
from assay.records.run import GROUND_TRUTH, RunManifest, TaskInfo
from assay.suite.layout import Layout
from assay.suite.runs import Run, trial_file
from assay.trials.plan import Plan

_MOST_NAMED = 5

_Difference = tuple[str, str]  # with its remedy


def check_can_grow(earlier: Run, new: RunManifest, plan: Plan) -> None:
    """Both are of one suite."""
    differences = chain(
        _other_settings(earlier.manifest, new, plan),
        _other_tasks(earlier, new, plan),
        _other_tools(earlier, new, plan),
    )
    if found := next(differences, None):
        raise refusal(earlier, *found)


def refusal(earlier: Run, difference: str, remedy: str) -> InputError:
    return InputError(
        f"{earlier.folder} holds a run with {difference}.", f"{remedy}, or choose another --out."
    )


def _other_settings(old: RunManifest, new: RunManifest, plan: Plan) -> Iterator[_Difference]:
    if new.n < old.n and not old.is_pilot:
        yield f"-n {old.n}", "Give that or more"
    made_elsewhere = any(not spec.prompted for spec in plan.tools)  # what was seen is then a label
    settings = {
        f"--tests {old.tests}": old.tests != new.tests and not made_elsewhere,
        f"--attempts {old.attempts}": old.attempts != new.attempts,
        f"--wider-seconds {old.wider_seconds or 0:g}": old.wider_seconds not in (None, new.wider_seconds),
        f"--sandbox {old.sandbox.kind}": old.sandbox.kind != new.sandbox.kind,
        f"the judge {old.judge}" if old.judge else "no judge": old.judge != new.judge,
    }
    yield from ((words, "Repeat its settings") for words, differs in settings.items() if differs)


def _other_tools(earlier: Run, new: RunManifest, plan: Plan) -> Iterator[_Difference]:
    now = {tool.name: tool for tool in new.tools}
    afresh = {spec.info.name for spec in plan.tools if not spec.resumable}
    begun = [
        tool
        for tool in earlier.manifest.tools
        if tool.name not in earlier.manifest.piloted and _has_begun(earlier, "*", tool.name)
    ]
    if absent := [tool.name for tool in begun if tool.name not in now]:
        yield f"trials of {listed(absent)}, which this command leaves out", "Keep every tool of the run"
    if changed := [
        tool.name
        for tool in begun
        if tool.name not in afresh and now[tool.name].content_hash != tool.content_hash
    ]:
        yield f"other settings or another time limit for {listed(changed)}", "Repeat its settings"
    retired = [tool.name for tool in new.tools if tool.replaced_by]
    if retired and new.size != earlier.manifest.size:
        difference = f"an older release's {listed(retired)}, which can have no more trials"
        yield difference, "Keep its tasks and its -n"


def _other_tasks(earlier: Run, new: RunManifest, plan: Plan) -> Iterator[_Difference]:
    old, now = earlier.manifest, {task.id: task for task in new.tasks}
    absent = [task.id for task in old.tasks if task.id not in now]
    if absent and not old.is_pilot:
        difference = f"other tasks of the suite {old.suite.name}: this command leaves out {_named(absent)}"
        yield difference, "Keep every task of the run"
    if changed := [
        task.id
        for task in old.tasks
        if task.id in now and not is_same_task(earlier, task, now[task.id], plan)
    ]:
        yield f"another version of the task {_named(changed)}", "Use the suite as it was"


def _named(tasks: Sequence[str]) -> str:
    rest = len(tasks) - _MOST_NAMED
    return listed([*tasks[:_MOST_NAMED], f"{rest:,} more"] if rest > 0 else tasks)


def _has_begun(earlier: Run, task: str, tool: str) -> bool:
    """A trial that was killed has a folder and no record. `task` may be "*"."""
    recorded = any(trial.tool == tool and task in ("*", trial.task) for trial in earlier.trials)
    return recorded or any((folder / tool).exists() for folder in earlier.folder.glob(f"trials/{task}"))


def is_same_task(earlier: Run, old: TaskInfo, new: TaskInfo, plan: Plan) -> bool:
    if old.identity == new.identity:
        return True
    if old.content_hash == new.content_hash:  # at most its statement was reworded, which no control reads
        rivals = [tool.name for tool in earlier.manifest.tools if tool.role != "control"]
        is_reworded = old.identity or new.reworded
        return not (is_reworded and any(_has_begun(earlier, old.id, name) for name in rivals))
    if old.identity or new.reworded:
        return False
    # The first release stored no identity. Its control kept the prompt and the fix, which is what tools saw.
    folder, task = f"trials/{old.id}/{GROUND_TRUTH}/1", Layout(plan.suite.folder).tasks / new.id
    prompt, diff = (trial_file(earlier.folder, f"{folder}/{name}") for name in ("prompt.md", "diff.patch"))
    if prompt is None or diff is None:
        return False
    statement, fix = (task / "statement.md").read_text().strip(), task / "solution.patch"
    return statement in prompt.read_text() and diff.read_text("latin-1") == fix.read_text("latin-1")
