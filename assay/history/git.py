"""Running git with none of the user's settings. Everything is bytes, and every path is literal."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from assay.errors import GitError

OLDEST = (2, 32)
DEADLINE_SECONDS = 3600
ISOLATED = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",  # a store's tags are written as `packed-refs`, which reftable ignores
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
    "TZ": "UTC",
}
MISSING = re.compile(
    r"unable to read|could not read|cannot read|bad object|invalid object|invalid path", re.I
)


class RefusedError(GitError):
    """git ran to its end and said no: it was not killed, and did not run out of time or memory."""


class MissingObjectError(RefusedError):
    """The store lacks an object, as partial clones do, or holds a tree that git will not check out."""


class PatchError(GitError):
    """A patch does not apply to a tree, in a store that was then shown to be sound."""


def decode(path: bytes) -> str:
    return path.decode(errors="surrogateescape")


def encode(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


class Git:
    """Threads can share it."""

    def __init__(self, folder: Path, variables: Mapping[str, str] = ISOLATED) -> None:
        if not shutil.which("git"):
            raise GitError("git is not installed.", "Install git {}.{} or later.".format(*OLDEST))
        from git.cmd import Git as Commands

        self._commands = Commands(folder)
        self._variables = {"PATH": os.environ.get("PATH", os.defpath), **variables}
        self._reading = threading.Lock()

    def close(self) -> None:
        """Ends the process that `read_object` started."""
        with self._reading:
            self._commands.clear_cache()

    def version(self) -> str:
        """Raises GitError if it is too old."""
        version = self.text("version").split()[2]
        if tuple(map(int, version.split(".")[:2])) < OLDEST:
            raise GitError(f"git {version} is too old.", "Install git {}.{} or later.".format(*OLDEST))
        return version

    def run(self, *arguments: str, stdin: bytes = b"", variables: Mapping[str, str] | None = None) -> bytes:
        with self._start(arguments, subprocess.PIPE, variables or {}) as process:
            try:
                output, complaint = process.communicate(stdin, DEADLINE_SECONDS)
            except subprocess.TimeoutExpired:
                raise GitError(f"git {arguments[0]} took over {DEADLINE_SECONDS} s.") from None
        _check(arguments, process.returncode, complaint)
        return output

    def text(self, *arguments: str) -> str:
        return decode(self.run(*arguments)).removesuffix("\n")

    def read_object(self, oid: str) -> bytes | None:
        """From GitPython's one lasting `cat-file`, which takes only SHA-1. None if it cannot be read."""
        content = None
        with self._reading, contextlib.suppress(ValueError, OSError):
            try:
                if not self._commands.cat_file_all:  # GitPython would start it with the user's variables
                    self._commands.cat_file_all = self._execute(("cat-file", "--batch"), subprocess.PIPE, {})
                _, _, size, data = self._commands.get_object_data(oid)
                content = data if len(data) == size else None
            finally:
                if content is None:
                    self._commands.clear_cache()  # half an answer would pass for the next one
        return content

    def records(self, *arguments: str, stdin: bytes = b"") -> Iterator[bytes]:
        """NUL-separated output as it comes, so that a long history is never held whole."""
        with tempfile.TemporaryFile() as request:
            request.write(stdin)
            request.seek(0)
            with self._start(arguments, request, {}) as process:
                assert process.stdout
                assert process.stderr
                partial = b""
                while chunk := process.stdout.read(1 << 16):
                    *whole, partial = (partial + chunk).split(b"\0")
                    yield from whole
                complaint = process.stderr.read()
                _check(arguments, process.wait(), complaint)

    @contextlib.contextmanager
    def _start(
        self, arguments: Sequence[str], stdin: int | IO[bytes], variables: Mapping[str, str]
    ) -> Iterator["subprocess.Popen[bytes]"]:
        handle = self._execute(arguments, stdin, variables)
        with handle.proc as process:
            try:
                yield process
            finally:
                process.kill()

    def _execute(self, arguments: Sequence[str], stdin: int | IO[bytes], variables: Mapping[str, str]) -> Any:
        """GitPython's handle, which ends the process when it is dropped."""
        # GitPython can add variables but not remove them, hence `env -u`.
        wanted = {**self._variables, **variables}
        unset = [f"-u{name}" for name in os.environ if name not in wanted]
        execute: Any = self._commands.execute
        command = ["env", *unset, "git", *arguments]
        return execute(command, istream=stdin, env=wanted, as_process=True, start_new_session=True)


def _check(arguments: Sequence[str], exit_code: int, complaint: bytes) -> None:
    if exit_code:
        message = complaint.decode(errors="replace").strip()[-500:]
        kind: type[GitError] = MissingObjectError if MISSING.search(message) else RefusedError
        if not 0 < exit_code <= 128 or message.startswith("fatal: Out of memory"):
            kind = GitError
        raise kind(f"git {arguments[0]} failed: {message or f'exit {exit_code}'}")
