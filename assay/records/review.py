"""`review.json`: what the user decided about a suite's tasks. No mine or import writes it."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from assay.records.base import Record, Stored
from assay.records.benchmark import Visibility

EXCLUDED = "excluded_by_user"  # a run's reason for leaving a task out

Choice = Literal["exclude", "include"]  # the second overrules the audit
Author = Literal["user", "tracker", "model"]


class Rewording(Record):
    """A statement that takes the place of the mined one."""

    text: str
    by: Author
    source: str = ""  # the model's name, or the issues and the pull request


class TaskReview(Record):
    choice: Choice | None = None
    why: str = ""
    rewording: Rewording | None = None

    @property
    def reworded(self) -> Author | None:
        return self.rewording.by if self.rewording else None


class Review(Stored):
    tasks: dict[str, TaskReview] = {}  # by id; one that is pruned keeps its entry, as it may be mined again

    def of(self, task_id: str) -> TaskReview:
        return self.tasks.get(task_id) or TaskReview()


class ReviewCounts(Record):
    """Numbers of tasks."""

    excluded: int = 0
    included: int = 0  # against the audit
    reworded: dict[Author, int] = {}
    repaired: int = 0  # counted in a run's report; a suite's has a warning

    @classmethod
    def of(cls, reviews: Sequence[TaskReview]) -> "ReviewCounts":
        return cls(
            excluded=sum(each.choice == "exclude" for each in reviews),
            included=sum(each.choice == "include" for each in reviews),
            reworded=Counter(each.reworded for each in reviews if each.reworded),
        )


class Checkout(Stored):
    """What lies in a checkout to say which task it is. It holds only hashes, which lead a tool nowhere."""

    id: str = Field(pattern=r"^[0-9a-f]{32}$")  # random; the cache keeps the suite's path under it
    task: str
    tests: Visibility
    prompt: str
