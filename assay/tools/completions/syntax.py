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
