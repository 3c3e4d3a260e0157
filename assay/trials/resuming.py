"""Whether a folder's run is the one that is asked for, and what carries over from it."""

from pathlib import Path

from assay.errors import InputError
from assay.records.run import GROUND_TRUTH, SCORING_RULES, RunManifest, TaskInfo, ToolInfo
from assay.suite.layout import Layout
from assay.suite.runs import Run, trial_file
from assay.trials.plan import Plan


def resumed(earlier: Run, new: RunManifest, plan: Plan) -> RunManifest:
    old = earlier.manifest
    tools = tuple(_carried(earlier, tool, plan) for tool in new.tools)
    if difference := _difference(earlier, new.model_copy(update={"tools": tools}), plan):
        raise InputError(
            f"{earlier.folder} holds a run with {difference}.",
            "Repeat its settings to resume it, or choose another --out.",
        )
    tables = dict.fromkeys([*(old.price_table or "").split("; "), new.price_table])
    kept = {"tools": tools, "left_out": old.left_out, "flaky": old.flaky}
    return new.model_copy(update=kept | {"price_table": "; ".join(filter(None, tables)) or None})


def _carried(earlier: Run, new: ToolInfo, plan: Plan) -> ToolInfo:
    """A preset or the baseline changes with Assay. Its diffs are still scored, but it adds no trial."""
    old = next((tool for tool in earlier.manifest.tools if tool.name == new.name), new)
    if old.content_hash == new.content_hash:
        return new
    ours = new.role == "baseline" or any(each.preset and each.info == new for each in plan.entrants)
    alike = (old.model, old.budget_usd, old.seconds) == (new.model, new.budget_usd, new.seconds)
    upgraded = not old.replaced_by and any(trial.rules < SCORING_RULES for trial in earlier.trials)
    if old.replaced_by == new.content_hash or (ours and alike and upgraded):
        return old.model_copy(update={"replaced_by": new.content_hash})
    return new


def _difference(earlier: Run, new: RunManifest, plan: Plan) -> str | None:
    old = earlier.manifest
    old_tools, new_tools = ({tool.name: tool.content_hash for tool in each.tools} for each in (old, new))
    afresh = {entrant.info.name for entrant in plan.entrants if not entrant.resumable}
    changed = [name for name in old_tools if old_tools[name] != new_tools.get(name) and name not in afresh]
    tasks = {task.id: task for task in new.tasks}
    same_tasks = tasks.keys() == {task.id for task in old.tasks} and all(
        _is_same(earlier, task, tasks[task.id], plan.suite.folder) for task in old.tasks
    )
    made_elsewhere = any(not entrant.prompted for entrant in plan.entrants)  # what was seen is then a label
    differences = {
        f"-n {old.n}": old.n != new.n,
        f"--tests {old.tests}": old.tests != new.tests and not made_elsewhere,
        f"--attempts {old.attempts}": old.attempts != new.attempts,
        f"--sandbox {old.sandbox.kind}": old.sandbox.kind != new.sandbox.kind,
        f"other tools ({', '.join(old_tools)})": old_tools.keys() != new_tools.keys(),
        f"other settings or another time limit for {', '.join(changed)}": bool(changed),
        f"other tasks ({len(old.tasks)} of the suite {old.suite.name})": not same_tasks,
        f"the judge {old.judge}" if old.judge else "no judge": old.judge != new.judge,
    }
    return next((words for words, differs in differences.items() if differs), None)


def _is_same(earlier: Run, old: TaskInfo, new: TaskInfo, suite: Path) -> bool:
    if old.identity or old.content_hash == new.content_hash:
        return old.identity in ("", new.identity)
    # The first release stored no identity. Its control kept the prompt and the fix, which is what tools saw.
    folder, task = f"trials/{old.id}/{GROUND_TRUTH}/1", Layout(suite).tasks / new.id
    prompt, diff = (trial_file(earlier.folder, f"{folder}/{name}") for name in ("prompt.md", "diff.patch"))
    if prompt is None or diff is None:
        return False
    statement = (task / "statement.md").read_text().strip()
    return statement in prompt.read_text() and diff.read_text("latin-1") == (
        task / "solution.patch"
    ).read_text("latin-1")
