"""OpenAI chat completions, which most other providers and local servers also speak."""

import re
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

# The switches for web search of OpenAI, OpenRouter, xAI, Alibaba and Azure.
_WEB_OPTIONS = ("web_search_options", "plugins", "search_parameters", "enable_search", "data_sources")
# OpenAI refuses `max_tokens` for its current models, and Mistral refuses `max_completion_tokens`.
_OLDER_LIMIT_NAME = re.compile(r"stral|[mp]ixtral", re.IGNORECASE)


class Chat:
    route = "/chat/completions"
    free_route: str | None = None
    required_headers: Mapping[str, str] = {}

    def authorization(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def objection(self, request: Json) -> str | None:
        for option in _WEB_OPTIONS:
            if request.get(option) not in (None, False, []):
                return f"the option {option}"
        for tool in tables(request.get("tools")):
            if tool.get("type", "function") not in ("function", "custom"):
                return f"the provider-side tool {tool['type']}"
        for part in nested(request.get("messages"), "content"):
            image, file = part.get("image_url"), table(part, "file")
            urls = (image, table(image).get("url"), file.get("file_url"))
            if any(map(is_remote, urls)) or text(file.get("file_data")).startswith("http"):
                return REMOTE_CONTENT
        return None

    def read(self, event: Json, reading: Reading) -> None:
        reading.model = text(event.get("model")) or reading.model
        reading.usage = table(event, "usage") or reading.usage
        reasons = [choice.get("finish_reason") for choice in tables(event.get("choices"))]
        reading.finished |= any(reasons)
        reading.cut |= "length" in reasons or "model_length" in reasons

    def tokens(self, usage: Json) -> Tokens:
        prompt, details = count(usage, "prompt_tokens"), table(usage, "prompt_tokens_details")
        read, written = count(details, "cached_tokens"), count(details, "cache_write_tokens")
        # Some compatible providers count reasoning in the total only.
        output = max(count(usage, "completion_tokens"), count(usage, "total_tokens") - prompt)
        return Tokens(
            input=max(prompt - read - written, 0), cache_read=read, cache_write=written, output=output
        )

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        body: Json = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        if limit:
            body["max_tokens" if _OLDER_LIMIT_NAME.search(model) else "max_completion_tokens"] = limit
        return self.route, body

    def answer(self, reply: Json) -> str:
        return "".join(
            text(table(choice, "message").get("content")) for choice in tables(reply.get("choices"))
        )

    def small_request(self, model: str) -> tuple[str, Json]:
        return self.question(model, SMALL_PROMPT, SMALL_LIMIT)

    def output_limit(self, body: Json) -> int | None:
        return setting(body, "max_tokens", "max_completion_tokens") * (setting(body, "n") or 1) or None


def ask_for_usage(request: Json) -> bool:
    """A chat stream reports usage only when asked. Say whether the gateway had to ask for it."""
    options = table(request, "stream_options")
    if not request.get("stream") or options.get("include_usage") is True:
        return False
    request["stream_options"] = options | {"include_usage": True}
    return True


def is_only_usage(event: Json) -> bool:
    return bool(event.get("usage")) and not event.get("choices")
