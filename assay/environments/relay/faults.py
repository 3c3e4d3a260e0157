"""What went wrong between the relay and the sources of packages. None of it says anything of a commit."""

import http.client
import socket
import ssl
import time
from dataclasses import dataclass, field
from typing import Self

from assay.environments.relay.rules import Role
from assay.errors import AssayError, InputError, NetworkError
from assay.sandbox.network.addresses import Origin, loopback_address
from assay.sandbox.network.upstream import OutOfReachError, ProxyError

SILENT_SECONDS = 15  # a client may give up before the relay does
OUT_OF_REACH = "builds may not reach this machine or its network, but for the indexes that you have set"


@dataclass(frozen=True)
class SourceFault:
    origin: Origin
    role: Role
    cause: str = ""  # none while the answer is still awaited
    status: int = 0
    since: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, origin: Origin, role: Role, what: int | Exception) -> Self:
        if isinstance(what, int):
            return cls(origin, role, f"it answered {what} {http.client.responses.get(what, '')}", what)
        return cls(origin, Role.ESSENTIAL if isinstance(what, ProxyError) else role, _in_words(what))

    @property
    def may_pass(self) -> bool:
        return self.status not in (401, 403) and self.cause != OUT_OF_REACH

    def stops(self, succeeded: bool, log: str) -> bool:
        if not self.cause:
            is_silent = time.monotonic() - self.since > SILENT_SECONDS
            return is_silent and not succeeded and self.role is not Role.OTHER
        if self.status == 403:  # which some indexes answer for what they lack
            return not succeeded and self.role is not Role.OTHER and ("403" in log or "orbidden" in log)
        if self.role is Role.ESSENTIAL:
            return True
        errors = (line for line in log.splitlines() if not line.startswith("[WARNING]"))
        is_blamed = not succeeded and any(self.origin.host in line for line in errors)
        return is_blamed and (self.role is Role.SEARCHED or self.cause == OUT_OF_REACH)

    def error(self, log: str) -> AssayError:
        end = f"\n{log.strip()[-600:]}".rstrip()
        if self.cause == OUT_OF_REACH:
            where = "on this machine" if loopback_address(self.origin.host) else "a private address"
            return InputError(
                f"A build needs {self.origin}, which is {where}, and which none of your settings names.{end}",
                f"If it serves packages, add `machine {self.origin.host}` to ~/.netrc, with any login.",
            )
        if self.status in (401, 403):
            return InputError(
                f"The package index {self.origin} refused the credentials: {self.cause}.{end}",
                "Put its login in your package manager's settings, or in ~/.netrc; see docs/environments.md.",
            )
        return NetworkError(
            f"The package index {self.origin} is not answering: {self.cause or 'it is silent'}.{end}",
            "Repeat the command to resume. If it is gone for good, see docs/environments.md.",
        )


def is_fault(status: int) -> bool:
    return status in (401, 403, 407, 408, 429) or status >= 500


def _in_words(error: Exception) -> str:
    if isinstance(error, OutOfReachError):
        return OUT_OF_REACH
    if isinstance(error, socket.gaierror):
        return f"its name cannot be looked up ({error.strerror})"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); SSL_CERT_FILE names what to trust"
    if isinstance(error, http.client.HTTPException):  # its own message would quote the answer
        return "its answer was cut short or garbled"
    return str(error) or type(error).__name__
