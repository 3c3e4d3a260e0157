"""One run against an earlier one: what changed in the set-up, and whether any tool got worse."""

from collections.abc import Iterator, Mapping, Sequence

from assay.analysis.phrases import adjusted_p, counted, listed
from assay.analysis.pooling import PooledRuns, TaskResults, keyed_tasks, pool
from assay.errors import InputError
from assay.records.changes import Flip, RunChanges, SettingChange, ToolChange
from assay.records.run import TrialOutcome
from assay.stats.paired import holm, sign_flip
from assay.stats.proportions import ALPHA, pass_all, pass_any
from assay.suite.runs import Run

# Given to a patch that passes its targets, by checks that differ between versions of the scoring rules.
_RULE_DEPENDENT = (TrialOutcome.SPECIAL_CASED, TrialOutcome.TAMPERED, TrialOutcome.REGRESSED)
_NOT_SETTINGS = {"name", "role", "content_hash", "replaced_by"}

_TaskPair = tuple[TaskResults, TaskResults]


def run_changes(before: Run, after: Run) -> RunChanges:
    old, new = pool([before]), pool([after])
    names = [name for name, tool in new.tools.items() if tool.role != "control" and name in old.tools]
    if not names:
        raise InputError(
            f"{before.folder} and {after.folder} have no tool of the same name.",
            "To compare different tools, give both runs to `assay report`.",
        )
    shared, n = _shared_tasks(old, new), min(old.n, new.n)
    compared = {
        name: pairs
        for name in names
        if (pairs := [pair for pair in shared if _is_comparable(pair, name, n, old.rules == new.rules)])
    }
    if not compared:
        raise InputError(
            f"{before.folder} and {after.folder} share no task that one tool completed in both.",
            "Run both on the same suite, and resume a run that is unfinished.",
        )
    p_values = [
        sign_flip([task_score(now, n) - task_score(then, n) for then, now in _passes(pairs, name, n)])
        for name, pairs in compared.items()
    ]
    tools = [
        _tool_change(name, compared[name], n, p_value, adjusted)
        for name, p_value, adjusted in zip(compared, p_values, holm(p_values), strict=True)
    ]
    return RunChanges(
        n=n,
        worse=tuple(tool.tool for tool in tools if tool.worse),
        sentence=_sentence(tools),
        caveats=tuple(_caveats(old, new, len(shared), {name: len(compared.get(name, ())) for name in names})),
        setup=tuple(_setup_changes(old, new, names)),
        tools=tuple(tools),
    )


def _shared_tasks(old: PooledRuns, new: PooledRuns) -> list[_TaskPair]:
    def sound(results: PooledRuns) -> dict[str, TaskResults]:
        return {row.task.id: row for row in results.rows if not row.fails_a_control(results.tools)}

    then, now = sound(old), sound(new)
    old_keys, new_keys = keyed_tasks([*old.runs, *new.runs])
    earlier = {key: then[task.id] for task, key in old_keys if task.id in then}
    return [(earlier[key], now[task.id]) for task, key in new_keys if key in earlier and task.id in now]


def _is_comparable(pair: _TaskPair, name: str, n: int, same_rules: bool) -> bool:
    return all(
        trial and trial.solved is not None and (same_rules or trial.outcome not in _RULE_DEPENDENT)
        for row in pair
        for trial in row.cells[name].trials[:n]
    )


def _passes(pairs: Sequence[_TaskPair], name: str, n: int) -> list[list[int]]:
    """For each task, before and after."""
    return [[row.cells[name].solved[:n].count(True) for row in pair] for pair in pairs]


def task_score(passes: int, n: int) -> int:
    """pass@1 plus pass^n, in units of 1/n. Either alone is blind to some falls."""
    return passes + n * (passes == n)


