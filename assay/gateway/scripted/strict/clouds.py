"""What Bedrock and Vertex refuse of a call to Claude, on top of what Anthropic does."""

import re
from collections.abc import Iterator
from dataclasses import replace

from assay.gateway.protocols.base import Json
from assay.gateway.protocols.clouds import Bedrock, Vertex
from assay.gateway.scripted.script import Question
from assay.gateway.scripted.strict import anthropic

MODELS = re.compile(r"(.*anthropic\.)?claude-")


def error(status: int, message: str) -> Json:
    """Bedrock's has the first key, and Vertex's the second."""
    return {"message": message, "error": {"code": status, "message": message}}


def complaints(question: Question) -> Iterator[str]:
    body, on_bedrock = dict(question.body), question.protocol == "bedrock"
    version = Bedrock.version if on_bedrock else Vertex.version
    if body.pop("anthropic_version", None) != version:
        yield f"anthropic_version: must be {version}"
    for name in ("model", "stream") if on_bedrock else ("model",):
        if name in body:
            yield f"{name}: Extra inputs are not permitted"
    if on_bedrock and "anthropic." not in question.model:
        yield "The provided model identifier is invalid."
    if not on_bedrock and not re.match(
        r"/v1(beta1)?/projects/[^/]+/locations/[^/]+/publishers/", question.path
    ):
        yield "The path must name a version, a project and a location."
    betas = body.pop("anthropic_beta", None) or (not on_bedrock and question.headers.get("anthropic-beta"))
    headers = {"anthropic-version": "2023-06-01", "anthropic-beta": "some" if betas else ""}
    model = question.model.rpartition("anthropic.")[2]
    yield from anthropic.complaints(replace(question, model=model, headers=headers, body=body))
