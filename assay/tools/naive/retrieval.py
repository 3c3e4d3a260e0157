"""Ranks files by BM25 against what the tool was told. The real fix plays no part."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75
_PATH_REPEATS = 5
_CONTEXT_WEIGHT = 0.3
# Prose repeats a statement's words more than code does, and is seldom where the fault is.
_PROSE_WEIGHT = 0.3
_PROSE = re.compile(r"\.(md|rst|txt|adoc|html|svg|lock|po|\d)$|(^|/)([A-Z]+|(docs?|examples?)/.*)$")


def likeliest(texts: Mapping[str, str], statement: str, context: str) -> list[str]:
    query = dict.fromkeys(_words(context), _CONTEXT_WEIGHT) | dict.fromkeys(_words(statement), 1.0)
    counts = {path: Counter(_words(f"{path} " * _PATH_REPEATS + text)) for path, text in texts.items()}
    holders = Counter(word for count in counts.values() for word in count.keys() & query.keys())
    mean_length = max(sum(count.total() for count in counts.values()) / max(len(counts), 1), 1)

    def score(path: str) -> float:
        count = counts[path]
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * count.total() / mean_length)
        relevance = math.fsum(
            query[word]
            * math.log((len(counts) + 1) / (holders[word] + 0.5))
            * count[word]
            / (count[word] + damping)
            for word in count.keys() & query.keys()
        )
        return relevance * (_PROSE_WEIGHT if _PROSE.search(path) else 1)

    return sorted(texts, key=lambda path: (-score(path), path))


def within(paths: list[str], texts: Mapping[str, str], characters: int) -> Iterator[str]:
    """Whole files, in order, passing over those that no longer fit."""
    for path in paths:
        if 0 < len(texts[path]) <= characters:
            characters -= len(texts[path])
            yield path


def _words(text: str) -> Iterator[str]:
    for name in re.findall(r"[A-Za-z_]\w+", text):
        yield name.lower()
        parts = re.findall(r"[A-Z]?[a-z]{2,}", name)
        if len(parts) > 1:
            yield from map(str.lower, parts)
