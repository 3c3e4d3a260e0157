"""The tool names of the models in a file of predictions. Each becomes a folder in the run."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from assay.records.base import digest
from assay.records.run import GROUND_TRUTH, NAIVE, NULL

_LONGEST_BYTES = 200  # file systems allow 255


def model_of(file: Path) -> str:
    """For rows that name none. The dots of a name such as gpt-4.1 are no suffixes."""
    return re.sub(r"(\.(jsonl?|ndjson|txt))?(\.gz)?$", "", file.name, flags=re.I)


def tool_names(models: Collection[str]) -> dict[str, str]:
    """Distinct even where a file system ignores case."""
    spelled = {model: _spelled(model) for model in models}
    uses = Counter(name.casefold() for name in spelled.values())
    exact = Counter(name.casefold() for model, name in spelled.items() if name == model)
    return {
        model: name
        if uses[name.casefold()] == 1 or (name == model and exact[name.casefold()] == 1)
        else f"{name}-{digest(model)[:8]}"
        for model, name in spelled.items()
    }


def _spelled(model: str) -> str:
    letters = (
        each if each in "._+-" or unicodedata.category(each)[0] in "LMN" else " "
        for each in unicodedata.normalize("NFC", model)
    )
    name = "-".join("".join(letters).split()).lstrip("._+-").rstrip("._-") or "predictions"
    if len(whole := name.encode()) > _LONGEST_BYTES:  # a path's end says as much as its start
        start, end = (part.decode(errors="ignore") for part in (whole[:60], whole[-120:]))
        return f"{start}...{end}-{digest(model)[:8]}"
    return f"{name}-predictions" if name.casefold() in (GROUND_TRUTH, NULL, NAIVE) else name
