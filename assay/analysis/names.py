"""Which names mean one model, and which a redacted report may keep.

A name is public by being on a list, never by its shape.
"""

import functools
import re
from urllib.parse import urlsplit

from assay.records.run import GROUND_TRUTH, NAIVE, NULL
from assay.tools.naive import EDIT_FORMAT
from assay.tools.presets import load_preset, preset_names

SNAPSHOT = re.compile(r"[-@](20\d\d-?[01]\d-?[0-3]\d|[01]\d[0-3]\d|00\d|latest)$")
_BEDROCK_NAME = re.compile(r"(?:[\w-]+\.)?anthropic\.(claude-.+?)(?:-v\d+(?::\d+)?)?")
# The baseline's, and aider's.
EDIT_FORMATS = (EDIT_FORMAT, "whole", "diff", "diff-fenced", "udiff", "patch", "architect")
_RELEASE = r"\d{1,4}(?:\.\d{1,4}){0,3}"


def base_name(model: str) -> str:
    return SNAPSHOT.sub("", _makers_name(model))


def _makers_name(model: str) -> str:
    name = model.lower().rpartition("/")[2]
    return found[1] if (found := _BEDROCK_NAME.fullmatch(name)) else name


def is_another_model(asked: str, seen: str) -> bool:
    """A snapshot of the model that was asked for is that model. Two different snapshots are not."""
    if base_name(asked) != base_name(seen):
        return True
    snapshots = [SNAPSHOT.search(_makers_name(name)) for name in (asked, seen)]
    return len({found[1].replace("-", "") for found in snapshots if found} - {"latest"}) > 1


def public_model(model: str) -> str | None:
    """Without the provider, account or folder in front of it."""
    name = model.rpartition("/")[2]
    if found := _BEDROCK_NAME.fullmatch(name):  # what is around it could be anyone's words
        name = found[1]
    return name if base_name(model) in _models() else None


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


def is_public_host(host: str) -> bool:
    """The usual endpoint of some preset."""
    return any(host == urlsplit(load_preset(name).endpoint).hostname for name in preset_names())


def public_price_table(table: str) -> str:
    """A hash of the user's own prices would let a reader test guesses at them."""
    found = re.findall(rf"\bgenai-prices {_RELEASE}\b(?: with overrides)?", table)
    return "; ".join(dict.fromkeys(found))


@functools.cache
def _models() -> frozenset[str]:
    from genai_prices.data import providers

    return frozenset(base_name(model.id) for provider in providers for model in provider.models)
