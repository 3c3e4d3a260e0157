"""Which of a reply's code blocks is its answer, and what that needs from the others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from assay.tools.completions.syntax import code_only, definition_spans, definitions

_IMPORT = re.compile(
    r"^(?:(?:from\s+\S+\s+)?import\s*\([^)]*\)|(?:from\s+\S+\s+)?import\s.*|#\s*include.*|using\s+namespace\s.*"
    r"|use\s[^;]*;)",
    re.M,
)
_PLACEHOLDER = re.compile(
    r"\bpass\b|\.\.\.|\braise\s+NotImplementedError.*|\b(?:todo|unimplemented)!\(\s*\)|[\s{};]"
)


class ExtractedCode(NamedTuple):
    code: str
    needs: str = ""  # imports and definitions from the other blocks


def answer_in(blocks: Sequence[str], start: str, language: str, function: str) -> ExtractedCode:
    """The last block that defines the function, since a reply corrects itself as it goes. Else a body."""
    stub = _gist(start, language, function)
    blocks = [block for block in blocks if _gist(block, language, function) != stub] or blocks
    defining = [block for block in blocks if function in definitions(block, language)]
    bodies = [block for block in blocks if not (_is_imports(block) or definitions(block, language))]
    code = defining[-1] if defining else (bodies or blocks)[0]
    others = [block for block in blocks if block is not code]
    return ExtractedCode(code, _needed(code, others, language, {function, *definitions(start, language)}))


def _gist(text: str, language: str, function: str) -> str:
    """From the function's name on, without comments or placeholders: for a stub, only its signature."""
    position = definitions(text, language).get(function, 0)
    return _PLACEHOLDER.sub("", code_only(text, language)[position:])


def _is_imports(block: str) -> bool:
    return not _IMPORT.sub("", block).strip()


def _needed(code: str, others: Sequence[str], language: str, given: set[str]) -> str:
    """Only definitions that are used, so that an example of use is never run."""
    offered = {
        name: (block[start:end], block)
        for block in others
        for name, (start, end) in definition_spans(block, language).items()
    }
    for name in (*given, *definition_spans(code, language)):
        offered.pop(name, None)
    sources = [block for block in others if _is_imports(block)]
    helpers, unread = list[str](), [code]
    while unread:
        for name in re.findall(r"\w+", code_only(unread.pop(), language)):
            if found := offered.pop(name, None):
                helpers.insert(0, found[0])  # before whatever uses it
                unread.append(found[0])
                sources.append(found[1])
    imports = dict.fromkeys(line for block in dict.fromkeys(sources) for line in _IMPORT.findall(block))
    present = set(_IMPORT.findall(code))
    return "".join(f"{piece}\n" for piece in (*imports, *helpers) if piece not in present)
