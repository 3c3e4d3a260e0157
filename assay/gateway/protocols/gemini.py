"""Gemini's generateContent."""

from collections.abc import Mapping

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


class Gemini:
    route = r"/models/(?P<model>[\w.-]+):(generateContent|streamGenerateContent)"
    free_route: str | None = r"/models/(?P<model>[\w.-]+):countTokens"
    required_headers: Mapping[str, str] = {}

    def authorization(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def objection(self, request: Json) -> str | None:
        # This API takes every name in both camel case and snake case.
        for tool in tables(request.get("tools")):
            for kind in tool.keys() - {"functionDeclarations", "function_declarations"}:
                return f"the provider-side tool {kind}"
        for part in nested(request.get("contents"), "parts", "functionResponse", "function_response"):
            if "fileData" in part or "file_data" in part:
                return REMOTE_CONTENT
        return None

    def read(self, event: Json, reading: Reading) -> None:
        reading.model = text(event.get("modelVersion")) or reading.model
        reading.usage = table(event, "usageMetadata") or reading.usage
        reasons = [option.get("finishReason") for option in tables(event.get("candidates"))]
        reading.cut |= "MAX_TOKENS" in reasons
        reading.finished |= any(reasons)
        reading.finished |= "blockReason" in table(event, "promptFeedback")

    def tokens(self, usage: Json) -> Tokens:
        cached = count(usage, "cachedContentTokenCount")
        return Tokens(
            input=max(count(usage, "promptTokenCount") - cached, 0) + count(usage, "toolUsePromptTokenCount"),
            cache_read=cached,
            output=count(usage, "candidatesTokenCount") + count(usage, "thoughtsTokenCount"),
        )

    def question(self, model: str, prompt: str, limit: int | None = None) -> tuple[str, Json]:
        body: Json = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
        if limit:
            body["generationConfig"] = {"maxOutputTokens": limit}
        return f"/v1beta/models/{model}:generateContent", body

    def answer(self, reply: Json) -> str:
        parts = nested(reply.get("candidates"), "content", "parts")
        return "".join(text(part.get("text")) for part in parts if not part.get("thought"))

    def small_request(self, model: str) -> tuple[str, Json]:
        return self.question(model, SMALL_PROMPT, SMALL_LIMIT)

    def output_limit(self, body: Json) -> int | None:
        options = table(body, "generationConfig") | table(body, "generation_config")
        candidates = setting(options, "candidateCount", "candidate_count") or 1
        return setting(options, "maxOutputTokens", "max_output_tokens") * candidates or None
