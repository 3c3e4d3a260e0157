"""From a completion to a whole source file, whether it is a body, a whole function or a reply in Markdown.

A completion that continues the file, as the benchmarks' own evaluators expect, is appended untouched.
"""

import re
import textwrap

from assay.tools.completions import go
from assay.tools.completions.fences import fenced_blocks
from assay.tools.completions.syntax import definitions, depths

_JAVA_IMPORT = re.compile(r"^import\s.*\n", re.M)


def completed(start: str, language: str, function: str, completion: str) -> str:
    """`start` is the file as the benchmark gives it, which ends inside `function`."""
    blocks = fenced_blocks(completion, language)
    defining = [block for block in blocks if function in definitions(block, language)]
    code = defining[0] if defining else blocks[0] if blocks else completion
    if language == "python":
        return _python(start, function, code, fenced=bool(blocks))
    text = _with_braces(start, language, function, code)
    return go.with_used_imports(text) if language == "go" else text


def _python(start: str, function: str, code: str, fenced: bool) -> str:
    if re.match(r"(?:[ \t]*(?:#.*|\r)?\n)*+[ \t]", code):
        return start + code
    if function in definitions(code, "python"):
        return start[: definitions(start, "python").get(function)] + code
    return start + (textwrap.indent(code, "    ") if fenced else code)


def _with_braces(start: str, language: str, function: str, code: str) -> str:
    given, defined = definitions(start, language), definitions(code, language)
    # Only in Java may a whole function be followed by a brace that it did not open: its class's.
    if function in defined and (language == "java" or min(depths(code, language)) == 0):
        start = start[: min((given[name] for name in given.keys() & defined.keys()), default=None)]
        if language == "java":
            start, code = "".join(_JAVA_IMPORT.findall(code)) + start, _JAVA_IMPORT.sub("", code)
        elif language == "rust":  # an import may not be repeated, but may shadow one that came by a glob
            start = f"mod given {{\n{re.sub(r'(?m)^use ', 'pub use ', start)}}}\nuse given::*;\n"
    unclosed = depths(start, language)[-1] + depths(code, language)[-1]
    return start + code + "\n}" * unclosed
