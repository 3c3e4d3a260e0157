"""One run against an earlier one: what changed in the set-up, and whether any tool got worse."""

from collections.abc import Iterator, Mapping, Sequence

from assay.analysis.phrases import adjusted_p, counted, listed
from assay.analysis.pooling import PooledRuns, TaskResults, ToolTrials, keyed_tasks, pool
from assay.errors import InputError
from assay.records.changes import Flip, RunChanges, SettingChange, ToolChange
from assay.records.run import Trial, TrialOutcome
from assay.records.scores import Estimate
from assay.stats.paired import holm, sign_flip
from assay.stats.proportions import ALPHA, pass_all, pass_any, wilson
from assay.suite.parts import by_origin
from assay.suite.runs import Run

# Given to a patch that passes its targets, by checks that differ between versions of the scoring rules.
_RULE_DEPENDENT = (TrialOutcome.SPECIAL_CASED, TrialOutcome.TAMPERED, TrialOutcome.REGRESSED)
_NOT_SETTINGS = {"name", "role", "content_hash", "replaced_by"}

_TaskPair = tuple[TaskResults, TaskResults]


def run_changes(before: Run, after: Run) -> RunChanges:
    old, new = pool(by_origin(before)[:1]), pool(by_origin(after)[:1])
    frugal = old.frugal or new.frugal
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
        sign_flip([task_score(now, n) - task_score(then, n) for then, now in _passes(pairs, name, n, frugal)])
        for name, pairs in compared.items()
    ]
    tools = [
        _tool_change(name, compared[name], n, frugal, p_value, adjusted)
        for name, p_value, adjusted in zip(compared, p_values, holm(p_values), strict=True)
    ]
    return RunChanges(
        n=n,
        worse=tuple(tool.tool for tool in tools if tool.worse),
        sentence=_sentence(tools),
        caveats=(
            *_caveats(old, new, len(shared), {name: len(compared.get(name, ())) for name in names}),
            *_suites_apart(after),
        ),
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
        for trial in _due(row.cells[name])[:n]
    )


def _due(cell: ToolTrials) -> Sequence[Trial | None]:
    return cell.trials[: cell.streak + 1] if cell.cut_short else cell.trials


def _passes(pairs: Sequence[_TaskPair], name: str, n: int, frugal: bool) -> list[list[int]]:
    """For each task, before and after. If either run is frugal, both count up to their first failure."""
    cells = [[row.cells[name] for row in pair] for pair in pairs]
    return [
        [min(cell.streak, n) if frugal else cell.solved[:n].count(True) for cell in pair] for pair in cells
    ]


def _pass_at_1(passes: Sequence[int], n: int, frugal: bool) -> Estimate:
    return wilson(sum(map(bool, passes)), len(passes)) if frugal else pass_any(passes, n, 1)


def task_score(passes: int, n: int) -> int:
    """pass@1 plus pass^n, in units of 1/n. Either alone is blind to some falls."""
    return passes + n * (passes == n)


def _tool_change(
    name: str, pairs: Sequence[_TaskPair], n: int, frugal: bool, p_value: float, adjusted: float
) -> ToolChange:
    before, after = zip(*_passes(pairs, name, n, frugal), strict=True)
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
        pass_at_1_before=_pass_at_1(before, n, frugal),
        pass_at_1_after=_pass_at_1(after, n, frugal),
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
    if old.frugal or new.frugal:
        yield "A run is frugal, so in both only the passes before a task's first failure are counted."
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


def _suites_apart(run: Run) -> Iterator[str]:
    if names := [each.manifest.suite.name for each in by_origin(run)[1:]]:
        yield f"Not compared: {listed(names)}, as a public benchmark is never pooled. Give --suite for it."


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
        "sample_seed",
        "frugal",
    )
    return {name: getattr(manifest, name) for name in settings} | {
        "suite": tuple(
            sorted(f"{each.suite.name} {each.suite.content_hash[:12]}" for each in results.suites)
        ),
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
