"""What Google refuses."""

import re
from collections.abc import Iterator

from assay.gateway.protocols.base import Json, table, tables
from assay.gateway.scripted.script import Question
from assay.gateway.scripted.strict.common import generation, out_of_range, overflow, unknown

MODELS = re.compile(r"gemini-\d")

_REQUEST = """cacheControl cachedContent contents continuationToken generationConfig labels model
    safetySettings serviceTier store systemInstruction toolConfig tools"""
_GENERATION = """audioTranscriptionConfig candidateCount enableEnhancedCivicAnswers frequencyPenalty
    imageConfig logprobs maxOutputTokens mediaResolution presencePenalty responseJsonSchema responseLogprobs
    responseMimeType responseModalities responseSchema seed speechConfig stopSequences temperature
    thinkingConfig topK topP"""
_MOST_OUTPUT = 65_536


def error(status: int, message: str) -> Json:
    name = "INVALID_ARGUMENT" if status == 400 else "PERMISSION_DENIED"
    return {"error": {"code": status, "message": message, "status": name}}


def complaints(question: Question) -> Iterator[str]:
    body = _camel(question.body)
    options = _camel(table(body, "generationConfig"))
    for name in (*unknown(body, _REQUEST.split()), *unknown(options, _GENERATION.split())):
        yield f'Invalid JSON payload received. Unknown name "{name}".'
    if out_of_range(options.get("maxOutputTokens"), 1, _MOST_OUTPUT):
        yield f"maxOutputTokens must be from 1 to {_MOST_OUTPUT}."
    thinking, signs = _camel(table(options, "thinkingConfig")), generation(question.model) >= (3, 0)
    if "thinkingLevel" in thinking and (not signs or "thinkingBudget" in thinking):
        yield "thinkingLevel is not supported by this model, or beside thinkingBudget."
    yield from _contents(tables(body.get("contents")), signs)
    if sizes := overflow(question):
        yield f"The input token count ({sizes[0]}) exceeds the maximum number of tokens allowed ({sizes[1]})."


def _contents(contents: list[Json], signs: bool) -> Iterator[str]:
    if not contents:
        yield "contents is not specified."
    unsigned = False  # within the current turn, which starts at the user's last text
    for content in contents:
        parts = [_camel(part) for part in tables(content.get("parts"))]
        if not parts or content.get("role", "user") not in ("user", "model", "function"):
            yield "Each of contents needs parts, and the role user or model."
        if calls := [part for part in parts if "functionCall" in part]:
            unsigned |= not calls[0].get("thoughtSignature")
        elif content.get("role") == "user" and all("functionResponse" not in part for part in parts):
            unsigned = False
    if signs and unsigned:
        yield "A function call is missing its thought_signature."


def _camel(fields: Json) -> Json:
    return {re.sub(r"_(.)", lambda match: match[1].upper(), name): value for name, value in fields.items()}
