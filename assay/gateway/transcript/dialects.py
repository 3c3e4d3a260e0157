"""Each API's requests and replies, read into one form. Anything of an unknown shape is passed over."""

import json
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from assay.gateway.protocols.base import Json, table, tables, text

Kind = Literal["system", "user", "agent", "reasoning", "call", "result"]
_ROLES: dict[str, Kind] = {"system": "system", "developer": "system", "assistant": "agent", "model": "agent"}


class Part(NamedTuple):
    kind: Kind
    text: str  # for a call, its arguments
    call_id: str = ""
    function: str = ""


@dataclass
class Reply:
    """Put together from a stream, whose events each add to one slot."""

    _pieces: list[list[Part]] = field(default_factory=list)
    _slots: dict[Hashable, list[Part]] = field(default_factory=dict)

    def add(self, slot: Hashable, piece: Part) -> None:
        pieces = self._slots.get(slot)
        # Some servers give every call of a reply the index 0.
        if pieces is None or piece.call_id not in ("", pieces[0].call_id):
            pieces = self._slots[slot] = []
            self._pieces.append(pieces)
        pieces.append(piece)

    def add_whole(self, part: Part) -> None:
        self._pieces.append([part])

    @property
    def parts(self) -> list[Part]:
        return [each[0]._replace(text="".join(piece.text for piece in each)) for each in self._pieces]


class Dialect(NamedTuple):
    request: Callable[[Json], Iterator[Part]]
    reply: Callable[[Json, Reply], None]  # takes in a whole reply, or one event


def _speaker(message: Json) -> Kind:
    return _ROLES.get(text(message.get("role")), "user")


def _texts(content: object) -> list[str]:
    """An image or a file is named by its type, and left out."""
    if isinstance(content, str):
        return [content]
    return [
        text(block.get("text")) if "text" in block else f"[{text(block.get('type')) or 'data'}]"
        for block in tables(content)
    ]


def _json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _chat_request(body: Json) -> Iterator[Part]:
    for message in tables(body.get("messages")):
        texts = _texts(message.get("content"))
        if message.get("role") in ("tool", "function"):
            yield Part(
                "result", "\n".join(texts), text(message.get("tool_call_id")), text(message.get("name"))
            )
        else:
            yield from (Part(_speaker(message), each) for each in texts)


def _chat_reply(event: Json, reply: Reply) -> None:
    for choice in tables(event.get("choices")):
        if choice.get("index"):
            continue
        message = table(choice, "delta") or table(choice, "message")
        reasoning = text(message.get("reasoning_content")) or text(message.get("reasoning"))
        reply.add("reasoning", Part("reasoning", reasoning))
        reply.add("text", Part("agent", "".join(_texts(message.get("content") or message.get("refusal")))))
        for position, call in enumerate(tables(message.get("tool_calls"))):
            function = table(call, "function") or table(call, "custom")
            arguments = _json(function.get("arguments") or function.get("input") or "")
            piece = Part("call", arguments, text(call.get("id")), text(function.get("name")))
            reply.add(str(call.get("index", position)), piece)


def _responses_request(body: Json) -> Iterator[Part]:
    yield Part("system", text(body.get("instructions")))
    yield Part("user", text(body.get("input")))
    for item in tables(body.get("input")):
        yield from _responses_item(item)


def _responses_item(item: Json) -> Iterator[Part]:
    kind, call_id = text(item.get("type")), text(item.get("call_id"))
    if kind == "reasoning":
        yield Part("reasoning", "\n".join(_texts(item.get("content") or item.get("summary"))))
    elif kind.endswith("_call"):
        arguments = next(
            (item[key] for key in ("arguments", "input", "action", "operation") if key in item), ""
        )
        yield Part("call", _json(arguments), call_id, text(item.get("name")) or kind.removesuffix("_call"))
    elif kind.endswith("_output"):
        output = item.get("output", item.get("tools", ""))
        is_content = kind in ("function_call_output", "custom_tool_call_output")
        yield Part("result", "\n".join(_texts(output)) if is_content else _json(output), call_id)
    elif kind.startswith("compaction"):
        yield Part("system", f"[{kind}]")
    else:
        yield from (Part(_speaker(item), each) for each in _texts(item.get("content")))


