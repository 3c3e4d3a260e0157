"""One metered call, from the request that was sent to the last byte of its reply."""

import json
import time
import uuid
from datetime import UTC, datetime

from assay.gateway.endpoint import Endpoint
from assay.gateway.events import objects
from assay.gateway.faults import is_overflow
from assay.gateway.prices import Prices
from assay.gateway.protocols.base import Api, Json, Reading, table
from assay.gateway.protocols.messages import long_cache_writes
from assay.records.call import Call, CallResult
from assay.records.run import Tokens

_BYTES_A_TOKEN = 4
_LONGEST_DETAIL = 300


def new_call(path: str, model: str, result: CallResult, detail: str = "") -> Call:
    return Call(
        id=uuid.uuid4().hex,
        started=datetime.now(UTC).isoformat(timespec="milliseconds"),
        path=path[:_LONGEST_DETAIL],
        model=model[:_LONGEST_DETAIL],
        result=result,
        detail=detail[:_LONGEST_DETAIL],
    )


class Exchange:
    def __init__(self, call: Call, request_bytes: int, api: Api, endpoint: Endpoint, prices: Prices) -> None:
        self._call = call
        self._api = api
        self._endpoint = endpoint
        self._prices = prices
        self._started = time.monotonic()
        self._reading = Reading()
        self._sent = request_bytes // _BYTES_A_TOKEN
        self._received = 0

    def take_event(self, data: bytes) -> list[Json]:
        self._reading.finished |= data == b"[DONE]"
        self._received += 1  # most events carry about one token
        return self._take(data)

    def take_document(self, document: bytes) -> None:
        self._reading.finished = bool(self._take(document))
        self._received = len(document) // _BYTES_A_TOKEN

    def so_far(self) -> Call:
        return self._conclude(CallResult.OPEN, None, "", billed=True)

    def failed(self, status: int, body: bytes) -> Call:
        """Every failure stands as the provider's until a control shows that it is the tool's."""
        return self._conclude(CallResult.PROVIDER_FAULT, status, body.decode(errors="replace"), billed=False)

    def unreachable(self, cause: str) -> Call:
        return self._conclude(CallResult.PROVIDER_FAULT, None, cause, billed=False)

    def ended(self, status: int) -> Call:
        reading = self._reading
        if reading.error is not None:
            billed = bool(reading.usage)
            return self._conclude(CallResult.PROVIDER_FAULT, status, json.dumps(reading.error), billed)
        if not reading.finished:
            detail = "the reply broke off, or was not in the form of this API"
            return self._conclude(CallResult.PROVIDER_FAULT, status, detail, billed=True)
        return self._conclude(CallResult.ANSWERED, status, "", billed=True)

    def _take(self, data: bytes) -> list[Json]:
        found = objects(data)
        for event in found:
            self._api.read(event, self._reading)
            if error := event.get("error"):
                self._reading.error = table(error) or {"message": error}
        return found

    def _conclude(self, result: CallResult, status: int | None, detail: str, billed: bool) -> Call:
        reading = self._reading
        tokens = self._api.tokens(reading.usage)
        estimated = billed and not (reading.finished and reading.usage)
        if estimated:
            reported_input = tokens.input + tokens.cache_read + tokens.cache_write
            tokens = tokens if reported_input else Tokens(input=self._sent, output=tokens.output)
            tokens = tokens.model_copy(update={"output": max(tokens.output, self._received)})
        names = (reading.model, self._call.model)
        return self._call.model_copy(
            update={
                "result": result,
                "status": status,
                "detail": " ".join(detail.split())[:_LONGEST_DETAIL],
                "served_by": reading.model,
                "seconds": round(time.monotonic() - self._started, 3),
                "tokens": tokens,
                "estimated": estimated,
                "overflow": is_overflow(detail),
                "cut": reading.cut,
                "cost_usd": self._prices.cost(
                    tokens, names, self._endpoint.url, long_cache_writes(reading.usage)
                ),
            }
        )
