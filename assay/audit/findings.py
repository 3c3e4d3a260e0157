"""What an audit finds, and what follows from it for a hidden run."""

from enum import StrEnum
from typing import NamedTuple

LONGEST_EVIDENCE = 160
LONGEST_TOLD = 400  # characters of one text or check in a prompt


class Flag(StrEnum):
    # A prompt can mend these.
    NEW_NAME = "new_name"
    NEW_PARAMETER = "new_parameter"
    EXACT_STRING = "exact_string"
    EXACT_NUMBER = "exact_number"
    ERROR_TYPE = "error_type"
    UNMENTIONED_CHANGE = "unmentioned_change"
    REVERSED_ASSERTION = "reversed_assertion"
    PINNED_BEHAVIOUR = "pinned_behaviour"
    UNSTATED_CASE = "unstated_case"
    GENERATED_FILE = "generated_file"
    # It cannot mend these. The first that applies is a run's reason for leaving the task out.
    UNTESTED_CHANGE = "untested_change"
    VERSION_BUMP = "version_bump"
    REVERT = "revert"
    REFACTOR = "refactor_changes_behaviour"
    UNGRADED_TESTS = "ungraded_tests"
    QUOTES_FIX = "quotes_fix"
    THIN_STATEMENT = "thin_statement"


class Finding(NamedTuple):
    flag: Flag
    evidence: str  # one sentence; it quotes private code
    path: str = ""
    line: int | None = None
    subject: str = ""  # the name or text that a statement would have to give
    told: str = ""  # the line that a hidden prompt adds for it
    unfair: bool = False  # with the statement alone, a correct fix would fail
    leaves_out: bool = False  # of a hidden run
    flagged: bool = True  # false where the statement gives it, and a prompt only spells it out


class TaskAudit(NamedTuple):
    id: str
    findings: tuple[Finding, ...]
    unread: tuple[str, ...]  # edited code for which there is no grammar

    @property
    def flags(self) -> list[Flag]:
        return [flag for flag in Flag if any(each.flag is flag and each.flagged for each in self.findings)]

    @property
    def unfair(self) -> bool:
        return any(each.unfair for each in self.findings)

    @property
    def left_out(self) -> Flag | None:
        """Why no hidden prompt can make it a fair task."""
        reasons = {each.flag for each in self.findings if each.leaves_out}
        return next((flag for flag in Flag if flag in reasons), None)

    def unmended(self) -> "TaskAudit":
        return self._replace(
            findings=tuple(each._replace(told="", leaves_out=False) for each in self.findings)
        )

    def prompt_adds(self, *flags: Flag) -> list[str]:
        """For these flags, or for all."""
        chosen = (each for each in self.findings if each.flag in flags or not flags)
        return list(dict.fromkeys(each.told for each in chosen if each.told))


def quoted(text: str, longest: int = LONGEST_EVIDENCE) -> str:
    flat = " ".join(text.split())
    return f"`{flat[: longest - 3]}...`" if len(flat) > longest else f"`{flat}`"
