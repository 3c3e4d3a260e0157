"""Statements from a task's issues and pull request, as they stood before the fix."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from assay.audit import Flag, audit_task
from assay.cache import Cache
from assay.errors import InputError
from assay.history import ObjectStore
from assay.mining.statement import statement
from assay.progress import Progress
from assay.records.review import Rewording
from assay.records.task import Task
from assay.review import decisions
from assay.review.trackers.base import PullRequest, Reference, Text, Tracker
from assay.suite import Suite

_MOST_ISSUES = 5
_CLOSING = re.compile(
    r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)):? +(?:issue +)?"
    r"(?:(?:https?://[^/\s]+/)?(\w[\w.-]*(?:/\w[\w.-]*)+?)(?:#|(?:/-)?/issues/)|#|gh-)(\d{1,9})\b",
    re.I,
)
_CHECKLIST = re.compile(r"^ *[-*] \[[ xX]\] .*\n?", re.M)


def fetch_statements(
    suite: Suite, ids: Sequence[str], tracker: Tracker, cache: Cache, progress: Progress
) -> int:
    """Each is saved as it comes, and no rewording is replaced. Gives their number."""
    wanted = [suite.task(name) for name in ids if not suite.review.of(name).rewording]
    progress.stage("Fetching", len(wanted))
    saved = unknown = 0
    with suite.objects(cache) as store:
        for task in wanted:
            if (message := tracker.message(task.commit)) is None:
                unknown += 1
                progress.advance("kept", f"{task.id}: {tracker.project} has no such commit")
                continue
            issues, pulls = linked_texts(tracker, task, message)
            if rewording := _fit_rewording(store, task, suite.statement(task), issues, pulls):
                saved += decisions.propose(suite, task.id, rewording)
                progress.advance("reworded", f"{task.id}: reworded from {rewording.source}")
            elif issues or pulls:
                progress.advance("kept", f"{task.id}: its linked text adds nothing, or fails the audit")
            else:
                progress.advance("kept", f"{task.id}: no linked text from before the fix")
    if unknown == len(suite.manifest.tasks):
        raise InputError(f"{tracker.project} has none of the suite's commits.", "Check the address.")
    return saved


def linked_texts(tracker: Tracker, task: Task, message: str) -> tuple[list[Text], list[Text]]:
    """Its issues as they stood when the fix was first shown, and its pull request at the commit."""
    committed = datetime.fromisoformat(task.date)
    pulls = tracker.pull_requests(task.commit)
    shown = min([committed, *(pull.opened for pull in pulls)])
    references, described = list(_closing_references(message, tracker.project)), None
    if pull := _own_pull_request(tracker, task, pulls):
        described = tracker.pull_text(pull, max(committed, pull.opened))
        references += tracker.closed_by(pull)
    if described:
        references += _closing_references(described.body, tracker.project)
        described = described._replace(body=_CHECKLIST.sub("", described.body))
    found = (tracker.issue_text(each, shown) for each in list(dict.fromkeys(references))[:_MOST_ISSUES])
    issues = [text for text in dict.fromkeys(found) if text and (text.title or text.body)]
    return issues, [described] if described else []


def _own_pull_request(tracker: Tracker, task: Task, pulls: Sequence[PullRequest]) -> PullRequest | None:
    """The one that is this change and no more. A larger one would ask for work that no test grades."""
    ending_here = [pull for pull in pulls if task.commit in pull.tips]
    begun_earlier = tracker.pull_requests(task.base_commit) if ending_here else []
    return next((pull for pull in ending_here if pull not in begun_earlier), None)


def _closing_references(text: str, project: str) -> Iterator[Reference]:
    return (Reference(found[1] or project, int(found[2])) for found in _CLOSING.finditer(text))


def _fit_rewording(
    store: ObjectStore, task: Task, mined: str, issues: list[Text], pulls: list[Text]
) -> Rewording | None:
    """The fullest that neither quotes the fix nor costs the task its place in a hidden run."""
    before = audit_task(store, task, mined).left_out
    for texts, rest in ((issues + pulls, [mined]), (issues, [mined]), (issues, [])):
        text = _without_repeats(statement([*(f"{each.title}\n\n{each.body}" for each in texts), *rest]))
        if texts and text.strip() and text.split() != mined.split():
            audit = audit_task(store, task, text)
            if audit.left_out in (None, before) and Flag.QUOTES_FIX not in audit.flags:
                return Rewording(text=text, by="tracker", source=", ".join(each.name for each in texts))
    return None


def _without_repeats(text: str) -> str:
    """A commit's message often copies its pull request, with other line breaks. Code may repeat itself."""
    kept, seen, in_code = [], set(), False
    for paragraph in text.strip().split("\n\n"):
        words = " ".join(paragraph.split())
        if in_code or "```" in paragraph or paragraph.startswith(("    ", "\t")) or words not in seen:
            kept.append(paragraph)
        seen.add(words)
        in_code ^= paragraph.count("```") % 2 == 1
    return "\n\n".join(kept) + "\n"
