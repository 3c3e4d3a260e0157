"""What is particular to Amazon: signed requests, and streams of binary frames.

botocore is imported where it is used, as that is slow and most runs never need it.
"""

import base64
import json
import os
import re
import struct
import zlib
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import NamedTuple, cast
from urllib.parse import urlsplit

from assay.errors import InputError
from assay.records.bounded import parse_json

EVENT_STREAM = "application/vnd.amazon.eventstream"
_STRING_HEADER = 7
_REGION_IN_HOST = re.compile(r"(?:^|\.)bedrock-runtime(?:-fips)?\.([a-z0-9-]+)\.")


class Credentials(NamedTuple):
    access_key: str
    secret_key: str
    session_token: str


def credentials_in(key: str) -> Credentials | None:
    """From JSON as `aws configure export-credentials` prints it. None for any other kind of key."""
    try:
        fields = parse_json(key)
        found = Credentials(
            fields["AccessKeyId"], fields["SecretAccessKey"], fields.get("SessionToken") or ""
        )
        return found if "".join(found).isprintable() else None
    except (ValueError, KeyError, TypeError):
        return None


def region_of(url: str) -> str:
    found = _REGION_IN_HOST.search(urlsplit(url).hostname or "")
    if region := found[1] if found else os.environ.get("AWS_REGION", "").strip():
        return region
    raise InputError(
        f"AWS credentials sign for one region, and {urlsplit(url).hostname} names none.", "Export AWS_REGION."
    )


def signature_headers(credentials: Credentials, url: str, payload: bytes) -> dict[str, str]:
    """Signature version 4."""
    import botocore.credentials
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest

    request = AWSRequest("POST", url, {"content-type": "application/json"}, payload)
    signer = SigV4Auth(botocore.credentials.Credentials(*credentials), "bedrock", region_of(url))
    signer.add_auth(request)
    return {name.lower(): value for name, value in request.headers.items()}


async def frames(
    chunks: AsyncIterable[bytes], scrub: Callable[[bytes], bytes]
) -> AsyncIterator[tuple[bytes, bytes]]:
    """Each frame, made afresh without secrets, and the event in it. A damaged one ends the stream."""
    from botocore.eventstream import EventStreamBuffer, ParserError

    buffer = EventStreamBuffer()
    with suppress(ParserError, struct.error, KeyError, TypeError, ValueError):
        async for chunk in chunks:
            buffer.add_data(chunk)
            for message in buffer:
                headers = cast(Mapping[str, object], message.headers)  # its stubs have this wrong
                yield _scrubbed(headers, scrub(message.payload), scrub)


def _scrubbed(
    received: Mapping[str, object], payload: bytes, scrub: Callable[[bytes], bytes]
) -> tuple[bytes, bytes]:
    headers = {name: scrub(str(value).encode()).decode() for name, value in received.items()}
    if headers.get(":message-type") != "event":
        kind = headers.get(":exception-type") or headers.get(":error-code")
        message = headers.get(":error-message") or payload.decode(errors="replace")
        return frame(headers, payload), json.dumps({"error": {"type": kind, "message": message}}).encode()
    if headers.get(":event-type") != "chunk":
        return frame(headers, payload), b""
    event = scrub(base64.b64decode(parse_json(payload)["bytes"]))
    return chunk_frame(event), event


def chunk_frame(event: bytes) -> bytes:
    headers = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    return frame(headers, json.dumps({"bytes": base64.b64encode(event).decode()}).encode())


def frame(headers: Mapping[str, str], payload: bytes) -> bytes:
    packed = b""
    for name, value in ((name.encode(), value.encode()) for name, value in headers.items()):
        packed += struct.pack("!B", len(name)) + name + struct.pack("!BH", _STRING_HEADER, len(value)) + value
    lengths = struct.pack("!II", 16 + len(packed) + len(payload), len(packed))  # 16 for these and two sums
    message = lengths + struct.pack("!I", zlib.crc32(lengths)) + packed + payload
    return message + struct.pack("!I", zlib.crc32(message))
