"""Just enough of six languages to see which functions a text defines, and which braces it leaves open."""

import re
from itertools import accumulate

_STRING = r'"(?:\\.|[^"\\\n])*"?'
_COMMENT = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_NOT_CODE = {
    "python": r"#.*|\"{3}[\s\S]*?(?:\"{3}|\Z)|'{3}[\s\S]*?(?:'{3}|\Z)|'(?:\\.|[^'\\\n])*'?|" + _STRING,
    # The last two choices cover the braces and quotes that a regular expression can hold.
    "javascript": rf"{_COMMENT}|{_STRING}|'(?:\\.|[^'\\\n])*'?|`[^`]*`?|\\.|\[[^\[\]\n]*\]",
}
_NOT_CODE_ELSEWHERE = rf"{_COMMENT}|{_STRING}|'(?:\\.\w*|[^'\\\n])'|`[^`]*`?"
_TYPED = (
    r"[ \t]*(?!(?:return|else|new|throw)\b)\w[\w<>:,*&\[\]?. ]{0,200}?[\s*&>]"
    r"(?!(?:if|for|while|switch|catch)\b)(\w+)\s*\([^;{}]{0,1000}\{"
)
_DEFINITION = {
    "python": r"def\s+(\w+)",
    "go": r"func\s+(\w+)",
    "rust": r"[ \t]*(?:pub\s+)?fn\s+(\w+)",
    "javascript": r"(?:const|let|var|function)\s+(\w+)",
    "cpp": _TYPED,
    "java": rf"(?:(?:public|final) )*class\s+(\w+)|{_TYPED}",
}
_TYPE_OR_CONSTANT = (
    r"^(?:pub\s+)?(?:class|struct|enum|type)\s+(\w+)|^(?:[\w<>]+ ){0,4}([A-Z][A-Z_\d]+)\b[^=(\n]*="
)
_ATTRIBUTE = re.compile(r"[ \t]*(?:@|#\[|template\b)")


def code_only(text: str, language: str) -> str:
    """Comments and literals become spaces, so that positions stay as they are."""
    return re.sub(
        _NOT_CODE.get(language, _NOT_CODE_ELSEWHERE), lambda found: re.sub(r".", " ", found[0]), text
    )


def definitions(text: str, language: str) -> dict[str, int]:
    """By name, where each definition's line starts."""
    found = re.finditer(f"^(?:{_DEFINITION[language]})", code_only(text, language), re.M)
    return {match[match.lastindex or 0]: match.start() for match in found}


def depths(text: str, language: str) -> list[int]:
    """How many braces are open at the start, and after each brace."""
    braces = re.findall(r"[{}]", code_only(text, language))
    return list(accumulate((1 if brace == "{" else -1 for brace in braces), initial=0))


def definition_spans(text: str, language: str) -> dict[str, tuple[int, int]]:
    """By name, where each function, type or constant starts and ends, with the attributes above it."""
    code, starts = code_only(text, language), definitions(text, language)
    for found in re.finditer(_TYPE_OR_CONSTANT, code, re.M):
        starts.setdefault(found[found.lastindex or 0], found.start())
    spans = {}
    for name, start in starts.items():
        end = _end_by_indent(code, start) if language == "python" else _end_by_brackets(code, start)
        while start and _ATTRIBUTE.match(code, above := code.rfind("\n", 0, start - 1) + 1):
            start = above
        spans[name] = start, end
    return spans


def _end_by_indent(code: str, start: int) -> int:
    following = re.compile(r"\n[^\s)\]}]").search(code, start)
    return following.start() if following else len(code)


def _end_by_brackets(code: str, start: int) -> int:
    """The end of the first line that leaves none open, and that the next does not continue with a brace."""
    depth = 0
    for mark in re.compile(r"[(\[{}\])]|\n(?!\s*\{)").finditer(code, start):
        if mark[0] == "\n" and depth <= 0:
            return mark.start()
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
    return len(code)
