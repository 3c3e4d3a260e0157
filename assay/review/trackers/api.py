"""Requests to one API. No address is taken from a reply, so the token goes to no other host."""

import os
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import requests
from pydantic import TypeAdapter, ValidationError

from assay.errors import InputError, NetworkError
from assay.progress import Progress
from assay.records.bounded import check_size, parse_json

PAUSES_SECONDS = (1, 5, 15)  # between tries after a fault; a rate limit names its own
MOST_PAGES = 100
_LONGEST_WAIT_SECONDS = 900
_USUAL_WAIT_SECONDS = 60
_TIMEOUT_SECONDS = (10, 60)  # to connect, and between two parts of a reply
_LARGEST_MB = 32
_LONGEST_COMPLAINT = 200
_RESUME = "The statements that were fetched are saved. Repeat the command to go on."

Shape = TypeVar("Shape")


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: Any  # None unless it is JSON

    @property
    def complaint(self) -> str:
        """Wherever REST or GraphQL puts it."""
        if not isinstance(self.body, dict):
            return ""
        if self.status == 200:  # a `message` is then a commit's
            return str(self.body.get("errors") or "")
        return str(self.body.get("errors") or self.body.get("message") or self.body.get("error") or "")

    @property
    def wait_seconds(self) -> float | None:
        """None unless a rate limit refused the request, which GitHub may say with the status 200."""
        is_spent = self.headers.get("x-ratelimit-remaining") == "0" and bool(self.complaint)
        if not (self.status == 429 or is_spent or "rate limit" in self.complaint.lower()):
            return None
        if (seconds := self.headers.get("retry-after", "")).isdecimal():
            return float(seconds)
        if is_spent and (reset := self.headers.get("x-ratelimit-reset", "")).isdecimal():
            return max(float(reset) - time.time(), 0)
        return _USUAL_WAIT_SECONDS


class Api:
    def __init__(self, root: str, token: str, session: requests.Session, progress: Progress) -> None:
        self.host = urlsplit(root).netloc
        self._root, self._token, self._session, self._progress = root, token, session, progress

    def call(self, path: str = "", query: object = None) -> Reply:
        """A GET, or with a `query` a POST. The reply's status is 200 or 404."""
        for pause in (*PAUSES_SECONDS, None):
            try:
                reply = self._send(path, query)
            except requests.exceptions.SSLError as error:
                raise NetworkError(
                    f"No secure connection to {self.host}: {error}",
                    "If your company signs its certificate, name that authority's file in SSL_CERT_FILE.",
                ) from None
            except requests.RequestException as error:
                fault, wait = f"{self.host} cannot be reached: {_root_cause(error)}.", None
            else:
                fault, wait = f"{self.host} answered {reply.status}.", reply.wait_seconds
                if wait is None and reply.status < 500:
                    return self._accepted(reply)
            if wait is not None:
                fault = f"The rate limit of {self.host} is used up, for {wait:,.0f} s more."
            if pause is None or (wait or 0) > _LONGEST_WAIT_SECONDS:
                break
            self._progress.note(f"{fault} Waiting.")
            time.sleep(pause + (wait or 0))
        raise NetworkError(fault, _RESUME)

    def read(self, shape: type[Shape], body: object) -> Shape:
        try:
            return TypeAdapter(shape).validate_python(body)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the reply"
            raise self.unexpected(f"{place}: {first['msg']}") from None

    def unexpected(self, complaint: str) -> NetworkError:
        return NetworkError(
            f"{self.host} did not answer as its API should: {self._quoted(complaint)}.",
            "Check the address. If the API lies elsewhere, give `--api`.",
        )

    def _send(self, path: str, query: object) -> Reply:
        with self._session.request(
            "POST" if query else "GET",
            self._root + path,
            json=query,
            auth=self._authorize,  # as a header, a password in ~/.netrc would replace it
            allow_redirects=False,
            verify=os.environ.get("SSL_CERT_FILE") or True,
            timeout=_TIMEOUT_SECONDS,
            stream=True,
        ) as response:
            content = bytearray()
            for piece in response.iter_content(1 << 16):
                content += piece
                check_size(len(content), f"A reply of {self.host}", _LARGEST_MB)
        try:
            body = parse_json(bytes(content))
        except ValueError:
            body = None
        return Reply(response.status_code, response.headers, body)

    def _authorize(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _accepted(self, reply: Reply) -> Reply:
        if reply.status in (401, 403):
            raise InputError(
                f"{self.host} refused the token with {reply.status}: {self._quoted(reply.complaint)}.",
                "Give one that can read the project's commits, issues and pull requests.",
            )
        if 300 <= reply.status < 400:
            raise InputError(
                f"{self.host} redirects to {self._quoted(reply.headers.get('location', ''))}, and the "
                "token is not sent after it.",
                "If the project has moved, give its new address.",
            )
        if reply.status not in (200, 404):
            raise self.unexpected(f"{reply.status} {reply.complaint}")
        return reply

    def _quoted(self, text: str) -> str:
        return text.replace(self._token, "(the token)")[:_LONGEST_COMPLAINT] or "no reason given"


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or type(error).__name__
