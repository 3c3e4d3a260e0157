"""How much a model may be sent, and how much it may answer."""

import re

from assay.config.tools import ModelSettings
from assay.gateway.endpoint import provider_name
from assay.gateway.prices import context_tokens

_CHARACTERS_A_TOKEN = 3  # fewer than in most code, so that a prompt errs on the short side
_USUAL_CONTEXT = 128_000
_CURRENT_CLAUDE = re.compile(r"claude-(?![123])")
# Thinking counts against it. These models allow more, but a longer answer that is not streamed may time out.
_CLAUDE_ANSWER = 32_000


def prompt_characters(tokens: int | None) -> int | None:
    return tokens and tokens * _CHARACTERS_A_TOKEN


def with_answer_limit(model: ModelSettings) -> ModelSettings:
    """For Assay's own calls. Only the messages API demands a limit; the others allow all that a model can."""
    demands_one = model.protocol in ("messages", "bedrock", "vertex")
    if model.max_output_tokens or not demands_one or not _CURRENT_CLAUDE.search(model.model):
        return model
    return model.model_copy(update={"max_output_tokens": _CLAUDE_ANSWER})


def model_variables(model: ModelSettings) -> dict[str, str]:
    """For a command, which cannot look its model up from a sandbox with no network."""
    context = model.max_input_tokens or context_tokens(model.model, model.endpoint) or _USUAL_CONTEXT
    return {
        "ASSAY_PROTOCOL": model.protocol,
        "ASSAY_PROVIDER": provider_name(model.endpoint),
        "ASSAY_CONTEXT_TOKENS": str(context),
        "ASSAY_MAX_INPUT_TOKENS": str(model.max_input_tokens or ""),
        "ASSAY_MAX_OUTPUT_TOKENS": str(model.max_output_tokens or ""),
    }
