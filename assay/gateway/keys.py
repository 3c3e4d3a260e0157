"""Secrets for an endpoint: from the host's variables, or from a command on the host."""

import json
import os
import subprocess
import threading
import time
from weakref import WeakValueDictionary

from assay.errors import InputError
from assay.gateway import aws

_COMMAND_SECONDS = 120
# A tool can draw refusals at will, and must not be able to keep the user's command running.
_SECONDS_AFTER_A_USELESS_RENEWAL = 10


def read_key(variable: str | None, user: str) -> str | None:
    return read_secret(variable, user, "an API key", "api_key_env") if variable else None


def read_secret(variable: str, user: str, what: str, setting: str) -> str:
    secret = os.environ.get(variable, "").strip()
    if not secret:
        raise InputError(
            f"{user} needs {what}, and {variable} is not set.",
            f"Export {variable}, or name another variable in `{setting}`.",
        )
    if not (secret.isascii() and secret.isprintable()):
        raise InputError(f"{variable} holds characters that no API key has.", "Export the key alone.")
    return secret


class KeyCommand:
    """The tokens that one `api_key_command` has printed. Its lock keeps it from being pickled."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._lock = threading.Lock()
        self._useless: dict[int, float] = {}  # when a renewal last failed to cure each status
        self._failure: str | None = None
        self.issued: tuple[str, ...] = (self._run(),)  # a refused one may still be good elsewhere

    @property
    def token(self) -> str:
        return self.issued[-1]

    def renew(self, refused: str, status: int) -> str:
        """Calls that were refused together share one run of the command."""
        with self._lock:
            if self.token == refused and not self._resting(status):
                try:
                    fresh, self._failure = self._run(), None
                    self.issued = (*(each for each in self.issued if each != fresh), fresh)
                except InputError as error:
                    self._failure = error.cause
                if self.token == refused:
                    self.did_not_help(status)
            if self.token == refused and self._failure:
                raise InputError(self._failure)
            return self.token

    def did_not_help(self, status: int) -> None:
        self._useless[status] = time.monotonic()

    def _resting(self, status: int) -> bool:
        since = self._useless.get(status)
        return since is not None and time.monotonic() - since < _SECONDS_AFTER_A_USELESS_RENEWAL

    def _run(self) -> str:
        # Its errors go straight to the terminal. Quoted in ours, they could carry a secret into a run.
        remedy = "Run it in a shell: it must print the token alone, and ask for no input."
        try:
            done = subprocess.run(
                ["sh", "-c", self._command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                timeout=_COMMAND_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"`api_key_command` did not end within {_COMMAND_SECONDS} s.", remedy) from None
        if done.returncode:
            raise InputError(f"`api_key_command` exited with {done.returncode}.", remedy)
        token = done.stdout.decode("utf-8-sig", errors="replace").strip()
        if aws.credentials_in(token):
            return json.dumps(json.loads(token))
        if not (token and token.isascii() and token.isprintable()) or " " in token:
            raise InputError(f"`api_key_command` printed {'no token' if token else 'nothing'}.", remedy)
        return token


_in_use: WeakValueDictionary[str, KeyCommand] = WeakValueDictionary()
_starting = threading.Lock()


def key_command(command: str, user: str) -> KeyCommand:
    """Shared by every tool that names it, since a new token may revoke the one before."""
    with _starting:
        try:
            _in_use[command] = shared = _in_use.get(command) or KeyCommand(command)
        except InputError as error:
            raise InputError(f"{user} needs an API key, and its {error.cause}", error.remedy) from None
        return shared
