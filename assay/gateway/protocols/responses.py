"""OpenAI responses."""

from collections.abc import Mapping

from assay.gateway.protocols.base import (
    REMOTE_CONTENT,
    SMALL_LIMIT,
    SMALL_PROMPT,
    Json,
    Reading,
    count,
    is_remote,
    nested,
    setting,
    table,
    tables,
    text,
)
from assay.records.run import Tokens

# Listing what the client runs, rather than what the provider does, also refuses hosted tools yet to come.
_CLIENT_TOOLS = ("function", "custom", "namespace", "local_shell", "apply_patch", "tool_search")


class Responses:
    route = "/responses(/compact)?"
    free_route: str | None = "/responses/input_tokens"
    required_headers: Mapping[str, str] = {}

    def authorization(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def objection(self, request: Json) -> str | None:
        if request.get("background"):
            return "a background response, whose cost the gateway would never see"
        if request.get("prompt"):
            return "a stored prompt, whose tools the gateway cannot see"
        for holder in (request, *tables(request.get("input"))):
            for tool in nested(holder.get("tools"), "tools"):
                local_shell = (
                    tool.get("type") == "shell" and table(tool, "environment").get("type") == "local"
                )
                if tool.get("type") not in _CLIENT_TOOLS and not local_shell:
                    return f"the provider-side tool {tool.get('type')}"
        for part in nested(request.get("input"), "content", "output"):
            if is_remote(part.get("image_url")) or is_remote(part.get("file_url")):
                return REMOTE_CONTENT
        return None

    def read(self, event: Json, reading: Reading) -> None:
        response = table(event, "response") or event
        reading.model = text(response.get("model")) or reading.model
        reading.usage = table(response, "usage") or reading.usage
        reading.finished |= event.get("type") in ("response.completed", "response.incomplete")
        reading.cut |= table(response, "incomplete_details").get("reason") == "max_output_tokens"
        if event.get("type") in ("error", "response.failed"):
            reading.error = table(response, "error") or event

    def tokens(self, usage: Json) -> Tokens:
        details = table(usage, "input_tokens_details")
        read, written = count(details, "cached_tokens"), count(details, "cache_write_tokens")
        fresh = max(count(usage, "input_tokens") - read - written, 0)
        return Tokens(input=fresh, cache_read=read, cache_write=written, output=count(usage, "output_tokens"))

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        body = {"model": model, "input": prompt, "store": False}
        return "/responses", body | ({"max_output_tokens": limit} if limit else {})

    def answer(self, reply: Json) -> str:
        parts = nested(reply.get("output"), "content")
        return "".join(text(part.get("text")) for part in parts if part.get("type") == "output_text")

    def small_request(self, model: str) -> tuple[str, Json]:
        return self.question(model, SMALL_PROMPT, SMALL_LIMIT)

    def output_limit(self, body: Json) -> int | None:
        return setting(body, "max_output_tokens") or None
