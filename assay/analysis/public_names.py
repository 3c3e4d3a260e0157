"""The names that a redacted report may keep. A name is public by being on a list, never by its shape."""

import functools
import re

from assay.analysis.model_names import base_name
from assay.records.run import GROUND_TRUTH, NAIVE, NULL
from assay.tools.naive import EDIT_FORMAT
from assay.tools.presets import preset_names

# The baseline's, and aider's.
EDIT_FORMATS = (EDIT_FORMAT, "whole", "diff", "diff-fenced", "udiff", "patch", "architect")
_RELEASE = r"\d{1,4}(?:\.\d{1,4}){0,3}"


def public_model(model: str) -> str | None:
    """Without the provider, account or folder in front of it."""
    return model.rpartition("/")[2] if base_name(model) in _models() else None


@functools.cache
def is_public_tool(name: str) -> bool:
    """A built-in tool, a preset, a public model, or a preset and a public model."""
    presets = preset_names()
    models = (name, *(name.removeprefix(f"{preset}-") for preset in presets))
    return name in (GROUND_TRUTH, NULL, NAIVE, *presets) or any(
        public_model(model) == model for model in models
    )


def is_public_version(version: str) -> bool:
    product, _, release = version.rpartition(" ")
    return product in ("", *preset_names()) and re.fullmatch(_RELEASE, release) is not None


def public_price_table(table: str) -> str:
    """A hash of the user's own prices would let a reader test guesses at them."""
    found = re.findall(rf"\bgenai-prices {_RELEASE}\b(?: with overrides)?", table)
    return "; ".join(dict.fromkeys(found))


@functools.cache
def _models() -> frozenset[str]:
    from genai_prices.data import providers

    return frozenset(base_name(model.id) for provider in providers for model in provider.models)
