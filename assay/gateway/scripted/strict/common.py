"""Checks that every provider makes."""

import json
import re
from collections.abc import Collection, Iterator

from assay.gateway.prices import context_tokens
from assay.gateway.protocols.base import Json
from assay.gateway.scripted.script import Question

_BYTES_A_TOKEN = 4


def unknown(body: Json, known: Collection[str]) -> Iterator[str]:
    return (name for name in body if name not in known)


def generation(model: str) -> tuple[int, int]:
    """(5, 6) for gpt-5.6-sol, and (4, 5) for claude-haiku-4-5-20251001."""
    match = re.search(r"-(\d{1,2})(?!\d)(?:[.-](\d)(?!\d))?", model)
    return (int(match[1]), int(match[2] or 0)) if match else (0, 0)


def overflow(question: Question) -> tuple[int, int] | None:
    """The request's size and the model's context in tokens, if the one is over the other."""
    size, context = len(json.dumps(question.body)) // _BYTES_A_TOKEN, context_tokens(question.model, "")
    return (size, context) if context and size > context else None


def out_of_range(value: object, least: int, most: int) -> bool:
    return value is not None and not (type(value) is int and least <= value <= most)