def _tool_change(
    name: str, pairs: Sequence[_TaskPair], n: int, p_value: float, adjusted: float
) -> ToolChange:
    before, after = zip(*_passes(pairs, name, n), strict=True)
    flips = [
        Flip(task=row.task.id, subject=row.task.subject, before=then, after=now)
        for (_, row), then, now in zip(pairs, before, after, strict=True)
        if then != now and {then, now} & {0, n}
    ]
    return ToolChange(
        tool=name,
        tasks=len(pairs),
        pass_all_before=pass_all(before, n, n),
        pass_all_after=pass_all(after, n, n),
        pass_at_1_before=pass_any(before, n, 1),
        pass_at_1_after=pass_any(after, n, 1),
        p_value=p_value,
        p_adjusted=adjusted,
        worse=adjusted <= ALPHA,
        flips=tuple(sorted(flips, key=lambda flip: flip.after - flip.before)),
    )


def _sentence(tools: Sequence[ToolChange]) -> str:
    if worse := [f"{tool.tool} ({adjusted_p(tool.p_adjusted)})" for tool in tools if tool.worse]:
        return f"Significantly worse than before: {listed(worse)}."
    return f"No significant drop for {listed([tool.tool for tool in tools], 'or')}."


def _caveats(old: PooledRuns, new: PooledRuns, shared: int, compared: Mapping[str, int]) -> Iterator[str]:
    if shared < len(new.rows):
        yield (
            f"Left out: {len(new.rows) - shared:,} of the later run's {counted(len(new.rows), 'task')}, "
            "for being new, changed or failed by a control."
        )
    if old.rules != new.rules:
        yield (
            f"The runs were scored by different rules, so tasks with a {listed(_RULE_DEPENDENT, 'or')} trial "
            "are left out. Repeat the older run's command to score it again, at no model cost."
        )
    for name, tasks in compared.items():
        if tasks < shared:
            yield f"{name} has comparable trials in both runs on only {tasks:,} of {counted(shared, 'task')}."
    if scripted := [name for name in compared if new.tools[name].demonstration]:
        yield f"Demonstration only: the scores of {listed(scripted)} are scripted."
    if outside := [name for name in compared if any(each.tools[name].outside_sandbox for each in (old, new))]:
        yield f"The trials of {listed(outside)} were made outside the sandbox."


def _setup_changes(old: PooledRuns, new: PooledRuns, names: Sequence[str]) -> Iterator[SettingChange]:
    yield from _differences(None, _run_settings(old), _run_settings(new))
    for name in names:
        changes = list(_differences(name, _tool_settings(old, name), _tool_settings(new, name)))
        # The hash covers settings that a run does not store, such as variables and the tool's own files.
        hashes = ({"content_hash": each.tools[name].content_hash[:12]} for each in (old, new))
        yield from [*changes, *_differences(name, *hashes)]


def _run_settings(results: PooledRuns) -> dict[str, object]:
    manifest = results.runs[0].manifest
    settings = (
        "assay_version",
        "n",
        "tests",
        "attempts",
        "test_seconds",
        "wider_seconds",
        "budget_usd",
        "price_table",
        "judge",
    )
    return {name: getattr(manifest, name) for name in settings} | {
        "suite": f"{manifest.suite.name} {manifest.suite.content_hash[:12]}",
        "tools": tuple(sorted(name for name, tool in results.tools.items() if tool.role != "control")),
        "sandbox": manifest.sandbox.kind,
        "image": manifest.sandbox.image,
        "scoring_rules": results.rules,
    }


def _tool_settings(results: PooledRuns, name: str) -> dict[str, object]:
    seen = {model for row in results.rows for trial in row.cells[name].recorded for model in trial.models}
    return results.tools[name].model_dump(exclude=_NOT_SETTINGS) | {"models_seen": tuple(sorted(seen))}


def _differences(
    tool: str | None, before: Mapping[str, object], after: Mapping[str, object]
) -> Iterator[SettingChange]:
    def shown(value: object) -> str | None:
        return None if value in (None, ()) else ", ".join(value) if isinstance(value, tuple) else str(value)

    for name, value in before.items():
        if value != after[name]:
            yield SettingChange(tool=tool, setting=name, before=shown(value), after=shown(after[name]))
