"""What OpenAI refuses, in chat completions and in responses."""

import re
from collections.abc import Iterator

from assay.gateway.protocols.base import Json, nested, table, tables, text
from assay.gateway.scripted.script import Question
from assay.gateway.scripted.strict.common import generation, out_of_range, overflow, unknown

MODELS = re.compile(r"gpt-\d|o\d\b")

_BOTH = """model metadata moderation parallel_tool_calls prompt_cache_key prompt_cache_options
    prompt_cache_retention safety_identifier service_tier store stream stream_options temperature tool_choice
    tools top_logprobs top_p user"""
_CHAT = f"""{_BOTH} audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens
    max_tokens messages modalities n prediction presence_penalty reasoning_effort response_format seed stop
    verbosity web_search_options""".split()
# `client_metadata` is not in the reference, but OpenAI's own Codex sends it.
_RESPONSES = f"""{_BOTH} access_programs background background_options client_metadata context_management
    conversation image include input instructions max_output_tokens max_tool_calls previous_response_id prompt
    reasoning storage_routing text truncation""".split()
_FUNCTION_CALL = ("arguments", "async", "call_id", "caller", "id", "name", "namespace", "status", "type")
_NEUTRAL_SAMPLING = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_TOO_LONG = "This model's maximum context length is"


def error(status: int, message: str) -> Json:
    code = "context_length_exceeded" if message.startswith(_TOO_LONG) else None
    code = "invalid_api_key" if status == 401 else code
    return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}


def complaints(question: Question) -> Iterator[str]:
    model, body, chat = question.model, question.body, question.protocol == "chat"
    for name in unknown(body, _CHAT if chat else _RESPONSES):
        yield f"Unknown parameter: '{name}'."
    effort = body.get("reasoning_effort") if chat else table(body, "reasoning").get("effort")
    if effort and not _can_reason(model):
        yield f"Unsupported parameter: {model} takes no reasoning effort."
    if _reasons(model, effort):
        for name, neutral in _NEUTRAL_SAMPLING.items():
            if body.get(name) not in (None, neutral):
                yield f"Unsupported value: '{name}' does not support {body[name]} with this model."
    if body.get("stream_options") and not body.get("stream"):
        yield "'stream_options' is allowed only when 'stream' is true."
    for name in question.functions:
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            yield f"Invalid function name: '{name}'."
    yield from _chat(model, body, effort) if chat else _responses(model, body)
    if sizes := overflow(question):
        yield f"{_TOO_LONG} {sizes[1]} tokens, and the request has {sizes[0]}."


def _chat(model: str, body: Json, effort: object) -> Iterator[str]:
    if re.search(r"-(codex|pro)\b", model):
        yield f"{model} is supported only in /v1/responses."
    if _can_reason(model) and body.get("max_tokens") is not None:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' with this model."
    for name in ("max_tokens", "max_completion_tokens"):
        yield from _limit(model, body, name, 1)
    if body.get("tools") and generation(model) >= (5, 4) and _reasons(model, effort):
        yield f"Function tools with reasoning are not supported for {model} here. Use /v1/responses."
    if body.get("tool_choice") and not body.get("tools"):
        yield "'tool_choice' is allowed only with 'tools'."
    if any("function" not in tool and "custom" not in tool for tool in tables(body.get("tools"))):
        yield "Missing required parameter: 'tools[].function'."
    yield from _messages(tables(body.get("messages")))


def _messages(messages: list[Json]) -> Iterator[str]:
    if not messages:
        yield "Missing required parameter: 'messages'."
    if any(message.get("role") not in _ROLES for message in messages):
        yield f"Invalid value: a message's role is one of {', '.join(_ROLES)}."
    calls = [text(call.get("id")) for message in messages for call in tables(message.get("tool_calls"))]
    results = [text(message.get("tool_call_id")) for message in messages if message.get("role") == "tool"]
    if set(calls) != set(results):
        yield "Each of 'tool_calls' needs a message with the role 'tool', and each such message a call."


def _responses(model: str, body: Json) -> Iterator[str]:
    continues = body.get("previous_response_id") or body.get("conversation")
    if not (body.get("input") or continues):
        yield "Missing required parameter: 'input'."
    yield from _limit(model, body, "max_output_tokens", 16)
    for tool in nested(body.get("tools"), "tools"):
        if tool.get("type") in ("function", "custom") and "name" not in tool:
            yield "Missing required parameter: 'tools[].name'."
    for position, item in enumerate(tables(body.get("input"))):
        for name in unknown(item, _FUNCTION_CALL) if item.get("type") == "function_call" else ():
            yield f"Unknown parameter: 'input[{position}].{name}'."

    def call_ids(*kinds: str) -> set[str]:
        return {text(item.get("call_id")) for item in tables(body.get("input")) if item.get("type") in kinds}

    calls = call_ids("function_call", "custom_tool_call")
    if calls != call_ids("function_call_output", "custom_tool_call_output") and not continues:
        yield "Each function call needs its output in 'input', and each output its call."


def _limit(model: str, body: Json, name: str, least: int) -> Iterator[str]:
    if _can_reason(model):
        most = 128_000 if model.startswith("gpt") else 100_000
    else:
        most = 32_768 if generation(model) == (4, 1) else 16_384
    if out_of_range(body.get(name), least, most):
        yield f"Invalid '{name}': this model takes {least} to {most}, and got {body[name]}."


def _can_reason(model: str) -> bool:
    return model.startswith("o") or generation(model) >= (5, 0)


def _reasons(model: str, effort: object) -> bool:
    off_by_default = (5, 1) <= generation(model) <= (5, 4) and not re.search(r"-(codex|pro)\b", model)
    return _can_reason(model) and (effort != "none" if effort else not off_by_default)
