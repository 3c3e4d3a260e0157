"""Every fault that Assay raises, each with the exit code that it becomes.

A verdict on a commit or a tool is never one of these: verdicts are values.
"""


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


class CancelledError(AssayError):
    """Work was abandoned because the command is stopping."""

    exit_code = 130
