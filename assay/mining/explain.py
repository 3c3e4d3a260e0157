"""Why one commit was kept or lost, from what its suite stores."""

from collections.abc import Iterator
from pathlib import Path

from assay.errors import InputError
from assay.records.benchmark import RowOutcome
from assay.records.suite import Examined, Manifest, Yield
from assay.records.task import Task
from assay.records.verdict import Outcome, Verdict
from assay.suite import load_suite
from assay.suite.damage import read
from assay.suite.layout import Layout

SHOWN_TARGETS = 20


def explain(folder: Path, prefix: str) -> list[str]:
    """Also works on a mine that is still running, for the commits that it has decided."""
    layout = Layout(folder)
    manifest = (
        read(Manifest, layout.unfinished) if layout.unfinished.exists() else load_suite(folder).manifest
    )
    if manifest.rows:
        return _of_row(layout, prefix, manifest.rows.get(prefix))
    if manifest.benchmark:
        raise InputError(f"{folder} was imported, so it has no commits.", f"Try `assay report {folder}`.")
    commit, examined = find_commit(layout, prefix)
    path = layout.verdict(commit)
    return list(_lines(commit, examined, read(Verdict, path) if path.exists() else None))


def find_commit(layout: Layout, prefix: str) -> tuple[str, Examined | None]:
    """By a prefix of its hash, or its task's id. A mine that is still running has no row for it."""
    listed = read(Yield, layout.yield_report()).commits if layout.yield_report().exists() else ()
    examined = {commit.commit: commit for commit in listed}
    known = examined.keys() | {path.stem for path in layout.verdicts.glob("*.json")}
    found = sorted(commit for commit in known if commit.startswith(prefix.lower().partition("-")[0]))
    if len(found) != 1:
        problem = f"names {len(found)} commits" if found else "is not among the commits that were examined"
        raise InputError(
            f"{prefix!r} {problem} in {layout.folder}.",
            "Give more of its hash."
            if found
            else "Give its hash. A merged branch is examined as its merge commit.",
        )
    return found[0], examined.get(found[0])


def _of_row(layout: Layout, name: str, outcome: RowOutcome | None) -> list[str]:
    if outcome is None:
        raise InputError(
            f"{name!r} is not among the rows that were imported into {layout.folder}.",
            "Give its instance_id.",
        )
    if not outcome.commit:
        return [name, f"Not examined: {outcome.detail}."]
    verdict = read(Verdict, layout.verdict(outcome.commit))
    if verdict.task:
        verdict = verdict.model_copy(
            update={"task": verdict.task.model_copy(update={"id": name, "flags": ()})}
        )
    return [name, *verdict_lines(verdict)]


def verdict_lines(verdict: Verdict) -> list[str]:
    return list(_lines(verdict.commit, None, verdict))[1:]


def _lines(commit: str, examined: Examined | None, verdict: Verdict | None) -> Iterator[str]:
    decided = examined or verdict
    assert decided
    yield f"{commit[:12]}  {examined.date[:10]}  {examined.subject}" if examined else commit[:12]
    if reason := decided.reason:
        yield f"{reason.outcome.replace('_', ' ').capitalize()}: {reason}. {reason.meaning}"
        if decided.detail:
            yield f"Cause: {decided.detail}"
        if reason.outcome is Outcome.ENVIRONMENT_FAILURE:
            yield "This is Assay's failure, and says nothing about the commit."
        if reason.remedy:
            yield f"To mend it: {reason.remedy}"
    elif verdict and verdict.task:
        yield from _kept(verdict.task)
    elif verdict and verdict.earlier and verdict.earlier.task:
        yield from _kept(verdict.earlier.task)
        yield f"Examined again, it gave {verdict.reason}. `assay mine --prune` takes the task out."
    if verdict and verdict.attempts:
        yield from ("", "Environments tried:")
        yield from (f"  {attempt.rung} -> {attempt.result}" for attempt in verdict.attempts)
    if verdict and verdict.evidence:
        yield from ("", "Without the fix:" if verdict.task else "Deciding lines:")
        yield from (f"  {line}".rstrip() for line in verdict.evidence.splitlines())


def _kept(task: Task) -> Iterator[str]:
    yield f"Kept as task {task.id}, red by {task.red_by}."
    yield "These failed twice without the fix and passed twice with it:"
    yield from (f"  {test}" for test in task.fail_to_pass[:SHOWN_TARGETS])
    if len(task.fail_to_pass) > SHOWN_TARGETS:
        yield f"  and {len(task.fail_to_pass) - SHOWN_TARGETS} more"
    yield f"{len(task.pass_to_pass)} more passed every time; {len(task.excluded)} varied and are not graded."
    if task.repair:
        yield f"It has {task.repair.label}: {task.repair.settings}"
    if task.flags:
        yield f"Flags: {', '.join(task.flags)}"
