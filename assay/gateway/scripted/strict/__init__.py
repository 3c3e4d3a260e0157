"""What the providers refuse, from their API references.

A model's name says whose rules apply. Any other name stands for a local server, which takes anything.
"""

import json

from assay.gateway.protocols import APIS
from assay.gateway.scripted.script import Question, Raw
from assay.gateway.scripted.strict import anthropic, clouds, google, openai

_PROVIDERS = {
    "chat": openai,
    "responses": openai,
    "messages": anthropic,
    "gemini": google,
    "bedrock": clouds,
    "vertex": clouds,
}


def refusal(question: Question) -> Raw | None:
    provider = _PROVIDERS[question.protocol]
    if provider.MODELS.match(question.model) and (complaint := next(provider.complaints(question), None)):
        return _error(question, 400, complaint)
    return None


def denial(question: Question, key: str) -> Raw | None:
    """None if the call carries the key where its API expects it."""
    expected = APIS[question.protocol].authorization(key)
    if all(question.headers.get(name.lower()) == value for name, value in expected.items()):
        return None
    return _error(
        question,
        403 if question.protocol in ("gemini", "bedrock") else 401,
        "The API key is missing or wrong.",
    )


def _error(question: Question, status: int, message: str) -> Raw:
    return Raw(status, (json.dumps(_PROVIDERS[question.protocol].error(status, message)).encode(),))
