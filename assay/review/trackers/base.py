"""What both trackers answer, in one form."""

from datetime import datetime
from typing import NamedTuple, Protocol


class Reference(NamedTuple):
    project: str
    number: int


class PullRequest(NamedTuple):
    """One that was merged."""

    reference: Reference
    opened: datetime
    tips: frozenset[str]  # its last commit, and whichever one its merge made


class Text(NamedTuple):
    """A part is empty if it was edited later, and the tracker does not give what it said before."""

    name: str  # such as `issue 12`
    title: str
    body: str


class Tracker(Protocol):
    project: str

    def check(self) -> None:
        """Raises InputError unless the token can read the project."""

    def message(self, commit: str) -> str | None:
        """None for a commit that the project lacks."""

    def pull_requests(self, commit: str) -> list[PullRequest]:
        """Those that hold the commit."""

    def closed_by(self, pull: PullRequest) -> list[Reference]: ...

    def pull_text(self, pull: PullRequest, moment: datetime) -> Text | None: ...

    def issue_text(self, issue: Reference, moment: datetime) -> Text | None:
        """None if there was no such issue then, or the token cannot read it."""
