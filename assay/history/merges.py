"""Which commits are changes: a merged pull request is one, and a merge that syncs branches is opened up."""

import re
from collections.abc import Iterator, Mapping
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


def changes(graph: Mapping[str, Commit], tip: str) -> set[str]:
    """Goes oldest first, so that each commit is claimed by the first merge that brought it in."""
    found: set[str] = set()
    claimed: set[str] = set()
    pending = [(tip, False)]
    while pending:
        commit, parents_done = pending.pop()
        if commit in claimed or commit not in graph:
            continue
        parents = graph[commit].parents
        if not parents_done:
            pending += [(commit, True), *((parent, False) for parent in parents[:1])]
            continue
        side = set(_unclaimed(graph, parents[1:], claimed)) if len(parents) > 1 else ()
        if side and _is_sync(graph[commit], [graph[member] for member in side]):
            claimed.add(commit)
            pending += [(parent, False) for parent in reversed(parents[1:])]
        else:
            found.add(commit)
            claimed.update(side, (commit,))
    return found


def _unclaimed(graph: Mapping[str, Commit], tips: tuple[str, ...], claimed: set[str]) -> Iterator[str]:
    seen, pending = set(), list(tips)
    while pending:
        commit = pending.pop()
        if commit not in claimed and commit not in seen and commit in graph:
            seen.add(commit)
            pending += graph[commit].parents
            yield commit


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
