"""What the gateway must know of a model API, and helpers for reading JSON of any shape."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from assay.records.run import Tokens

Json = dict[str, Any]
REMOTE_CONTENT = "content that the provider would fetch from a URL"
SMALL_PROMPT = "Reply with the word OK."
# Not 1: some models refuse a limit under 16, or one that leaves them no room to think.
SMALL_LIMIT = 128


@dataclass
class Reading:
    """What has been learnt of one reply so far."""

    model: str = ""
    usage: Json = field(default_factory=dict)
    finished: bool = False
    cut: bool = False  # it ended at its token limit
    error: Json | None = None


class Api(Protocol):
    route: str  # a pattern for the paths that cost money, after any version segment
    free_route: str | None
    required_headers: Mapping[str, str]

    def authorization(self, key: str) -> dict[str, str]: ...

    def objection(self, request: Json) -> str | None:
        """Name what in the request would let the provider reach the web, or spend unseen."""

    def read(self, event: Json, reading: Reading) -> None:
        """Take in a whole reply, or one event of a stream."""

    def tokens(self, usage: Json) -> Tokens: ...

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        """The path and body of a one-message call, with at most `limit` tokens of output."""

    def answer(self, reply: Json) -> str: ...

    def small_request(self, model: str) -> tuple[str, Json]:
        """The path and body of a cheap call that every model accepts. Its reply may well be cut."""

    def output_limit(self, body: Json) -> int | None:
        """The most output tokens that a request allows, over all its candidates. None if it sets no limit."""


def table(value: object, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Json]:
    """The objects of a list. Some providers take a lone object for a list of one."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def count(usage: Json, key: str) -> int:
    value = usage.get(key)
    return value if isinstance(value, int) and value > 0 else 0


def setting(body: Json, *names: str) -> int:
    """The greatest of these numbers in a request, or 0. Providers also take 5.0 and "5" for 5."""
    found = (re.fullmatch(r"(\d{1,18})(\.0*)?", str(body.get(name))) for name in names)
    return max((int(match[1]) for match in found if match), default=0)


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def nested(value: object, *keys: str) -> Iterator[Json]:
    """Every object reached through these keys alone, which keeps out of a function's own arguments."""
    for item in tables(value):
        yield item
        for key in keys:
            yield from nested(item.get(key), *keys)


def is_remote(url: object) -> bool:
    return isinstance(url, str) and bool(url) and not url.startswith("data:")
