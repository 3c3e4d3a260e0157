"""Tier 3: how far a change reaches, counted as the real fix was: code only, without tests or prose."""

from assay.ecosystems.paths import is_inert
from assay.history import Delta, ObjectStore
from assay.history.hunks import changed_lines
from assay.records.run import Footprint
from assay.records.task import Size
from assay.trials.exam import Exam


def footprint(store: ObjectStore, exam: Exam, changes: list[Delta]) -> Footprint | None:
    """None for a function to complete, where a change has nowhere to reach."""
    if exam.stage.listing and exam.stage.listing.function:
        return None
    real = {delta.path for delta in exam.fix}
    packages = frozenset({exam.task.directory.partition("/")[0]})
    code = [
        delta
        for delta in changes
        if not exam.stage.is_test(delta.path) and not is_inert(delta.path, packages)
    ]
    lines = changed_lines(store, code) if code else {}
    counts = {path: len(change.added) + len(change.removed) for path, change in lines.items()}
    # A new file with no lines is a binary or a marker that the tool left behind.
    touched = {delta.path for delta in code if delta.old or counts[delta.path] or delta.path in real}
    return Footprint(
        size=Size(files=len(touched), lines=sum(counts.values())),
        real_files_touched=len(touched & real),
        other_files_touched=len(touched - real),
    )
