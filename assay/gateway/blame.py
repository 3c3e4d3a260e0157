"""Whose fault a failed call is. A control decides: a request that the provider is known to have answered.

The tool sees a failure only once it has been shown to be its own. See adr/provider-blame.md.
"""

import asyncio
import itertools
from dataclasses import dataclass

from assay.gateway.faults import may_pass
from assay.gateway.meter import Meter, Stop
from assay.gateway.provider import ModelRequest, Provider
from assay.gateway.sender import QUEUE_SECONDS, Listener, Sender, Sent
from assay.records.call import Call, CallResult

PAUSES_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0)  # before each repeat of a failed request
LONGEST_WAIT_SECONDS = 900  # a provider that asks for more pauses the run
CONTROL_SECONDS = 20  # at least
_CONTROLS_FOR_AN_OUTAGE = 4  # a provider that fails half its calls passes so many by chance once in 16
_TURNS_FOR_A_REFUSAL = 2
_MOST_TURNS = 30


def quote(call: Call) -> str:
    return f"{call.status or 'no reply'}: {call.detail or 'the reply was empty'}"


@dataclass
class _Retries:
    """What is known so far about one failing request."""

    turn: int = 0
    cleared: int = 0  # controls that were answered in a row
    outage: Call | None = None  # the latest control, if it was not

    def blames_tool(self, sent: Sent) -> bool:
        passing = may_pass(sent.call.status) and not (sent.reply.is_throttled or sent.call.overflow)
        return self.cleared >= (_CONTROLS_FOR_AN_OUTAGE if passing else 1)

    def is_over(self, sent: Sent) -> bool:
        patient = sent.reply.is_throttled or may_pass((self.outage or sent.call).status)
        return self.turn >= (len(PAUSES_SECONDS) if patient else _TURNS_FOR_A_REFUSAL)


class Retrier:
    """Sends a tool's request again until it is answered, or its failure is known to be the tool's."""

    def __init__(self, sender: Sender, provider: Provider, meter: Meter) -> None:
        self._sender, self._provider, self._meter = sender, provider, meter
        self._url = sender.endpoint.url.rstrip("/")

    async def deliver(self, request: ModelRequest, tool: Listener) -> Sent | None:
        """The reply for the tool. None if the trial has been ended, or the tool has hung up."""
        sent = await self._send_until_settled(request, tool)
        if sent is None:
            self._meter.gave_up |= tool.is_gone() and self._meter.is_main(request.model)
            return None
        if sent.call.result is CallResult.ANSWERED:
            self._provider.answered(request, sent.call.seconds, self._sender.endpoint.model)
        self._meter.delivered(sent.call)
        return sent

    async def control(self) -> Call | None:
        """The control's call, if it fails. Where no request is known to be good, there is none."""
        provider = self._provider
        if provider.known_good is None or provider.ledger_file is None:
            return None
        meter = Meter(provider.ledger_file, self._meter.run_budget)
        seconds = max(CONTROL_SECONDS, 3 * provider.known_seconds)
        await self._back_off(Listener())
        sent = await self._sender.send(provider.known_good, meter, Listener(), seconds)
        if sent is None:
            self._meter.halt(Stop.RUN_BUDGET)
            return None
        if sent.call.result is CallResult.ANSWERED:
            return None
        provider.backoffs.hold(self._url, min(sent.reply.wait_asked or 0, LONGEST_WAIT_SECONDS))
        return sent.call

    async def _send_until_settled(self, request: ModelRequest, tool: Listener) -> Sent | None:
        retries, failed = _Retries(), list[Call]()
        for sends in itertools.count():
            answers = self._provider.answers
            sent = await self._sender.send(request, self._meter, tool) if await self._back_off(tool) else None
            if sent is None or sent.call.result is CallResult.ANSWERED or sent.reply.streamed:
                return sent
            failed.append(sent.call)
            if self._meter.is_own_failure(sent.call) or retries.blames_tool(sent):
                return Sent(self._blame_tool(failed), sent.reply)
            if (wait := sent.reply.wait_asked or 0) > LONGEST_WAIT_SECONDS:
                self._meter.halt(Stop.PROVIDER, f"{quote(sent.call)} It asks for a wait of {wait:.0f} s.")
            elif retries.is_over(sent):
                self._meter.halt(Stop.PROVIDER, quote(retries.outage or sent.call))
            else:
                with self._meter.clock.waiting(already=sent.call.seconds):
                    await self._wait_and_control(retries, sent, tool)
                # A rate limit that lets other trials through is a queue, and no outage.
                queued = sent.reply.is_throttled and self._provider.answers > answers
                retries.turn += not queued or sends >= _MOST_TURNS
            if self._meter.stop or (tool.is_gone() and (retries.outage or sent.reply.is_throttled)):
                break
            if tool.is_gone():
                return sent  # with no sign of an outage, so the end of the try decides
        return None

    async def _wait_and_control(self, retries: _Retries, sent: Sent, tool: Listener) -> None:
        pause = PAUSES_SECONDS[retries.turn]
        if sent.reply.is_throttled:
            self._provider.backoffs.hold(self._url, max(pause, sent.reply.wait_asked or 0))
            await self._back_off(tool)
            if retries.turn < len(PAUSES_SECONDS) - 1:
                return  # a control would only use up the rate limit
        retries.outage = await self.control()
        if retries.outage:
            retries.cleared = 0
            self._provider.backoffs.hold(self._url, pause)
            return
        retries.cleared += 1
        if not retries.blames_tool(sent):
            await asyncio.sleep(pause)

    async def _back_off(self, tool: Listener) -> bool:
        """Waits until the endpoint may be called. False if that is no longer wanted."""
        while seconds := self._provider.backoffs.seconds_left(self._url):
            with self._meter.clock.waiting():
                await asyncio.sleep(min(seconds, 5 * QUEUE_SECONDS))
            if self._meter.stop or tool.is_gone():
                return False
        return True

    def _blame_tool(self, failed: list[Call]) -> Call:
        for call in failed:
            self._meter.record(blamed := call.model_copy(update={"result": CallResult.BAD_REQUEST}))
        return blamed
