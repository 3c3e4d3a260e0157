"""The walk: two streams from git, however long the history."""

import itertools
import sys
import time
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from assay.history import merges
from assay.history.git import Git, decode
from assay.history.merges import Commit
from assay.records.suite import Selection


class Change(NamedTuple):
    commit: str
    parent: str | None
    time: int
    subject: str
    paths: tuple[str, ...]

    @property
    def date(self) -> str:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self.time))


def walk(git: Git, revision: str, selection: Selection) -> Iterator[Change]:
    """The selected changes, newest first, in `git rev-list` order."""
    since = datetime.fromisoformat(selection.since).timestamp() if selection.since else -sys.maxsize
    until = datetime.fromisoformat(selection.until).timestamp() if selection.until else sys.maxsize
    listed = (item for item in _commits(git, revision, selection) if since <= item[1].time <= until)
    if not selection.path:
        return _with_paths(git, dict(itertools.islice(listed, selection.limit)))
    prefix = f"{selection.path}/"
    touching = (
        change
        for change in _with_paths(git, dict(listed))
        if any(path.startswith(prefix) for path in change.paths)
    )
    return itertools.islice(touching, selection.limit)


def _commits(git: Git, revision: str, selection: Selection) -> Iterator[tuple[str, Commit]]:
    if selection.commits:
        return _log(git, "--no-walk", *selection.commits)
    if selection.walk == "commits":
        return _log(git, "--no-merges", revision)
    graph = dict(_log(git, revision))
    changes = merges.changes(graph, revision)
    return (item for item in graph.items() if item[0] in changes)


def _log(git: Git, *arguments: str) -> Iterator[tuple[str, Commit]]:
    for record in git.records("log", "-z", "--encoding=UTF-8", "--format=%H %ct %P%n%s", *arguments, "--"):
        header, _, subject = record.decode(errors="replace").partition("\n")
        commit, seconds, *parents = header.rstrip().split(" ")
        yield commit, Commit(tuple(parents), int(seconds or 0), subject[:300])


def _with_paths(git: Git, commits: dict[str, Commit]) -> Iterator[Change]:
    request = "".join(
        f"{commit} {details.parents[0]}\n" for commit, details in commits.items() if details.parents
    )
    records = git.records(
        "diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames", stdin=request.encode()
    )
    next(records, None)  # each commit's id comes before its files, so the next id ends them
    for commit, details in commits.items():
        paths = []
        while details.parents and next(records, b"").startswith(b":"):
            paths.append(decode(next(records)))
        parent = details.parents[0] if details.parents else None
        yield Change(commit, parent, details.time, details.subject, tuple(paths))
