"""Reading and changing the user's decisions. They lie beside the tasks, so no task's hash changes."""

from collections.abc import Iterator
from contextlib import contextmanager

from assay.errors import InputError
from assay.records.review import Review, TaskReview
from assay.suite.layout import Layout


def read_review(layout: Layout) -> Review:
    if not layout.review.exists():
        return Review()
    try:
        return Review.load(layout.review)
    except InputError as error:
        remedy = "Correct it or restore it from a copy. Removing it undoes every `assay tasks` decision."
        raise InputError(error.cause, error.remedy or remedy) from None


@contextmanager
def changing_review(layout: Layout) -> Iterator[dict[str, TaskReview]]:
    """The decisions by task id, which are saved if the block ends well."""
    try:
        with layout.locked_for_review():
            before = read_review(layout)
            decisions = dict(before.tasks)
            yield decisions
            kept = {name: each for name, each in sorted(decisions.items()) if each != TaskReview()}
            if kept != before.tasks:
                Review(tasks=kept).save(layout.review)
    except PermissionError:
        raise InputError(f"{layout.folder} is not writable.", "Review a copy of the suite.") from None
