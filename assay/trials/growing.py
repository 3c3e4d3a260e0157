"""A command on a folder that holds a run resumes it, and adds any new tools, trials, tasks and suites."""

import re
from collections.abc import Sequence
from dataclasses import replace

from assay.audit import Flag
from assay.cache import Cache
from assay.records.review import EXCLUDED
from assay.records.run import SCORING_RULES, RunManifest, TaskInfo, ToolInfo
from assay.suite.parts import by_suite, joined, matching
from assay.suite.prompts import stored_prompt
from assay.suite.runs import Run
from assay.trials.plan import Plan
from assay.trials.refusals import check_can_grow, refusal

UNFAIR_PROMPT = "unfair_prompt"


def continuing(plans: Sequence[Plan], earlier: Run | None) -> list[Plan]:
    """The plans as they apply to this run. A pilot tries new tools on a run as it is, and never grows it."""
    parts = matching(earlier, [plan.suite for plan in plans])
    fitted = [_as_begun(plan, part) for plan, part in zip(plans, parts, strict=True)]
    if not (plans[0].pilot and earlier and any(parts)) or earlier.manifest.is_pilot:
        return fitted
    return [_no_larger(plan, part.manifest) for plan, part in zip(fitted, parts, strict=True) if part]


def preview(plans: Sequence[Plan], earlier: Run | None, cache: Cache) -> list[Plan]:
    """What the run would do without its pilot, or the InputError with which it would be refused."""
    plans = continuing([replace(plan, pilot=None) for plan in plans], earlier)
    if earlier:
        grown(earlier, [plan.manifest(earlier.manifest.sandbox, cache) for plan in plans], plans)
    return list(plans)


def _no_larger(plan: Plan, begun: RunManifest) -> Plan:
    own = {task.id for task in begun.tasks}
    tasks = {name: task for name, task in plan.tasks.items() if name in own}
    return replace(plan, tasks=tasks, n=begun.n, limit=begun.limit, sample_seed=begun.sample_seed)


def _as_begun(plan: Plan, run: Run | None) -> Plan:
    """A run keeps the tasks and prompts with which it began, so that its trials answer the same questions.

    What today's audit rejects is set aside for every tool.
    """
    if run is None or run.manifest.is_pilot:
        return plan
    earlier = run.manifest
    begun, withheld = {task.id for task in earlier.tasks}, _still_left_out(earlier, plan)
    tasks = {
        name: plan.tasks.get(name) or plan.suite.task(name)
        for name in plan.prompts.texts
        if name in begun or (name in plan.tasks and name not in withheld)
    }
    texts, left_out = dict(plan.prompts.texts), dict(plan.left_out)
    for name, demands in plan.prompts.demands.items():
        if name in begun & tasks.keys() and (stored := stored_prompt(run.folder, earlier, name)):
            texts[name] = stored
            if not set(re.findall(r"\w+", " ".join(demands))) <= set(re.findall(r"\w+", stored)):
                left_out.setdefault(name, UNFAIR_PROMPT)
    return replace(plan, tasks=tasks, prompts=replace(plan.prompts, texts=texts), left_out=left_out)


def _still_left_out(earlier: RunManifest, plan: Plan) -> dict[str, str]:
    """The user may take back an exclusion, and overrule or answer the audit."""

    def stands(name: str, reason: str) -> bool:
        review = plan.suite.review.of(name)
        is_answered = reason in list(Flag) and (review.choice == "include" or review.reworded)
        return reason != EXCLUDED and not is_answered

    return {name: reason for name, reason in earlier.left_out.items() if stands(name, reason)}


def grown(earlier: Run, manifests: Sequence[RunManifest], plans: Sequence[Plan]) -> RunManifest:
    """The manifest of the run that holds the earlier one and these. Raises InputError if there is none."""
    parts = matching(earlier, [plan.suite for plan in plans])
    for part in by_suite(earlier):
        if not earlier.manifest.is_pilot and all(part.manifest != each.manifest for each in parts if each):
            difference = f"tasks of the suite {part.manifest.suite.name}, which this command leaves out"
            raise refusal(earlier, difference, "Keep every suite of the run")
    both = [
        _grown_suite(part or _without_tasks(earlier, new), new, plan)
        for part, new, plan in zip(parts, manifests, plans, strict=True)
    ]
    return joined(both, earlier)


def _without_tasks(earlier: Run, new: RunManifest) -> Run:
    """The run as a suite that is new to it finds it. Such a suite may bring its own protocol."""
    nothing: dict[str, object] = {"tasks": (), "left_out": {}, "flaky": {}, "earlier_sizes": (), "parts": ()}
    protocol = new.model_dump(include={"n", "tests", "attempts", "wider_seconds"})
    return replace(earlier, manifest=earlier.manifest.model_copy(update=nothing | protocol))


def _grown_suite(earlier: Run, new: RunManifest, plan: Plan) -> RunManifest:
    old = earlier.manifest
    asked = {tool.name for tool in new.tools}
    outside = [tool for tool in old.tools if tool.outside_sandbox and tool.name not in asked]
    measured = {tool.name for tool in old.tools} - set(old.piloted)
    tables = dict.fromkeys([*(old.price_table or "").split("; "), new.price_table])
    both = new.model_copy(
        update={
            "tools": (*(_carried(earlier, tool, plan) for tool in new.tools), *outside),
            "tasks": _tasks_as_tried(old, new),
            "left_out": new.left_out | _still_left_out(old, plan),
            "price_table": "; ".join(filter(None, tables)) or None,
            "flaky": old.flaky,
            "started": old.started,
            "earlier_sizes": old.sizes_before(new.size),
            "frugal": old.frugal or new.frugal,  # or a run that is half filled in would lose its failed tasks
            "piloted": tuple(name for name in new.piloted if name not in measured),
        }
    )
    check_can_grow(earlier, both, plan)
    return both


def _tasks_as_tried(old: RunManifest, new: RunManifest) -> tuple[TaskInfo, ...]:
    """An excluded task may be reworded. The run remembers the words that its trials were given."""
    aside = {
        (task.id, task.content_hash): task for task in old.tasks if new.left_out.get(task.id) == EXCLUDED
    }
    return tuple(aside.get((task.id, task.content_hash), task) for task in new.tasks)


def _carried(earlier: Run, new: ToolInfo, plan: Plan) -> ToolInfo:
    """A preset or the baseline changes with Assay. Its diffs are still scored, but it adds no trial."""
    old = next((tool for tool in earlier.manifest.tools if tool.name == new.name), new)
    if old.content_hash == new.content_hash:
        return new
    ours = new.role == "baseline" or any(each.preset and each.info == new for each in plan.tools)
    alike = (old.model, old.budget_usd, old.seconds) == (new.model, new.budget_usd, new.seconds)
    upgraded = not old.replaced_by and any(trial.rules < SCORING_RULES for trial in earlier.trials)
    if old.replaced_by == new.content_hash or (ours and alike and upgraded):
        return old.model_copy(update={"replaced_by": new.content_hash})
    return new
