"""Would it merge? What a solve adds to the linters' findings: see adr/linters-stand-apart.md."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from assay.ecosystems.invocations import HOOKS_FILE
from assay.ecosystems.linting import Linter
from assay.ecosystems.paths import matcher
from assay.history import Delta
from assay.records.lint import LinterResult, LintFinding
from assay.records.run import GROUND_TRUTH, NULL, Trial
from assay.trials.lint_jobs import Findings, covered, run_linters
from assay.trials.linters import TaskLinters

MOST_FINDINGS_KEPT = 20
_SETTINGS = (HOOKS_FILE, ".editorconfig", ".gitignore", ".ignore")


def with_lint(record: Trial, task: TaskLinters, changes: list[Delta]) -> Trial:
    """The parent is linted only if the solve has findings, and the real fix only if some of them are new."""
    if not record.solved or record.tool in (GROUND_TRUTH, NULL) or task.prepared.listing:
        return record
    edits = _source_edits(task, changes)
    linters = [each for each in task.configured if covered(each, [delta.path for delta in edits])]
    faults = {each.name: fault for each in linters if (fault := task.installed(each).fault)}
    added = _added(task, [each for each in linters if each.name not in faults], edits) | faults
    offended = [each for each in linters if _has_findings(added[each.name])]
    by_real_fix = _added(task, offended, _source_edits(task, task.prepared.fix))
    results = (
        _result(each, task.installed(each).version, added[each.name], by_real_fix.get(each.name, []))
        for each in linters
    )
    return record.model_copy(update={"lint": tuple(results)})


def _source_edits(task: TaskLinters, changes: list[Delta]) -> list[Delta]:
    """Edits to linters' settings cannot help, and tests that a tool adds are not held against it."""
    is_setting = matcher((*_SETTINGS, *task.ecosystem.linter_settings))
    return [delta for delta in changes if not (task.prepared.is_test(delta.path) or is_setting(delta.path))]


def _added(task: TaskLinters, linters: Sequence[Linter], edits: list[Delta]) -> dict[str, Findings]:
    """The edits go with the task's tests, as the old ones may no longer compile."""
    if not linters:
        return {}
    prepared, paths = task.prepared, [delta.path for delta in edits]
    tree = task.context.store.edit(prepared.task.test_tree, {delta.path: delta.new for delta in edits})
    found = run_linters(task, linters, tree, paths)
    for name, findings in found.items():
        if not isinstance(findings, str):
            found[name] = [each for each in findings if not prepared.is_test(each.path)]
    offended = [each for each in linters if _has_findings(found[each.name])]
    for name, old in run_linters(task, offended, prepared.task.base_tree, paths).items():
        new = found[name]
        if isinstance(old, str):
            found[name] = f"On the parent: {old}"
        elif not isinstance(new, str):
            found[name] = new_findings(new, [each for each in old if not prepared.is_test(each.path)])
    return found


def new_findings(found: Sequence[LintFinding], old: Sequence[LintFinding]) -> list[LintFinding]:
    """Without line numbers. An old finding excuses one like it: in its own file, or else where code moved."""
    keys: list[Callable[[LintFinding], Hashable]] = [lambda each: (each.path, _gist(each)), _gist]
    for key in keys:
        found, old = _unmatched(found, old, key), _unmatched(old, found, key)
    return list(found)


def _unmatched(
    findings: Sequence[LintFinding], others: Sequence[LintFinding], key: Callable[[LintFinding], Hashable]
) -> list[LintFinding]:
    left, unmatched = Counter(map(key, others)), []
    for finding in findings:
        left[key(finding)] -= 1
        if left[key(finding)] < 0:
            unmatched.append(finding)
    return unmatched


def _gist(finding: LintFinding) -> tuple[str, str]:
    """A message may name a line, a length or a count, which a harmless edit changes."""
    return finding.rule, re.sub(r"\b\d+\b", "0", finding.message)


def _has_findings(found: Findings) -> bool:
    return bool(found) and not isinstance(found, str)


def _result(linter: Linter, version: str, added: Findings, by_real_fix: Findings) -> LinterResult:
    result = LinterResult(linter=linter.name, kind=linter.kind, version=version)
    if isinstance(added, str):
        return result.model_copy(update={"fault": added})
    if isinstance(by_real_fix, str):
        return result.model_copy(update={"fault": f"With the real fix: {by_real_fix}"})
    beyond = _unmatched(added, by_real_fix, lambda each: each.rule)
    counts = {"added": len(added), "beyond_real_fix": len(beyond)}
    return result.model_copy(update={**counts, "findings": tuple(added[:MOST_FINDINGS_KEPT])})
