"""Tasks for a reviewer: a line each, one in full, or all on one page."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from assay.analysis.phrases import counted
from assay.audit import TaskAudit
from assay.records.comparison import WITHHOLDING
from assay.records.review import TaskReview
from assay.records.task import Task
from assay.reports import wording
from assay.reports.document import one_line, printable
from assay.suite import Suite

_LONGEST_PATCH = 100_000  # characters, on the page
_BINARY = re.compile(r"^(GIT binary patch)\n.*?(?=^diff --git |\Z)", re.M | re.S)
_LINE_KINDS = {"diff --git ": "file", "+": "added", "-": "removed", "@@": "hunk"}


@dataclass(frozen=True)
class TaskSheet:
    task: Task
    review: TaskReview
    audit: TaskAudit | None  # None for a benchmark that is run as it was published
    mined_statement: str
    visible_prompt: str
    hidden_prompt: str
    usable_visible: bool
    usable_hidden: bool
    tests_patch: str
    solution_patch: str

    @property
    def statement(self) -> str:
        return self.review.rewording.text if self.review.rewording else self.mined_statement

    @property
    def flags(self) -> list[str]:
        return list(self.audit.flags if self.audit else self.task.flags)

    @property
    def evidence(self) -> list[tuple[str, str]]:
        """Each flag with a sentence for it."""
        found = []
        for each in self.audit.findings if self.audit else ():
            place = f"{each.path}:{each.line}" if each.line else each.path
            if each.flagged:
                found.append((each.flag.value, f"{each.evidence} ({place})" if place else each.evidence))
        return list(dict.fromkeys(found))

    @property
    def use(self) -> str:
        """In a word or two, which runs give it to tools."""
        if self.review.choice:
            return {"exclude": "excluded", "include": "included"}[self.review.choice]
        return "used" if self.usable_hidden else "visible only" if self.usable_visible else "left out"

    @property
    def status(self) -> str:
        objection = WITHHOLDING[self.audit.left_out] if self.audit and self.audit.left_out else ""
        sentences = {
            "excluded": "Excluded by the user.",
            "included": f"Included against the audit: {objection}." if objection else "Included by the user.",
            "used": "Used with visible and with hidden tests.",
            "visible only": f"Left out with hidden tests: {objection}.",
            "left out": f"Left out of every run: {objection}.",
        }
        why, repair = self.review.why, self.task.repair
        more = (why and f"Why: {why}", f"It has {repair.label}: {repair.settings}" if repair else "")
        return " ".join(filter(None, (sentences[self.use], *more)))

    @property
    def statement_title(self) -> str:
        rewording = self.review.rewording
        if rewording is None:
            return "Statement"
        source = f": {rewording.source}" if rewording.source else ""
        return f"Statement, {wording.REWORDED[rewording.by]}{source}"


def list_as_json(sheets: Sequence[TaskSheet]) -> str:
    rows = [
        {
            "id": sheet.task.id,
            "commit": sheet.task.commit,
            "subject": sheet.task.subject,
            "flags": sheet.flags,
            "excluded": sheet.review.choice == "exclude",
            "included": sheet.review.choice == "include",
            "why": sheet.review.why,
            "reworded": sheet.review.reworded,
            "repair": sheet.task.repair and sheet.task.repair.label,
            "usable_visible": sheet.usable_visible,
            "usable_hidden": sheet.usable_hidden,
            "prompt_adds": sheet.audit.prompt_adds() if sheet.audit else [],
        }
        for sheet in sheets
    ]
    return json.dumps({"tasks": rows}, indent=2) + "\n"


def list_as_text(sheets: Sequence[TaskSheet], suite: Suite) -> str:
    lines = []
    width = max((len(sheet.task.id) for sheet in sheets), default=0)
    for sheet in sheets:
        lines.append(f"{sheet.task.id:<{width}}  {sheet.use:<12}  {sheet.task.subject}")
        reworded = [wording.REWORDED[sheet.review.reworded]] if sheet.review.reworded else []
        repaired = [sheet.task.repair.label] if sheet.task.repair else []
        if notes := [*sheet.flags, *reworded, *repaired]:
            lines.append(f"{'':<{width + 16}}[{', '.join(notes)}]")
    lines += [_summary(sheets), wording.review(suite.review_counts())]
    return "".join(f"{one_line(line)}\n" for line in lines)


def _summary(sheets: Sequence[TaskSheet]) -> str:
    visible, hidden = sum(each.usable_visible for each in sheets), sum(each.usable_hidden for each in sheets)
    tasks = counted(len(sheets), "task")
    return f"Of {tasks}, runs use {visible:,} with visible tests and {hidden:,} with hidden tests."


def sheet_as_text(sheet: TaskSheet) -> str:
    task = sheet.task
    evidence = [f"{flag}: {one_line(text)}" for flag, text in sheet.evidence] or sheet.flags
    sections = {
        "Flags": "\n".join(evidence) or "None.",
        sheet.statement_title: sheet.statement,
        **({"Mined statement": sheet.mined_statement} if sheet.review.rewording else {}),
        "Prompt with visible tests": sheet.visible_prompt,
        "Prompt with hidden tests": sheet.hidden_prompt,
        "Tests patch": _without_binary(sheet.tests_patch),
        "Solution patch": _without_binary(sheet.solution_patch),
    }
    lines = [one_line(f"{task.id}  {task.subject}"), one_line(sheet.status)]
    for title, text in sections.items():
        lines += ["", f"== {one_line(title)} ==", printable(text).rstrip("\n")]
    return "\n".join(lines) + "\n"


def list_as_html(sheets: Sequence[TaskSheet], suite: Suite) -> str:
    from assay.reports.as_html import html_page

    return html_page(
        "review.html",
        ["page.css", "review.css"],
        "review.js",
        name=suite.manifest.source.name,
        folder=shlex.quote(str(suite.folder.resolve())),
        summary=_summary(sheets),
        decisions=wording.review(suite.review_counts()),
        sheets=sheets,
        patch_lines=_patch_lines,
    )


def _without_binary(patch: str) -> str:
    return _BINARY.sub(r"\1, not shown\n", patch)


def _patch_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each line with its kind."""
    text, in_header = _without_binary(patch), False
    for line in text[:_LONGEST_PATCH].removesuffix("\n").split("\n"):
        kind = next((kind for start, kind in _LINE_KINDS.items() if line.startswith(start)), "")
        in_header = kind == "file" or (in_header and kind != "hunk")
        if not (in_header and line.startswith(("index ", "--- ", "+++ "))):
            yield kind, line.removesuffix("\r")
    if len(text) > _LONGEST_PATCH:
        yield "file", f"Cut at {_LONGEST_PATCH:,} characters. `assay tasks show` prints all of it."
