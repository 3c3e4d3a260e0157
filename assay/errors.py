"""Every fault that Assay raises, each with the exit code that it becomes.

A verdict on a commit or a tool is never one of these: verdicts are values.
"""

import errno
import re


class AssayError(Exception):
    """Assay or its machine failed. The message names the cause; `remedy` says what to try."""

    exit_code = 3

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}" if self.remedy else self.cause


class InputError(AssayError):
    """A path, flag, setting or stored file that the user has to correct."""

    exit_code = 2


class GitError(AssayError):
    """A git command failed."""


class SandboxError(AssayError):
    """No sandbox could be started, or one was lost while it ran."""


class NetworkError(AssayError):
    """A package source stopped answering. Worth retrying, and never stored as a verdict."""


class DiskFullError(AssayError):
    """The machine's own disk is full, which says nothing of a commit or a tool."""

    # Go and Node print the system's words in lower case; the last are tar's.
    _WORDS = re.compile(r"no space left on device|disk quota exceeded|wrote only \d+ of \d+ bytes", re.I)

    def __init__(self, cause: str, remedy: str = "Free some space, then repeat the command.") -> None:
        super().__init__(cause, remedy)

    @classmethod
    def shows_in(cls, log: str) -> bool:
        return cls._WORDS.search(log) is not None

    @staticmethod
    def explains(error: BaseException) -> bool:
        return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class CancelledError(AssayError):
    """Work was abandoned because the command is stopping."""

    exit_code = 130
