"""What Anthropic refuses."""

import re
from collections.abc import Iterator

from assay.gateway.protocols.base import Json, count, nested, table, tables, text
from assay.gateway.scripted.script import Question
from assay.gateway.scripted.strict.common import generation, out_of_range, overflow, unknown

MODELS = re.compile(r"claude-")

_FIRST_VERSION, _VERSION_WITHOUT_SAMPLING = "2023-06-01", "2026-10-21"
_SAMPLING = ("temperature", "top_p", "top_k")
_STABLE = """cache_control container diagnostics inference_geo max_tokens messages metadata model
    output_config service_tier speed stop_sequences stream system thinking tool_choice tools temperature
    top_k top_p"""
_BETA = """billing_policy compaction context_management fallback_credit_token fallbacks mcp_servers
    output_format resumption server_timeout_minutes thread"""
_LEAST_THINKING, _MOST_CACHE_MARKS = 1024, 4


def error(status: int, message: str) -> Json:
    kind = "authentication_error" if status == 401 else "invalid_request_error"
    return {"type": "error", "error": {"type": kind, "message": message}}


def complaints(question: Question) -> Iterator[str]:
    body, version = question.body, question.headers.get("anthropic-version")
    if version not in (_FIRST_VERSION, _VERSION_WITHOUT_SAMPLING):
        yield f"anthropic-version: {'not a valid version' if version else 'header is required'}"
    known = f"{_STABLE} {_BETA}" if question.headers.get("anthropic-beta") else _STABLE
    for name in unknown(body, known.split()):
        yield f"{name}: Extra inputs are not permitted"
    for name in _SAMPLING:
        neutral = name == "temperature" and body.get(name) == 1
        retired = version == _VERSION_WITHOUT_SAMPLING or (
            generation(question.model) >= (4, 7) and not neutral
        )
        if name in body and retired:
            yield f"{name}: not supported by this model and version"
    yield from _limits(question.model, body)
    yield from _messages(tables(body.get("messages")))
    for tool in tables(body.get("tools")):
        if tool.get("type") in (None, "custom") and not (tool.get("name") and "input_schema" in tool):
            yield "tools: name and input_schema are required"
    blocks = nested(
        [each for key in ("tools", "system", "messages") for each in tables(body.get(key))], "content"
    )
    if sum(bool(block.get("cache_control")) for block in blocks) > _MOST_CACHE_MARKS:
        yield f"At most {_MOST_CACHE_MARKS} blocks may have cache_control."
    if sizes := overflow(question):
        yield f"prompt is too long: {sizes[0]} tokens > {sizes[1]} maximum"


def _limits(model: str, body: Json) -> Iterator[str]:
    most = 128_000 if generation(model) >= (4, 6) else 64_000
    if body.get("max_tokens") is None:
        yield "max_tokens: Field required"
    if out_of_range(body.get("max_tokens"), 0, most):
        yield f"max_tokens: {body['max_tokens']} is not within the {most} that {model} allows"
    thinking = table(body, "thinking")
    if thinking.get("type") == "enabled":
        if generation(model) >= (4, 7):
            yield "thinking.type: this model takes adaptive, and not enabled"
        if not _LEAST_THINKING <= count(thinking, "budget_tokens") < count(body, "max_tokens"):
            yield f"thinking.budget_tokens: must be at least {_LEAST_THINKING}, and less than max_tokens"
    if thinking.get("type") == "adaptive" and generation(model) < (4, 6):
        yield "thinking.type: this model does not support adaptive"


def _messages(messages: list[Json]) -> Iterator[str]:
    if not messages:
        yield "messages: at least one message is required"
    blocks = [block for message in messages for block in tables(message.get("content"))]
    if any(block.get("type") == "text" and not block.get("text") for block in blocks):
        yield "messages: text content blocks must be non-empty"
    calls = {text(block.get("id")) for block in blocks if block.get("type") == "tool_use"}
    if calls != {text(block.get("tool_use_id")) for block in blocks if block.get("type") == "tool_result"}:
        yield "messages: each tool_use needs its tool_result, and each tool_result its tool_use"
