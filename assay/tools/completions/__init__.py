"""From a completion to a whole source file, whether it is a body, a whole function or a reply in Markdown.

A completion that continues the file, as the benchmarks' own evaluators expect, is appended untouched.
"""

import re
import textwrap

from assay.tools.completions import go
from assay.tools.completions.blocks import ExtractedCode, answer_in
from assay.tools.completions.fences import fenced_blocks
from assay.tools.completions.reasoning import without_reasoning
from assay.tools.completions.syntax import code_only, definition_spans, definitions, depths

# Lines that may stand only at the top of a file.
_FIRST = {"python": r"^from[ \t]+__future__[ \t]+import[^\n(]*(?:\([^)]*\))?.*\n", "java": r"^import\s.*\n"}
# What a file of its own may have, and one that is built together with the tests may not.
_STANDALONE = {
    "java": r"^package\s.*",
    "javascript": r"^export\s+(?:default\s+)?(?=const|let|var|function|class)"
    r"|^export\s+(?:default\s.*|\{[^}]*\};?)",
    "rust": r"^#!\[.*",
}


def completed(start: str, language: str, function: str, completion: str) -> str:
    """`start` is the file as the benchmark gives it, which ends inside `function`."""
    reply = without_reasoning(completion)
    blocks = [_embeddable(_unindented(block, language), language) for block in fenced_blocks(reply, language)]
    code, needs = (
        answer_in(blocks, start, language, function)
        if blocks
        else ExtractedCode(_embeddable(reply, language))
    )
    if language == "python":
        text = _python(start, function, ExtractedCode(code, needs), fenced=bool(blocks))
    else:
        text = _with_braces(start, language, function, ExtractedCode(code, needs))
    return go.with_used_imports(text) if language == "go" else _hoisted(text, language)


def _unindented(block: str, language: str) -> str:
    """A block of whole functions may be indented, as in a list. A body is told from it by what it returns."""
    flush = textwrap.dedent(block)
    is_body = re.search(r"^(?:return|yield|if|for|while|try|with)\b", code_only(flush, language), re.M)
    return (
        flush
        if language in ("python", "go", "javascript") and definitions(flush, language) and not is_body
        else block
    )


def _embeddable(code: str, language: str) -> str:
    if language == "java" and (
        example := definition_spans(code, language).get("Main")
    ):  # the tests' own name
        rest = code[: example[0]] + code[example[1] :]
        code = rest if definitions(rest, language) else code
    return _take(_STANDALONE[language], code, language)[1] if language in _STANDALONE else code


def _hoisted(text: str, language: str) -> str:
    return "".join(_take(_FIRST[language], text, language)) if language in _FIRST else text


def _take(pattern: str, text: str, language: str) -> tuple[str, str]:
    """What matches outside comments and literals, and the rest."""
    taken, rest, position = [], [], 0
    for found in re.finditer(pattern, code_only(text, language), re.M):
        taken.append(text[found.start() : found.end()])
        rest.append(text[position : found.start()])
        position = found.end()
    return "".join(taken), "".join(rest) + text[position:]


def _python(start: str, function: str, answer: ExtractedCode, fenced: bool) -> str:
    code, position = answer.code, definitions(start, "python").get(function, len(start))
    head, stub = start[:position] + answer.needs, start[position:]
    if re.match(r"(?:[ \t]*(?:#.*|\r)?\n)*+[ \t]", code):
        return head + stub + code
    if function in definitions(code, "python"):
        return head + code
    return head + stub + (textwrap.indent(code, "    ") if fenced else code)


def _with_braces(start: str, language: str, function: str, answer: ExtractedCode) -> str:
    code, needs = answer
    given, defined = definitions(start, language), definitions(code, language)
    # Only in Java may a whole function be followed by a brace that it did not open: its class's.
    if function in defined and (language == "java" or min(depths(code, language)) == 0):
        start = start[: min((given[name] for name in given.keys() & defined.keys()), default=None)]
        if language == "rust":  # an import may not be repeated, but may shadow one that came by a glob
            start = f"mod given {{\n{re.sub(r'(?m)^use ', 'pub use ', start)}}}\nuse given::*;\n"
        position = defined[function] if language == "java" else 0  # a method belongs in its class
        code = code[:position] + needs + code[position:]
    else:
        position = given.get(function, 0)
        start = start[:position] + needs + start[position:]
    unclosed = depths(start, language)[-1] + depths(code, language)[-1]
    return start + code + "\n}" * unclosed
