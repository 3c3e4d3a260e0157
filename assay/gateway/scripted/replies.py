"""A scripted reply in each API's own form, both whole and as a stream."""

import json
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from assay.config.tools import ProtocolName
from assay.gateway.protocols.base import Json, table
from assay.gateway.scripted.script import CallFunction, Question, Say
from assay.records.run import Tokens


@dataclass(frozen=True)
class Forms:
    whole: Json
    events: list[Json]


def _identifier(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _chat(question: Question, reply: Say | CallFunction, tokens: Tokens) -> Forms:
    head = {"id": _identifier("chatcmpl"), "created": 1, "model": question.model}
    prompt = tokens.input + tokens.cache_read
    usage = {
        "prompt_tokens": prompt,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
        "completion_tokens": tokens.output,
        "total_tokens": prompt + tokens.output,
    }
    message: Json = {"role": "assistant", "content": reply.text if isinstance(reply, Say) else None}
    if isinstance(reply, CallFunction):
        function = {"name": reply.name, "arguments": json.dumps(reply.arguments)}
        message["tool_calls"] = [
            {"index": 0, "id": _identifier("call"), "type": "function", "function": function}
        ]
    end = {"index": 0, "finish_reason": "stop" if isinstance(reply, Say) else "tool_calls"}
    chunks: list[Json] = [{"choices": [{"index": 0, "delta": message}]}, {"choices": [end | {"delta": {}}]}]
    if table(question.body, "stream_options").get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    return Forms(
        head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage},
        [head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks],
    )


def _responses(question: Question, reply: Say | CallFunction, tokens: Tokens) -> Forms:
    item: Json = {"id": _identifier("item"), "status": "completed"}
    if isinstance(reply, Say):
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    elif isinstance(reply.arguments, str):
        item |= {"type": "custom_tool_call", "call_id": _identifier("call"), "name": reply.name}
        item["input"] = reply.arguments
    else:
        item |= {"type": "function_call", "call_id": _identifier("call"), "name": reply.name}
        item["arguments"] = json.dumps(reply.arguments)
    prompt = tokens.input + tokens.cache_read
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": {"cached_tokens": tokens.cache_read},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": tokens.output // 2},
        "total_tokens": prompt + tokens.output,
    }
    head = {"id": _identifier("resp"), "object": "response", "created_at": 1, "model": question.model}
    whole = head | {"status": "completed", "output": [item], "usage": usage}
    delta = {
        "type": "response.output_text.delta",
        "item_id": item["id"],
        "output_index": 0,
        "content_index": 0,
    }
    events: list[Json] = [
        {"type": "response.created", "response": head | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        *([delta | {"delta": reply.text}] if isinstance(reply, Say) else []),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]
    return Forms(whole, events)


def _messages(question: Question, reply: Say | CallFunction, tokens: Tokens) -> Forms:
    block: Json
    if isinstance(reply, Say):
        block, reason = {"type": "text", "text": reply.text}, "end_turn"
        empty, delta = block | {"text": ""}, {"type": "text_delta", "text": reply.text}
    else:
        block = {"type": "tool_use", "id": _identifier("toolu"), "name": reply.name, "input": reply.arguments}
        empty, reason = block | {"input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    usage = {
        "input_tokens": tokens.input,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "output_tokens": tokens.output,
    }
    head = {"id": _identifier("msg"), "type": "message", "role": "assistant"}
    # A cloud answers with the maker's name for the model.
    head["model"] = re.sub(r".*anthropic\.|-v\d+(:\d+)?$", "", question.model).replace("@", "-")
    events: list[Json] = [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": reason},
            "usage": {"output_tokens": tokens.output},
        },
        {"type": "message_stop"},
    ]
    return Forms(head | {"content": [block], "stop_reason": reason, "usage": usage}, events)


def _gemini(question: Question, reply: Say | CallFunction, tokens: Tokens) -> Forms:
    part: Json
    if isinstance(reply, Say):
        part = {"text": reply.text}
    else:
        part = {"functionCall": {"name": reply.name, "args": reply.arguments}, "thoughtSignature": "c2lnbmVk"}
    prompt, thoughts = tokens.input + tokens.cache_read, tokens.output // 2
    usage = {
        "promptTokenCount": prompt,
        "cachedContentTokenCount": tokens.cache_read,
        "candidatesTokenCount": tokens.output - thoughts,
        "thoughtsTokenCount": thoughts,
        "totalTokenCount": prompt + tokens.output,
    }
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    whole = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": question.model}
    return Forms(whole, [whole])


WRITERS: dict[ProtocolName, Callable[[Question, Say | CallFunction, Tokens], Forms]] = {
    "chat": _chat,
    "responses": _responses,
    "messages": _messages,
    "gemini": _gemini,
    "bedrock": _messages,
    "vertex": _messages,
}
