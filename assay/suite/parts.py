"""A run of several suites has one manifest. These take it apart, and put it together."""

from collections.abc import Sequence
from dataclasses import replace

from assay.errors import InputError
from assay.records.run import RunManifest, RunPart, RunSize
from assay.suite.reading import Suite
from assay.suite.runs import Run


def by_suite(run: Run) -> list[Run]:
    """As if each suite had had a run of its own. Each still carries every trial."""
    return [replace(run, manifest=run.manifest.only([part])) for part in run.manifest.parts] or [run]


def by_origin(run: Run) -> list[Run]:
    """The mined suites together, and then each imported one, whose scores are never pooled."""
    mined = [part for part in run.manifest.parts if not part.suite.benchmark]
    groups = [mined, *([part] for part in run.manifest.parts if part.suite.benchmark)]
    return [replace(run, manifest=run.manifest.only(group)) for group in groups if group] or [run]


def suite_named(run: Run, name: str) -> Run:
    suites = {each.manifest.suite.name: each for each in by_suite(run)}
    if name not in suites:
        raise InputError(f"{run.folder} has no suite {name!r}.", f"Its suites are: {', '.join(suites)}.")
    return suites[name]


def matching(run: Run | None, suites: Sequence[Suite]) -> list[Run | None]:
    """Each suite's part of the run. A suite is known by its tasks, as it may have grown or moved."""
    parts = by_suite(run) if run else []
    pairs = [
        (i, j, _likeness(suite, part.manifest))
        for i, suite in enumerate(suites)
        for j, part in enumerate(parts)
    ]
    found: dict[int, int] = {}
    for i, j, (shared, *_) in sorted(pairs, key=lambda pair: pair[2], reverse=True):
        if shared and i not in found and j not in found.values():
            found[i] = j
    return [parts[found[i]] if i in found else None for i in range(len(suites))]


def _likeness(suite: Suite, part: RunManifest) -> tuple[float, bool, bool]:
    """The share of the part's tasks that it holds. The rest tells apart suites that have tasks in common."""
    shared = sum(task.id in suite.manifest.tasks for task in part.tasks) / max(len(part.tasks), 1)
    return (
        shared,
        suite.manifest.content_hash == part.suite.content_hash,
        suite.manifest.source.name == part.suite.name,
    )


def joined(manifests: Sequence[RunManifest], earlier: Run | None) -> RunManifest:
    """They differ only in what a part holds, and in what they say of their own tasks."""
    if len(manifests) == 1:
        return manifests[0]
    manifests = sorted(manifests, key=lambda each: each.suite.benchmark is not None)
    mined = [each for each in manifests if not each.suite.benchmark]
    before = by_origin(earlier)[0].manifest if earlier else None
    sizes: tuple[RunSize, ...] = ()
    if before and not before.suite.benchmark:
        sizes = before.sizes_before(RunSize(tasks=sum(len(each.tasks) for each in mined), n=manifests[0].n))
    return manifests[0].model_copy(
        update={
            "parts": tuple(map(_part, manifests)),
            "tasks": tuple(task for each in manifests for task in each.tasks),
            "left_out": {task: why for each in manifests for task, why in each.left_out.items()},
            "flaky": {task: tests for each in manifests for task, tests in each.flaky.items()},
            "earlier_sizes": sizes,
        }
    )


def _part(manifest: RunManifest) -> RunPart:
    return RunPart(
        suite=manifest.suite,
        tasks=tuple(dict.fromkeys([*(task.id for task in manifest.tasks), *manifest.left_out])),
        n=manifest.n,
        tests=manifest.tests,
        attempts=manifest.attempts,
        wider_seconds=manifest.wider_seconds,
        earlier_sizes=manifest.earlier_sizes,
    )