def _responses_reply(event: Json, reply: Reply) -> None:
    """A stream's last event may repeat its items, or leave them out."""
    if event.get("type") == "response.output_item.done":
        items = tables(event.get("item"))
    else:
        items = [] if reply.parts else tables((table(event, "response") or event).get("output"))
    for item in items:
        for part in _responses_item(item):
            reply.add_whole(part)


def _messages_request(body: Json) -> Iterator[Part]:
    yield from (Part("system", each) for each in _texts(body.get("system")))
    for message in tables(body.get("messages")):
        yield Part(_speaker(message), text(message.get("content")))
        yield from (_messages_block(block, _speaker(message)) for block in tables(message.get("content")))


def _messages_block(block: Json, speaker: Kind) -> Part:
    match block.get("type"):
        case "thinking" | "redacted_thinking":
            return Part("reasoning", text(block.get("thinking")))
        case "tool_use" | "server_tool_use":
            arguments = _json(block.get("input") or "")
            return Part("call", arguments, text(block.get("id")), text(block.get("name")))
        case "tool_result":
            return Part("result", "\n".join(_texts(block.get("content"))), text(block.get("tool_use_id")))
        case "compaction":
            return Part(speaker, text(block.get("content")))
    return Part(speaker, _texts(block)[0])


def _messages_reply(event: Json, reply: Reply) -> None:
    slot, delta = str(event.get("index")), table(event, "delta")
    for block in tables(event.get("content")):
        reply.add_whole(_messages_block(block, "agent"))
    if event.get("type") == "content_block_start":
        reply.add(slot, _messages_block(table(event, "content_block"), "agent"))
    elif event.get("type") == "content_block_delta":
        added = (text(delta.get(key)) for key in ("text", "thinking", "partial_json", "content"))
        reply.add(slot, Part("agent", "".join(added)))


def _gemini_request(body: Json) -> Iterator[Part]:
    instruction = table(body, "systemInstruction") or table(body, "system_instruction")
    yield from (_gemini_part(part, "system") for part in tables(instruction.get("parts")))
    for content in tables(body.get("contents")):
        yield from (_gemini_part(part, _speaker(content)) for part in tables(content.get("parts")))


def _gemini_part(part: Json, speaker: Kind) -> Part:
    if call := table(part, "functionCall") or table(part, "function_call"):
        return Part("call", _json(call.get("args") or ""), text(call.get("id")), text(call.get("name")))
    if result := table(part, "functionResponse") or table(part, "function_response"):
        response = table(result, "response")
        output = response["output"] if response.keys() == {"output"} else response
        return Part("result", _json(output), text(result.get("id")), text(result.get("name")))
    if "inlineData" in part or "inline_data" in part:
        return Part(speaker, "[data]")
    return Part("reasoning" if part.get("thought") else speaker, text(part.get("text")))


def _gemini_reply(event: Json, reply: Reply) -> None:
    for candidate in tables(event.get("candidates"))[:1]:
        for each in tables(table(candidate, "content").get("parts")):
            part = _gemini_part(each, "agent")
            if part.kind == "call":
                reply.add_whole(part)
            else:
                reply.add(part.kind, part)


_MESSAGES = Dialect(_messages_request, _messages_reply)
DIALECTS = {
    "chat": Dialect(_chat_request, _chat_reply),
    "responses": Dialect(_responses_request, _responses_reply),
    "messages": _MESSAGES,
    "bedrock": _MESSAGES,
    "vertex": _MESSAGES,
    "gemini": Dialect(_gemini_request, _gemini_reply),
}
