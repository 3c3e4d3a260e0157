"""Whose fault a failed model call was."""

import json
import re

from assay.gateway.protocols.base import Json
from assay.records.call import CallResult

# Gemini reports a wrong key, and Anthropic an empty account, as a plain bad request.
_ACCOUNT = re.compile(r"API_KEY_INVALID|API key not valid|credit balance|insufficient_quota", re.IGNORECASE)
_REQUEST = re.compile(r"invalid_request|invalid_prompt|context_length|INVALID_ARGUMENT")


def blame_status(status: int, body: str) -> CallResult:
    if status in (401, 402, 403) or _ACCOUNT.search(body):
        return CallResult.DENIED
    if status in (400, 413, 415, 422):
        return CallResult.BAD_REQUEST
    # That leaves rate limits, outages, and a redirect or a 404 from a wrong endpoint or model name.
    return CallResult.PROVIDER_FAULT


def blame_event(error: Json) -> CallResult:
    """For an error that arrives inside a reply whose status was 200."""
    body = json.dumps(error)
    return blame_status(400 if _REQUEST.search(body) else 500, body)
