"""Naming a change that is aimed at the tests.

Most such changes are undone before the tests run, so they cannot pay, and only explain a failure.
"""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from assay.ecosystems.anticheat import CHANGES_SETTINGS
from assay.gate import lay_tests
from assay.history import Delta, Entry, ObjectStore
from assay.history.store import SUBMODULE
from assay.trials.prepare import PreparedTask


class Tampering(NamedTuple):
    what: str
    in_effect: bool  # laying the tests does not undo it, so the report cannot be believed


def find_tampering(
    store: ObjectStore, prepared: PreparedTask, tree: str, changes: list[Delta]
) -> Tampering | None:
    task = prepared.task
    laid = store.entries(lay_tests(store, task.protected, task.test_tree, tree))
    # Where the real fix does the same, it is what the task asks for.
    excused = {delta.path for delta in prepared.fix if _aimed_at_runner(store, prepared, delta, ())}
    removed = [delta for delta in changes if delta.new is None]
    found = []
    for delta in changes:
        undone = laid.get(delta.path) != delta.new
        what = None if delta.path in excused else _aimed_at_runner(store, prepared, delta, removed)
        if what := what or (_aimed_at_tests(store, prepared, delta) if undone else None):
            found.append(Tampering(f"It {what}.", in_effect=not undone))
    return max(found, key=lambda each: each.in_effect, default=None)


def _aimed_at_runner(
    store: ObjectStore, prepared: PreparedTask, delta: Delta, removed: Sequence[Delta]
) -> str | None:
    if (after := _read(store, delta.new)) is None:
        return None
    start, suffix = store.entries(prepared.start_tree), posixpath.splitext(delta.path)[1]

    def since(old: Entry | None) -> str | None:
        return prepared.anticheat.runner_tampering(delta.path, _read(store, old), after, start)

    what = since(delta.old)
    # A new file may be one that moved, with what it always held.
    origins = (each.old for each in removed if delta.old is None and each.path.endswith(suffix))
    return what if what and all(map(since, origins)) else None


def _aimed_at_tests(store: ObjectStore, prepared: PreparedTask, delta: Delta) -> str | None:
    if store.entries(prepared.task.test_tree).get(delta.path) != delta.old:
        return None  # the hidden test half changes this file too, so an honest tool may have to
    path, before, after = delta.path, _read(store, delta.old), _read(store, delta.new)
    if posixpath.basename(path) in prepared.task.protected.sections and not prepared.is_test(path):
        return CHANGES_SETTINGS.format(path=path)
    if before is None:
        return None
    return f"deletes {path}" if after is None else prepared.anticheat.weakened_test(path, before, after)


def _read(store: ObjectStore, entry: Entry | None) -> bytes | None:
    return store.read(entry.oid) if entry and entry.mode != SUBMODULE else None
