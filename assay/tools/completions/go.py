"""Go refuses an import that is not used, and a body cannot add or remove one."""

import re

from assay.tools.completions.syntax import code_only

# What HumanEval-X's own evaluator supplies to a completion that uses it.
_SUPPLIED = (
    "bytes",
    "crypto/md5",
    "fmt",
    "math",
    "math/rand",
    "regexp",
    "sort",
    "strconv",
    "strings",
    "time",
)
_HEADER = re.compile(r"^(?:package\s.*|import\s*\([^)]*\)|import\s.*)\s*", re.M)
_IMPORT = re.compile(r'(?:(?!import\b)\b(\w+)[ \t]+)?"([^"\n]+)"')


def with_used_imports(text: str) -> str:
    imports = {path.rpartition("/")[2]: f'"{path}"' for path in _SUPPLIED}
    for found in _IMPORT.finditer("".join(_HEADER.findall(text))):
        imports[found[1] or found[2].rpartition("/")[2]] = found[0]
    rest = _HEADER.sub("", text).lstrip()
    used = set(re.findall(r"(?<![\w.])(\w+)\.[A-Z]", code_only(rest, "go")))
    lines = "".join(f"    {line}\n" for name, line in sorted(imports.items()) if name in used)
    return "package main\n\n" + (f"import (\n{lines})\n\n" if lines else "") + rest
