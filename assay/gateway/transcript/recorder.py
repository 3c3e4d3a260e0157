"""From a try's model calls to its steps. Requests repeat the conversation, so only what is new counts."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable

from atif import Agent, Metrics, Observation, ObservationResult, Step, ToolCall

from assay.gateway.protocols.base import Json
from assay.gateway.transcript.dialects import Part
from assay.gateway.transcript.storage import LONGEST_TEXT, Steps, shortened
from assay.records.bounded import parse_json
from assay.records.call import Call, CallResult

_MOST_PARTS = 10_000  # of one request, counted from its end
_LONGEST_NAME = 200


class Recorder:
    """Used on the gateway's event loop. `scrub` removes secrets, which a stream may have spelt in pieces."""

    def __init__(self, scrub: Callable[[bytes], bytes]) -> None:
        self._scrub = scrub
        self._steps = Steps()
        self._seen: set[int] = set()
        self._said: set[int] = set()  # the model's own texts
        self._call_ids: set[str] = set()
        self._unanswered: list[tuple[ToolCall, Step]] = []

    def asked(self, parts: Iterable[Part]) -> Step:
        """Gives the step for the reply. It has its place from now, as calls may overlap."""
        new = self._new(parts)
        for kind, group in itertools.groupby(new, lambda part: part.kind):
            if kind == "result":
                for part in group:
                    self._observe(part)
                continue
            message = self._kept("\n\n".join(part.text for part in group))
            step = Step(step_id=1, source="system" if kind == "system" else "user", message=message)
            if kind == "agent":  # the tool's own example, or its account of an earlier reply
                step = Step(step_id=1, source="agent", message=message, is_copied_context=True)
            self._steps.add(step)
        reply = Step(step_id=1, source="agent", message="")
        self._steps.add(reply)
        return reply

    def replied(self, step: Step, parts: list[Part], call: Call | None) -> None:
        """`call` is None if the try ended first."""
        said = [part.text for part in parts if part.kind == "agent" and part.text]
        self._said |= {_gist(each) for each in (*said, "".join(said))}
        step.message = self._kept("\n\n".join(said))
        thoughts = [part.text for part in parts if part.kind == "reasoning" and part.text]
        step.reasoning_content = self._kept("\n\n".join(thoughts)) or None
        step.tool_calls = [self._tool_call(part, step) for part in parts if part.kind == "call"] or None
        if call is None:
            step.extra = {"error": "The call was not answered before the tool ended."}
        else:
            step.timestamp, step.model_name = call.started, self._name(call.served_by or call.model) or None
            step.metrics = _metrics(call)
            step.extra = {"request_id": call.id}
            if call.result is not CallResult.ANSWERED:
                step.extra["error"] = self._kept(f"{call.status or 'No reply'}: {call.detail}")
        self._steps.changed(step)

    def finish(self, name: str, version: str | None, model: str | None) -> str | None:
        """The transcript as JSON. None if no call was made."""
        return self._steps.to_json(Agent(name=name, version=version or "unknown", model_name=model))

    def _new(self, parts: Iterable[Part]) -> list[Part]:
        """Calls and reasoning are known from the replies that held them."""
        spoken = [
            part
            for part in parts
            if part.kind == "result" or (part.text and part.kind not in ("call", "reasoning"))
        ][-_MOST_PARTS:]
        new, repeats = [], Counter[Part]()
        for position, part in enumerate(spoken, 1):
            if part.kind == "agent":
                is_new = _gist(part.text) not in self._said
                self._said.add(_gist(part.text))
            else:
                repeats[part] += 1
                key = hash((part, repeats[part]))
                # What the model is to answer is new even if it has been said before.
                is_new = key not in self._seen or (position == len(spoken) and part.kind != "system")
                self._seen.add(key)
            if is_new:
                new.append(part)
        return new

    def _observe(self, result: Part) -> None:
        call_id, function = self._name(result.call_id), self._name(result.function)
        waiting = [each for each in self._unanswered if each[0].tool_call_id == call_id]
        if not waiting and call_id in self._call_ids:
            return  # the tool has cut an old result short, or sent it again
        # Gemini's calls need have no id.
        waiting = waiting[-1:] or [each for each in self._unanswered if each[0].function_name == function]
        if call_id:
            self._call_ids.add(call_id)
        observed = ObservationResult(content=self._kept(result.text))
        if not waiting:
            self._steps.add(
                Step(step_id=1, source="system", message="", observation=Observation(results=[observed]))
            )
            return
        call, step = waiting[0]
        self._unanswered = [each for each in self._unanswered if each[0] is not call]
        observed.source_call_id = call.tool_call_id
        step.observation = step.observation or Observation(results=[])
        step.observation.results.append(observed)
        self._steps.changed(step)

    def _tool_call(self, part: Part, step: Step) -> ToolCall:
        call = ToolCall(
            tool_call_id=self._name(part.call_id) or f"unnamed-{len(self._call_ids) + 1}",
            function_name=self._name(part.function),
            arguments=self._arguments(part.text),
        )
        self._call_ids.add(call.tool_call_id)
        self._unanswered.append((call, step))
        return call

    def _arguments(self, written: str) -> Json:
        """ATIF wants an object, where a custom tool takes free text and a model may write broken JSON."""
        try:
            arguments = parse_json(written or "{}")
        except ValueError:
            arguments = None
        if not isinstance(arguments, dict):
            return {"input": self._kept(written)}
        return {self._name(name): self._kept_within(value) for name, value in arguments.items()}

    def _kept_within(self, value: object) -> object:
        if isinstance(value, dict):
            return {self._name(name): self._kept_within(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self._kept_within(each) for each in value]
        return self._kept(value) if isinstance(value, str) else value

    def _name(self, name: str) -> str:
        return self._kept(name)[:_LONGEST_NAME]

    def _kept(self, text: str) -> str:
        return shortened(self._scrub(text.encode(errors="replace")).decode(), LONGEST_TEXT)


def _gist(text: str) -> int:
    """Tools trim and join a reply's text before they send it back."""
    return hash("".join(text.split()))


def _metrics(call: Call) -> Metrics:
    tokens = call.tokens
    return Metrics(
        prompt_tokens=tokens.input + tokens.cache_read + tokens.cache_write,
        cached_tokens=tokens.cache_read,
        completion_tokens=tokens.output,
        cost_usd=call.cost_usd,
    )
