"""GitLab, through REST. Its notes say when a text was edited, but not what it said before."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar
from urllib.parse import quote

from pydantic import AwareDatetime, BaseModel

from assay.errors import InputError
from assay.review.trackers.api import MOST_PAGES, Api
from assay.review.trackers.base import PullRequest, Reference, Text

Item = TypeVar("Item")

_EDIT = re.compile(r"(?:<p>)?(?:(?:changed|added|updated) (?:the )?)?(title|description)\b", re.I)


class _Commit(BaseModel):
    message: str


class _MergeRequest(BaseModel):
    iid: int
    project_id: int
    state: str
    created_at: AwareDatetime
    sha: str | None = None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None


class _Closed(BaseModel):
    """An issue of another tracker, such as Jira, has neither field."""

    iid: int | None = None
    project_id: int | None = None


class _Post(BaseModel):
    title: str
    description: str | None
    created_at: AwareDatetime


class _Note(BaseModel):
    body: str
    system: bool
    created_at: AwareDatetime


class GitLab:
    def __init__(self, api: Api, project: str) -> None:
        self._api, self.project = api, project

    def check(self) -> None:
        reply = self._api.call(_path(self.project))
        if reply.status == 404:
            raise InputError(f"{self._api.host} has no project {self.project} that the token can read.")
        self._api.read(dict[str, object], reply.body)

    def message(self, commit: str) -> str | None:
        reply = self._api.call(_path(self.project, "repository", "commits", commit))
        return None if reply.status == 404 else self._api.read(_Commit, reply.body).message

    def pull_requests(self, commit: str) -> list[PullRequest]:
        path = _path(self.project, "repository", "commits", commit, "merge_requests")
        return [
            PullRequest(
                Reference(str(each.project_id), each.iid),
                each.created_at,
                frozenset(filter(None, (each.sha, each.merge_commit_sha, each.squash_commit_sha))),
            )
            for each in self._items(_MergeRequest, path)
            if each.state == "merged"
        ]

    def closed_by(self, pull: PullRequest) -> list[Reference]:
        project, number = pull.reference
        issues = self._items(_Closed, _path(project, "merge_requests", number, "closes_issues"))
        return [Reference(str(each.project_id), each.iid) for each in issues if each.iid and each.project_id]

    def pull_text(self, pull: PullRequest, moment: datetime) -> Text | None:
        return self._text("merge request", "merge_requests", pull.reference, moment)

    def issue_text(self, issue: Reference, moment: datetime) -> Text | None:
        return self._text("issue", "issues", issue, moment)

    def _text(self, noun: str, resource: str, reference: Reference, moment: datetime) -> Text | None:
        path = _path(reference.project, resource, reference.number)
        reply = self._api.call(path)
        if reply.status == 404 or (post := self._api.read(_Post, reply.body)).created_at > moment:
            return None
        later = (note for note in self._items(_Note, f"{path}/notes") if note.created_at > moment)
        edited = {found[1].lower() for note in later if note.system and (found := _EDIT.match(note.body))}
        return Text(
            f"{noun} {reference.number}",
            "" if "title" in edited else post.title,
            "" if "description" in edited else post.description or "",
        )

    def _items(self, shape: type[Item], path: str) -> Iterator[Item]:
        for page in range(1, MOST_PAGES + 1):
            reply = self._api.call(f"{path}?per_page=100&page={page}")
            if reply.status == 404:  # unread notes must not pass for a text that was never edited
                raise self._api.unexpected(f"{path} was not found")
            yield from (self._api.read(shape, each) for each in self._api.read(list[object], reply.body))
            if not (reply.headers.get("x-next-page") or 'rel="next"' in reply.headers.get("link", "")):
                return
        raise self._api.unexpected(f"{path} has over {MOST_PAGES} pages")


def _path(*parts: str | int) -> str:
    return "/projects/" + "/".join(quote(str(part), safe="") for part in parts)
