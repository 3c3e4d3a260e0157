"""Which commits are changes: a merged pull request is one, and a merge that syncs branches is opened up."""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import NamedTuple

LONG_LIVED = (
    r"(main|master|trunk|dev|devel|develop|development|next|stable|(release|maint)[\w./-]*|v?\d[\d.x-]*)"
)
SYNC = re.compile(
    rf"Merge (remote-tracking )?(branch|tag) '(\w+/)?{LONG_LIVED}'|Merge (\w+/)?{LONG_LIVED}( into |$)", re.I
)
PULL_REQUEST = re.compile(r"Merge pull request #\d|Merged in .*\(pull request #\d|Merged PR \d")
SQUASHED = re.compile(r"\((#|!|GH-)\d+\)$")
BRANCH_MERGE = re.compile(r"Merge branch '.*' into '")  # GitLab's form


class Commit(NamedTuple):
    parents: tuple[str, ...]
    time: int
    subject: str


class _Next(Enum):
    FIRST_PARENT = auto()
    DECIDE = auto()
    CLAIM = auto()


def changes(graph: Mapping[str, Commit], tip: str) -> set[str]:
    """Goes oldest first, so that each commit is claimed by the first merge that brought it in."""
    found: set[str] = set()
    claimed: dict[str, int] = {}  # in what order; never before an ancestor
    pending = [(tip, _Next.FIRST_PARENT)]
    while pending:
        commit, step = pending.pop()
        if commit in claimed or commit not in graph:
            continue
        first, others = graph[commit].parents[:1], graph[commit].parents[1:]
        if step is _Next.FIRST_PARENT:
            pending += [(commit, _Next.DECIDE), *((parent, step) for parent in first)]
        elif step is _Next.CLAIM:
            claimed[commit] = len(claimed)
        elif (side := _own_side(graph, commit, claimed) if others else set()) is None:
            pending += [(commit, _Next.CLAIM), *((parent, _Next.FIRST_PARENT) for parent in others[::-1])]
        else:
            found.add(commit)
            claimed |= dict.fromkeys((commit, *side), len(claimed))
    return found


def _own_side(graph: Mapping[str, Commit], merge: str, claimed: Mapping[str, int]) -> set[str] | None:
    """The commits that a merge stands for, or None if it has to be opened up."""
    first, *others = graph[merge].parents
    reached = _reach(graph, others, lambda commit: commit not in claimed)
    side = {commit for commit in reached if commit not in claimed}  # `- claimed.keys()` would visit every key
    border = reached - side
    if _is_sync(graph[merge], [graph[commit] for commit in side]):
        return None
    # Its diff must not hold a commit that already counts: one that its first parent does not have.
    oldest = min((claimed[commit] for commit in border), default=len(claimed))
    return side if border <= _reach(graph, [first], lambda commit: claimed[commit] >= oldest) else None


def _reach(graph: Mapping[str, Commit], tips: list[str], go_past: Callable[[str], bool]) -> set[str]:
    seen, pending = set(), list(tips)
    while pending:
        commit = pending.pop()
        if commit not in seen and commit in graph:
            seen.add(commit)
            pending += graph[commit].parents if go_past(commit) else ()
    return seen


def _is_sync(merge: Commit, side: list[Commit]) -> bool:
    """Its name says so, or the branch that it brings in has itself been taking pull requests."""
    if len(merge.parents) > 2 or SYNC.match(merge.subject):
        return True
    squashed = {found.group() for commit in side if (found := SQUASHED.search(commit.subject))}
    return len(squashed) > 1 or any(_merges_a_request(commit) for commit in side)


def _merges_a_request(commit: Commit) -> bool:
    subject = commit.subject
    named = PULL_REQUEST.match(subject) or SQUASHED.search(subject) or BRANCH_MERGE.match(subject)
    return len(commit.parents) > 1 and bool(named) and not SYNC.match(subject)
