"""What a failed call says about itself. That settles how long to wait, and never whose fault it was."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

# The words of OpenAI, Anthropic, Gemini, Bedrock, vLLM and llama.cpp.
_OVERFLOW = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) is too long|input token count.*exceeds"
    r"|request_too_large|maximum model length",
    re.IGNORECASE,
)


def is_overflow(error: str) -> bool:
    return _OVERFLOW.search(error) is not None


def may_pass(status: int | None) -> bool:
    """Whether waiting could help. A reply that broke off has the status 200."""
    return status is None or status in (200, 408, 409, 429) or status >= 500


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The header holds either those or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0)
    with suppress(KeyError, ValueError, TypeError):
        return max((parsedate_to_datetime(headers["retry-after"]) - datetime.now(UTC)).total_seconds(), 0)
    return None
