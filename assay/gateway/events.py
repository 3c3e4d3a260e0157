"""Cutting a reply into the smallest pieces that can be read, so that each is passed on at once."""

import json
import re
from collections.abc import AsyncIterable, AsyncIterator, Callable

from assay.gateway import aws
from assay.gateway.protocols.base import Json, tables

STREAM_TYPES = ("text/event-stream", aws.EVENT_STREAM)
_EVENT_END = re.compile(rb"\r?\n\r?\n")
_LINE_END = re.compile(rb"\n")


async def scrubbed_pieces(
    chunks: AsyncIterable[bytes], content_type: str, scrub: Callable[[bytes], bytes]
) -> AsyncIterator[tuple[bytes, bytes]]:
    """Each piece without secrets, and the data of its event, if it is one."""
    if content_type == aws.EVENT_STREAM:
        async for frame in aws.frames(chunks, scrub):
            yield frame
        return
    streamed = content_type in STREAM_TYPES
    async for raw in _pieces(chunks, streamed):
        piece = scrub(raw)
        yield piece, _event_data(piece) if streamed else b""


async def _pieces(chunks: AsyncIterable[bytes], streamed: bool) -> AsyncIterator[bytes]:
    """Server-sent events, or else lines. No key spans two pieces, so each can be searched for it alone."""
    boundary = _EVENT_END if streamed else _LINE_END
    pending = b""
    async for chunk in chunks:
        pending += chunk
        start = 0
        for match in boundary.finditer(pending, max(len(pending) - len(chunk) - 3, 0)):
            yield pending[start : match.end()]
            start = match.end()
        pending = pending[start:]
    if pending:
        yield pending


def _event_data(event: bytes) -> bytes:
    return b"\n".join(line[5:].strip() for line in event.splitlines() if line.startswith(b"data:"))


def objects(document: bytes) -> list[Json]:
    """A JSON object, or those of a JSON list, which is how Gemini streams without events."""
    try:
        return tables(json.loads(document))
    except (ValueError, RecursionError):
        return []
