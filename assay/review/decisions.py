"""The user's decisions. Each command stores all of its own, or none."""

import re
from collections.abc import Sequence
from pathlib import Path

from assay.cache import Cache
from assay.errors import InputError
from assay.mining.statement import LONGEST_STATEMENT
from assay.records.bounded import decode_text, read_file
from assay.records.review import Rewording, TaskReview
from assay.suite import Suite
from assay.suite.layout import Layout
from assay.suite.review import changing_review
from assay.trials.prompt import prompts_for


def exclude(suite: Suite, ids: Sequence[str], why: str) -> None:
    with changing_review(Layout(suite.folder)) as decisions:
        for name in ids:
            _amend(decisions, name, choice="exclude", why=why or suite.review.of(name).why)


def include(suite: Suite, ids: Sequence[str], why: str, cache: Cache) -> None:
    """Undoes an exclusion. Only a task that was not excluded is taken in against the audit."""
    left_out = prompts_for(suite, map(suite.task, ids), "hidden", cache).left_out
    with changing_review(Layout(suite.folder)) as decisions:
        for name in ids:
            if suite.review.of(name).choice == "exclude":
                _amend(decisions, name, choice=None, why=why)
            elif name in left_out:
                _amend(decisions, name, choice="include", why=why)


def reword(suite: Suite, name: str, rewording: Rewording) -> None:
    with changing_review(Layout(suite.folder)) as decisions:
        _amend(decisions, name, rewording=rewording)


def propose(suite: Suite, name: str, rewording: Rewording) -> bool:
    """A tracker's or a model's words never replace the user's, even those of a moment ago."""
    with changing_review(Layout(suite.folder)) as decisions:
        if is_free := decisions.get(name, TaskReview()).reworded != "user":
            _amend(decisions, name, rewording=rewording)
    return is_free


def reset(suite: Suite, ids: Sequence[str]) -> None:
    with changing_review(Layout(suite.folder)) as decisions:
        for name in ids:
            decisions.pop(name, None)


def read_statement(path: Path) -> str:
    text = re.sub(r"\r\n?", "\n", decode_text(read_file(path, largest_mb=1), str(path))).strip()
    if not text:
        raise InputError(f"{path} is empty.", "`assay tasks reset` brings the mined statement back.")
    if "\0" in text:
        raise InputError(f"{path} is not text: it holds a NUL.", "Save the file as UTF-8.")
    if len(text) > LONGEST_STATEMENT:
        raise InputError(f"{path} holds over {LONGEST_STATEMENT:,} characters, the limit for a statement.")
    return f"{text}\n"


def _amend(decisions: dict[str, TaskReview], name: str, **fields: object) -> None:
    decisions[name] = decisions.get(name, TaskReview()).model_copy(update=fields)
