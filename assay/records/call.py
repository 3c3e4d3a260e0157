"""One model call, as the gateway saw it. It holds no header and no prompt."""

from enum import StrEnum

from assay.records.base import Stored
from assay.records.run import Tokens


class CallResult(StrEnum):
    OPEN = "open"  # sent, and its end was never seen
    ANSWERED = "answered"
    BAD_REQUEST = "bad_request"  # it failed while the provider answered the control, so the tool caused it
    REFUSED = "refused"  # by the gateway, so the provider never saw it
    PROVIDER_FAULT = "provider_fault"
    DENIED = "denied"  # only in runs that the first scoring rules made: a refused key or account


class Call(Stored):
    """A line of `requests.jsonl`. It is written before the call is sent and again after; the later counts."""

    id: str
    started: str  # ISO 8601 in UTC
    path: str
    result: CallResult
    model: str = ""  # as asked for
    served_by: str = ""  # as the provider named it
    status: int | None = None
    detail: str = ""
    seconds: float = 0
    tokens: Tokens = Tokens()
    estimated: bool = False  # the provider gave no final count, so tokens come from the bytes on the wire
    overflow: bool = False  # the provider said that the request was over the model's context
    cut: bool = False  # the reply ended at its token limit
    cost_usd: float | None = 0  # None when the model has no price
