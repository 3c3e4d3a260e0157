"""GitHub, through GraphQL, as only that gives a text's earlier versions."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import AliasPath, AwareDatetime, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from assay.errors import InputError
from assay.review.trackers.api import MOST_PAGES, Api
from assay.review.trackers.base import PullRequest, Reference, Text

Item = TypeVar("Item")

# Every query has the form repository { subject: ... { page: ... } }.
_COMMIT = "subject: object(oid: $key) {{ ... on Commit {{ {} }} }}"
_ISSUE = "subject: issue(number: $key) {{ {} }}"
_PULL = "subject: pullRequest(number: $key) {{ {} }}"
_PAGE = "page: {}(first: 100, after: $after{}) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {} }} }}"
_PULLS = _PAGE.format(
    "associatedPullRequests",
    "",
    "number createdAt merged headRefOid mergeCommit { oid } repository { nameWithOwner }",
)
_CLOSED = _PAGE.format("closingIssuesReferences", "", "number repository { nameWithOwner }")
_EDITS = _PAGE.format("userContentEdits", "", "editedAt deletedAt diff")
_RENAMES = _PAGE.format(
    "timelineItems",
    ", itemTypes: [RENAMED_TITLE_EVENT]",
    "... on RenamedTitleEvent { createdAt previousTitle }",
)
_UNREADABLE = ("NOT_FOUND", "FORBIDDEN")


class _Node(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Page(_Node, Generic[Item]):
    nodes: list[Item | None]
    has_next: bool = Field(validation_alias=AliasPath("pageInfo", "hasNextPage"))
    cursor: str | None = Field(validation_alias=AliasPath("pageInfo", "endCursor"))


class _Numbered(_Node):
    number: int
    project: str = Field(validation_alias=AliasPath("repository", "nameWithOwner"))


class _Pull(_Numbered):
    created_at: AwareDatetime
    merged: bool
    head_ref_oid: str
    merge_commit: str = Field("", validation_alias=AliasPath("mergeCommit", "oid"))


class _Post(_Node):
    title: str
    body: str
    created_at: AwareDatetime
    last_edited_at: AwareDatetime | None


class _Edit(_Node):
    edited_at: AwareDatetime
    deleted_at: AwareDatetime | None
    diff: str | None  # despite its name, the whole text after the edit


class _Rename(_Node):
    created_at: AwareDatetime
    previous_title: str


class _Error(_Node):
    type: str = ""
    message: str
    path: list[str | int] = Field(default_factory=list)


class _Answer(_Node):
    subject: dict[str, Any] | None = Field(None, validation_alias=AliasPath("data", "repository", "subject"))
    errors: list[_Error] = Field(default_factory=list)


class GitHub:
    def __init__(self, api: Api, project: str) -> None:
        self._api, self.project = api, project

    def check(self) -> None:
        # The lists are asked for too, as a token may see a repository and not its issues.
        asked = "subject: owner { id } issues { totalCount } pullRequests { totalCount }"
        if self._query(self.project, asked, {}) is None:
            raise InputError(
                f"{self._api.host} has no repository {self.project} whose issues and pull requests the "
                "token can read."
            )

    def message(self, commit: str) -> str | None:
        found = self._query(self.project, _COMMIT.format("message"), {"key": commit})
        return self._api.read(str, found.get("message")) if found else None

    def pull_requests(self, commit: str) -> list[PullRequest]:
        return [
            PullRequest(
                Reference(each.project, each.number),
                each.created_at,
                frozenset((each.head_ref_oid, each.merge_commit)),
            )
            for each in self._nodes(_Page[_Pull], self.project, _COMMIT.format(_PULLS), commit)
            if each.merged
        ]

    def closed_by(self, pull: PullRequest) -> list[Reference]:
        project, number = pull.reference
        issues = self._nodes(_Page[_Numbered], project, _PULL.format(_CLOSED), number)
        return [Reference(each.project, each.number) for each in issues]

    def pull_text(self, pull: PullRequest, moment: datetime) -> Text | None:
        return self._text("pull request", _PULL, pull.reference, moment)

    def issue_text(self, issue: Reference, moment: datetime) -> Text | None:
        return self._text("issue", _ISSUE, issue, moment)

    def _text(self, noun: str, subject: str, reference: Reference, moment: datetime) -> Text | None:
        project, number = reference
        found = self._query(project, subject.format("title body createdAt lastEditedAt"), {"key": number})
        if found is None or (post := self._api.read(_Post, found)).created_at > moment:
            return None
        renames = self._nodes(_Page[_Rename], project, subject.format(_RENAMES), number)
        later = sorted((each.created_at, each.previous_title) for each in renames if each.created_at > moment)
        body = post.body
        if post.last_edited_at and post.last_edited_at > moment:
            edits = self._nodes(_Page[_Edit], project, subject.format(_EDITS), number)
            earlier = (each for each in edits if each.edited_at <= moment)
            then = max(earlier, key=lambda each: each.edited_at, default=None)
            body = then.diff or "" if then and not then.deleted_at else ""
        return Text(f"{noun} {number}", later[0][1] if later else post.title, body)

    def _nodes(
        self, shape: type[_Page[Item]], project: str, selection: str, key: str | int
    ) -> Iterator[Item]:
        cursor = None
        for _ in range(MOST_PAGES):
            if (found := self._query(project, selection, {"key": key, "after": cursor})) is None:
                return
            page = self._api.read(shape, found.get("page"))
            yield from (node for node in page.nodes if node)
            if not page.has_next:
                return
            cursor = page.cursor
        raise self._api.unexpected(f"a list has over {MOST_PAGES} pages")

    def _query(self, project: str, selection: str, given: dict[str, object]) -> dict[str, Any] | None:
        """What `selection` calls `subject`. None if that is missing, or the token cannot read it."""
        owner, _, name = project.partition("/")
        variables = {"owner": owner, "name": name, **given}
        types = {"key": "Int!" if isinstance(given.get("key"), int) else "GitObjectID!", "after": "String"}
        declared = ", ".join(f"${each}: {types.get(each, 'String!')}" for each in variables)
        query = f"query({declared}) {{ repository(owner: $owner, name: $name) {{ {selection} }} }}"
        reply = self._api.call(query={"query": query, "variables": variables})
        if reply.status == 404:
            raise self._api.unexpected("there is no GraphQL API at this address")
        answer = self._api.read(_Answer, reply.body)
        for error in answer.errors:
            # One unreadable entry of a list is a null. A list that is missing whole must not pass for empty.
            is_local = len(error.path) <= 2 or "nodes" in error.path
            if not (error.type in _UNREADABLE and is_local):
                raise self._api.unexpected(error.message)
        return answer.subject
