"""Anthropic messages."""

from collections.abc import Mapping

from assay.gateway.prices import LongWrites
from assay.gateway.protocols.base import (
    REMOTE_CONTENT,
    SMALL_LIMIT,
    SMALL_PROMPT,
    Json,
    Reading,
    count,
    nested,
    setting,
    table,
    tables,
    text,
)
from assay.records.run import Tokens

_CLIENT_TOOLS = (
    "custom",
    "bash_",
    "text_editor_",
    "computer_",
    "memory_",
    "tool_search_tool_",
    "wait_",
    "browser_toolset_",
)
_SAFE_LIMIT = 8192  # this API demands a limit, and other makers' models may allow no more


class Messages:
    route = "/messages"
    free_route: str | None = "/messages/count_tokens"
    required_headers: Mapping[str, str] = {"anthropic-version": "2023-06-01"}

    def authorization(self, key: str) -> dict[str, str]:
        return {"x-api-key": key}

    def objection(self, request: Json) -> str | None:
        if request.get("mcp_servers"):
            return "the option mcp_servers"
        for tool in tables(request.get("tools")):
            if not str(tool.get("type") or "custom").startswith(_CLIENT_TOOLS):
                return f"the provider-side tool {tool['type']}"
        if any(part.get("type") == "url" for part in nested(request.get("messages"), "content", "source")):
            return REMOTE_CONTENT
        return None

    def read(self, event: Json, reading: Reading) -> None:
        message = table(event, "message") or event
        reading.model = text(message.get("model")) or reading.model
        # Later counts are running totals, and repeat only some of the fields.
        reading.usage |= {name: value for name, value in table(message, "usage").items() if value}
        reading.finished |= event.get("type") == "message_stop"
        reason = (table(event, "delta") or message).get("stop_reason")
        reading.cut |= reason in ("max_tokens", "model_context_window_exceeded")

    def tokens(self, usage: Json) -> Tokens:
        def total(key: str) -> int:
            return sum(count(part, key) for part in billed_parts(usage))

        return Tokens(
            input=total("input_tokens"),
            cache_read=total("cache_read_input_tokens"),
            cache_write=total("cache_creation_input_tokens"),
            output=total("output_tokens"),
        )

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        messages = [{"role": "user", "content": prompt}]
        return "/v1/messages", {"model": model, "max_tokens": limit or _SAFE_LIMIT, "messages": messages}

    def answer(self, reply: Json) -> str:
        return "".join(text(block.get("text")) for block in tables(reply.get("content")))

    def small_request(self, model: str) -> tuple[str, Json]:
        return self.question(model, SMALL_PROMPT, SMALL_LIMIT)

    def output_limit(self, body: Json) -> int | None:
        return setting(body, "max_tokens") or None


def billed_parts(usage: Json) -> list[Json]:
    """A compaction is billed, yet left out of the counts at the top."""
    return [usage, *(step for step in tables(usage.get("iterations")) if step.get("type") == "compaction")]


def long_cache_writes(usage: Json) -> LongWrites:
    """From the usage of any API."""
    hour = sum(
        count(table(part, "cache_creation"), "ephemeral_1h_input_tokens") for part in billed_parts(usage)
    )
    details = table(usage, "input_tokens_details") or table(usage, "prompt_tokens_details")
    return LongWrites(hour, count(table(details, "cache_write_tokens_details"), "ttl_12h_tokens"))
